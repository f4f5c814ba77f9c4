"""A condition, and what it leaves of a variable.

Taking a function of z from x, or dividing x by one, keeps I(x; y | z). So continuous columns lose
their trend and their change of spread. Tied columns keep their ties, which a trend would break.
"""

import math
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np

from .._base.arrays import Floats, Levels, Rows, joint_levels
from .basis import orthonormal, principal_components
from .neighbourhoods import Groups, halve
from .regression import RANK_NOISE, Fit, Regression
from .rounding import spread_ties
from .variable import FEW_VALUES, Variable

# Columns are crossed into strata as long as those keep this many rows on average.
ROWS_PER_STRATUM = 16
CLASSES_IN_CURVES, MOST_MODERATORS = 8, 16
# Of a vector, up to so many columns get their fits refined.
MOST_REFINED = 4
# A share of the variance that only rounding leaves.
DETERMINED = 1e-13
# The chi-squared over which a trend comes to be subtracted. One that is noise would blur a column.
DOUBTED, BELIEVED = 6, 14
# How much more a difference in a trend counts than one in a number of the condition.
TREND_WEIGHT = 3


class Residual(NamedTuple):
    """What a condition leaves of a variable."""

    variable: Variable
    """It holds the same information, given the condition. Columns that hold none are gone."""
    misfit: Floats
    """For each column of numbers, `Fit.misfit` over the spread of its residuals."""
    regression: Regression
    """For further functions of the variable."""
    spreads: Floats
    """For each original column of numbers, the share of its spread that is left; 1 if tied."""


