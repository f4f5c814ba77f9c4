"""Matching the rows of one argument to those of the others."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Columns, Fetch, Floats, Selection


def match_rows(arguments: Sequence[Columns]) -> None:
    """Check the row counts, and put indexed arguments in the row order of the first of them."""
    leader = None
    for columns in arguments:
        if columns.n_rows != arguments[0].n_rows:
            raise ValueError(
                f"{arguments[0].argument} has {arguments[0].n_rows} rows but {columns.argument} "
                f"has {columns.n_rows}; each row must be one observation of both"
            )
        if columns.index is None:
            continue
        if leader is None:
            leader = columns
        elif not columns.index.equals(leader.index):
            columns.fetch = partial(fetch_rows, columns.fetch, _row_order(columns, leader))
            columns.index = leader.index


def _row_order(follower: Columns, leader: Columns) -> NDArray[np.intp]:
    if not (leader.index.is_unique and follower.index.is_unique):
        cause = "different indexes with repeated labels"
    else:
        rows = _plain(follower.index).get_indexer(_plain(leader.index))
        if (rows >= 0).all():
            return np.asarray(rows)
        (label,) = leader.index[rows < 0][:1].tolist()
        cause = f"different index labels ({label!r} is only in {leader.argument})"
    raise ValueError(
        f"{leader.argument} and {follower.argument} have {cause}, so their rows cannot be matched. "
        f"To match them by position, pass {follower.argument} with .to_numpy()"
    )


def _plain(index: Any) -> Any:
    """Return an index that matches by equality alone, not by interval or by leading level."""
    flat = index.to_flat_index()
    return flat.astype(object) if flat.dtype.kind == "O" else flat


def fetch_rows(fetch: Fetch, rows: NDArray[np.intp], columns: Selection, ordinal: bool) -> Floats:
    return fetch(columns, ordinal)[rows]
