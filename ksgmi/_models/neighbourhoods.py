"""Dividing rows into small groups that agree, or nearly agree, in a condition."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Levels, Rows

# Up to so many, a product with their indicators is quicker than sorting values by group.
FEW_GROUPS = 16


class Groups(NamedTuple):
    """All the row numbers, one group after another."""

    rows: Rows
    sizes: Rows
    of_row: Levels

    @classmethod
    def of(cls, classes: Levels) -> Groups:
        """Groups in the order of their first rows, so that renaming labels changes nothing."""
        if not classes.any():
            return cls.single(len(classes))
        _, firsts, members = np.unique(classes, return_index=True, return_inverse=True)
        of_row = firsts.argsort().argsort().astype(np.min_scalar_type(len(firsts)))[members]
        return cls(of_row.argsort(kind="stable"), np.bincount(of_row), of_row)

    @classmethod
    def single(cls, n_rows: int) -> Groups:
        return cls(np.arange(n_rows), np.array([n_rows]), np.zeros(n_rows, dtype=np.uint8))

    def sums(self, values: Floats) -> Floats:
        """From values of shape (m, n), those of shape (m, groups)."""
        if len(self.sizes) == 1:
            return np.asarray(values.sum(axis=1, keepdims=True))
        if len(self.sizes) <= FEW_GROUPS:
            return np.asarray(values @ np.eye(len(self.sizes))[self.of_row])
        return np.add.reduceat(values.take(self.rows, 1), self.sizes.cumsum() - self.sizes, 1)

    def centred(self, values: Floats) -> Floats:
        means = self.sums(values) / self.sizes
        return np.asarray(values - (means if len(self.sizes) == 1 else means.take(self.of_row, 1)))

    def shuffled(self, seed: int) -> Rows:
        """A permutation within the groups: the row that each row takes its value from."""
        shuffled = np.random.default_rng(seed).permutation(len(self.rows))
        if len(self.sizes) > 1:
            shuffled[self.rows] = shuffled[self.of_row[shuffled].argsort(kind="stable")]
        return shuffled

    def cycled(self) -> Rows:
        """The permutation that gives each row the value of the next in its group."""
        ends = self.sizes.cumsum()
        places = np.arange(1, len(self.rows) + 1)
        places[ends - 1] = ends - self.sizes
        sources = np.empty_like(self.rows)
        sources[self.rows] = self.rows[places]
        return sources


def halve(groups: Groups, points: Floats, smallest: int) -> Groups:
    """Cut groups across their widest coordinate, down to `smallest` rows or to equal points."""
    rows, sizes, _ = groups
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
    of_row = np.empty(len(rows), dtype=np.min_scalar_type(len(sizes)))
    of_row[rows] = np.arange(len(sizes)).repeat(sizes)
    return Groups(rows, sizes, of_row)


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
