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
    parse_options,
)
from .._base.progress import Progress
from .._base.randomness import Seed, check_permutations, parse_rng
from .._data.dataset import Dataset
from .._data.results import TableReport, names_of, on_grid
from .._data.screening import screen
from .._data.targets import holds_classes, read_features, with_target
from .._data.totals import with_shared_total
from .._input.xarray_data import as_field
from .._measures.association import own_scores, share_of, squared_association
from .._measures.scoring import score_features
from .null import benjamini_hochberg
from .rearrangements import NullName
from .serial import SIGNIFICANT, NullKind, Timeline, check_null
from .significance import significance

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
        From 0 to 1, which a copy of any target reaches. For classes it is the share of their
        entropy, and otherwise 1 − exp(−2 nats) over the same for a copy. It is no share of
        variance, except for Gaussian data.
    null : {"permute", "shift"}
        "shift" if any feature was rotated against the target, as a time series.
    """

    features: NDArray[Any]
    scores: NDArray[np.float64]
    n_samples: NDArray[np.intp]
    pvalues: NDArray[np.float64]
    qvalues: NDArray[np.float64]
    noise_levels: NDArray[np.float64]
    explained: NDArray[np.float64]
    null: NullName = "permute"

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
    weights: Any = None,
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
    null = check_null(null)
    field = as_field(X, y)
    dataset = read_features(
        settings, field.table if field else X, y, given=given, groups=groups, weights=weights
    )
    dataset = with_shared_total(dataset)
    dataset = with_target(
        screen(dataset, reuse=dataset.n_rows * dataset.n_columns <= MOST_KEPT_CELLS)
    )
    scored = score_features(dataset)
    timeline = Timeline(dataset, null)
    with Progress(None, settings.progress, "permutations") as bar:
        pvalues, noise_levels, null_name = significance(
            dataset, scored, dataset.spans["given"], timeline, permutations, generator, bar
        )
    qvalues = benjamini_hochberg(pvalues)
    found = np.flatnonzero(qvalues <= SIGNIFICANT).tolist()
    timeline.note_doubts([([each], dataset.target) for each in found], scored.nats[found].tolist())
    order = np.argsort(-scored.nats, kind="stable")
    ranking = FeatureRanking(
        features=names_of(dataset.arguments[0], order),
        scores=settings.in_base(scored.nats[order]),
        n_samples=scored.n_rows[order].astype(np.intp),
        pvalues=pvalues[order],
        qvalues=qvalues[order],
        noise_levels=settings.in_base(noise_levels[order]),
        explained=_explained(dataset, scored.nats[order]),
        null=null_name,
    )
    return on_grid(ranking, field)


def _explained(dataset: Dataset, nats: Floats) -> Floats:
    own = own_scores(dataset, [dataset.target])
    return share_of(nats, own) if holds_classes(dataset) else squared_association(nats, own)
