"""A second opinion on equal rows that the kernel takes for copied records.

The kernel judges each record by the frequencies of its values, as if the columns were independent.
Columns that follow from each other make equal rows far more often than that.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Levels, joint_levels

MANY_VALUES = 50
# So few equal rows prove nothing where values are tied, as in the corners of clipped data.
FEWEST_COPIES = 3
SORT_KEYS = 8
# On a grid the usual gap between values is the smallest, or a small multiple of it.
UNEVEN_GAPS = 8


@dataclass(frozen=True)
class Suspects:
    """Masks of the rows that look like copies and of each record's first row.

    `n_levels` counts each column's distinct values, and `levels(column)` ranks its rows densely.
    Columns are fetched one at a time, and usually only a few.
    """

    copies: NDArray[np.bool_]
    records: NDArray[np.bool_]
    n_levels: Sequence[int]
    levels: Callable[[int], Levels]

    def are_natural_ties(self) -> bool:
        n_records = np.count_nonzero(self.records)
        if not any(MANY_VALUES <= count < n_records for count in self.n_levels):
            return False  # continuous columns, in which nothing is equal by chance
        coarsest_first = sorted(range(len(self.n_levels)), key=self.n_levels.__getitem__)
        return (
            int(self.copies.sum()) <= FEWEST_COPIES
            or self._have_near_twins(coarsest_first[::-1])
            or self._have_crowded_key(coarsest_first)
        )

    def _have_near_twins(self, columns: list[int]) -> bool:
        """Whether most copied records are within one value of another in every column.

        Rounding closely related columns makes such twins along with equal rows. Copying does not.
        """
        places = reduce(joint_levels, map(self.levels, columns[:SORT_KEYS]))
        rows = np.flatnonzero(self.records)[places[self.records].argsort()]
        copied = np.flatnonzero(np.isin(places[rows], places[self.copies]))
        near_previous = np.ones(len(rows) + 1, dtype=bool)
        near_previous[[0, -1]] = False
        for column in columns:
            near_previous[1:-1] &= np.abs(np.diff(self.levels(column)[rows])) <= 1
            if np.mean(near_previous[copied] | near_previous[copied + 1]) < 0.5:
                return False
        return True

    def _have_crowded_key(self, columns: list[int]) -> bool:
        """Whether a few columns determine the rest, and make enough equal rows by chance.

        Quantity and price determine a total, so equal totals are no further evidence of copying.
        """
        n_records = int(self.records.sum())
        enough = max(min(int(self.copies.sum()), n_records) / 4, FEWEST_COPIES)
        # The equal pairs to expect, if all records had values as common as those of one copy.
        expected = np.full(self.copies.sum(), math.comb(n_records, 2), dtype=float)
        groups: Levels = np.zeros(n_records, dtype=np.intp)
        for levels in map(self.levels, columns):
            previous, groups = groups, joint_levels(groups, levels[self.records])
            if groups.max() > previous.max():
                others = np.bincount(levels[self.records]) - 1
                expected *= others[levels[self.copies]] / (n_records - 1)
            if np.median(expected) < enough:
                return False
            if groups.max() + 1 == n_records:
                break
        return True


def are_measurements(keys: Iterable[NDArray[np.floating[Any]] | None]) -> bool:
    """Whether several columns tell the records apart, and all of them are continuous.

    Few records that each occur often are discrete data if a label or a count names them. Several
    continuous values, though, only recur together in copies. Takes ascending values, or None.
    """
    n_keys = 0
    for values in islice(keys, SORT_KEYS):
        if values is None:
            return False
        gaps = np.diff(values[np.isfinite(values)] / 2)
        if np.median(gaps) / UNEVEN_GAPS < gaps.min() or np.array_equal(values, values.round()):
            return False
        n_keys += 1
    return n_keys > 1
