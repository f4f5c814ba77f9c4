"""pandas objects. This module is imported only once the user has imported pandas."""

__lazy_modules__ = ["ksgmi._input.arrow_data"]

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .arrays import read_array
from .arrow_data import factorize_arrow_text, read_arrow
from .columns import Columns, Floats, Selection, check_shape
from .floats import read_numbers
from .labels import LabelBlock, plain_labels, read_categories, read_text
from .objects import object_labels
from .tables import SHORT_ROWS, Bulk, read_table


def read_pandas(data: Any) -> Columns:
    """Read a DataFrame, Series, Index or extension array."""
    check_shape(data.shape)
    if isinstance(data, pd.MultiIndex):
        columns = _read_frame(data.to_frame(index=False, allow_duplicates=True))
    elif isinstance(data, pd.DataFrame):
        columns = _read_frame(data)
    elif isinstance(data, pd.Series | pd.Index):
        columns = _read_column(data)
        columns.names = [data.name]
    else:
        columns = _read_column(pd.Series(data, copy=False))
    if isinstance(data, pd.DataFrame | pd.Series):
        columns.index, columns.is_pandas = data.index, True
    return columns


def _read_frame(frame: pd.DataFrame) -> Columns:
    # Most dtypes are shared objects, and those of categories are slow to hash.
    dtypes = frame.dtypes.tolist()
    keys = list(map(id, dtypes))
    distinct = dict(zip(keys, dtypes, strict=True))
    kind_of = {key: _bulk_kind(dtype) for key, dtype in distinct.items()}
    precision = np.float32 if all(d == np.float32 for d in distinct.values()) else np.float64
    sparse = pd.SparseDtype in map(type, distinct.values())
    bulk, text = Bulk(keys, kind_of, partial(_convert, frame, precision), sparse), None
    if len(frame) <= SHORT_ROWS and "" in kind_of.values():
        text = _read_labels(frame, list(map(_text_storage, dtypes)))
    table = read_table(frame.shape, lambda p: _read_column(frame.iloc[:, p]), bulk, text)
    table.names = frame.columns
    return table


def _read_labels(frame: Any, storages: list[str | None]) -> LabelBlock | None:
    """Factorize together the text that Arrow holds, or else that which Python objects hold."""
    wanted = "pyarrow" if "pyarrow" in storages else "python"
    positions = [position for position, storage in enumerate(storages) if storage == wanted]
    if len(positions) < 2:
        return None
    part = frame if len(positions) == len(storages) else frame.iloc[:, positions]
    if wanted == "python":
        return object_labels(positions, part.to_numpy(object))
    arrays = (column.array.__arrow_array__() for _, column in part.items())
    return plain_labels(positions, *factorize_arrow_text(arrays))


def _text_storage(dtype: Any) -> str | None:
    if isinstance(dtype, np.dtype):
        return "python" if dtype.kind == "O" else None
    return getattr(dtype, "storage", None) if dtype.type is str else None


def _bulk_kind(dtype: Any) -> str:
    if isinstance(dtype, np.dtype) and (dtype.itemsize > 8 or not dtype.isnative):
        return ""  # pandas would round the former, and cannot select among the latter
    return {"f": "f", "i": "i", "u": "i", "b": "b"}.get(dtype.kind, "")


def _convert(frame: pd.DataFrame, precision: type, columns: Selection) -> Floats:
    everything = range(frame.shape[1])
    is_whole = isinstance(columns, slice) and everything[columns] == everything
    part = frame if is_whole else frame.iloc[:, columns]
    floats = part.to_numpy(precision, na_value=np.nan)
    return floats if floats.flags.aligned else floats.copy()


def _read_column(column: Any) -> Columns:
    """Read a Series or an Index."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return read_array(column.to_numpy())

    array = column.array
    if isinstance(dtype, pd.CategoricalDtype):
        return read_categories(array.codes, array.categories.tolist())
    if isinstance(dtype, pd.PeriodDtype):
        return read_numbers(array.to_timestamp().to_numpy())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return read_numbers(array.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.StringDtype):
        codes, levels = array.factorize()
        return read_text(codes, levels.to_numpy().tolist())
    if isinstance(dtype, pd.ArrowDtype):
        return read_arrow(array.__arrow_array__())
    if hasattr(dtype, "numpy_dtype") and dtype.kind in "fiub":
        return read_numbers(array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    return read_array(array.to_numpy(object, na_value=None))
