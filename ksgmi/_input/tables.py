"""Tables whose columns differ in type."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Columns, Floats, Selection, UnreadableError
from .floats import large_columns, read_numbers
from .labels import LabelBlock

# Selecting from a frame costs microseconds per column, which is more than scoring a short one.
SHORT_ROWS = 2000
MOST_CELLS_AT_ONCE = 2**24


@dataclass(frozen=True)
class Bulk:
    """The columns that a data frame converts itself, many at once and only when asked."""

    types: Sequence[Hashable]
    """Of each column. Thousands of columns share a few, so each is looked at once."""
    kind_of: Mapping[Any, str]
    """For each type "f" (float), "i" (integer), "b" (boolean), or "" if it is not included."""
    convert: Callable[[Selection], Floats]
    sparse: bool = False

    def kinds(self) -> NDArray[np.str_]:
        if len(distinct := set(self.kind_of.values())) == 1:
            return np.full(len(self.types), distinct.pop())
        return np.array([self.kind_of[each] for each in self.types])

    def all_at_once(self, n_rows: int) -> Floats | None:
        """Convert a short frame of nothing but numbers that floats hold."""
        kinds = set(self.kind_of.values())
        is_small = n_rows <= SHORT_ROWS and n_rows * len(self.types) <= MOST_CELLS_AT_ONCE
        if self.sparse or not is_small or not kinds <= {"f", "i"}:
            return None
        floats = self.convert(slice(None))
        return None if "i" in kinds and large_columns(floats) else floats


def read_table(
    shape: tuple[int, int],
    read_column: Callable[[int], Columns],
    bulk: Bulk | None = None,
    text: LabelBlock | None = None,
) -> Columns:
    """Join columns, reading one by one those that neither `bulk` nor `text` covers."""
    n_rows, n_columns = shape
    if bulk is not None and (floats := bulk.all_at_once(n_rows)) is not None:
        return read_numbers(floats)
    kinds = np.full(n_columns, "") if bulk is None else bulk.kinds()
    if text is not None:
        kinds[text.positions] = "t"
    singles = {
        position: _read_or_blank(read_column, position, n_rows)
        for position in np.flatnonzero(kinds == "").tolist()
    }
    labels = np.flatnonzero((kinds == "b") | (kinds == "t")).tolist()
    labels += (p for p, single in singles.items() if single.labels)
    return Columns(
        n_rows,
        n_columns,
        ndim=2,
        fetch=_Table(n_rows, kinds, singles, read_column, bulk, text).fetch,
        labels=frozenset(labels),
        problems={p: single.problems[0] for p, single in singles.items() if single.problems},
        ambiguous=frozenset(p for p, single in singles.items() if single.ambiguous),
        notes={p: single.notes[0] for p, single in singles.items() if single.notes},
        sparse=any(part.sparse for part in (bulk, *singles.values()) if part is not None),
    )


def _read_or_blank(read_column: Callable[[int], Columns], position: int, n_rows: int) -> Columns:
    try:
        return read_column(position)
    except UnreadableError as error:
        blank = read_numbers(np.broadcast_to(np.nan, n_rows))
        blank.problems = {0: str(error)}
        return blank


@dataclass(frozen=True)
class _Table:
    n_rows: int
    kinds: NDArray[np.str_]
    singles: dict[int, Columns]
    read_column: Callable[[int], Columns]
    bulk: Bulk | None
    text: LabelBlock | None

    def fetch(self, columns: Selection, ordinal: bool) -> Floats:
        positions = np.arange(len(self.kinds))[columns]
        single, text = self.kinds[columns] == "", self.kinds[columns] == "t"
        bulk = ~(single | text)
        if len(positions) and bulk.all():
            return self._fetch_bulk(columns, ordinal)
        if len(positions) == 1 and single[0]:
            return self.singles[positions[0]].fetch(slice(None), ordinal)

        floats = np.empty((self.n_rows, len(positions)), order="F")
        if bulk.any():
            floats[:, bulk] = self._fetch_bulk(positions[bulk], ordinal)
        if self.text is not None and text.any():
            codes = self.text.codes[np.searchsorted(self.text.positions, positions[text])]
            floats.T[text] = np.where(codes < 0, np.nan, codes)
        for place in np.flatnonzero(single):
            floats[:, place] = self.singles[positions[place]].fetch(slice(None), ordinal)[:, 0]
        return floats

    def _fetch_bulk(self, columns: Selection, ordinal: bool) -> Floats:
        assert self.bulk is not None
        floats = self.bulk.convert(columns)
        integer = self.kinds[columns] == "i"
        if integer.any() and (rounded := [p for p in large_columns(floats) if integer[p]]):
            floats = floats.astype(np.float64)
            positions = np.arange(len(self.kinds))[columns]
            for place in rounded:
                exact = self.read_column(int(positions[place]))
                floats[:, place] = exact.fetch(slice(None), ordinal)[:, 0]
        return floats
