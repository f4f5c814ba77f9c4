"""Ways of moving a task's first variable to other rows, as it might lie if it told nothing."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._base.arrays import Floats, Rows, Tasks
from .._base.options import Settings
from .._base.progress import Progress
from .._base.randomness import FEWEST_PERMUTATIONS
from .._data.dataset import Dataset
from .._data.jobs import Job, Scored, Seeds
from .._data.units import Units, mean_of_draws
from .._data.weights import WeightedUnits, stretched
from .._measures.scoring import score
from .._models.condition import Condition
from .._models.variable import Variable, complete_rows_of, sampled_rows
from .._runner.planning import job_size

if TYPE_CHECKING:
    from .._core import Table

type NullName = Literal["permute", "shift", "exchange"]

# This bounds the memory for row maps, and keeps a progress bar moving.
MAPPED_ROWS_PER_JOB = 2**21
MOST_DRAWN_ROWS = 2**16
# Three trials have only six orders.
FEWEST_TRIALS = 4


class Rearrangement:
    """The plain one permutes the rows. The estimator does that itself, within any strata."""

    name: NullName = "permute"
    count: float = math.inf
    """How many distinct draws there are."""

    def keys(self, turns: Rows, rng: np.random.Generator) -> Seeds:
        """A number that stands for each of some draws."""
        return rng.integers(2**64, size=len(turns), dtype=np.uint64)

    def apply(self, job: Job, keys: Seeds) -> Job:
        """The job, with a draw for each of its tasks."""
        return job._replace(seeds=keys)


class UnitPermutation(Rearrangement):
    """The same permutation of the units, whichever of their rows a job has."""

    def __init__(self, units: Units) -> None:
        self._unit_of = units.ranks

    def apply(self, job: Job, keys: Seeds) -> Job:
        units = self._unit_of[job.rows]
        moved = [np.random.default_rng(key).permutation(len(units))[units] for key in keys]
        return job._replace(source_rows=units.argsort()[moved])


class LocalPermutation(Rearrangement):
    """Among rows with the same labels and nearby numbers in a condition, after Runge (2018).

    Neighbourhoods are disjoint, so that every draw uses each row once. Incomplete rows stay.

    Neighbours are not equal, so exchanging their values weakens x's dependence on the condition,
    which lowers the null. So if x is one column of numbers, they exchange only its residuals from
    a trend, and the stratum's own values are dealt out in the order of the results.
    """

    def __init__(self, table: Table, x: Tasks, y: Tasks, given: Tasks) -> None:
        self._rows, self._n_rows = complete_rows_of(table, [*x, *y, *given]), table.n_rows
        moved, fixed, known = (Variable.read(table, c.tolist(), self._rows) for c in (x, y, given))
        condition = Condition(known)
        trends = condition.trends(moved, fixed)
        self._groups, self._strata = condition.neighbourhoods(trends), condition.strata.of_row
        self._trend = trends[0] if moved.width == moved.numbers.shape[1] == 1 else None
        self._scores = moved.scores.ravel()

    def apply(self, job: Job, keys: Seeds) -> Job:
        sources = np.tile(np.arange(self._n_rows), (len(keys), 1))
        if self._trend is not None:
            residuals, ascending = self._scores - self._trend, self._sorting(self._scores)
        for source, key in zip(sources, keys, strict=True):
            taken = self._groups.shuffled(key)
            if self._trend is not None:
                taken[self._sorting(self._trend + residuals[taken])] = ascending
            source[self._rows] = self._rows[taken]
        return job._replace(source_rows=sources)

    def _sorting(self, values: Floats) -> Rows:
        order = values.argsort()
        return order[self._strata[order].argsort(kind="stable")]


class Rotation(Rearrangement):
    """Along the rows in some `order`, by each of some `shifts`. It keeps the autocorrelation."""

    name = "shift"

    def __init__(self, order: Rows, shifts: Rows) -> None:
        self._order, self._shifts, self.count = order, shifts, len(shifts)

    @classmethod
    def distinct(cls, order: Rows, most: int, rng: np.random.Generator) -> Rotation:
        """For a test of one task. Short rotations count too, or its p-value would be too small."""
        if len(order) <= FEWEST_PERMUTATIONS:
            raise ValueError(
                f"rotations reach a p-value of 0.05 only on more than {FEWEST_PERMUTATIONS} steps, "
                f"but the series have {len(order)}"
            )
        return cls(order, 1 + rng.choice(len(order) - 1, min(most, len(order) - 1), replace=False))

    def keys(self, turns: Rows, rng: np.random.Generator) -> Seeds:
        return self._shifts[turns].astype(np.uint64)

    def apply(self, job: Job, keys: Seeds) -> Job:
        order = self._order if job.rows is None else self._order.argsort()[job.rows].argsort()
        places = order.argsort() + keys.astype(np.intp)[:, None] * len(order) // len(self._order)
        return job._replace(source_rows=order.take(places, mode="wrap"))


class TrialExchange(Rearrangement):
    """Each step takes the one of the same age in another trial, which keeps an evoked response.

    Where that trial has ended, its own partner serves, and so on. Every step is used once.
    """

    name = "exchange"

    def __init__(self, trials: Rows, ages: Rows) -> None:
        self._trials, self._ages = np.unique(trials, return_inverse=True)[1], ages
        if (count := self._trials[-1] + 1) < FEWEST_TRIALS:
            raise ValueError(
                f"a p-value can reach 0.05 only with {FEWEST_TRIALS} or more trials to exchange, "
                f"but groups has {count} that are long enough"
            )

    def apply(self, job: Job, keys: Seeds) -> Job:
        partners = (np.random.default_rng(key).permutation(self._trials[-1] + 1) for key in keys)
        return job._replace(source_rows=np.array(list(map(self.sources, partners))))

    def sources(self, partners: Rows) -> Rows:
        ages, span = self._ages, self._ages.max() + 1
        steps: Rows = self._trials * span + ages
        sources, waiting, givers = np.empty_like(steps), np.arange(len(steps)), self._trials
        while len(waiting):
            givers = partners[givers]
            wanted = givers * span + ages[waiting]
            sources[waiting] = places = steps.searchsorted(wanted).clip(max=len(steps) - 1)
            is_absent = steps[places] != wanted
            waiting, givers = waiting[is_absent], givers[is_absent]
        return sources


class Draws:
    """Scores of a job's tasks, which take turns, under a rearrangement.

    `run` scores jobs of up to `size` tasks. A draw is its mean over some `samples` of the rows.
    """

    def __init__(
        self,
        run: Callable[[Iterable[Job]], Scored],
        job: Job,
        rearrangement: Rearrangement,
        rng: np.random.Generator,
        size: int,
        samples: Sequence[Rows | None] = (None,),
    ) -> None:
        self._run, self._job, self._rng, self._size, self.samples = run, job, rng, size, samples
        self.rearrangement, self._n_drawn = rearrangement, 0

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        job: Job,
        rng: np.random.Generator,
        progress: Progress | None = None,
        rotation: Rotation | None = None,
    ) -> Draws:
        """By the permutation that suits the job, unless rotated. Its tasks must share units."""
        units, has_condition = dataset.units_of(job.full_tasks()[0].tolist()), job.widths[-1] > 0
        # A condition's fits differ by sample. One sample alone errs on the safe side.
        samples = [None] if units is None else list(units.draws[: 1 if has_condition else None])
        rearrangement, share = Rearrangement(), 1.0
        is_plain_pair = units is None and dataset.settings.auto_k and job.widths == (1, 1, 0)
        if rotation is not None:
            rearrangement = rotation
        elif has_condition and not dataset.settings.auto_k:
            rearrangement = _local_permutation(dataset, job, samples[0])
        elif units is not None and not has_condition and not isinstance(units, WeightedUnits):
            rearrangement = UnitPermutation(units)
        elif is_plain_pair and dataset.n_rows > MOST_DRAWN_ROWS:
            # The null of the evidence hardly changes with n; that of the nats falls as 1 / n.
            samples = [sampled_rows(dataset.n_rows, MOST_DRAWN_ROWS)]
            share = MOST_DRAWN_ROWS / dataset.n_rows
        size, plain = job_size(dataset, job.widths), dataset._replace(units=())
        if type(rearrangement) is not Rearrangement:
            size = min(size, MAPPED_ROWS_PER_JOB // dataset.n_rows + 2 * dataset.settings.threads)

        def run(jobs: Iterable[Job]) -> Scored:
            scored = score(plain, jobs, progress)
            return scored._replace(nats=scored.nats * share)

        parts = run, job, rearrangement, rng, size, samples
        if not isinstance(units, WeightedUnits):
            return cls(*parts)
        left = units.noise_left(*dataset.table_for(job.full_tasks()), job.widths)
        return WeightedDraws(*parts, noise_left=left, settings=dataset.settings)

    def __call__(self, count: int) -> tuple[Floats, Floats]:
        """The evidence and the nats of so many more draws."""
        places, keys = self._take_turns(count)
        evidence, nats = mean_of_draws([self._score(places, keys, rows) for rows in self.samples])
        return evidence, nats

    def _take_turns(self, count: int) -> tuple[Rows, Seeds]:
        """The places of the tasks that are next, and a key for each."""
        turns = np.arange(self._n_drawn, self._n_drawn + count)
        self._n_drawn += count
        # Each task's turns are kept together, so that they share what is fitted for it.
        return np.sort(turns % len(self._job.tasks)), self.rearrangement.keys(turns, self._rng)

    def _score(self, places: Rows, keys: Seeds, rows: Rows | None) -> Floats:
        job = self._job._replace(tasks=self._job.tasks[places], rows=rows)
        parts = (slice(start, start + self._size) for start in range(0, len(keys), self._size))
        scored = self._run(self.rearrangement.apply(job.part(part), keys[part]) for part in parts)
        return np.array([scored.evidence, scored.nats])


class WeightedDraws(Draws):
    """Under weights no rearrangement keeps how the samples overlap, so a draw has only one.

    It is then moved towards the mean of all draws, as far as averaging the samples would move it.
    """

    def __init__(self, *parts: Any, noise_left: Floats, settings: Settings) -> None:
        super().__init__(*parts)
        self._noise_left, self._settings = noise_left, settings

    def __call__(self, count: int) -> tuple[Floats, Floats]:
        places, keys = self._take_turns(count)
        shares = np.array_split(np.arange(count), min(len(self.samples), count))
        by_sample = zip(shares, self.samples, strict=False)
        scores = np.hstack([self._score(places[s], keys[s], rows) for s, rows in by_sample])
        left = self._noise_left[places]
        if self.rearrangement.name == "permute":  # the samples of a slow series are all alike
            centre = mean_of_draws(scores.T)[:, None]
            scores = centre + (scores - centre) * left
        return stretched(scores[0], left, self._settings), scores[1]


def _local_permutation(dataset: Dataset, job: Job, rows: Rows | None) -> LocalPermutation:
    variables = np.split(job.full_tasks()[0], np.cumsum(job.widths[:2]))
    x, y, given = (dataset.columns_of(each.tolist()) for each in variables)
    table, positions = dataset.table_for(np.array([*x, *y, *given], dtype=np.int32))
    table = table if rows is None else table.take(rows)
    return LocalPermutation(table, *np.split(positions, np.cumsum([len(x), len(y)])))
