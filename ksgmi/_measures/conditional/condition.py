"""A condition: which rows agree in it, and how other values follow it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Levels, joint_levels
from .basis import Ranked, orthonormalize
from .neighbourhoods import Groups, group_by, halve
from .smoother import Smoother

# Smaller neighbourhoods hold the condition more nearly fixed, but each one costs a row.
NEIGHBOURHOOD_ROWS = 4
ROWS_PER_STRATUM = 3
CLASSES_IN_REGRESSION = 8
MOST_MODERATORS = 16


class Trends(NamedTuple):
    values: Floats
    degrees: float
    """Of freedom, and the smoother, of the first row's fit."""
    smoother: Smoother | None


class Condition:
    """Labels divide the rows into strata, as long as those stay large enough to compare rows in.

    Attributes
    ----------
    numbers : ndarray of shape (d, n)
        The normal scores of the numeric columns.
    strata : Groups
    """

    def __init__(self, columns: Sequence[Ranked], n_rows: int) -> None:
        scores = [column.scores for column in columns if not column.is_label]
        self.numbers = np.reshape(scores, (len(scores), n_rows))
        self._points = np.vstack(
            [np.empty((0, n_rows)), *(each.first_order(CLASSES_IN_REGRESSION) for each in columns)]
        )
        labels = [column.levels for column in columns if column.is_label]
        labels += [column.gaps.astype(np.intp) for column in columns if column.gaps is not None]
        classes: Levels = np.zeros(n_rows, dtype=np.intp)
        self._needs_regression = bool(scores)
        for levels in sorted(labels, key=np.max, reverse=True):
            finer = joint_levels(classes, levels)
            if classes.any() and ROWS_PER_STRATUM * finer.max() > n_rows:
                self._needs_regression = True
            else:
                classes = finer
        self.strata = group_by(classes)

    @cached_property
    def neighbourhoods(self) -> Groups:
        return halve(self.strata, self.numbers, NEIGHBOURHOOD_ROWS)

    @cached_property
    def moderators(self) -> Floats:
        """Orthonormal functions of the condition, along which a dependence might change sign."""
        points = self._points[:MOST_MODERATORS]
        return orthonormalize(points - points.mean(axis=1, keepdims=True), points.var(axis=1))

    @cached_property
    def _smoother(self) -> Smoother:
        return Smoother(self._points)

    def trends(self, values: Floats, n_closely: int = 0, like: Trends | None = None) -> Trends:
        """The expected values of each row of `values`.

        The first `n_closely` rows get coordinates of their own, which takes longer. The others use
        the condition's, or those of an earlier fit that they are `like`.
        """
        means = self.strata.means(values)
        if not self._needs_regression or not len(values):
            return Trends(means, 0.0, None)
        # Many small strata are fixed effects, which the regression need not explain.
        offsets = means if len(self.strata.sizes) > CLASSES_IN_REGRESSION else 0
        centred, smoother = values - offsets, (like and like.smoother) or self._smoother
        fits = [smoother.fit_closely(row) for row in centred[:n_closely]]
        fits.append(smoother.fit(centred[n_closely:]))
        fitted = offsets + np.vstack([fit.trends for fit in fits])
        return Trends(fitted, float(fits[0].degrees[0]), fits[0].smoother)
