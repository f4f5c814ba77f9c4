"""NumPy arrays, Python sequences and SciPy sparse matrices."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Columns, Floats, Selection, UnreadableError, check_shape
from .floats import read_numbers, to_floats
from .labels import factorize, read_text
from .objects import COMPLEX, object_labels, plain_floats, read_objects
from .tables import SHORT_ROWS, read_table


def read_array(array: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Columns:
    """Read a plain ndarray."""
    check_shape(array.shape)
    kind = array.dtype.kind
    if kind in "fiubmM":
        return read_numbers(array, missing)
    if kind == "c":
        raise UnreadableError(COMPLEX)
    if array.dtype.names:
        return _read_records(array, missing)
    if kind not in "OUST":
        raise UnreadableError(f"has dtype {array.dtype}, which is neither numbers nor labels")

    if missing is not None:
        array = np.where(missing, np.array(None), array.astype(object))
    if array.ndim == 1:
        if array.dtype.kind in "US":
            return read_text(*factorize(array.tolist()))
        return read_objects(array.astype(object, copy=False))
    if array.dtype == object and (floats := plain_floats(array)) is not None:
        return read_numbers(floats)
    text = object_labels(range(array.shape[1]), array) if len(array) <= SHORT_ROWS else None
    return read_table(array.shape, lambda position: read_array(array[:, position]), text=text)


def read_array_like(data: Any) -> Columns:
    """Read a masked array, another subclass of ndarray, or anything with `__array__`."""
    check_lazy_shape(data)
    array = np.asanyarray(data)
    mask = np.ma.getmask(array)
    return read_array(np.asarray(array), None if mask is np.ma.nomask else np.asarray(mask))


def check_lazy_shape(data: Any) -> None:
    """Refuse a shape before the data is loaded, if it is known by then."""
    shape = getattr(data, "shape", None)
    if isinstance(shape, tuple) and all(isinstance(length, int) for length in shape):
        check_shape(shape)


def _read_records(records: NDArray[Any], missing: NDArray[Any] | None) -> Columns:
    if records.ndim != 1:
        cause = f"is a structured array of shape {records.shape}; pass one record per row"
        raise UnreadableError(cause, ValueError)
    names = records.dtype.names or ()

    def read_field(position: int) -> Columns:
        name = names[position]
        return single_column(read_array(records[name], None if missing is None else missing[name]))

    table = read_table((len(records), len(names)), read_field)
    table.names = names
    return table


def single_column(columns: Columns) -> Columns:
    """Refuse a table where one column of a table is expected."""
    if columns.n_columns != 1:
        raise UnreadableError(f"holds {columns.n_columns} values per row; give each its own column")
    return columns


def read_sequence(cells: Sequence[Any]) -> Columns:
    """Read a sequence of values, or a sequence of rows."""
    check_shape((len(cells),))
    first = cells[0]
    if not _is_row(first):
        # NumPy's own inference would turn numbers into text, and big integers into floats.
        return read_array(np.fromiter(cells, object, len(cells)))
    for position, row in enumerate(cells):
        if not _is_row(row) or len(row) != len(first):
            found = len(row) if _is_row(row) else repr(row)
            cause = f"is ragged: row 0 has {len(first)} values, but row {position} has {found}"
            raise UnreadableError(cause, ValueError)
    alike = all(type(row) is np.ndarray and row.dtype == first.dtype for row in cells)
    try:
        array = np.array(cells) if alike else np.array([list(row) for row in cells], object)
    except ValueError:
        raise UnreadableError("is ragged: its rows differ in shape", ValueError) from None
    return read_array(array)


def _is_row(cell: Any) -> bool:
    if isinstance(cell, Sequence):
        return not isinstance(cell, str | bytes)
    return len(getattr(cell, "shape", ())) > 0


def read_sparse(matrix: Any) -> Columns:
    """Read a SciPy sparse matrix or array, whose absent entries are zeros."""
    check_shape(matrix.shape)
    if matrix.dtype.kind == "c":
        raise UnreadableError(COMPLEX)
    by_column = (matrix.reshape((-1, 1)) if matrix.ndim == 1 else matrix).tocsc()
    n_rows, n_columns = by_column.shape
    labels = frozenset(range(n_columns) if matrix.dtype.kind == "b" else ())
    fetch = partial(_fetch_sparse, by_column)
    return Columns(n_rows, n_columns, matrix.ndim, fetch, labels=labels, sparse=True)


def _fetch_sparse(matrix: Any, columns: Selection, ordinal: bool) -> Floats:
    # toarray adds up duplicate entries, so the user's matrix need not be put in canonical form.
    return to_floats(matrix[:, columns].toarray(order="F"), ordinal)
