"""polars and pyarrow objects, through narwhals. This module is imported on first use."""

from __future__ import annotations

import sys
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
        columns = _read_frame(nw.from_native(table, eager_only=True))
        columns.names = data.column_names
    elif is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        chunked = sys.modules["pyarrow"].chunked_array(getattr(data, "chunks", [data]))
        columns = _read_series(nw.from_native(chunked, series_only=True))
    elif is_instance(data, "polars", "Series"):
        columns = _read_series(nw.from_native(data, series_only=True))
        columns.names = [data.name]
    else:
        columns = _read_frame(nw.from_native(data, eager_only=True))
        columns.names = data.columns
    return columns


def _read_frame(frame: nw.DataFrame[Any]) -> Columns:
    schema = frame.schema
    names = schema.names()
    kinds = np.array([_BULK_KINDS.get(type(dtype), "") for dtype in schema.dtypes()])
    bulk = Bulk(kinds, partial(_convert, frame))
    return read_table(
        frame.shape, lambda position: _read_series(frame.get_column(names[position])), bulk
    )


def _convert(frame: nw.DataFrame[Any], columns: Selection) -> Floats:
    positions = np.arange(frame.shape[1])[columns]
    everything = np.array_equal(positions, np.arange(frame.shape[1]))
    array = (frame if everything else frame[:, positions.tolist()]).to_numpy()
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
        return read_codes(_factorize(series.cast(nw.String))[0])
    return read_objects(np.fromiter(series.to_list(), object, len(series)))


def _factorize(text: nw.Series[Any]) -> tuple[Any, list[str]]:
    levels = text.drop_nulls().unique(maintain_order=True).to_list()
    if not levels:
        return np.full(len(text), -1), levels
    codes = text.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int64)
    return codes.fill_null(-1).to_numpy(), levels
