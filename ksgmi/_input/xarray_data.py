"""xarray's labelled arrays."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import read_array_like
from .blocks import read_blocks
from .columns import Columns, Floats
from .imported import is_instance
from .marking import Marked


def read_xarray(data: Any, is_table: bool) -> Columns:
    """Read a DataArray whose first dimension is the rows."""
    columns = read_blocks(data.to_numpy()) if is_table and data.ndim == 3 else read_array_like(data)
    columns.index = data.indexes.get(data.dims[0])
    if data.ndim > 1:
        columns.names = data.indexes.get(data.dims[1])
    return columns


@dataclass(frozen=True)
class Field:
    """A DataArray seen as a table, with a column for each cell that holds any value."""

    table: Any
    occupied: Any
    """A boolean DataArray without the dimension of the rows; an array if the data was one."""

    def map(self, values: NDArray[Any], cells: NDArray[Any] | None = None) -> Any:
        """Put a value for each column on its cell, or values on the columns of some names."""
        blank = np.nan if values.dtype.kind == "f" else 0
        grid = np.full(self.occupied.size, blank, values.dtype)
        grid[np.flatnonzero(self.occupied) if cells is None else cells] = values
        grid = grid.reshape(self.occupied.shape)
        return grid if isinstance(self.occupied, np.ndarray) else self.occupied.copy(data=grid)

    def coordinates(self) -> Any:
        """A map of each cell's coordinates, as a tuple."""
        cells = product(*(self.occupied.get_index(dim) for dim in self.occupied.dims))
        grid = np.fromiter(cells, dtype=object, count=self.occupied.size)
        return self.occupied.copy(data=grid.reshape(self.occupied.shape))

    def label(self, values: Floats, name: str, steps: list[int]) -> Any:
        """Put rows of one value per column on the cells, along a new first dimension."""
        maps = np.full((len(values), *self.occupied.shape), np.nan)
        maps[:, self.occupied.to_numpy()] = values
        return self.occupied.expand_dims({name: steps}).copy(data=maps)


def as_field(data: Any, other: Any, fewest_dims: int = 3) -> Field | None:
    """The rows are along the dimension shared with `other`. None unless `data` is a DataArray."""
    if isinstance(data, Marked):
        field = as_field(data.data, other, fewest_dims) if data.columns is None else None
        return field and replace(field, table=replace(data, data=field.table))
    if not is_instance(data, "xarray", "DataArray") or data.ndim < fewest_dims:
        return None
    data = rows_first({"data": data, "other": other})["data"]
    rows = data.dims[0]
    data = data.compute()
    occupied = data.notnull().any(rows).rename(None).drop_attrs(deep=False)
    # The columns are named by their cells' positions in the flattened field.
    cells = np.flatnonzero(occupied)
    values = data.to_numpy().reshape(len(data), -1)[:, cells]
    across = f"cell at each {rows}"
    table = type(data)(values, {across: cells}, (rows, across))
    return Field(
        table.assign_coords(data[rows].coords) if rows in data.indexes else table, occupied
    )


def rows_first(arguments: dict[str, Any]) -> dict[str, Any]:
    """Transpose the DataArrays so that the first dimension they all have comes first.

    Those in a Dataset or a dict count too.
    """
    if "xarray" not in sys.modules:
        return arguments
    dims = _dims(arguments)
    shared = [dim for dim in dims[0] if all(dim in each for each in dims)] if dims else []
    return _transposed(arguments, shared[0]) if shared else arguments


def _dims(data: Any) -> list[tuple[Any, ...]]:
    """The dimensions of each DataArray in `data` that has any."""
    if isinstance(data, Marked):
        return _dims(data.data)
    if isinstance(data, Mapping):
        return [dims for each in data.values() for dims in _dims(each)]
    return [data.dims] if is_instance(data, "xarray", "DataArray") and data.ndim else []


def _transposed(data: Any, dim: Any) -> Any:
    if not _dims(data):
        return data
    if isinstance(data, Marked):
        return replace(data, data=_transposed(data.data, dim))
    if isinstance(data, Mapping):
        return {name: _transposed(each, dim) for name, each in data.items()}
    return data.transpose(dim, ...)
