"""How much a ranking of features depends on k."""

__lazy_modules__ = ["scipy.stats"]

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from scipy.stats import spearmanr

from .._base.arrays import Floats
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Norm,
    Scale,
    Window,
    check_integer,
    parse_options,
)
from .._base.progress import Progress
from .._base.randomness import Seed, parse_rng
from .._data.dataset import Dataset, read
from .._data.jobs import Job
from .._data.results import TableReport, names_of
from .._data.screening import screen
from .._measures.scoring import score, score_features
from .._runner.planning import column_jobs
from .null import DRAWS_FOR_TAIL
from .rearrangements import NullName
from .serial import NullKind, Timeline, check_null
from .significance import significance
from .subsamples import ROUGH, draw_partitions, standard_errors

type Verdict = Literal["stable", "borderline", "unreliable", "no signal"]

MOST_KS = 1000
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
    null : {"permute", "shift"}
        "shift" if `above_noise` allows for autocorrelation.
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
    null: NullName = "permute"

    HEADINGS: ClassVar = {"features": "feature"}

    def _columns(self) -> dict[str, Any]:
        columns = super()._columns()
        for k, scores, spread in zip(self.ks, self.scores.T, self.spread.T, strict=True):
            columns |= {f"score_k{k}": scores, f"spread_k{k}": spread}
        return columns | {"above_noise": self.above_noise}

    def _remarks(self) -> list[str]:
        return [
            "",
            f"Verdict: {self.verdict}. Suggested k: {self.suggested_k}.",
            f"Spearman correlation of k={self.ks[0]} and k={self.ks[-1]}: "
            f"{self.signal_spearman:.2f} with noise tied for last place, "
            f"{self.spearman:.2f} over all features.",
        ]


@entry_point
def k_stability(
    X: Any,
    y: Any,
    ks: Iterable[int] = (3, 10),
    *,
    groups: Any = None,
    weights: Any = None,
    null: NullKind = "auto",
    rng: Seed = 0,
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
) -> KStability:
    """Check whether the ranking of a table's columns against a target survives a change of k.

    Parameters
    ----------
    X : array-like of shape (n, p)
    y : array-like of shape (n,) or (n, d)
    ks : iterable of int, default (3, 10)
        From 2 to 1,000 different numbers of neighbours.
    null : {"auto", "permute", "shift"}
        Whether the rows are a time series, as for `rank_features`. An autocorrelated feature is
        above noise only if that function's test agrees.
    rng : int, numpy.random.Generator or None, default 0
        Draws the subsamples.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(1000, 5))
    >>> ksgmi.k_stability(X, 3 * X[:, 0] + 2 * X[:, 1]).verdict
    'stable'
    """
    settings = parse_options(locals())
    ks, generator = _check_ks(ks), parse_rng(rng)
    dataset = screen(
        read(settings._replace(k=ks[-1]), X=X, y=y, groups=groups, weights=weights), reuse=False
    )
    jobs = list(column_jobs(dataset, dataset.spans["X"], dataset.spans["y"]))
    # The largest k fails wherever a smaller one does, so only its failures are noted.
    by_k = [score(dataset, (job._replace(k=k) for job in jobs)).nats for k in ks[:-1]]
    scores = settings.in_base(np.column_stack([*by_k, score_features(dataset).nats]))
    spread, thresholds = map(settings.in_base, _spread(dataset, jobs, ks, generator))

    ends = scores[:, [0, -1]]
    is_scored = ~np.isnan(ends).any(axis=1)
    above_noise = np.logical_and(is_scored, (ends > thresholds[:, [0, -1]]).any(axis=1))
    timeline = Timeline(dataset, check_null(null))
    null_name: NullName = "permute"
    found = np.flatnonzero(above_noise).tolist()
    timeline.note_doubts([([each], dataset.spans["y"]) for each in found], ends[found, 0].tolist())
    if timeline.rotates(timeline.steps(dataset.spans["X"], dataset.spans["y"]).max()):
        auto = dataset._replace(settings=settings._replace(auto_k=True))
        scored = score(auto, (job._replace(quick=True) for job in jobs))
        pvalues, _, null_name = significance(auto, scored, (), timeline, DRAWS_FOR_TAIL, generator)
        above_noise &= pvalues * len(pvalues) <= FALSE_SIGNAL_RATE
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
        null=null_name,
    )


def _check_ks(ks: Iterable[int]) -> tuple[int, ...]:
    if not isinstance(ks, Iterable) or isinstance(ks, str):
        raise TypeError(f"ks must list numbers of neighbours, not {ks!r}")
    if len(listed := list(islice(ks, MOST_KS + 1))) > MOST_KS:
        raise ValueError(f"ks can list at most {MOST_KS:,} values")
    distinct = sorted({check_integer("each of ks", k, 1) for k in listed})
    if len(distinct) < 2:
        raise ValueError(f"ks must hold at least two different values, not {distinct}")
    return tuple(distinct)


def _spread(
    dataset: Dataset, jobs: list[Job], ks: tuple[int, ...], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The standard errors of all the scores, and the scores that stand out from noise, in nats."""
    features, target = dataset.spans["X"], list(dataset.spans["y"])
    errors, thresholds = np.empty((2, len(features), len(ks)))
    level = 1 - FALSE_SIGNAL_RATE / (2 * len(features))
    units_of = [dataset.units_of([*dataset.columns_of([each]), *target]) for each in features]
    partitions = {
        each: draw_partitions(dataset, each, ROUGH, rng) for each in dict.fromkeys(units_of)
    }
    total = len(ks) * sum(math.prod(partitions[each].shape[:3]) for each in units_of)
    with Progress(total, dataset.settings.progress, "estimates") as progress:
        for job, units, (place, k) in product(jobs, partitions, enumerate(ks)):
            part = job.part(np.array([units_of[each] is units for each in job.tasks[:, 0]]))
            if len(part.tasks):
                found = standard_errors(dataset, part._replace(k=k), partitions[units], progress)
                n_rows = partitions[units][0, :, 0].size
                # Rare values can meet by chance in one row, which is worth up to this much.
                chance = found.is_sparse * math.log(n_rows) / n_rows
                cells = part.tasks[:, 0], place
                errors[cells] = found.standard_error
                thresholds[cells] = errors[cells] * stdtrit(found.freedom, level) + chance
    return errors, thresholds


def _spearman(pairs: Floats) -> float:
    """The rank correlation of two columns; NaN if either has nothing to rank."""
    if (pairs == pairs[:1]).all(axis=0).any():
        return math.nan
    return float(spearmanr(*pairs.T).statistic)


def _verdict(spearman: float) -> Verdict:
    if spearman < UNRELIABLE_BELOW:
        return "unreliable"
    return "borderline" if spearman <= STABLE_ABOVE else "stable"


def _suggest_k(n_rows: int) -> int:
    sizes, ks = zip(*SUGGESTED_K.items(), strict=True)
    return round(float(np.interp(math.log(n_rows), np.log(sizes), ks)))
