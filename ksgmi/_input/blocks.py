"""Tables whose variables are vectors.

Their columns are numbered with every variable's first column at the front, so that variable j and
column j have the same name. The other columns follow, variable by variable.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import read_array_like
from .columns import Columns, Fetch, Floats, Selection, check_shape


def read_blocks(array: NDArray[Any]) -> Columns:
    """Read an array of shape (n, p, d) as p variables."""
    n_rows, n_variables, width = array.shape
    check_shape((n_rows, n_variables * width))
    return as_variables(read_array_like(array.reshape(n_rows, -1)), [width] * n_variables)


def as_variables(table: Columns, widths: Sequence[int]) -> Columns:
    """Take a table's columns, in order, as variables of these widths."""
    if len(widths) == table.n_columns:
        return table
    ends = np.cumsum(widths)
    firsts = ends - widths
    order = np.concatenate([firsts, np.delete(np.arange(table.n_columns), firsts)])
    further = len(widths) + np.append(0, ends) - np.arange(len(widths) + 1)
    return replace(select(table, order), further=further)


def select(table: Columns, order: NDArray[np.intp]) -> Columns:
    """Some of a table's columns, without their names."""
    new = {old: position for position, old in enumerate(order.tolist())}
    return replace(
        table,
        n_columns=len(order),
        fetch=partial(_fetch_columns, table.fetch, order),
        names=None,
        labels=frozenset(new[old] for old in new if old in table.labels),
        ambiguous=frozenset(new[old] for old in new if old in table.ambiguous),
        problems={new[old]: table.problems[old] for old in new if old in table.problems},
        notes={new[old]: table.notes[old] for old in new if old in table.notes},
    )


def _fetch_columns(
    fetch: Fetch, order: NDArray[np.intp], columns: Selection, ordinal: bool
) -> Floats:
    return fetch(order[columns], ordinal)
