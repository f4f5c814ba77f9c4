"""The test that a search for a network repeats many times."""

from __future__ import annotations

from typing import Any

from .ranking import rank_features

PERMUTATIONS = 199


def score_and_pvalue(
    x: Any, y: Any, given: Any, permutations: int = PERMUTATIONS, **options: Any
) -> tuple[float, float]:
    """I(x; y | given), and its p-value among permutations.

    A ranking of one feature extrapolates small p-values from its null's tail. So it needs far fewer
    draws than `independence_test`, and allows any level.
    """
    options.setdefault("nan_policy", "omit")
    options.setdefault("progress", False)
    ranking = rank_features(
        {"x": x}, y, given=given, permutations=permutations, null="permute", **options
    )
    return float(ranking.scores[0]), float(ranking.pvalues[0])
