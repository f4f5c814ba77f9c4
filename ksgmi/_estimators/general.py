"""k="auto" for any x and y, given any condition."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from .._base.arrays import Floats, Rows
from .._base.backend import core
from .._base.options import Settings
from .._data.jobs import Estimates, Job
from .._models.autocorrelation import correlation_times
from .._models.condition import Condition
from .._models.series import Series
from .._models.variable import Variable, complete_rows_of, sampled_rows, table_of
from .moments import Moments, without_misfit
from .neighbours import Timing, neighbour_estimates, neighbour_noise, searched_rows
from .pairs import score_pairs
from .terms import Terms
from .vectors import information
from .windows import SHORTEST_WINDOWED_TIME

if TYPE_CHECKING:
    from .._core import Table

type Columns = tuple[int, ...]

MOST_ROWS = 2**17
# Bounds on memory: for rearrangements, and for the terms that are kept for later tasks.
MAPPED_ROWS, KEPT_CELLS = 2**21, 2**22
# A chi-squared with p = 0.01. Mixtures are fitted only where there is this much sign of dependence,
WORTH_MODELLING = 6.6
# or where there are more pairs of columns than this, among which the terms can miss one.
MOST_TESTED_PAIRS = 2**10


class Sample:
    """Some rows of a table and a condition on them, with what was fitted for recent tasks."""

    def __init__(self, table: Table, given: Columns, complete: Rows, is_series: bool) -> None:
        self.key = given, complete.tobytes(), is_series
        self.rows = complete[sampled_rows(len(complete), MOST_ROWS, is_series)]
        self.condition = Condition(Variable.read(table, given, self.rows))
        strata = self.condition.strata
        if strata.sizes.min() == 1 < strata.sizes.max():  # such rows have nothing to compare with
            self.rows = self.rows[strata.sizes[strata.of_row] > 1]
            self.condition = Condition(Variable.read(table, given, self.rows))
        self._terms: dict[tuple[Columns, int], Terms] = {}
        self.last: tuple[object, Views] | None = None

    def terms(self, table: Table, columns: Columns, other_width: int) -> Terms:
        key = columns, other_width
        terms = self._terms.pop(key, None) or Terms(
            Variable.read(table, columns, self.rows), self.condition, other_width
        )
        self._terms[key] = terms
        if len(self._terms) > 2 + KEPT_CELLS // (16 * len(self.rows) * len(columns) + 10_000):
            del self._terms[next(iter(self._terms))]
        return terms


# The rounds of a test, and the features of a ranking, come back to the same fits.
_samples: WeakKeyDictionary[Table, Sample] = WeakKeyDictionary()


def score_general(
    settings: Settings, table: Table, task: tuple[Columns, Columns, Columns], job: Job
) -> Estimates:
    """One task, as it is or under each of the job's rearrangements of x."""
    x, y, given = task
    complete = complete_rows_of(table, (*x, *y, *given))
    scores = np.zeros((2, len(job.tasks)))
    n_rows = np.full(len(job.tasks), len(complete), dtype=np.int32)
    if len(complete) <= settings.k:
        return Estimates(scores[0] * np.nan, n_rows, scores[1])
    is_series = bool(settings.theiler or settings.auto_theiler)
    sample = _samples.get(table)
    if sample is None or sample.key != (given, complete.tobytes(), is_series):
        sample = _samples[table] = Sample(table, given, complete, is_series)
    first, second = sample.terms(table, x, max(len(y), 1)), sample.terms(table, y, max(len(x), 1))
    if first.is_empty or second.is_empty:
        return Estimates(scores[0], n_rows, scores[1])

    # A fixed order of the two variables makes the result symmetric to the last bit.
    is_swapped = first.variable.key > second.variable.key
    first, second = (second, first) if is_swapped else (first, second)
    times = sample.rows if table.times is None else table.times[sample.rows].astype(np.intp)
    if sample.last is None or sample.last[0] != (settings, first, second):
        views = Views(settings, first, second, sample.condition, times if is_series else None)
        sample.last = (settings, first, second), views
    views = sample.last[1]
    if job.is_rearranged:
        scores = np.hstack([views.rearranged(each) for each in _sources(job, sample, is_swapped)])
    else:
        scores[:] = views.observed
    if job.wants_models:
        scores[0] = views.with_models(is_pair=len(x) == len(y) == 1)
    nats = np.minimum(scores[0], max(min(first.entropy, second.entropy), 0))
    return Estimates(nats, n_rows, scores[1])


def _sources(job: Job, sample: Sample, is_swapped: bool) -> Iterator[Rows]:
    """For some tasks at a time, the row of the sample from which each takes its first variable."""
    size = MAPPED_ROWS // len(sample.rows) + 1
    for part in (job.part(slice(start, start + size)) for start in range(0, len(job.tasks), size)):
        if part.seeds is not None:
            yield np.array([sample.condition.strata.shuffled(seed) for seed in part.seeds])
        elif part.source_rows is not None:
            sources = part.source_rows[:, sample.rows]
            if len(sample.rows) < part.source_rows.shape[1]:
                sources = _inverse(sources.argsort(axis=1))
            yield _inverse(sources) if is_swapped else sources.astype(np.intp)


