"""Columns whose rows are steps of time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows, scaled_columns
from .._base.backend import core
from .._base.options import Settings
from .._data.dataset import Panel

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
    def of(cls, panel: Panel, table: Table) -> Series:
        """Some columns, given as they are and as prepared for the kernel."""
        columns = range(table.n_columns)
        return cls(
            np.array([table.scaled(column) for column in columns]),
            np.concatenate([block.T for block in panel.blocks], dtype=np.float64),
            np.isin(columns, panel.labels),
            np.arange(table.n_rows) if panel.times is None else panel.times,
        )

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


def side_by_side(parts: Sequence[Series]) -> Series:
    """The columns of series with equally many rows, at the times of the last."""
    scaled, raw, is_label, times = zip(*parts, strict=True)
    return Series(np.concatenate(scaled), np.concatenate(raw), np.concatenate(is_label), times[-1])


def normal_scores(values: Floats) -> Floats:
    """Those of each row of a 2-D array."""
    return scaled_columns(values.T)