class Condition:
    """Rows of a stratum agree in some columns exactly, and a regression allows for the others.

    No condition, or a constant one, is one stratum. A discrete one is nothing but strata.
    """

    def __init__(self, given: Variable) -> None:
        self.given, n = given, len(given)
        self.is_discrete = ROWS_PER_STRATUM * max(given.n_values, default=0) <= n and (
            ROWS_PER_STRATUM * given.records.max() < n
        )
        classes, loose = given.records, list[int]()
        if not self.is_discrete:
            classes, loose = _cross_labels(given)
            self.is_discrete = not loose and not given.numbers.size
        self.strata = Groups.of(classes)
        self._loose = Variable(given.numbers[:, :0], given.labels[:, loose])

    @cached_property
    def regression(self) -> Regression:
        given, n = self.given, len(self.given)
        if self.is_discrete:
            return Regression(self.strata, np.empty((0, n)), np.empty((0, n)))
        coordinates, is_ranked = given.coordinates
        # A relation may be exactly linear in the values or their logarithms, but never in ranks.
        is_bent = (coordinates != given.z_scores).any(axis=0)
        terms = [given.z_scores, coordinates[:, is_bent & ~is_ranked]]
        linear = np.hstack([*terms, *self._loose.indicators(FEW_VALUES)])
        classes = [each / 2 for each in given.indicators(CLASSES_IN_CURVES)]
        return Regression(
            self.strata,
            principal_components(linear, n // 3).T,
            np.hstack([coordinates, *classes]).T,
            coordinates.shape[1],
            bool(is_ranked.any()),
        )

    @cached_property
    def moderators(self) -> Floats:
        """Orthonormal functions of the condition, along which a dependence might change."""
        return orthonormal(self.given.linear(CLASSES_IN_CURVES).T[:MOST_MODERATORS])

    @cached_property
    def for_neighbours(self) -> Variable:
        """The condition, with its strata as one label."""
        strata = self.strata.of_row[:, None].astype(np.intp)[:, : len(self.strata.sizes) - 1]
        numbers = self.given.numbers[:, :0] if self.is_discrete else self.given.numbers
        return Variable(numbers, np.hstack([strata, self._loose.labels]))

    def residual(self, variable: Variable) -> Residual:
        (continuous,) = np.nonzero(variable.is_continuous)
        regression, misfit = self.regression, np.zeros(variable.numbers.T.shape)
        left = np.ones(len(misfit))
        if not self.given.width or not variable.width:
            return Residual(variable, misfit, regression, left)
        if not len(continuous):
            if not self.is_discrete:
                first = variable.linear(1).T[:1]
                regression = regression.refined(first, regression.fit(first))
            return Residual(variable, misfit, regression, left)

        values, fit, is_ranked = self._best_forms(variable.with_columns(continuous.tolist()))
        for place in range(len(values) if len(values) <= MOST_REFINED else 0):
            own = slice(place, place + 1)
            regression = regression.refined(values[own], Fit(*(each[own] for each in fit)))
        if regression is not self.regression:
            fit = regression.fit(values)
        trends, spreads = values - fit.residuals, fit.residuals.std(axis=1, keepdims=True) + 1e-300
        noise_of_ranks = math.sqrt(RANK_NOISE / len(variable)) * is_ranked[:, None] * trends
        misfit[continuous] = (fit.misfit + noise_of_ranks) / spreads

        left[continuous] = spreads[:, 0]
        sizes = np.abs(fit.residuals) / spreads
        sizes = np.log(sizes + np.median(sizes, axis=1, keepdims=True) / 10 + 1e-9)
        scales = regression.fit(sizes)
        trends *= clarity(values, fit)[:, None]
        log_scales = (sizes - scales.residuals) * clarity(sizes, scales)[:, None]
        numbers = variable.numbers.copy(order="F")
        for place, column in enumerate(continuous):
            if trends[place].any() or log_scales[place].any():
                smooth = _without_ties(values[place], variable.levels[column])
                numbers[:, column] = (smooth - trends[place]) / np.exp(log_scales[place])
                if variable.n_values[column] < len(variable):
                    rounding = rounding_misfit(values[place], fit.residuals[place])
                    misfit[column] += rounding / spreads[place]
        if (numbers == variable.numbers).all():
            return Residual(variable, misfit, regression, left)
        kept = left**2 > DETERMINED
        return Residual(Variable(numbers[:, kept], variable.labels), misfit[kept], regression, left)

    def _best_forms(self, variable: Variable) -> tuple[Floats, Fit, np.ndarray]:
        """Each column as its values, logarithms or ranks: whichever the condition tells most of.

        Also their fit, and which of them are ranks.
        """
        n, d = variable.numbers.shape
        usual, is_ranked = variable.coordinates
        # The usual form comes first, and another has to beat it by more than noise.
        others = {id(each): each for each in (variable.z_scores, variable.logs, variable.scores)}
        others.pop(id(usual), None)
        values = np.hstack([usual, *others.values()]).T
        fit = self.regression.fit(values)
        gains = (_rough_entropy(values) - _rough_entropy(fit.residuals)).reshape(-1, d)
        gains[0] += 2 / math.sqrt(n)
        best = gains.argmax(axis=0)
        places = best * d + np.arange(d)
        is_ranked = np.where(best == 0, is_ranked, best == len(others))
        return values[places], Fit(*(each[places] for each in fit)), is_ranked

    def trends(self, *variables: Variable) -> Floats:
        """What the condition predicts of the variables' scores and commonest classes."""
        values = np.hstack([each.linear(CLASSES_IN_CURVES) for each in variables]).T
        fit = self.regression.fit(values)
        regression = self.regression.refined(values[:1], Fit(*(each[:1] for each in fit)))
        # BLAS can round equal points differently, and their trends have to be equal.
        return np.asarray((values - regression.fit(values).residuals).round(8))

    def neighbourhoods(self, trends: Floats, rows: Rows | slice = slice(None)) -> Groups:
        """Groups of a few of some rows, which share a stratum and are close in the numbers.

        No rows are close in several numbers at once, so they are matched on `trends` above all.
        """
        strata, points = Groups.of(self.strata.of_row[rows]), self.given.scores.T[:, rows]
        if len(points) < 2:
            return halve(strata, points, 2)
        return halve(strata, np.vstack([points, TREND_WEIGHT * trends[:, rows]]), 3)


def clarity(values: Floats, fit: Fit) -> Floats:
    """From 0 to 1, how clearly each of some rows of values follows the condition."""
    chi_squared = values.shape[1] * (1 - fit.errors / (values.var(axis=1) + 1e-300))
    return np.asarray(((chi_squared - DOUBTED) / (BELIEVED - DOUBTED)).clip(0, 1))


def rounding_misfit(values: Floats, residuals: Floats) -> Floats:
    """The part of some tied values' residuals that comes of rounding their trend.

    That is a function of the condition too, but one with steps, which no smooth fit follows.
    """
    trend, distinct = values - residuals, np.unique(values)
    steps = distinct[((distinct[1:] + distinct[:-1]) / 2).searchsorted(trend)] - trend
    # Where the trend is a little off, so is a step: only part of them are matched.
    return np.asarray(2 * steps * max(steps @ residuals, 0) / (steps @ steps + 1e-300))


def _cross_labels(given: Variable) -> tuple[Levels, list[int]]:
    """The strata of as many label columns as leave them large, and the columns left over."""
    classes: Levels = np.zeros(len(given), dtype=np.intp)
    loose = []
    for column in np.argsort(-given.labels.max(axis=0), kind="stable").tolist():
        finer = joint_levels(classes, given.labels[:, column])
        if classes.any() and ROWS_PER_STRATUM * finer.max() >= len(given):
            loose.append(column)
        else:
            classes = finer
    return classes, loose


def _rough_entropy(values: Floats) -> Floats:
    """Of each row, up to a constant, from the gaps between its quantiles (Vasicek 1976)."""
    places = (np.linspace(0.05, 0.95, 10) * values.shape[1]).astype(np.intp)
    return np.asarray(np.log(np.diff(np.sort(values)[:, places]) + 1e-300).mean(axis=1))


def _without_ties(values: Floats, levels: Levels) -> Floats:
    """Fine ties are spread at random, so that a trend cannot tell rows apart that were equal."""
    distinct = np.empty(levels.max() + 1)
    distinct[levels] = values
    if len(distinct) == len(values):
        return values
    return spread_ties(distinct, levels, seed=crc32(levels))  # unlike another column's
