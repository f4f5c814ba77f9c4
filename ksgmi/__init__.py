"""Fast mutual information by k nearest neighbours, right by default.

Keyword options mean the same in every function; `ksgmi.Options` describes them. `ksgmi.sklearn`
and `ksgmi.plot` are loaded on first use.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ._base.backend import __version__, show_config
from ._base.messages import DataWarning
from ._base.options import BatchOptions, Options
from ._inference import (
    ConfidenceInterval,
    FeatureRanking,
    IndependenceTest,
    KStability,
    PairRanking,
    confidence_interval,
    independence_test,
    k_stability,
    rank_features,
    rank_pairs,
)
from ._inference.maps import InformationMap, mutual_info_map
from ._input import categorical
from ._measures.association import association_matrix
from ._measures.batch import mutual_info_matrix, mutual_info_pairs, mutual_info_scores
from ._measures.entropy import entropy
from ._measures.interactions import (
    PartialInformation,
    interaction_matrix,
    o_information,
    partial_information,
)
from ._measures.single import local_mutual_info, mutual_info, to_correlation, total_correlation
from ._measures.top_pairs import TopPairs, top_pairs
from ._selection import FeatureSelection, select_features
from ._series.lags import lagged_mutual_info, lagged_scores
from ._series.network import TransferEntropyNetwork, transfer_entropy_network
from ._series.storage import active_information_storage, local_active_information_storage
from ._series.transfer import local_transfer_entropy, transfer_entropy, transfer_entropy_test

__all__ = [
    "BatchOptions",
    "ConfidenceInterval",
    "DataWarning",
    "FeatureRanking",
    "FeatureSelection",
    "IndependenceTest",
    "InformationMap",
    "KStability",
    "Options",
    "PairRanking",
    "PartialInformation",
    "TopPairs",
    "TransferEntropyNetwork",
    "__version__",
    "active_information_storage",
    "association_matrix",
    "categorical",
    "confidence_interval",
    "entropy",
    "independence_test",
    "interaction_matrix",
    "k_stability",
    "lagged_mutual_info",
    "lagged_scores",
    "local_active_information_storage",
    "local_mutual_info",
    "local_transfer_entropy",
    "mutual_info",
    "mutual_info_map",
    "mutual_info_matrix",
    "mutual_info_pairs",
    "mutual_info_scores",
    "o_information",
    "partial_information",
    "rank_features",
    "rank_pairs",
    "select_features",
    "show_config",
    "to_correlation",
    "top_pairs",
    "total_correlation",
    "transfer_entropy",
    "transfer_entropy_network",
    "transfer_entropy_test",
]

if TYPE_CHECKING:
    from . import plot as plot
    from . import sklearn as sklearn
else:
    # Not lazy imports: help() and inspect resolve those, and would fail without the packages.

    def __getattr__(name: str) -> ModuleType:
        if name in ("plot", "sklearn"):
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