def _inverse(permutations: np.ndarray) -> Rows:
    inverse = np.empty(permutations.shape, dtype=np.intp)
    np.put_along_axis(inverse, permutations, np.arange(permutations.shape[1]), axis=1)
    return inverse


class Views:
    """All the views of two variables given a condition. `times` are those of a time series."""

    def __init__(
        self, settings: Settings, x: Terms, y: Terms, condition: Condition, times: Rows | None
    ) -> None:
        self._settings, self._x, self._y, self._condition = settings, x, y, condition
        self._timing = None if times is None else _timing(x, y, times)
        self._steps = 1.0 if self._timing is None else self._timing.steps
        self._moments = Moments(x, y, condition, self._steps)
        self._coarse = self._moments.observed()
        self._variables = x.residual, y.residual, condition.for_neighbours
        self._searched = searched_rows(*self._variables, is_series=times is not None)

    @cached_property
    def observed(self) -> Floats:
        """The nats and the evidence, in two rows of one entry."""
        if self._searched is None:
            return self._coarse
        return self._with_fine_view(self._coarse, self._less_misfit(self._fine - self._bias))

    def rearranged(self, sources: Rows) -> Floats:
        """As `observed`. The fine view takes long, so it is drawn only if it is the one to beat."""
        scores = self._moments.rearranged(sources)
        if self._searched is None or not self.observed[1] > self._coarse[1]:
            return scores
        if len(self._searched) < sources.shape[1]:
            sources = _inverse(sources[:, self._searched].argsort(axis=1))
        return self._with_fine_view(scores, self._neighbours(sources))

    def with_models(self, is_pair: bool) -> float:
        """The nats, raised by the unconditional estimate of the two residuals.

        That is a view, since I(x; y | z) ≥ I(x; y) − min(I(x; z), I(y; z)).
        """
        x, y, (nats, evidence) = self._x.residual, self._y.residual, self.observed[:, 0]
        dependence = min(self._x.dependence, self._y.dependence)
        if is_pair and (self._timing is not None or x.width + y.width > 2):
            return float(nats)
        if is_pair:
            plain = Settings(k=self._settings.k, auto_k=True, n_threads=1)
            (modelled,) = score_pairs(plain, table_of(x, y), Job.of([0], [1], [])).nats
        elif evidence > WORTH_MODELLING or x.width * y.width > MOST_TESTED_PAIRS:
            window = self._settings.theiler or round(self._steps - 1)
            first, second = sorted((x, y), key=lambda each: each.key)
            modelled = information(first, second, window)
        else:
            return float(nats)
        (estimate,) = self._less_misfit(np.array([modelled - dependence]))
        raised = core.blend(nats, estimate, float(neighbour_noise(len(x), self._steps)) / 4)
        # The dependence on the condition is only roughly known, so a test has to agree.
        return float(nats + (raised - nats) * (core.belief(evidence) if dependence else 1))

    @cached_property
    def _fine(self) -> Floats:
        return self._neighbours()

    @property
    def _noise(self) -> float:
        assert self._searched is not None
        return float(neighbour_noise(len(self._searched), self._steps))

    @property
    def _bias(self) -> float:
        """What neighbours that are not quite equal in the condition add to the fine view.

        It is the estimate once x is exchanged among such neighbours, sought only if it can matter.
        """
        x, y, condition = self._x, self._y, self._condition
        if condition.is_discrete or not min(x.dependence, y.dependence):
            return 0.0
        if self._fine[0] < max(self._coarse[0, 0] + self._noise, 2 * self._noise):
            return 0.0
        assert self._searched is not None
        trends = np.vstack([x.trends, y.trends])
        sources = condition.neighbourhoods(trends, self._searched).cycled()
        return max(float(self._neighbours(sources[None])[0]), 0)

    def _neighbours(self, sources: Rows | None = None) -> Floats:
        rows, timing = self._searched, self._timing
        assert rows is not None
        x, y, given = (each.with_rows(rows) for each in self._variables)
        times = None if timing is None else timing.times[rows]
        return neighbour_estimates(self._settings, (x, y, given), sources, times)

    def _with_fine_view(self, scores: Floats, nats: Floats) -> Floats:
        return core.with_fine_view(scores, self._moments.n, nats, self._noise)

    def _less_misfit(self, nats: Floats) -> Floats:
        """By way of the correlation that holds as much information."""
        if not (share := self._moments.shared_misfit):
            return nats
        r = without_misfit(np.sqrt(-np.expm1(-2 * nats.clip(0))), share)
        # 1 − r² is kept apart from r, which rounds to 1 for a tight pair.
        ratio = (1 + r) / (1 + np.sqrt(-np.expm1(-2 * nats.clip(0)))) / max(1 - share, 1e-9)
        return np.where(r > 0, nats - np.log(ratio) / 2, 0)


def _timing(x: Terms, y: Terms, times: Rows) -> Timing | None:
    """None if the residuals are as good as independent from row to row."""
    first, second = (each.functions[1 : 1 + each.counts[1]] for each in (x, y))
    values = np.vstack([first, second], dtype=np.float64)
    series = Series(values, values, np.zeros(len(values), dtype=bool), times)
    task = np.arange(len(values), dtype=np.int32)[None]
    (steps,) = correlation_times(series, task, (len(first), len(second)))
    return Timing(times, float(steps)) if steps >= SHORTEST_WINDOWED_TIME else None
