"""Fast mutual information by k nearest neighbours, right by default.

Keyword options mean the same in every function; `ksgmi.Options` describes them.
"""

from ._backend import __version__, show_config
from ._batch import mutual_info_matrix, mutual_info_pairs, mutual_info_scores
from ._entropy import entropy
from ._input import categorical
from ._messages import DataWarning
from ._options import BatchOptions, Options
from ._single import local_mutual_info, mutual_info, to_correlation, total_correlation
from ._top_pairs import TopPairs, top_pairs

__all__ = [
    "BatchOptions",
    "DataWarning",
    "Options",
    "TopPairs",
    "__version__",
    "categorical",
    "entropy",
    "local_mutual_info",
    "mutual_info",
    "mutual_info_matrix",
    "mutual_info_pairs",
    "mutual_info_scores",
    "show_config",
    "to_correlation",
    "top_pairs",
    "total_correlation",
]
