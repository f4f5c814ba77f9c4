"""Putting the user's names on results."""

__lazy_modules__ = ["pandas"]

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._input import Columns

if TYPE_CHECKING:
    import xarray as xr

# Aliases are evaluated only on demand, so that signatures can be read without pandas.
type Series = pd.Series[float]
type DataFrame = pd.DataFrame
type DataArray = xr.DataArray

MOST_PRINTED_ROWS = 30


def pandas_names(columns: Columns) -> Any:
    """The labels for results about an argument's columns, or None unless it is a pandas object."""
    return columns.names if columns.is_pandas else None


def pandas_pair_names(columns: Columns, pairs: NDArray[np.integer[Any]]) -> Any:
    """Like `pandas_names`, for results about pairs of columns."""
    if not columns.is_pandas:
        return None
    levels: Any = pd.Index(columns.names) if isinstance(columns.names, list) else columns.names
    headings = ["first", "second"]
    if levels.nlevels == 1 and levels.is_unique and not levels.hasnans:
        return pd.MultiIndex(
            [levels, levels], list(pairs.T), names=headings, verify_integrity=False
        )
    return pd.MultiIndex.from_arrays([*names_of(columns, pairs.T)], names=headings)


def names_of(columns: Columns, positions: NDArray[np.integer[Any]]) -> NDArray[Any]:
    """The names of some columns, or their positions where they have none."""
    if columns.names is None:
        return positions.astype(np.intp)
    return np.fromiter(columns.names, dtype=object, count=columns.n_variables).take(positions)


def labelled(values: Floats, index: Any) -> Floats | Series:
    """A Series if there is an index, and otherwise the array."""
    if index is None:
        return values
    return pd.Series(values, index=index, copy=False)


def format_table(columns: Mapping[str, Any]) -> str:
    """Align equally long columns under their headings, showing only the first rows of many."""
    n_rows = len(next(iter(columns.values())))
    aligned = []
    for heading, values in columns.items():
        shown = np.asarray(values[:MOST_PRINTED_ROWS])
        cells = [heading, *(f"{v:.4f}" if shown.dtype.kind == "f" else str(v) for v in shown)]
        align = str.rjust if shown.dtype.kind in "fiu" else str.ljust
        aligned.append([align(cell, max(map(len, cells))) for cell in cells])
    lines = ["  ".join(cells).rstrip() for cells in zip(*aligned, strict=True)]
    if n_rows > MOST_PRINTED_ROWS:
        lines.append(f"... and {n_rows - MOST_PRINTED_ROWS:,} more rows")
    return "\n".join(lines)


class TableReport:
    """A dataclass of equally long arrays, which prints as a table.

    `HEADINGS` maps the fields that are columns to their headings.
    """

    HEADINGS: ClassVar[Mapping[str, str]]

    def _columns(self) -> dict[str, Any]:
        return {heading: getattr(self, name) for name, heading in self.HEADINGS.items()}

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self.HEADINGS))))

    def __repr__(self) -> str:
        return format_table(self._columns())

    def to_frame(self) -> DataFrame:
        """The report as a pandas DataFrame."""
        return pd.DataFrame(self._columns())
