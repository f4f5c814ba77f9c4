"""The data of a map: a grid of cells, with or without names for its dimensions."""

import math
from typing import Any

import numpy as np

from .imported import is_instance
from .xarray_data import Field, as_field


def as_grid(data: Any, **on_rows: Any) -> tuple[Field | None, dict[str, Any]]:
    """The field, or None for a table; and the other arguments, with any coordinates they name."""
    if is_instance(data, "xarray", "DataArray"):
        on_rows = {name: _coordinates(data, name, each) for name, each in on_rows.items()}
        _require_grid(data)
        field = as_field(data, on_rows["y"], fewest_dims=2)
    elif isinstance(data, np.ndarray | list | tuple) or getattr(data, "ndim", 0) > 2:
        _require_grid(data := np.asanyarray(data))
        occupied = np.asarray(~(np.ma.getmask(data) | np.isnan(np.asarray(data))).all(axis=0))
        table = data.reshape(len(data), occupied.size)
        field = Field(table if occupied.all() else table[:, occupied.ravel()], occupied)
    else:
        return None, on_rows
    assert field is not None
    if not field.occupied.any():
        raise ValueError(f"data has no cell with a value among its {math.prod(data.shape):,}")
    return field, on_rows


def _require_grid(data: Any) -> None:
    if data.ndim < 2:
        raise ValueError(f"data must have rows and one or more dimensions, not shape {data.shape}")
    if data.dtype.kind not in "fiub":
        raise TypeError(f"data must hold real numbers, not {data.dtype}")


def _coordinates(data: Any, argument: str, names: Any) -> Any:
    """The coordinates of a DataArray that an argument names, or the argument if it is data."""
    if isinstance(names, str):
        if names not in data.coords:
            raise ValueError(
                f"{argument} names {names!r}, but data has the coordinates {list(data.coords)}"
            )
        return data[names]
    is_list = isinstance(names, list) and len(names) > 0
    if is_list and all(isinstance(name, str) and name in data.coords for name in names):
        return {name: data[name] for name in names}
    return names


def axes_of(grid: Any) -> dict[str, Any]:
    """The coordinates along each dimension of a map, or the positions where it has none."""
    if is_instance(grid, "xarray", "DataArray"):
        return {str(dim): grid.get_index(dim) for dim in grid.dims}
    if is_instance(grid, "pandas", "Series"):
        return {"column": grid.index}
    return {f"axis_{axis}": np.arange(size) for axis, size in enumerate(grid.shape)}


def is_text(coordinates: Any) -> bool:
    """Names have no order, so they do not make neighbours."""
    return coordinates is not None and any(isinstance(each, str | bytes) for each in coordinates)
