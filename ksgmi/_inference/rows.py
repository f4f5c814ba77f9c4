"""Small tools for working on chosen rows of prepared data."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Panel
from .._runtime.backend import core

if TYPE_CHECKING:
    from .._core import Table

Rows: TypeAlias = NDArray[np.intp]
Floats: TypeAlias = NDArray[np.float64]


def take(panel: Panel, rows: Rows) -> Panel:
    """Some rows of a panel, in increasing order. They keep their places in time."""
    times = rows if panel.times is None else panel.times[rows]
    return Panel([block[rows] for block in panel.blocks], panel.labels, times)


def normal_scores(table: Table, column: int) -> Floats:
    """A numeric column's normal scores, whatever the table's scale; NaN where it is missing."""
    return core.Table([table.scaled(column)[:, None]], [], "normal", 1).scaled(0)
