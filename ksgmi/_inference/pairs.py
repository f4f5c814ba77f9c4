"""Every pair of a table's columns that is significantly dependent."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows, Tasks
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    check_fraction,
    parse_options,
)
from .._base.randomness import Seed, parse_rng
from .._data.dataset import Dataset, read
from .._data.jobs import Job
from .._data.results import TableReport, names_of
from .._data.screening import screen
from .._data.totals import with_shared_total
from .._measures.gaps import noting_telling_gaps
from .._measures.scoring import score_pairs
from .._runner.planning import tile_jobs
from .null import DRAWS_FOR_TAIL, FIRST_DRAWS, Null, benjamini_hochberg
from .pooling import REPRESENTATIVES, kinds_of, members_by_key, octaves, pooled_null
from .rearrangements import NullName
from .serial import NullKind, Timeline, check_null

PAIRS_PER_DRAW = 5
MOST_DRAWS = 20_000
# Beyond this many pairs below the level, only the most significant are held.
FIRST_CAPACITY = 2**20
# So many of the pairs found are looked at for a warning about serial dependence.
MOST_CHECKED = 1000


@dataclass(frozen=True, repr=False, eq=False)
class PairRanking(TableReport):
    """The significant pairs of columns, best first.

    Attributes
    ----------
    first, second : ndarray
        The columns' names, or their positions if they have none. `first` comes earlier in `X`.
    scores : ndarray
    pvalues : ndarray
        How often an unrelated pair of such columns looks as dependent.
    qvalues : ndarray
        The p-values adjusted for all the pairs, after Benjamini and Hochberg (1995).
    null : {"permute", "shift"}
        "shift" if any pair was rotated, as a time series.
    """

    first: NDArray[Any]
    second: NDArray[Any]
    scores: NDArray[np.float64]
    pvalues: NDArray[np.float64]
    qvalues: NDArray[np.float64]
    null: NullName = "permute"

    HEADINGS: ClassVar = {
        "first": "first",
        "second": "second",
        "scores": "score",
        "pvalues": "pvalue",
        "qvalues": "qvalue",
    }


class Tested(NamedTuple):
    pairs: Tasks
    nats: Floats
    pvalues: Floats

    def take(self, chosen: NDArray[np.bool_] | Rows) -> Tested:
        return Tested(self.pairs[chosen], self.nats[chosen], self.pvalues[chosen])


@entry_point
def rank_pairs(
    X: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    alpha: float = 0.05,
    null: NullKind = "auto",
    rng: Seed = 0,
    k: Neighbours = "auto",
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
) -> PairRanking:
    """Find the pairs of columns that are dependent, at a false discovery rate of `alpha`.

    Memory grows with the table and with the pairs found, and not with the number of pairs.

    Parameters
    ----------
    X : array-like of shape (n, p) or (n, p, d), or dict
    given : array-like of shape (n,) or (n, d), optional
        A condition for all the pairs.
    alpha : float
        Pairs with a q-value up to this are returned.
    null : {"auto", "permute", "shift"}
        As for `rank_features`.
    rng : int, numpy.random.Generator or None
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(500, 30))
    >>> X[:, 9] += X[:, 2] ** 2
    >>> found = ksgmi.rank_pairs(X, alpha=0.01)
    >>> found.first, found.second
    (array([2]), array([9]))
    """
    settings = parse_options(locals())
    alpha, generator = check_fraction("alpha", alpha), parse_rng(rng)
    null = check_null(null)
    dataset = read(settings, X=X, given=given, groups=groups, weights=weights)
    if len(dataset.spans["X"]) < 2:
        raise ValueError("X must have at least 2 columns to form a pair, not 1")
    dataset = screen(with_shared_total(dataset))
    timeline = Timeline(dataset, null)
    nulls = PairNulls(dataset, timeline, generator)

    capacity = FIRST_CAPACITY
    while True:
        held, n_tests, cutoff = _most_significant(nulls.test_all(), alpha, capacity)
        qvalues = benjamini_hochberg(held.pvalues) * n_tests / max(len(held.pvalues), 1)
        # If all that were held are discoveries, those that were let go may be too.
        if cutoff == alpha or qvalues.max() > alpha:
            break
        capacity *= 8
    order = np.lexsort((held.pairs[:, 1], held.pairs[:, 0], -held.nats))
    order = order[qvalues[order] <= alpha]
    found = held.take(order)
    checked = found.take(np.arange(0, len(order), len(order) // MOST_CHECKED + 1))
    timeline.note_doubts([([a], [b]) for a, b in checked.pairs.tolist()], checked.nats.tolist())
    first, second = names_of(dataset.arguments[0], found.pairs.T)
    return PairRanking(
        first, second, settings.in_base(found.nats), found.pvalues, qvalues[order], nulls.name
    )


class PairNulls:
    """One null for all the pairs between two kinds of column, drawn when first needed."""

    def __init__(self, dataset: Dataset, timeline: Timeline, rng: np.random.Generator) -> None:
        self._dataset, self._timeline, self._seed = dataset, timeline, int(rng.integers(2**63))
        columns = dataset.spans["X"]
        self._steps = steps = timeline.steps(columns)
        self.name: NullName = "permute"
        self._members = members_by_key(kinds_of(dataset, columns, exact=False), octaves(steps))
        self._kinds = np.empty(len(columns), dtype=np.intp)
        for kind, members in enumerate(self._members):
            self._kinds[members] = kind
        self._nulls: dict[int, Null] = {}

    def test_all(self) -> Iterator[Tested]:
        """The pairs that can be scored, a tile at a time."""
        dataset, columns = self._dataset, self._dataset.spans["X"]
        jobs = tile_jobs(dataset, columns, columns)
        tiles = score_pairs(dataset, jobs, math.comb(len(columns), 2), "Left out")
        for scored in noting_telling_gaps(dataset, tiles):
            usable = ~np.isnan(scored.nats)
            pairs, evidence = scored.tasks[usable], scored.evidence[usable]
            first, second = self._kinds[pairs.T]
            keys = np.minimum(first, second) * len(self._members) + np.maximum(first, second)
            pvalues = np.empty(len(keys))
            for key in np.unique(keys).tolist():
                pvalues[keys == key] = self._null(key).pvalues(evidence[keys == key])
            yield Tested(pairs, scored.nats[usable], pvalues)

    def _null(self, key: int) -> Null:
        if key in self._nulls:
            return self._nulls[key]
        dataset, rng = self._dataset, np.random.default_rng([self._seed, key])
        first, second = (self._members[kind] for kind in divmod(key, len(self._members)))
        n_pairs = math.comb(len(first), 2) if first is second else len(first) * len(second)
        # An integer k has a null given a condition only for one pair at a time.
        count = 1 if dataset.shared and not dataset.settings.auto_k else REPRESENTATIVES
        pairs = np.column_stack([rng.choice(first, count), rng.choice(second, count)])
        job = Job(pairs.astype(np.int32), (1, 1, len(dataset.shared)), dataset.shared)
        slowest = [[int(each[self._steps[each].argmax()])] for each in (first, second)]
        (steps,) = self._timeline.steps(*slowest)
        self.name = "shift" if self._timeline.rotates(steps) else self.name
        null = pooled_null(dataset, job, np.empty(0), rng, None, self._timeline, steps)
        fewest = FIRST_DRAWS if null.least_decay else DRAWS_FOR_TAIL
        null.grow(min(max(n_pairs // PAIRS_PER_DRAW, fewest), MOST_DRAWS))
        return self._nulls.setdefault(key, null)


def _most_significant(
    tiles: Iterator[Tested], cutoff: float, capacity: int
) -> tuple[Tested, int, float]:
    """The pairs with p up to a cutoff, the number of tests, and the cutoff as capacity left it."""
    held: list[Tested] = []
    n_tests = n_held = 0
    for tile in tiles:
        held.append(tile.take(tile.pvalues <= cutoff))
        n_tests, n_held = n_tests + len(tile.nats), n_held + len(held[-1].nats)
        if n_held > 2 * capacity:
            joined = Tested(*map(np.concatenate, zip(*held, strict=True)))
            cutoff = float(np.partition(joined.pvalues, capacity)[capacity])
            held = [joined.take(joined.pvalues <= cutoff)]
            n_held = capacity
    return Tested(*map(np.concatenate, zip(*held, strict=True))), n_tests, cutoff
