"""polars and pyarrow objects, through narwhals. This module is imported on first use."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from .columns import Columns, Floats, Selection, check_shape
from .floats import KERNEL_DTYPES, read_numbers
from .imported import is_instance
from .labels import read_codes, read_text
from .objects import read_objects
from .tables import Bulk, read_table

_BULK_KINDS: dict[type, str] = {
    **dict.fromkeys([nw.Float32, nw.Float64], "f"),
    **dict.fromkeys([nw.Int8, nw.Int16, nw.Int32, nw.Int64], "i"),
    **dict.fromkeys([nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64], "i"),
    nw.Boolean: "b",
}


def read_arrow(data: Any) -> Columns:
    """Read a polars DataFrame or Series, or a pyarrow table, record batch or array."""
    check_shape(getattr(data, "shape", (len(data),)))
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        # Arrow allows repeated names, and narwhals does not.
        numbered = [str(position) for position in range(data.num_columns)]
        table = sys.modules["pyarrow"].table(data.columns, names=numbered)
        columns = _read_frame(table, numbered, [dtype.id for dtype in table.schema.types])
        columns.names = data.column_names
    elif is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        chunked = sys.modules["pyarrow"].chunked_array(getattr(data, "chunks", [data]))
        columns = _read_series(nw.from_native(chunked, series_only=True))
    elif is_instance(data, "polars", "Series"):
        columns = _read_series(nw.from_native(data, series_only=True))
        columns.names = [data.name]
    else:
        columns = _read_frame(data, data.columns, list(map(type, data.dtypes)))
    return columns


def _read_frame(data: Any, names: list[str], type_keys: list[Hashable]) -> Columns:
    frame: nw.DataFrame[Any] = nw.from_native(data, eager_only=True)

    def series(position: int) -> nw.Series[Any]:
        return frame.get_column(names[position])

    # Translating a wide frame's whole schema is slow, so one column speaks for each native type.
    examples = {key: position for position, key in enumerate(type_keys)}
    kind_of = {key: _BULK_KINDS.get(type(series(p).dtype), "") for key, p in examples.items()}
    bulk = Bulk(type_keys, kind_of, partial(_convert, frame))
    table = read_table(frame.shape, lambda position: _read_series(series(position)), bulk)
    table.names = names
    return table


def _convert(frame: nw.DataFrame[Any], columns: Selection) -> Floats:
    # A frame cannot hold the same column twice.
    positions = np.arange(frame.shape[1])[columns]
    distinct, places = np.unique(positions, return_inverse=True)
    array = (frame if len(distinct) == frame.shape[1] else frame[:, distinct.tolist()]).to_numpy()
    if not np.array_equal(distinct, positions):
        array = array[:, places]
    return array if array.dtype in KERNEL_DTYPES else array.astype(np.float64)


def _read_series(series: nw.Series[Any]) -> Columns:
    dtype = series.dtype
    kind = _BULK_KINDS.get(type(dtype))
    if kind in ("i", "b") and series.null_count():
        filled = series.fill_null(False if kind == "b" else 0)
        return read_numbers(filled.to_numpy(), series.is_null().to_numpy())
    if kind or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return read_numbers(series.to_numpy())
    if dtype == nw.String:
        return read_text(*_factorize(series))
    if dtype in (nw.Categorical, nw.Enum):
        return read_codes(_factorize(series)[0])
    return read_objects(np.fromiter(series.to_list(), object, len(series)))


def _factorize(series: nw.Series[Any]) -> tuple[Any, list[str]]:
    text = series.cast(nw.String)  # pyarrow cannot search dictionaries or string views
    levels = text.drop_nulls().unique(maintain_order=True).to_list()
    if not levels:
        return np.full(len(text), -1), levels
    codes = text.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int64)
    return codes.fill_null(-1).to_numpy(), levels
