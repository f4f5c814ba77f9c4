"""Arguments that name columns of the call's table, in place of holding data."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from .blocks import as_variables, select
from .columns import Columns, UnreadableError
from .imported import is_instance
from .marking import Marked, mark

# The arguments that can name columns.
BY_NAME = ("y", "given", "groups", "weights", "subjects")


def read_named(data: Any, tables: Sequence[Columns]) -> tuple[Columns, Columns, list[int]] | None:
    """The columns that `data` names, their table and their positions; None if it is data itself."""
    if isinstance(data, Marked):
        named = read_named(data.data, tables)
        return named and (mark(named[0], data.columns), *named[1:])
    keys = _keys(data, tables) if tables else None
    if keys is None:
        return None
    table = max(tables, key=lambda table: sum(key in _names(table) for key in keys))
    positions = [_position(table, key) for key in keys]
    columns = _variables(table, positions)
    if columns.further is not None:  # outside a table, all the columns are one variable
        columns = replace(columns, further=None, names=None)
    return columns, table, positions


def without(table: Columns, positions: Collection[int]) -> Columns:
    """A table without the columns that other arguments name."""
    kept = [position for position in range(table.n_variables) if position not in positions]
    if not kept:
        raise ValueError(f"{table.argument} has no column besides those that are named")
    return replace(_variables(table, kept), positions=np.array(kept))


def _keys(data: Any, tables: Sequence[Columns]) -> list[Any] | None:
    """A list is names if it is too short for data, and holds text or nothing but names."""
    if isinstance(data, str):
        return [data]
    is_list = isinstance(data, list | tuple | range | np.ndarray)
    if is_list or is_instance(data, "pandas", "Index"):
        if getattr(data, "ndim", 1) != 1 or len(data) == tables[0].n_rows:
            return None
        if len(data) > max(table.n_variables for table in tables):
            return None
    elif not np.isscalar(data):
        return None
    names = {name for table in tables for name in _names(table)}
    if np.isscalar(data) or (isinstance(data, tuple) and _are_among([data], names)):
        return [data] if data in names else None
    keys = list(data)
    is_text = all(isinstance(key, str) for key in keys)
    return keys if keys and (is_text or _are_among(keys, names)) else None


def _are_among(keys: Iterable[Any], names: Collection[Hashable]) -> bool:
    try:
        return all(key in names for key in keys)
    except TypeError:  # rows of data cannot be hashed
        return False


def _names(table: Columns) -> Iterable[Any]:
    return () if table.names is None or table.ndim == 1 else table.names


def _position(table: Columns, key: Any) -> int:
    names = list(_names(table))
    matches = [position for position, name in enumerate(names) if name == key]
    if len(matches) == 1:
        return matches[0]
    if matches:
        found = f"{len(matches)} columns of that name"
    elif not names:
        found = "no column names; pass the data itself"
    else:
        close = get_close_matches(str(key), [name for name in names if isinstance(name, str)], 1)
        found = "no such column" + (f"; did you mean {close[0]!r}?" if close else "")
    key = key.item() if isinstance(key, np.generic) else key
    raise UnreadableError(f"names {key!r}, but {table.argument} has {found}", ValueError)


def _variables(table: Columns, positions: list[int]) -> Columns:
    """Some of a table's variables, with their names."""
    blocks = [table.columns_of(position) for position in positions]
    columns = select(replace(table, further=None), np.concatenate(blocks))
    names = table.names
    if is_instance(names, "pandas", "Index"):
        names = names[positions]
    else:
        names = [names[position] for position in positions]
    return replace(as_variables(columns, list(map(len, blocks))), names=names)
