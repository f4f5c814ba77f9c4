"""pandas objects. This module is imported only once the user has imported pandas."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .arrays import read_array
from .columns import Columns, Floats, Selection, check_shape
from .floats import read_numbers
from .labels import read_codes, read_text
from .tables import Bulk, read_table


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
        columns.index = data.index
    return columns


def _read_frame(frame: pd.DataFrame) -> Columns:
    dtypes = frame.dtypes.tolist()
    kind_of = {dtype: _bulk_kind(dtype) for dtype in set(dtypes)}
    precision = np.float32 if all(dtype == np.float32 for dtype in kind_of) else np.float64
    sparse = any(isinstance(dtype, pd.SparseDtype) for dtype in kind_of)
    bulk = Bulk(dtypes, kind_of, partial(_convert, frame, precision), sparse)
    table = read_table(frame.shape, lambda position: _read_column(frame.iloc[:, position]), bulk)
    table.names = frame.columns
    return table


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
        return read_codes(array.codes)
    if isinstance(dtype, pd.PeriodDtype):
        return read_numbers(array.to_timestamp().to_numpy())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return read_numbers(array.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.StringDtype):
        codes, levels = array.factorize()
        return read_text(codes, levels.to_numpy().tolist())
    if isinstance(dtype, pd.ArrowDtype):
        from .arrow_data import read_arrow

        return read_arrow(array.__arrow_array__())
    if hasattr(dtype, "numpy_dtype") and dtype.kind in "fiub":
        return read_numbers(array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    return read_array(array.to_numpy(object, na_value=None))
