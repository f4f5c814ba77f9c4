"""Scores with their significance, for every column of a table."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    check_choice,
    parse_options,
)
from .._base.progress import Progress
from .._data.dataset import Dataset
from .._data.results import TableReport, names_of, on_grid
from .._data.screening import screen
from .._data.targets import holds_classes, read_features, with_target
from .._data.totals import with_shared_total
from .._input.xarray_data import as_field
from .._measures.batch import score_features
from .._runner.running import Job, Scored, run
from .null import benjamini_hochberg, settle
from .permutations import Seed, check_permutations, parse_rng
from .pooling import kinds_of, members_by_key, octaves, pooled_null
from .serial import (
    SIGNIFICANT,
    NullKind,
    note_if_in_doubt,
    steps_with,
    time_order,
)

NOISE_QUANTILE = 0.95
# Up to this size a table stays sorted between its scores and its null distributions.
MOST_KEPT_CELLS = 2**24


@dataclass(frozen=True, repr=False, eq=False)
class FeatureRanking(TableReport):
    """Features, best first. Those that cannot be scored come last, with NaN.

    For an xarray field each attribute is a map instead, and `features` holds coordinates.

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
    explained : ndarray
        From 0 to 1: the share of the entropy of a target of classes, or else 1 − exp(−2 nats),
        which for Gaussian data is the share of its variance.
    """

    features: NDArray[Any]
    scores: NDArray[np.float64]
    n_samples: NDArray[np.intp]
    pvalues: NDArray[np.float64]
    qvalues: NDArray[np.float64]
    noise_levels: NDArray[np.float64]
    explained: NDArray[np.float64]

    HEADINGS: ClassVar = {
        "features": "feature",
        "scores": "score",
        "n_samples": "n_samples",
        "pvalues": "pvalue",
        "qvalues": "qvalue",
        "noise_levels": "noise_level",
        "explained": "explained",
    }


@entry_point
def rank_features(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    given: Any = None,
    permutations: int = 999,
    null: NullKind = "auto",
    rng: Seed = 0,
    k: Neighbours = "auto",
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "category",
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
    X : array-like of shape (n, p) or (n, p, d), dict, or xarray.DataArray
        As for `mutual_info_scores`.
    y : array-like of shape (n,) or (n, d), or column names
        Rows without a target are left out, under `nan_policy="category"` too.
    given : array-like of shape (n,) or (n, d), optional
        Score what each feature adds to these.
    permutations : int
        From 19 to 10,000,000, shared among the null distributions of the kinds of column. Each
        is cut short where the verdicts are plain, and extended where a q-value needs that.
    null : {"auto", "permute", "shift"}
        "shift" is for time series: it rotates each feature against `y`, which keeps
        the autocorrelation of each. "auto" shifts where the rows have an index of times and both
        sides are autocorrelated. Elsewhere it permutes, and warns if that may mislead.
    rng : int, numpy.random.Generator or None, default 0
    {options}

    Returns
    -------
    FeatureRanking

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(1000, 20))
    >>> ranking = ksgmi.rank_features(X, 2 * X[:, 4] + X[:, 7] ** 2)
    >>> ranking.features[ranking.qvalues <= 0.02].tolist()
    [4, 7]
    """
    settings = parse_options(locals())
    permutations, generator = check_permutations(permutations), parse_rng(rng)
    null = check_choice("null", null, "auto", "permute", "shift")
    field = as_field(X, y)
    dataset = read_features(settings, field.table if field else X, y, given=given, groups=groups)
    dataset = with_shared_total(dataset)
    dataset = with_target(
        screen(dataset, reuse=dataset.n_rows * dataset.n_columns <= MOST_KEPT_CELLS)
    )
    scored = score_features(dataset)
    pvalues, noise_levels = _significance(dataset, scored, null, permutations, generator)
    order = np.argsort(-scored.nats, kind="stable")
    ranking = FeatureRanking(
        features=names_of(dataset.arguments[0], order),
        scores=settings.in_base(scored.nats[order]),
        n_samples=scored.n_rows[order].astype(np.intp),
        pvalues=pvalues[order],
        qvalues=benjamini_hochberg(pvalues)[order],
        noise_levels=settings.in_base(noise_levels[order]),
        explained=_explained(dataset, scored.nats[order]),
    )
    return on_grid(ranking, field)


def _significance(
    dataset: Dataset, scored: Scored, null: NullKind, permutations: int, rng: np.random.Generator
) -> Floats:
    """Each feature's p-value, and its noise level in nats."""
    settings, features = dataset.settings, dataset.spans["X"]
    target, given = dataset.target, dataset.spans["given"]
    results = np.full((2, len(features)), np.nan)
    (usable,) = np.nonzero(~np.isnan(scored.nats))
    if not len(usable):
        return results
    order = time_order(dataset)
    rotates = null == "shift" or (null == "auto" and order is not None and not dataset.units)
    if rotates and order is None:
        order = np.arange(dataset.n_rows)
    steps = steps_with(dataset, usable[:, None], target, order) if rotates else np.ones(len(usable))
    kinds = kinds_of(dataset, features, exact=not settings.auto_k)[usable]
    if given and not settings.auto_k:
        kinds = usable  # each follows the condition in its own way

    with Progress(None, settings.progress, "permutations") as bar:
        pools, nulls = members_by_key(kinds, octaves(steps)), []
        for members in pools:
            job = Job(scored.tasks[usable[members]], (1, len(target), len(given)), dataset.shared)
            slowest = float(steps[members].max())
            shifted = slowest if null == "shift" or slowest > 1 else None
            observed = scored.evidence[usable[members]]
            nulls.append(pooled_null(dataset, job, observed, rng, bar, shifted, order))
        settle(nulls, permutations, len(usable))
    for members, each in zip(pools, nulls, strict=True):
        results[0, usable[members]] = each.pvalues(each.observed)
        results[1, usable[members]] = each.noise_level(NOISE_QUANTILE)

    if null == "auto" and not rotates and not dataset.units:
        found = np.flatnonzero(benjamini_hochberg(results[0]) <= SIGNIFICANT)
        for feature, count in zip(
            found.tolist(), steps_with(dataset, found[:, None], target, None), strict=True
        ):
            note_if_in_doubt(dataset, dataset.describe(feature), scored.nats[feature], count)
    return results


def _explained(dataset: Dataset, nats: Floats) -> Floats:
    if not holds_classes(dataset):
        return np.asarray(-np.expm1(-2 * nats.clip(min=0)))
    # The target's score against itself is its entropy, with the bias that an exact copy's has.
    target = dataset.target
    job = Job(np.array([[*target, *target]], dtype=np.int32), (len(target), len(target), 0))
    entropy = next(run(dataset, [job])).nats[0]
    return np.asarray((nats / entropy).clip(0, 1) if entropy > 0 else nats * 0)
