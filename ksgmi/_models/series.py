"""Columns whose rows are steps of time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows, scaled_columns
from .._base.backend import core
from .._base.options import Settings
from .._data.jobs import Job

if TYPE_CHECKING:
    from .._core import Table


class Series(NamedTuple):
    """Values of shape (columns, rows), with NaN for gaps.

    They are scaled once as a whole, so that a value is the same at every delay and in every
    subsample. The raw ones are kept because scaling bends linear dynamics.
    """

    scaled: Floats
    raw: Floats
    is_label: NDArray[np.bool_]
    times: Rows
    """Each row's step, in increasing order."""

    @classmethod
    def of(cls, table: Table, columns: Sequence[int]) -> Series:
        return cls(
            np.array([table.scaled(column) for column in columns]),
            np.array([table.values(column) for column in columns], dtype=np.float64),
            np.array([table.profile(column).is_label for column in columns]),
            np.arange(table.n_rows) if table.times is None else table.times.astype(np.intp),
        )

    @classmethod
    def derived(cls, values: NDArray[np.number], is_label: bool = False) -> Series:
        """Columns that were computed for every step."""
        raw = values.astype(np.float64)
        scaled = raw if is_label else scaled_columns(raw.T)
        return cls(scaled, raw, np.full(len(raw), is_label), np.arange(raw.shape[1]))

    @classmethod
    def for_job(cls, table: Table, job: Job) -> tuple[Series, Job]:
        """The columns of a job, and the job as positions among them."""
        columns, places = np.unique(job.tasks, return_inverse=True)
        return cls.of(table, columns.tolist()), job._replace(tasks=places.astype(np.int32))

    def columns(self, columns: Sequence[int] | NDArray[np.integer]) -> Series:
        chosen = np.asarray(columns, dtype=np.intp)
        return Series(self.scaled[chosen], self.raw[chosen], self.is_label[chosen], self.times)

    def rows(self, rows: NDArray[np.integer]) -> Series:
        """Some rows, in the order given."""
        scaled, raw = self.scaled.take(rows, axis=1), self.raw.take(rows, axis=1)
        return Series(scaled, raw, self.is_label, self.times[rows])

    def table(self, settings: Settings, rows: Rows | slice = slice(None)) -> Table:
        labels = np.flatnonzero(self.is_label).tolist()
        return core.Table(
            [self.scaled[:, rows].T], labels, None, settings.threads, self.times[rows]
        )

    def raw_table(self, settings: Settings) -> Table:
        """The columns scaled anew, as those of any other table are."""
        labels = np.flatnonzero(self.is_label).tolist()
        valued = range(len(self.raw) if settings.nan_policy == "category" else 0)
        return core.Table(
            [self.raw.T], labels, settings.scale, settings.threads, self.times, valued
        )


def side_by_side(parts: Sequence[Series]) -> Series:
    """The columns of series with equally many rows, at the times of the last."""
    scaled, raw, is_label, times = zip(*parts, strict=True)
    return Series(np.concatenate(scaled), np.concatenate(raw), np.concatenate(is_label), times[-1])
