"""Scores with their significance, for every column of a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._results import TableReport


@dataclass(frozen=True, repr=False, eq=False)
class FeatureRanking(TableReport):
    """Features, best first. Those that cannot be scored come last, with NaN.

    Attributes
    ----------
    features : ndarray
        The columns' names, or their positions if they have none.
    scores : ndarray
    n_samples : ndarray
        The rows that each score rests on.
    pvalues : ndarray
        How often a feature unrelated to the target scores as high.
    qvalues : ndarray
        The p-values adjusted after Benjamini and Hochberg (1995). Among the features with
        q <= 0.05, no more than 5% are expected to be unrelated to the target.
    noise_levels : ndarray
        The score that each feature would stay below 95% of the time if it were unrelated.
    """

    features: NDArray[Any]
    scores: NDArray[np.float64]
    n_samples: NDArray[np.intp]
    pvalues: NDArray[np.float64]
    qvalues: NDArray[np.float64]
    noise_levels: NDArray[np.float64]

    HEADINGS: ClassVar = {
        "features": "feature",
        "scores": "score",
        "n_samples": "n_samples",
        "pvalues": "pvalue",
        "qvalues": "qvalue",
        "noise_levels": "noise_level",
    }
