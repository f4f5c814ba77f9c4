"""Dividing rows into small groups that agree, or nearly agree, in a condition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .rows import Rows, normal_scores

if TYPE_CHECKING:
    from .._core import Table


class Groups(NamedTuple):
    """Row numbers, one group after another."""

    rows: Rows
    sizes: Rows


class Condition:
    """A condition's numbers, of shape (d, n), and its complete rows grouped by their labels."""

    def __init__(self, table: Table, columns: Sequence[int]) -> None:
        complete = np.ones(table.n_rows, dtype=bool)
        classes = np.zeros(table.n_rows, dtype=np.intp)
        numbers = []
        for column in columns:
            levels = table.levels(column)
            _, n_levels, is_label, _ = table.profile(column)
            complete &= levels >= 0
            if is_label:
                classes = np.unique(classes * (n_levels + 1) + levels, return_inverse=True)[1]
            else:
                numbers.append(normal_scores(table, column))
        self.numbers = np.reshape(numbers, (len(numbers), table.n_rows))

        rows = np.flatnonzero(complete)
        _, firsts, members = np.unique(classes[rows], return_index=True, return_inverse=True)
        # Strata are ordered by their first rows, so that renaming labels changes nothing.
        order = np.argsort(firsts[members], kind="stable")
        self.strata = Groups(rows[order], np.bincount(members)[firsts.argsort()])

    def neighbourhoods(self) -> Groups:
        """Halve the strata across their widest number until they are small or all equal."""
        rows, sizes = self.strata
        # Larger groups blur the dependence on the condition, and smaller ones cost power by
        # leaving more rows in place. Pairs are worth it only along a single number.
        smallest = 2 if len(self.numbers) == 1 else 3
        while self.numbers.size and rows.size:
            starts = sizes.cumsum() - sizes
            values = self.numbers[:, rows]
            widths = np.maximum.reduceat(values, starts, 1) - np.minimum.reduceat(values, starts, 1)
            is_cut = (sizes >= 2 * smallest) & widths.any(axis=0)
            if not is_cut.any():
                break
            widest = values[widths.argmax(axis=0).repeat(sizes), np.arange(len(rows))]
            order = np.lexsort((widest, starts.repeat(sizes)))
            rows = rows[order]
            cuts = _best_cuts(widest[order], starts, sizes, smallest)[is_cut]
            sizes = np.diff(np.sort(np.concatenate([starts, cuts])), append=len(rows))
        return Groups(rows, sizes)


def _best_cuts(ascending: NDArray[np.float64], starts: Rows, sizes: Rows, smallest: int) -> Rows:
    """Where to cut each sorted run to leave the least variance, which keeps ties together."""
    places = np.arange(len(ascending))
    centred = ascending - (np.add.reduceat(ascending, starts) / sizes).repeat(sizes)
    n_before = places - starts.repeat(sizes)
    n_after = sizes.repeat(sizes) - n_before
    gains = (centred.cumsum() - centred) ** 2 / np.maximum(n_before * n_after, 1)
    gains[np.minimum(n_before, n_after) < smallest] = -1
    is_best = gains == np.maximum.reduceat(gains, starts).repeat(sizes)
    return np.maximum.reduceat(places * is_best, starts)
