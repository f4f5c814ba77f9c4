"""Delayed copies of series, which never reach from one trial into another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Rows
from .._base.options import Settings, check_integer
from .._data.dataset import Dataset, read
from .._data.failures import require_usable
from .._data.jobs import Job
from .._data.screening import screen
from .._models.series import Series, side_by_side

MOST_LAGS = 100_000
LONGEST_HISTORY = 100
# Past these, the columns of a series are taken for the steps of trials.
WIDEST_SERIES = 20
STEPS_PER_COLUMN = 20


type Question = tuple[Series, Job]


class Delayed(NamedTuple):
    """Some columns, as they were a number of steps ago."""

    series: Series
    delay: int


@dataclass(frozen=True, eq=False)
class Recording:
    """A dataset whose rows are steps of time, put in order trial by trial."""

    dataset: Dataset
    """With all the input rows."""
    order: Rows
    """The input row of each step."""
    lengths: Rows
    """Of the trials."""
    counted: NDArray[np.bool_]
    """A step that is not counted, as a copy of another, serves only as the past of later ones."""

    @cached_property
    def ages(self) -> Rows:
        """How many steps of its trial precede each step."""
        return np.concatenate([np.arange(length) for length in self.lengths])

    @cached_property
    def trials(self) -> Rows:
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def series(self, columns: str | Sequence[int]) -> Series:
        """An argument by its name, or some distinct columns in any order."""
        dataset = self.dataset
        columns = dataset.spans[columns] if isinstance(columns, str) else columns
        if not len(columns):
            nothing = np.empty((0, dataset.n_rows))
            return Series(nothing, nothing, np.empty(0, dtype=bool), np.arange(dataset.n_rows))
        table = dataset.table(selection := sorted(columns))
        series = Series.of(table, np.searchsorted(selection, columns).tolist())
        return (
            series
            if len(self.lengths) == 1
            else series.rows(self.order)._replace(times=series.times)
        )

    def steps(self, reach: int) -> Rows:
        """The steps that can be scored with a past of this length."""
        return np.flatnonzero(self.counted & (self.ages >= reach))

    def steps_for(self, parts: Iterable[Delayed]) -> Rows:
        return self.steps(max(part.delay for part in parts if len(part.series.raw)))

    def question(self, *variables: Sequence[Delayed]) -> Question:
        """One estimate on the steps that all the parts of x, y and the condition can use."""
        parts = [part for variable in variables for part in variable]
        widths = [sum(len(part.series.raw) for part in variable) for variable in variables]
        job = Job(np.arange(sum(widths), dtype=np.int32)[None], widths)
        return embed(parts, self.steps_for(parts)), job

    def require_length(self, request: str, reach: int) -> None:
        """Raise unless enough steps have a past of this length."""
        k, theiler = self.dataset.settings.k, self.dataset.settings.theiler
        needed = k + 2 * theiler
        if sum(max(length - reach, 0) for length in self.lengths.tolist()) <= needed:
            window = f" and theiler={theiler}" if theiler else ""
            name = self.dataset.arguments[0].argument
            subject = name if len(self.lengths) == 1 else f"the longest trial of {name}"
            raise ValueError(
                f"{request} with k={k}{window} needs more than {reach + needed} rows, "
                f"but {subject} has {self.lengths.max()}"
            )


def embed(parts: Iterable[Delayed], steps: Rows) -> Series:
    """The parts side by side, with a row for each of some steps."""
    copies = [series.rows(steps - delay) for series, delay in parts if len(series.raw)]
    return side_by_side(copies)._replace(times=steps)


def read_recording(settings: Settings, groups: Any, **data: Any) -> Recording:
    """Read the arguments of a call. `groups` names trials, whose rows need not be adjacent."""
    dataset = read(settings, groups, **data)
    if groups is None:
        _refuse_trials_by_time(dataset)
    trials = np.zeros(dataset.n_rows, dtype=np.intp)
    if groups is not None:  # in the order of their first rows, so that their names do not matter
        trials = dataset.units[0].first_rows[dataset.units[0].of_row]
    order, sizes = trials.argsort(kind="stable"), np.bincount(trials)
    dataset = dataset._replace(units=())
    screened = screen(dataset, reuse=False, is_series=True)
    require_usable(screened, dataset.shared)
    counted = (
        np.ones(len(order), dtype=bool) if screened.rows is None else np.isin(order, screened.rows)
    )
    return Recording(dataset, order, sizes[sizes > 0], counted)


def _refuse_trials_by_time(dataset: Dataset) -> None:
    """No estimate can use a vector about as wide as it is long, so such an array is trials."""
    for columns in dataset.arguments:
        width = columns.n_columns
        if columns.argument not in ("X", "given") and (
            width > WIDEST_SERIES or (width > 3 and width * STEPS_PER_COLUMN > columns.n_rows)
        ):
            raise ValueError(
                f"{columns.argument} has shape {columns.n_rows, width}, which is read as "
                f"{columns.n_rows:,} steps of a vector too wide to use. If it is (trials, time), "
                "pass array.ravel() with groups=np.repeat(np.arange(n_trials), n_steps)"
            )


def is_single(lags: object) -> bool:
    return isinstance(lags, str) or not isinstance(lags, Iterable) or getattr(lags, "ndim", 1) == 0


def check_lags(name: str, lags: Any, least: Any = -np.inf) -> list[int]:
    if is_single(lags):
        return [check_integer(name, lags[()] if isinstance(lags, np.ndarray) else lags, least)]
    steps = [check_integer(f"each of {name}", lag, least) for lag in islice(lags, MOST_LAGS + 1)]
    if len(steps) > MOST_LAGS:
        raise ValueError(f"{name} can list at most {MOST_LAGS:,} lags")
    return steps


def check_history(name: str, history: object) -> int:
    if (steps := check_integer(name, history, 1)) > LONGEST_HISTORY:
        raise ValueError(f"{name} can be at most {LONGEST_HISTORY}, not {steps}")
    return steps
