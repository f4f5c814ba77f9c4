"""Marking columns as unordered labels."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from .columns import MAX_LISTED_COLUMNS, Columns, Floats, Selection, UnreadableError


@dataclass(frozen=True, eq=False)
class Marked:
    """Data in which some columns are labels. `ksgmi.categorical` makes these."""

    data: Any
    columns: tuple[Any, ...] | None


def categorical(data: Any, columns: Hashable | Iterable[Hashable] | None = None) -> Marked:
    """Mark numbers as unordered labels.

    Use it where numbers only name things, as postcodes and class codes do, and for text that
    looks like numbers or dates but is not. Other text, boolean and categorical columns are labels
    already; marking them stops the warnings about their spelling.

    Parameters
    ----------
    data : array-like or data frame
        Anything that ksgmi's functions accept. It is neither copied nor changed.
    columns : name, position, list of either, or boolean mask, optional
        The columns to mark; by default all, and at most 2²² if listed. An integer is a
        name if a column has that name, and a position otherwise.

    Returns
    -------
    Marked
        A wrapper to pass in place of `data`. Results keep the column names, and pandas data is
        still aligned by its index.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> rng = np.random.default_rng(0)
    >>> shop = rng.integers(0, 5, 1000)
    >>> sales = rng.normal(loc=shop)
    >>> score = ksgmi.mutual_info(ksgmi.categorical(shop), sales)

    In a table, name the columns that hold labels:

    >>> table = {"shop": shop, "price": rng.random(1000)}
    >>> scores = ksgmi.mutual_info_scores(ksgmi.categorical(table, ["shop"]), sales)
    """
    if columns is None:
        return Marked(data, None)
    if isinstance(columns, str | bytes) or not isinstance(columns, Iterable):
        return Marked(data, (columns,))
    keys = tuple(islice(columns, MAX_LISTED_COLUMNS + 1))
    if len(keys) > MAX_LISTED_COLUMNS:
        raise ValueError(f"columns can list at most {MAX_LISTED_COLUMNS:,} columns")
    return Marked(data, keys)


def mark(table: Columns, keys: tuple[Any, ...] | None) -> Columns:
    """Return `table` with the columns that `keys` picks as labels."""
    picked = frozenset(
        range(table.n_columns)
        if keys is None
        else chain.from_iterable(map(table.columns_of, _positions(table, keys)))
    )
    problems = {
        position: cause
        for position, cause in table.problems.items()
        if position not in picked or position not in table.ambiguous
    }
    return replace(
        table,
        fetch=partial(_fetch_apart, table, picked),
        labels=table.labels | picked.difference(problems),
        problems=problems,
        ambiguous=table.ambiguous - picked,
        notes={position: note for position, note in table.notes.items() if position not in picked},
    )


def _fetch_apart(
    table: Columns, marked: frozenset[int], columns: Selection, ordinal: bool
) -> Floats:
    """Fetch marked columns as ordinal, which keeps distinct labels distinct."""
    if ordinal or (is_marked := table.among(marked, columns)).all():
        return table.fetch(columns, True)
    floats = table.fetch(columns, False)
    return np.where(is_marked, table.fetch(columns, True), floats) if is_marked.any() else floats


def _positions(table: Columns, keys: tuple[Any, ...]) -> list[int]:
    n_columns = table.n_variables
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != n_columns:
            cause = f"has {n_columns} columns, but the mask given to categorical has {len(keys)}"
            raise UnreadableError(cause, ValueError)
        return np.flatnonzero(keys).tolist()

    positions = []
    for key, matches in zip(keys, table.find(keys), strict=True):
        if not matches:
            raise UnreadableError(f"has no column {key!r} to mark as categorical", ValueError)
        positions += matches
    return positions
