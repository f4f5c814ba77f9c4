"""xarray's labelled arrays."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .arrays import read_array_like
from .blocks import read_blocks
from .columns import Columns
from .imported import is_instance
from .marking import Marked


def read_xarray(data: Any, is_table: bool) -> Columns:
    """Read a DataArray whose first dimension is the rows."""
    columns = read_blocks(data.to_numpy()) if is_table and data.ndim == 3 else read_array_like(data)
    columns.index = data.indexes.get(data.dims[0])
    if data.ndim > 1:
        columns.names = data.indexes.get(data.dims[1])
    return columns


def rows_first(arguments: dict[str, Any]) -> dict[str, Any]:
    """Transpose the DataArrays so that the first dimension they all have comes first."""
    dims = [each for each in map(_dims, arguments.values()) if each]
    shared = [dim for dim in dims[0] if all(dim in each for each in dims)] if dims else []
    if not shared:
        return arguments
    return {name: _transposed(data, shared[0]) for name, data in arguments.items()}


def _dims(data: Any) -> tuple[Any, ...]:
    if isinstance(data, Marked):
        return _dims(data.data)
    return tuple(data.dims) if is_instance(data, "xarray", "DataArray") else ()


def _transposed(data: Any, dim: Any) -> Any:
    if isinstance(data, Marked):
        return replace(data, data=_transposed(data.data, dim))
    return data.transpose(dim, ...) if _dims(data) else data
