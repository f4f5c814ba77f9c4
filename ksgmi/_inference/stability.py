"""How much a ranking of features depends on k."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Unpack

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from .._data.dataset import Dataset
from .._data.results import TableReport, names_of
from .._measures.batch import score_features
from .._runtime.options import BatchOptions, check_integer, parse_options
from .._runtime.progress import Progress
from .execution import with_target
from .permutations import Seed, parse_rng
from .rows import Floats, Rows
from .subsamples import ROUGH, Request, draw_partitions, standard_errors

Verdict = Literal["stable", "borderline", "unreliable", "no signal"]

STABLE_ABOVE = 0.9
UNRELIABLE_BELOW = 0.7
# The chance that any column of pure noise is taken for a signal.
FALSE_SIGNAL_RATE = 0.05
# Noise ties for last place. Only a few such columns count, or hundreds would hide any disorder.
MOST_NOISE_COLUMNS = 3
# Between these numbers of rows, the suggested k rises with their logarithm.
SUGGESTED_K = {1_000: 3, 1_001: 5, 10_000: 8, 1_000_000: 15}


@dataclass(frozen=True, repr=False, eq=False)
class KStability(TableReport):
    """The scores of some features for several k, in the order of the table's columns.

    Attributes
    ----------
    features : ndarray of shape (p,)
        The columns' names, or their positions if they have none.
    ks : tuple of int
        In increasing order.
    scores : ndarray of shape (p, len(ks))
    spread : ndarray of shape (p, len(ks))
        The standard error of each score, from disjoint subsamples.
    above_noise : ndarray of shape (p,)
        Whether a feature's score is clearly above 0 at the smallest or the largest k.
    spearman : float
        The rank correlation of all the scores at the smallest and the largest k.
    signal_spearman : float
        The same, with the features that are not above noise tied for last place.
    verdict : {"stable", "borderline", "unreliable", "no signal"}
        "stable" if `signal_spearman` is above 0.9, and "unreliable" if it is below 0.7.
    suggested_k : int
        A rule of thumb for this number of rows.
    """

    features: NDArray[Any]
    ks: tuple[int, ...]
    scores: Floats
    spread: Floats
    above_noise: NDArray[np.bool_]
    spearman: float
    signal_spearman: float
    verdict: Verdict
    suggested_k: int

    HEADINGS: ClassVar = {"features": "feature"}

    def _columns(self) -> dict[str, Any]:
        columns = super()._columns()
        for k, scores, spread in zip(self.ks, self.scores.T, self.spread.T, strict=True):
            columns |= {f"score_k{k}": scores, f"spread_k{k}": spread}
        return columns | {"above_noise": self.above_noise}

    def __repr__(self) -> str:
        return (
            f"{super().__repr__()}\n\n"
            f"Verdict: {self.verdict}. Suggested k: {self.suggested_k}.\n"
            f"Spearman correlation of k={self.ks[0]} and k={self.ks[-1]}: "
            f"{self.signal_spearman:.2f} with noise tied for last place, "
            f"{self.spearman:.2f} over all features."
        )


def k_stability(
    X: Any, y: Any, ks: Iterable[int] = (3, 10), *, rng: Seed = 0, **options: Unpack[BatchOptions]
) -> KStability:
    """Check whether the ranking of a table's columns against a target survives a change of k.

    Parameters
    ----------
    X : array-like of shape (n, p)
    y : array-like of shape (n,) or (n, d)
    ks : iterable of int, default (3, 10)
        At least two different numbers of neighbours.
    rng : int, numpy.random.Generator or None, default 0
        Draws the subsamples.
    **options
        See `ksgmi.Options` and `ksgmi.BatchOptions`; `ks` takes the place of `k`.
    """
    if "k" in options:
        raise TypeError(f"k_stability takes a list as ks, and no k={options['k']!r}")
    ks, generator = _check_ks(ks), parse_rng(rng)
    settings = parse_options({**options, "k": ks[-1]}, batch=True)
    dataset = Dataset(settings, X=X, y=y)
    scores = np.empty((len(dataset.spans["X"]), len(ks)))
    # The largest k goes first: it fails wherever a smaller one does, and its notes say so once.
    scores[:, -1] = score_features(dataset).scores
    notes = dataset.notes.copy()
    for position, k in enumerate(ks[:-1]):
        dataset.settings = settings._replace(k=k)
        scores[:, position] = score_features(dataset).scores
    dataset.settings, dataset.notes = settings, notes
    spread, freedom = _spread(dataset, ks, generator)
    dataset.warn()

    ends = scores[:, [0, -1]]
    is_scored = ~np.isnan(ends).any(axis=1)
    thresholds = spread * stdtrit(freedom, 1 - FALSE_SIGNAL_RATE / ends.size)
    above_noise = np.logical_and(is_scored, (ends > thresholds[:, [0, -1]]).any(axis=1))
    n_tied = min(int(np.count_nonzero(is_scored & ~above_noise)), MOST_NOISE_COLUMNS)
    signal_spearman = _spearman(np.vstack([ends[above_noise], np.full((n_tied, 2), -np.inf)]))
    return KStability(
        features=names_of(dataset.arguments[0], np.arange(len(scores))),
        ks=ks,
        scores=scores,
        spread=spread,
        above_noise=above_noise,
        spearman=_spearman(ends[is_scored]),
        signal_spearman=signal_spearman,
        verdict=_verdict(signal_spearman) if above_noise.any() else "no signal",
        suggested_k=_suggest_k(dataset.n_rows),
    )


def _check_ks(ks: Iterable[int]) -> tuple[int, ...]:
    if not isinstance(ks, Iterable) or isinstance(ks, str):
        raise TypeError(f"ks must list numbers of neighbours, not {ks!r}")
    distinct = sorted({check_integer("each of ks", k, 1) for k in ks})
    if len(distinct) < 2:
        raise ValueError(f"ks must hold at least two different values, not {distinct}")
    return tuple(distinct)


def _spread(dataset: Dataset, ks: tuple[int, ...], rng: np.random.Generator) -> tuple[Floats, Rows]:
    """The standard errors of all the scores, and their degrees of freedom."""
    features, target, settings = dataset.spans["X"], dataset.spans["y"], dataset.settings
    partitions = draw_partitions(dataset, ROUGH, rng)
    total = math.prod(partitions.shape[:2]) * len(features) * len(ks)
    results = []
    with Progress(total, settings.progress, "estimates") as progress:
        for columns in dataset.split(features):
            panel = dataset.panel([*columns, *target])
            tasks = with_target(np.arange(len(columns)), len(columns), len(target))
            wanted = Request(tasks, (1, len(target), 0), ks)
            results.append(standard_errors(panel, wanted, partitions, settings, progress))
    errors, freedom = map(np.concatenate, zip(*results, strict=True))
    return errors, freedom


def _spearman(pairs: Floats) -> float:
    """The rank correlation of two columns; NaN if either has nothing to rank."""
    ranks = []
    for column in pairs.T:
        _, levels, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            return math.nan
        ranks.append((counts.cumsum() - counts / 2)[levels])
    return float(np.corrcoef(ranks)[0, 1])


def _verdict(spearman: float) -> Verdict:
    if spearman < UNRELIABLE_BELOW:
        return "unreliable"
    return "borderline" if spearman <= STABLE_ABOVE else "stable"


def _suggest_k(n_rows: int) -> int:
    sizes, ks = zip(*SUGGESTED_K.items(), strict=True)
    return round(float(np.interp(math.log(n_rows), np.log(sizes), ks)))
