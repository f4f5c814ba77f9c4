"""Greedy forward feature selection.

`forward` is the public function, and `search` makes its picks. `model` holds the chosen features,
and tells how surely each candidate adds to them, by a `regression` in the functions of `expansion`.
`redundancy` finds what a candidate merely repeats. The criteria of `pairwise` get their estimates
from `scorer`.
"""

from .forward import FeatureSelection, select_features

__all__ = ["FeatureSelection", "select_features"]
