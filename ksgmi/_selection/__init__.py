"""Greedy forward feature selection.

`forward` is the public function, and `search` makes its picks. A quick regression in `screen`
nominates features, and `pairs` nominates two that only matter together. `scorer` then asks the
estimator to confirm each one, and for its gain. `related` holds the weaker features that a small
sample cannot rule out, and `pairwise` has the criteria other than conditional information.
"""

from .forward import FeatureSelection, select_features

__all__ = ["FeatureSelection", "select_features"]
