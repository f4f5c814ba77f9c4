"""Dividing rows into small groups that agree, or nearly agree, in a condition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._data.arrays import Floats, Levels, Rows, joint_levels, normal_scores
from .trend import polynomial_trends

if TYPE_CHECKING:
    from .._core import Table

FEWEST_ROWS_FOR_TREND = 30
# How much more a difference in a trend counts than one in a number of the condition.
TREND_WEIGHT = 3


class Groups(NamedTuple):
    """Row numbers, one group after another."""

    rows: Rows
    sizes: Rows


class Condition:
    """A condition's numbers, of shape (d, n), and its complete rows grouped by their labels."""

    def __init__(self, table: Table, columns: Sequence[int]) -> None:
        complete = np.ones(table.n_rows, dtype=bool)
        classes: Levels = np.zeros(table.n_rows, dtype=np.intp)
        numbers = []
        for column in columns:
            levels = table.levels(column)
            complete &= levels >= 0
            if table.profile(column).is_label:
                classes = joint_levels(classes, levels + 1)
            else:
                numbers.append(normal_scores(table, column))
        self.numbers = np.reshape(numbers, (len(numbers), table.n_rows))

        rows = np.flatnonzero(complete)
        _, firsts, members = np.unique(classes[rows], return_index=True, return_inverse=True)
        # Strata are ordered by their first rows, so that renaming labels changes nothing.
        order = np.argsort(firsts[members], kind="stable")
        self.strata = Groups(rows[order], np.bincount(members)[firsts.argsort()])

    def trends(self, values: Floats, rng: np.random.Generator) -> Floats:
        """How values of shape (m, n) follow the numbers within each stratum; 0 in small strata."""
        trends, (rows, sizes) = np.zeros_like(values), self.strata
        if values.size and self.numbers.size:
            for part in np.split(rows, sizes.cumsum()[:-1]):
                if len(part) >= FEWEST_ROWS_FOR_TREND:
                    trends[:, part] = polynomial_trends(self.numbers[:, part], values[:, part], rng)
        return trends

    def neighbourhoods(self, trends: Floats) -> Groups:
        """Halve the strata across their widest coordinate until they are small or all equal.

        No rows are close in several numbers at once. The trends then serve as coordinates too, so
        that neighbours are close in the directions that matter, as in matching on a propensity.
        """
        rows, sizes = self.strata
        # Larger groups blur the dependence on the condition, and smaller ones cost power by
        # leaving more rows in place. Pairs are worth it only along a single number.
        if len(self.numbers) > 1:
            smallest, points = 3, np.vstack([self.numbers, TREND_WEIGHT * trends])
        else:
            smallest, points = 2, self.numbers
        while points.size and rows.size:
            starts = sizes.cumsum() - sizes
            values = points[:, rows]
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


def _best_cuts(ascending: Floats, starts: Rows, sizes: Rows, smallest: int) -> Rows:
    """Where to cut each sorted run to leave the least variance, which keeps ties together."""
    places = np.arange(len(ascending))
    centred = ascending - (np.add.reduceat(ascending, starts) / sizes).repeat(sizes)
    n_before = places - starts.repeat(sizes)
    n_after = sizes.repeat(sizes) - n_before
    gains = (centred.cumsum() - centred) ** 2 / np.maximum(n_before * n_after, 1)
    gains[np.minimum(n_before, n_after) < smallest] = -1
    is_best = gains == np.maximum.reduceat(gains, starts).repeat(sizes)
    return np.maximum.reduceat(places * is_best, starts)
