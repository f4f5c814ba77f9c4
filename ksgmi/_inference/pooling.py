"""Null distributions for many features, shared where they are equal and drawn only as needed."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._data.arrays import Floats, Rows
from .._data.dataset import Dataset
from .._runtime.progress import Progress
from .._runtime.runner import Job, cut, job_size, join, run
from .permutations import count_reaching, draw_seeds

if TYPE_CHECKING:
    from .._core import Table

# A p-value is known well enough once this many null scores reach the feature's score (Besag and
# Clifford 1991). That saves nothing worth having while there are only a few pools.
ENOUGH_EXCEEDANCES = 20
FEW_POOLS = 20
FIRST_DRAWS = 99
GROWTH = 4
# The q-value that a feature far above all noise should be able to reach.
FINEST_QVALUE = 0.01

# The null of columns without ties or gaps is smooth, so its far tail is fitted rather than drawn.
SMOOTH = "smooth"
SMOOTH_DRAWS_PER_FEATURE = 2
FEWEST_DRAWS_FOR_TAIL = 2000
TAIL_SIZE = 100


@dataclass
class Pool:
    """Columns that have the same null distribution, and the draws from it so far, ascending."""

    columns: Rows
    n_features: int
    is_smooth: bool
    null: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def most_draws(self) -> float:
        if not self.is_smooth:
            return math.inf
        return max(FEWEST_DRAWS_FOR_TAIL, SMOOTH_DRAWS_PER_FEATURE * self.n_features)

    def exceedances(self, scores: Floats) -> Rows:
        return count_reaching(self.null, scores)

    def quantile(self, level: float) -> float:
        return float(self.null[math.ceil(level * (len(self.null) + 1)) - 1])

    def pvalues(self, scores: Floats) -> Floats:
        counts = self.exceedances(scores)
        pvalues = (counts + 1) / (len(self.null) + 1)
        if self.is_smooth and len(self.null) >= FEWEST_DRAWS_FOR_TAIL:
            beyond = counts == 0
            pvalues[beyond] = np.minimum(pvalues[beyond], self._tail(scores[beyond]))
        return pvalues

    def _tail(self, scores: Floats) -> Floats:
        """An exponential tail, which errs on the safe side because the true one falls faster."""
        threshold, largest = self.null[-TAIL_SIZE - 1], self.null[-TAIL_SIZE:]
        if len(np.unique(largest)) < TAIL_SIZE // 2:  # so few rows that the null is lumpy
            return np.ones_like(scores)
        decay = float(np.mean(largest - threshold))
        tail: Floats = TAIL_SIZE / len(self.null) * np.exp((threshold - scores) / decay)
        return np.maximum(tail, FINEST_QVALUE / self.n_features)


def pooled_nulls(
    dataset: Dataset, scores: Floats, permutations: int, rng: np.random.Generator
) -> list[Pool]:
    """Draw null distributions for the columns of X that have a score."""
    is_scored = ~np.isnan(scores)
    n_features = int(np.count_nonzero(is_scored))
    members = defaultdict(list)
    for column, key in _null_keys(dataset, np.flatnonzero(is_scored).tolist()):
        members[key].append(column)
    pools = [Pool(np.array(found), n_features, key == SMOOTH) for key, found in members.items()]

    size = permutations if len(pools) <= FEW_POOLS else min(permutations, FIRST_DRAWS)
    wanted = [(pool, size) for pool in pools]
    while wanted:
        _draw(dataset, wanted, rng)
        wanted = _further_draws(pools, scores, permutations)
    return pools


def _further_draws(pools: list[Pool], scores: Floats, permutations: int) -> list[tuple[Pool, int]]:
    """The pools with a p-value that is still too coarse, and how many more draws each gets."""
    n_unsettled = [
        np.count_nonzero(pool.exceedances(scores[pool.columns]) < ENOUGH_EXCEEDANCES)
        for pool in pools
    ]
    wanted, total = [], sum(n_unsettled)
    for pool, count in zip(pools, n_unsettled, strict=True):
        if count:
            # If r of p features exceed all of n draws, their q-value is p / (r n).
            needed = min(pool.n_features / (total * FINEST_QVALUE), pool.most_draws)
            size = min(GROWTH * len(pool.null), max(permutations, int(needed)))
            if size > len(pool.null):
                wanted.append((pool, size - len(pool.null)))
    return wanted


def _draw(dataset: Dataset, wanted: list[tuple[Pool, int]], rng: np.random.Generator) -> None:
    """Extend each pool's null by shuffling its first column."""
    target = dataset.spans["y"]
    by_column = {int(pool.columns[0]): (pool, count) for pool, count in wanted}
    total = sum(count for _, count in wanted)
    with Progress(total, dataset.settings.progress, "permutations") as progress:
        for columns in dataset.split(sorted(by_column)):
            pools, counts = zip(*(by_column[column] for column in columns), strict=True)
            tasks = np.array(columns, dtype=np.int32).repeat(counts)[:, None]
            job = Job(tasks, (1, len(target), 0), target, draw_seeds(rng, len(tasks)))
            scored = join(run(dataset, cut(job, job_size(dataset, job.widths)), progress))
            draws = dataset.settings.in_base(scored.nats)
            for pool, more in zip(pools, np.split(draws, np.cumsum(counts)[:-1]), strict=True):
                pool.null = np.sort(np.concatenate([pool.null, more]))


def _null_keys(dataset: Dataset, columns: list[int]) -> Iterator[tuple[int, Hashable]]:
    """Give equal keys to columns that become the same once they are shuffled against the target."""
    settings, target = dataset.settings, dataset.table(dataset.spans["y"])
    has_target = np.all([target.levels(index) >= 0 for index in range(target.n_columns)], axis=0)
    # Any m rows of such a target have the same normal scores, so only the number of gaps matters.
    is_plain = target.sharing_scores().tolist() == [True] and not settings.theiler
    for selection in dataset.split(columns):
        table = dataset.table(selection)
        for index, is_smooth in enumerate(table.sharing_scores().tolist()):
            column = selection[index]
            if is_smooth:
                yield column, SMOOTH
            elif settings.scale == "normal" or table.profile(index).is_label:
                yield column, _pattern(table, index, has_target, is_plain) or column
            else:
                yield column, column


def _pattern(
    table: Table, index: int, has_target: NDArray[np.bool_], ignore_places: bool
) -> Hashable | None:
    """A digest of a column's ties and gaps, or None if they do not determine its null."""
    is_label, levels = table.profile(index).is_label, table.levels(index)[has_target]
    present = levels >= 0
    sizes = np.bincount(levels[present])
    sizes, n_present = sizes[sizes > 0], np.count_nonzero(present)
    places = 0 if ignore_places else hash(present.tobytes())
    if is_label:
        # Rows alone in their class are left out, wherever they are.
        return None if sizes.min() == 1 else ("labels", hash(np.sort(sizes).tobytes()), places)
    # Chance ties, as float32 has. Up to √n move a null by a hundredth of its spread or less.
    if n_present - len(sizes) < math.sqrt(n_present):
        return SMOOTH if present.all() else ("gaps", n_present, places)
    return "ties", hash(sizes.tobytes()), places
