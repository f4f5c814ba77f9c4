"""Rearranging the rows of a task's first variable, as it might be if it told nothing."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows, Tasks
from .._base.options import check_integer
from .._base.progress import Progress
from .._data.dataset import Dataset
from .._data.units import Units, mean_of_draws
from .._measures.conditional.basis import Ranked, complete_in
from .._measures.conditional.condition import CLASSES_IN_REGRESSION, Condition
from .._measures.conditional.neighbourhoods import halve
from .._runner.running import Job, cut, job_size, join, run

if TYPE_CHECKING:
    from .._core import Table

type Seed = int | np.random.Generator | np.random.SeedSequence | None
type Seeds = NDArray[np.uint64]

FEWEST_PERMUTATIONS, MOST_PERMUTATIONS = 19, 10**7
# This bounds the memory for row maps, and keeps a progress bar moving.
MAPPED_ROWS_PER_JOB = 2**21
# How much more a difference in a trend counts than one in a number of the condition.
TREND_WEIGHT = 3
# More than any difference of normal scores, even with a trend added.
STRATUM_SPACING = 1000.0


def parse_rng(rng: Any) -> np.random.Generator:
    """The generator for an `rng` argument. None draws a fresh seed."""
    refusal = f"rng must be a non-negative integer, a numpy.random.Generator or None, not {rng!r}"
    if isinstance(rng, bool):
        raise TypeError(refusal)
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(refusal) from None


def check_permutations(permutations: object) -> int:
    try:
        count = check_integer("permutations", permutations, FEWEST_PERMUTATIONS)
    except ValueError as error:
        raise ValueError(f"{error}: with fewer, no p-value can reach 0.05") from None
    if count > MOST_PERMUTATIONS:
        raise ValueError(f"permutations must be at most {MOST_PERMUTATIONS:,}, not {count:,}")
    return count


def draw_seeds(rng: np.random.Generator, count: int) -> Seeds:
    return rng.integers(2**64, size=count, dtype=np.uint64)


class Rearrangements:
    """Draws from the null of a job's tasks, which take turns. The same units must touch them all.

    With `shifts`, the first variable is rotated along the rows in `order` by each of them in turn.
    """

    def __init__(
        self,
        dataset: Dataset,
        job: Job,
        rng: np.random.Generator,
        progress: Progress | None = None,
        shifts: Rows | None = None,
        order: Rows | None = None,
    ) -> None:
        self._dataset, self._job, self._rng, self._progress = dataset, job, rng, progress
        self._shifts, self._order = shifts, order
        self._units = dataset.units_of(job.full_tasks()[0].tolist())
        self._n_drawn = 0
        self._local: LocalPermutations | None = None

    def __call__(self, count: int) -> tuple[Floats, Floats]:
        """The evidence and the nats of so many more draws."""
        turns = np.arange(self._n_drawn, self._n_drawn + count)
        self._n_drawn += count
        # Each task's turns are kept together, so that they share what is fitted for it.
        tasks = self._job.tasks[np.sort(turns % len(self._job.tasks))]
        seeds = draw_seeds(self._rng, count) if self._shifts is None else self._shifts[turns]
        job = self._job._replace(tasks=tasks, seeds=seeds.astype(np.uint64))
        samples: Sequence[Rows | None] = [None]
        if self._units is not None:
            # A condition's neighbourhoods differ by draw. One draw alone errs on the safe side.
            samples = list(self._units.draws[: 1 if job.widths[-1] else None])
        plain = self._dataset._replace(units=())
        results = [join(run(plain, self._jobs(job, rows), self._progress)) for rows in samples]
        evidence, nats = mean_of_draws([[each.evidence, each.nats] for each in results])
        return evidence, nats

    def _jobs(self, job: Job, rows: Rows | None) -> Iterator[Job]:
        dataset, has_condition = self._dataset, job.widths[-1] > 0
        size = job_size(dataset, job.widths)
        if has_condition or rows is not None or self._shifts is not None:
            size = min(
                size, max(MAPPED_ROWS_PER_JOB // dataset.n_rows, 2 * dataset.settings.threads)
            )
        for part in cut(job._replace(rows=rows), size):
            assert part.seeds is not None
            if self._shifts is not None:
                sources = self._rotations(part.seeds.astype(np.intp), rows)
            elif has_condition and not dataset.settings.auto_k:
                sources = self._local_permutations(rows).draw(part.seeds)
            elif self._units is not None and rows is not None and not has_condition:
                sources = _unit_permutations(self._units, rows, part.seeds)
            else:  # the estimator shuffles by itself
                yield part
                continue
            yield part._replace(seeds=None, source_rows=sources)

    def _rotations(self, shifts: Rows, rows: Rows | None) -> Rows:
        order = np.arange(self._dataset.n_rows) if self._order is None else self._order
        if rows is not None:
            order = order.argsort()[rows].argsort()
        return order[(order.argsort() + shifts[:, None]) % len(order)]

    def _local_permutations(self, rows: Rows | None) -> LocalPermutations:
        if self._local is None:
            dataset, task = self._dataset, self._job.full_tasks()[0]
            variables = np.split(task, np.cumsum(self._job.widths[:2]))
            x, y, given = (dataset.columns_of(each.tolist()) for each in variables)
            table, positions = dataset.table_for(np.array([*x, *y, *given], dtype=np.int32))
            table = table if rows is None else table.take(rows)
            self._local = LocalPermutations(
                table, *np.split(positions, np.cumsum([len(x), len(y)]))
            )
        return self._local


def _unit_permutations(units: Units, rows: Rows, seeds: Seeds) -> Rows:
    """For a seed, the same permutation of the units whichever of their rows were drawn."""
    # Units are numbered by their first rows, so that their names do not matter.
    unit_of = units.first_rows.argsort().argsort()[units.of_row[rows]]
    permutations = (np.random.default_rng(seed).permutation(len(rows)) for seed in seeds)
    return unit_of.argsort()[[permutation[unit_of] for permutation in permutations]]


class LocalPermutations:
    """Permutations of x among rows with the same labels and nearby numbers in a condition.

    This is the local permutation of Runge (2018), with disjoint neighbourhoods, so that every draw
    uses each row once. Incomplete rows stay in place.

    Neighbours are not equal, so exchanging their values weakens x's dependence on the condition,
    which lowers the null. So if x is one column of numbers, they exchange only its residuals from
    a trend, and the stratum's own values are dealt out in the order of the results.
    """

    def __init__(self, table: Table, x: Tasks, y: Tasks, given: Tasks) -> None:
        complete = complete_in(table, [*x, *y, *given])
        self._rows, self._n_rows = np.flatnonzero(complete), table.n_rows
        condition = Condition([Ranked.of(table, c, complete) for c in given], len(self._rows))
        tested = [Ranked.of(table, column, complete) for column in (*x, *y)]
        values = np.vstack([column.first_order(CLASSES_IN_REGRESSION) for column in tested])
        trends = condition.trends(values, n_closely=min(len(values), 2)).values
        # BLAS can round equal points differently, and their trends have to be equal.
        trends = trends.round(8)
        # No rows are close in several numbers at once, so they are matched on the trends above all.
        if len(condition.numbers) > 1:
            points = np.vstack([condition.numbers, TREND_WEIGHT * trends])
            self._groups = halve(condition.strata, points, 3)
        else:
            self._groups = halve(condition.strata, condition.numbers, 2)

        self._trend: Floats | None = None
        if len(x) == 1 and not tested[0].is_label and tested[0].gaps is None:
            rows, sizes = condition.strata
            self._residuals, self._trend = values[0] - trends[0], trends[0]
            self._trend[rows] += STRATUM_SPACING * np.arange(len(sizes)).repeat(sizes)
            self._ascending = np.argsort(self._trend + self._residuals)

    def draw(self, seeds: Seeds) -> Rows:
        """For each seed, the row that each row takes its value from."""
        sources = np.tile(np.arange(self._n_rows), (len(seeds), 1))
        for source, seed in zip(sources, seeds, strict=True):
            taken = self._groups.shuffled(seed)
            if self._trend is not None:
                taken[np.argsort(self._trend + self._residuals[taken])] = self._ascending
            source[self._rows] = self._rows[taken]
        return sources
