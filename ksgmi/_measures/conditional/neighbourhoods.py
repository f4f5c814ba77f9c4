"""Dividing rows into small groups that agree, or nearly agree, in a condition."""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Levels, Rows


class Groups(NamedTuple):
    """All the row numbers, one group after another."""

    rows: Rows
    sizes: Rows

    def means(self, values: Floats) -> Floats:
        """Replace values of shape (m, n) by the means of their groups."""
        totals = np.add.reduceat(values.take(self.rows, 1), self.sizes.cumsum() - self.sizes, 1)
        of_row = np.empty_like(self.rows)
        of_row[self.rows] = np.arange(len(self.sizes)).repeat(self.sizes)
        return np.asarray((totals / self.sizes).take(of_row, 1))

    def shuffled(self, seed: int) -> Rows:
        """A permutation within the groups: the row that each row takes its value from."""
        keys = np.arange(len(self.sizes), dtype=np.float64).repeat(self.sizes)
        keys += np.random.default_rng(seed).random(len(keys))
        sources = np.empty_like(self.rows)
        sources[self.rows] = self.rows[keys.argsort()]
        return sources


def group_by(classes: Levels) -> Groups:
    """Groups in the order of their first rows, so that renaming labels changes nothing."""
    _, firsts, members = np.unique(classes, return_index=True, return_inverse=True)
    order = np.argsort(firsts[members], kind="stable")
    return Groups(order, np.bincount(members)[firsts.argsort()])


def halve(groups: Groups, points: Floats, smallest: int) -> Groups:
    """Cut groups across their widest coordinate, down to `smallest` rows or to equal points."""
    rows, sizes = groups
    while points.size:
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
