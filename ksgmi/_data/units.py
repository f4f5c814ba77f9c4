"""Rows that belong together: copies, the orders of one customer, the visits of one subject.

Such rows are each other's neighbours for that reason alone, which looks like dependence. Dropping
equal rows is no cure where a unit's rows differ, as it evens out their frequencies. So an estimate
takes one row of each unit at random, and is averaged over a few such draws.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.arrays import Floats, Levels, Rows, joint_levels
from .._input import Columns


@dataclass(frozen=True, eq=False)
class Units:
    of_row: Levels
    """Each row's unit, numbered from 0 without gaps."""
    touches: NDArray[np.bool_]
    """For each column, whether the rows of a unit are alike in it for that reason."""

    # Between these limits, the draws together hold about twice the rows of the data.
    FEWEST_DRAWS: ClassVar[int] = 4
    MOST_DRAWS: ClassVar[int] = 32

    @cached_property
    def sizes(self) -> Rows:
        return np.bincount(self.of_row)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @cached_property
    def first_rows(self) -> Rows:
        """Each unit's first row, by unit."""
        return np.unique(self.of_row, return_index=True)[1]

    @cached_property
    def ranks(self) -> Rows:
        """Like `of_row`, but numbered by first rows, so that the units' names do not matter."""
        return self.first_rows.argsort().argsort()[self.of_row]

    @cached_property
    def per_draw(self) -> int:
        """The number of rows in a draw."""
        return self.count

    @property
    def n_draws(self) -> int:
        if self.per_draw == (n_rows := len(self.of_row)):
            return 1
        return min(max(math.ceil(2 * n_rows / self.per_draw), self.FEWEST_DRAWS), self.MOST_DRAWS)

    @cached_property
    def draws(self) -> Rows:
        """Row numbers of shape (n_draws, per_draw), each draw in increasing order.

        A unit's rows take turns in a random order. That order depends only on which rows belong
        together, and not on how the units are named.
        """
        shuffled = np.random.default_rng(0).permutation(len(self.of_row))
        by_unit = shuffled[self.of_row[shuffled].argsort(kind="stable")]
        turns = np.arange(self.n_draws)[:, None] % self.sizes
        return np.sort(by_unit[self.sizes.cumsum() - self.sizes + turns])

    def dealt(self, order: Rows, most_draws: int) -> Rows:
        """Some draws, each with its rows in an `order` of the units' `ranks`."""
        draws = self.draws[:most_draws]
        return np.take_along_axis(draws, self.ranks[draws].argsort()[:, order], axis=1)

    def among(self, kept: NDArray[np.bool_] | Rows) -> Units:
        """The units of only some rows."""
        return Units(np.unique(self.of_row[kept], return_inverse=True)[1], self.touches)


def mean_of_draws(estimates: ArrayLike) -> Floats:
    """Average along the first axis, passing over NaN. The order of the sum is fixed."""
    is_scored = ~np.isnan(np.asarray(estimates))
    total = np.where(is_scored, estimates, 0.0).cumsum(axis=0)[-1]
    with np.errstate(invalid="ignore"):
        mean: Floats = total / np.count_nonzero(is_scored, axis=0)
    return mean


def named_units(groups: Columns, n_columns: int) -> Units:
    """The units that the user names, by one column of labels or several."""
    for position, cause in groups.problems.items():
        raise ValueError(f"{groups.describe(position)} {cause}")
    of_row: Levels = np.zeros(groups.n_rows, dtype=np.intp)
    for labels in groups.values(slice(None), True).T:
        of_row = joint_levels(of_row, np.unique(labels, return_inverse=True, equal_nan=False)[1])
    return Units(of_row, np.ones(n_columns, dtype=bool))
