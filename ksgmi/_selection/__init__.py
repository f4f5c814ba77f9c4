"""Greedy forward feature selection.

`forward` is the public function. It draws picks from `conditional` (the default method, helped by
`interactions`) or from `pairwise` (the other methods). Those get their estimates from `terms`, and
ask `stopping` whether a gain is more than noise. `redundancy` finds what a candidate repeats.
"""

from .forward import FeatureSelection, select_features

__all__ = ["FeatureSelection", "select_features"]
