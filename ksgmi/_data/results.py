"""Putting the user's names on results."""

__lazy_modules__ = ["html", "pandas", "xarray"]

from collections.abc import Mapping
from dataclasses import replace
from html import escape
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._input import Columns
from .._input.xarray_data import Field
from .dataset import Dataset

# Aliases are evaluated only on demand, so that signatures can be read without pandas.
type Series = pd.Series[float]
type DataFrame = pd.DataFrame
type DataArray = xr.DataArray

MOST_PRINTED_ROWS = 30
PROBABILITIES = ("pvalue", "qvalue")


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
    names = np.fromiter(columns.names, dtype=object, count=columns.n_variables)
    return np.asarray(names.take(positions))


def positions_of(columns: Columns, positions: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where some columns stand in the table that the user passed."""
    return positions if columns.positions is None else columns.positions[positions]


def labelled(values: Floats, index: Any) -> Floats | Series:
    """A Series if there is an index, and otherwise the array."""
    if index is None:
        return values
    return pd.Series(values, index=index, copy=False)


def by_row(values: Floats, dataset: Dataset) -> Floats | Series | DataArray:
    """A value for each input row, on the rows' pandas index or xarray coordinate, if any."""
    index = dataset.row_index
    if index is None or dataset.is_pandas:
        return labelled(values, index)
    return xr.DataArray(values, [index])


class TableReport:
    """A dataclass of equally long arrays, which shows as a table in a terminal and in a notebook.

    `HEADINGS` maps the fields that are columns to their headings.
    """

    HEADINGS: ClassVar[Mapping[str, str]]

    def _columns(self) -> dict[str, Any]:
        columns = {heading: getattr(self, name) for name, heading in self.HEADINGS.items()}
        if np.ndim(columns.get("score", ())) < 2:
            return columns
        # The cells of maps are listed best first.
        order = np.argsort(-np.asarray(columns["score"]), axis=None, kind="stable")
        return {heading: np.asarray(cells).ravel()[order] for heading, cells in columns.items()}

    def _remarks(self) -> list[str]:
        """The lines below the table."""
        return []

    def __len__(self) -> int:
        return int(getattr(self, next(iter(self.HEADINGS))).size)

    def _shown(self) -> tuple[list[_Shown], list[str]]:
        columns = [_Shown.of(heading, values) for heading, values in self._columns().items()]
        n_hidden = len(self) - MOST_PRINTED_ROWS
        hidden = [f"... and {n_hidden:,} more rows"] if n_hidden > 0 else []
        return columns, hidden + self._remarks()

    def __repr__(self) -> str:
        columns, remarks = self._shown()
        rows = zip(*(column.as_text() for column in columns), strict=True)
        return "\n".join([*("  ".join(cells).rstrip() for cells in rows), *remarks])

    def _repr_html_(self) -> str:
        columns, remarks = self._shown()
        rows = zip(*(column.as_html() for column in columns), strict=True)
        head, *body = (f"<tr>{''.join(cells)}</tr>" for cells in rows)
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in remarks if line)
        return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>{paragraphs}"

    def to_frame(self) -> DataFrame:
        """The report as a pandas DataFrame."""
        return pd.DataFrame(self._columns())


def on_grid[Report: TableReport](report: Report, field: Field | None) -> Report:
    """A report on the cells of a field, if there is one, with each of its columns as a map."""
    if field is None:
        return report
    first, *others = report.HEADINGS
    cells = getattr(report, first).astype(np.intp)
    maps = {name: field.map(getattr(report, name), cells) for name in others}
    return replace(report, **{first: field.coordinates()}, **maps)  # type: ignore[type-var]


class _Shown(NamedTuple):
    """A column's heading and first cells, as text."""

    cells: list[str]
    is_numeric: bool

    @classmethod
    def of(cls, heading: str, values: Any) -> _Shown:
        shown = np.asarray(values[:MOST_PRINTED_ROWS])
        if shown.dtype.kind != "f":
            return cls([heading, *map(str, shown)], shown.dtype.kind in "iu")
        as_text = _probability if heading in PROBABILITIES else "{:.4f}".format
        return cls([heading, *map(as_text, shown)], True)

    def as_text(self) -> list[str]:
        align, width = str.rjust if self.is_numeric else str.ljust, max(map(len, self.cells))
        return [align(cell, width) for cell in self.cells]

    def as_html(self) -> list[str]:
        style = f'style="text-align: {"right" if self.is_numeric else "left"}"'
        heading, *cells = map(escape, self.cells)
        return [f"<th {style}>{heading}</th>", *(f"<td {style}>{cell}</td>" for cell in cells)]


def _probability(value: float) -> str:
    if value < 1e-300:  # a far tail has underflowed
        return "<1e-300"
    return f"{value:.1e}" if value < 0.001 else f"{value:.4f}"
