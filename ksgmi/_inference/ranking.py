"""Scores with their significance, for every column of a table."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._data.arrays import Floats
from .._data.dataset import read
from .._data.results import TableReport, names_of
from .._data.screening import screen
from .._measures.batch import score_features
from .._runtime.entry import entry_point
from .._runtime.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    parse_options,
)
from .permutations import Seed, check_permutations, parse_rng
from .pooling import pooled_nulls

NOISE_QUANTILE = 0.95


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


@entry_point
def rank_features(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    permutations: int = 999,
    rng: Seed = 0,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> FeatureRanking:
    """Score every column of a table against a target, and tell which scores are more than noise.

    Parameters
    ----------
    X : array-like of shape (n, p)
    y : array-like of shape (n,) or (n, d)
    permutations : int, default 999
        The size of a null distribution; at least 19. Columns that only differ in the order of
        their values share one. It is cut short for features that are plainly noise, and extended
        where a q-value needs a finer p-value.
    rng : int, numpy.random.Generator or None, default 0
    {options}

    Returns
    -------
    FeatureRanking
        The p-values assume that rows are independent draws, which those of a time series are not.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(1000, 20))
    >>> ranking = ksgmi.rank_features(X, 2 * X[:, 4] + X[:, 7] ** 2)
    >>> ranking.features[ranking.qvalues <= 0.02].tolist()
    [4, 7]
    """
    permutations, generator = check_permutations(permutations), parse_rng(rng)
    dataset = screen(read(parse_options(locals()), X=X, y=y, groups=groups), reuse=False)
    _, nats, n_samples = score_features(dataset)
    scores = dataset.settings.in_base(nats)
    pvalues, noise_levels = np.full((2, len(scores)), np.nan)
    for pool in pooled_nulls(dataset, scores, permutations, generator):
        pvalues[pool.columns] = pool.pvalues(scores[pool.columns])
        noise_levels[pool.columns] = pool.quantile(NOISE_QUANTILE)
    order = np.argsort(-scores, kind="stable")
    return FeatureRanking(
        features=names_of(dataset.arguments[0], order),
        scores=scores[order],
        n_samples=n_samples[order].astype(np.intp),
        pvalues=pvalues[order],
        qvalues=_benjamini_hochberg(pvalues)[order],
        noise_levels=noise_levels[order],
    )


def _benjamini_hochberg(pvalues: Floats) -> Floats:
    from scipy.stats import false_discovery_control

    qvalues, is_tested = pvalues.copy(), ~np.isnan(pvalues)
    qvalues[is_tested] = false_discovery_control(pvalues[is_tested])
    return qvalues
