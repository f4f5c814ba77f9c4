"""polars and pyarrow objects, through narwhals. This module is imported on first use."""

import sys
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from .columns import Columns, Floats, Selection, check_shape
from .floats import KERNEL_DTYPES, read_numbers
from .imported import is_instance
from .labels import Codes, plain_labels, read_categories, read_text
from .objects import factorize_present, read_objects
from .tables import SHORT_ROWS, Bulk, read_table

_BULK_KINDS: dict[type, str] = {
    **dict.fromkeys([nw.Float32, nw.Float64], "f"),
    **dict.fromkeys([nw.Int8, nw.Int16, nw.Int32, nw.Int64], "i"),
    **dict.fromkeys([nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64], "i"),
    nw.Boolean: "b",
}


def read_arrow(data: Any) -> Columns:
    """Read a polars DataFrame or Series, or a pyarrow table, record batch or array."""
    check_shape(getattr(data, "shape", (len(data),)))
    # Columns are renamed: Arrow allows repeated names, and polars takes "^a$" for a pattern.
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        table = sys.modules["pyarrow"].table(data.columns, names=_numbered(data))
        columns = _read_frame(table, [dtype.id for dtype in table.schema.types])
        columns.names = data.column_names
    elif is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        chunked = sys.modules["pyarrow"].chunked_array(getattr(data, "chunks", [data]))
        columns = _read_series(nw.from_native(chunked, series_only=True))
    elif is_instance(data, "polars", "Series"):
        columns = _read_series(nw.from_native(data.alias("0"), series_only=True))
        columns.names = [data.name]
    else:
        table = data.clone()
        table.columns = _numbered(data)
        columns = _read_frame(table, list(map(type, data.dtypes)))
        columns.names = data.columns
    return columns


def _numbered(table: Any) -> list[str]:
    return [str(position) for position in range(table.shape[1])]


def _read_frame(data: Any, type_keys: list[Hashable]) -> Columns:
    frame: nw.DataFrame[Any] = nw.from_native(data, eager_only=True)

    def series(position: int) -> nw.Series[Any]:
        return frame.get_column(str(position))

    # Translating a wide frame's whole schema is slow, so one column speaks for each native type.
    examples = {key: position for position, key in enumerate(type_keys)}
    type_of = {key: type(series(position).dtype) for key, position in examples.items()}
    kind_of = {key: _BULK_KINDS.get(dtype, "") for key, dtype in type_of.items()}
    bulk, text = Bulk(type_keys, kind_of, partial(_convert, frame)), None
    if len(frame) <= SHORT_ROWS and nw.String in type_of.values():
        positions = [p for p, key in enumerate(type_keys) if type_of[key] is nw.String]
        text = plain_labels(positions, *_factorize([data[str(p)] for p in positions]))
    return read_table(frame.shape, lambda position: _read_series(series(position)), bulk, text)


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
    if dtype == nw.Time:  # Python's times have no nanoseconds
        ticks = series.cast(nw.Time).cast(nw.Int64).fill_null(0).to_numpy()
        return read_numbers(ticks.view("m8[ns]"), series.is_null().to_numpy())
    if dtype == nw.String:
        return read_text(*_factorize([series.to_native()]))
    if dtype in (nw.Categorical, nw.Enum):
        if series.implementation.is_pyarrow():
            return read_categories(*_decode(series.to_native()))
        return read_categories(*_factorize([series.cast(nw.String).to_native()]))
    return read_objects(np.fromiter(series.to_list(), object, len(series)))


def _factorize(columns: list[Any]) -> tuple[Codes, list[Any]]:
    """Factorize columns of text end to end."""
    if not is_instance(columns[0], "polars", "Series"):
        return factorize_arrow_text(columns)
    pl = sys.modules["polars"]
    text = pl.concat(columns)
    levels = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
    return codes.to_numpy(), levels.to_list()


def factorize_arrow_text(columns: Iterable[Any]) -> tuple[Codes, list[Any]]:
    """Factorize chunked arrays of any string types end to end."""
    pa = sys.modules["pyarrow"]
    text = pa.large_string()
    chunks = [c if c.type == text else c.cast(text) for column in columns for c in column.chunks]
    encoded = pa.chunked_array(chunks, text).combine_chunks().dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()


def _decode(encoded: Any) -> tuple[Codes, list[Any]]:
    """Take apart a chunked dictionary array, whose dictionary can repeat values or lack some."""
    array = encoded.combine_chunks()
    merged, levels = factorize_present(array.dictionary.to_pylist())
    return np.append(merged, -1)[array.indices.cast("int64").fill_null(-1).to_numpy()], levels
