"""Choosing the reader for each argument."""

__lazy_modules__ = ["ksgmi._input.arrow_data", "ksgmi._input.pandas_data"]

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .arrays import (
    check_lazy_shape,
    read_array,
    read_array_like,
    read_sequence,
    read_sparse,
    single_column,
)
from .arrow_data import read_arrow
from .blocks import as_variables, read_blocks, select
from .by_name import BY_NAME, read_named, without
from .columns import Columns, UnreadableError, check_shape
from .imported import is_instance
from .marking import Marked, mark
from .pandas_data import read_pandas
from .rows import match_rows
from .tables import read_table
from .xarray_data import read_xarray, rows_first

# The arguments that hold many variables, which can then be vectors.
TABLES = ("X", "Y")


def read(**arguments: Any) -> list[Columns]:
    """Read the data arguments of one call, in order and with their rows matched.

    Those that name columns of a table take them out of it.
    """
    parts: list[Columns] = []
    taken: dict[Columns, set[int]] = {}
    for argument, data in rows_first(arguments).items():
        try:
            if argument in BY_NAME and (named := read_named(data, _tables_among(parts))):
                columns, table, positions = named
                taken.setdefault(table, set()).update(positions)
            else:
                columns = _read_any(data, argument, argument in TABLES)
        except UnreadableError as error:
            raise error.public_type(f"{argument} {error}") from None
        columns.argument = argument
        parts.append(columns)
    match_rows(parts)
    return [without(each, taken[each]) if each in taken else each for each in parts]


def _tables_among(parts: list[Columns]) -> list[Columns]:
    """X and Y, or else a first argument that has named columns."""
    tables = [each for each in parts if each.argument in TABLES]
    return tables or [each for each in parts[:1] if each.ndim == 2 and each.names is not None]


def has_no_columns(data: Any) -> bool:
    """Tell whether an optional argument is None, an empty list or dict, or of shape (n, 0)."""
    if isinstance(data, Marked):
        return has_no_columns(data.data)
    if data is None or isinstance(data, list | tuple | dict):
        return not data
    shape = getattr(data, "shape", None)
    return isinstance(shape, tuple) and len(shape) == 2 and shape[1] == 0


def _read_any(data: Any, argument: str, is_table: bool = False) -> Columns:
    if type(data) is np.ndarray and data.ndim < 3:
        return read_array(data)
    if isinstance(data, Marked):
        return mark(_read_any(data.data, argument, is_table), data.columns)
    if is_instance(data, "pandas", "DataFrame", "Series", "Index") or is_instance(
        data, "pandas.api.extensions", "ExtensionArray"
    ):
        return read_pandas(data)
    if is_instance(data, "polars", "DataFrame", "Series") or is_instance(
        data, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray"
    ):
        return read_arrow(data)
    if is_instance(data, "narwhals", "DataFrame", "Series"):
        return _read_any(data.to_native(), argument)
    if is_instance(data, "scipy.sparse", "spmatrix", "sparray"):
        return read_sparse(data)
    if is_instance(data, "xarray", "DataArray"):
        return read_xarray(data, is_table)
    if is_instance(data, "xarray", "Dataset"):
        return _read_mapping(data, argument, is_table)
    if hasattr(data, "__dask_graph__"):
        check_lazy_shape(data)
        return _read_any(data.compute(), argument, is_table)
    if hasattr(data, "__array__") and not isinstance(data, np.generic):
        if is_table and getattr(data, "ndim", None) == 3:
            return read_blocks(np.asanyarray(data))
        return read_array_like(data)
    if isinstance(data, Mapping):
        return _read_mapping(data, argument, is_table)
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return read_sequence(data)
    raise UnreadableError(_refusal(data))


def _read_mapping(data: Mapping[Any, Any], argument: str, is_table: bool) -> Columns:
    """Read a dict of columns or blocks, whose rows are matched as those of arguments are."""
    check_shape((len(data),))
    readable: dict[int, Columns] = {}
    errors: dict[int, UnreadableError] = {}
    for position, (name, cells) in enumerate(data.items()):
        try:
            block = _read_any(cells, argument)
            readable[position] = block if is_table else single_column(block)
            readable[position].argument = f"column {name!r} of {argument}"
        except UnreadableError as error:
            errors[position] = error
    names = list(data)
    if not readable:
        raise UnreadableError(
            f"has no readable column: {names[0]!r} {errors[0]}", errors[0].public_type
        )
    parts = list(readable.values())
    match_rows(parts)

    widths = [readable[p].n_columns if p in readable else 1 for p in range(len(names))]
    places = [
        (position, column) for position, width in enumerate(widths) for column in range(width)
    ]

    def read_column(place: int) -> Columns:
        position, column = places[place]
        if position in errors:
            raise errors[position]
        block = readable[position]
        return block if block.n_columns == 1 else select(block, np.array([column]))

    table = as_variables(read_table((parts[0].n_rows, len(places)), read_column), widths)
    table.names = names
    table.index = next((part.index for part in parts if part.index is not None), None)
    table.is_pandas = any(part.is_pandas for part in parts)
    return table


def _refusal(data: object) -> str:
    received = type(data).__name__
    if isinstance(data, Iterator):
        return f"is a {received}, which can be read only once; pass it through list()"
    if hasattr(data, "collect"):
        return f"is a {received}; call .collect() on it first"
    if data is None or np.isscalar(data):
        received = reprlib.repr(data)
    return f"must be an array, list or table with one row per observation, not {received}"
