"""The functions of a variable that the views of `moments` correlate, less their trends."""

import math
from functools import cached_property

import numpy as np

from .._base.arrays import Floats, Levels, scaled_columns
from .._models.basis import Singles, powers, principal_components, whitening
from .._models.condition import CLASSES_IN_CURVES, Condition, clarity, rounding_misfit
from .._models.variable import FEW_VALUES, Variable, generator, standardized

KINDS = ("leading", "linear", "spread", "curves", "products")
"""One function for the whole variable; scores and class marks; the distance from the middle;
polynomials of each column; products of two columns."""

# The terms of two variables may take this many multiplications per row, or in all if that is more.
BUDGET, SMALL_SAMPLE_BUDGET = 2**14, 2**26
HIGHEST_DEGREE, LOWEST_DEGREE = 8, 3
MOST_MULTIPLIED = 32
# Terms of one kind are made uncorrelated up to this many, if each has so many rows.
MOST_WHITENED, ROWS_PER_WHITENED = 128, 4
MOST_BINS, ROWS_PER_BIN = 64, 16


class Terms:
    """As many as the other variable's width leaves room for.

    Attributes
    ----------
    variable, residual : Variable
        As it was given, and what the condition leaves of it.
    functions, misfit : ndarray of shape (terms, n)
        Residuals of variance 1, one kind after another, and their `Fit.misfit`.
    counts, overlaps : ndarray
        For each kind, its functions, and how many times each is repeated by their correlations.
    normality : float
        The variance of the leading function's normal scores, which ties lower from 1.
    dependence : float
        In nats, about how much `residual` still tells of the condition.
    entropy : float
        In nats, about the most that the variable can share, given the condition.
    trends : ndarray
        Of the first linear functions.
    degrees : float
        Of freedom, of the leading function's regression.
    """

    def __init__(self, variable: Variable, condition: Condition, other_width: int) -> None:
        self.variable, n = variable, len(variable)
        self.residual, first_misfit, regression, spreads = condition.residual(variable)
        self.entropy = variable.entropy + float(np.log(spreads.min(initial=1).clip(1e-300, 1)))
        self.is_empty = not self.residual.width
        if self.is_empty:
            return
        budget = max(BUDGET, SMALL_SAMPLE_BUDGET // n)
        room = max(budget // other_width, math.isqrt(budget))
        linear = self.residual.linear(FEW_VALUES if variable.width == 1 else room)
        leading = linear[:, 0] if variable.width == 1 else _first_component(linear)
        self.normality = float(scaled_columns(leading[:, None]).var())
        # The stand-ins for misfit go through the same linear maps as the functions.
        misfit = np.zeros(linear.T.shape)
        misfit[: len(first_misfit)] = first_misfit
        if linear.shape[1] > room:
            linear, misfit = standardized(principal_components(linear, room)), 0 * misfit[:room]
        kinds = [linear.T, _spread(self.residual, linear), *_curves_and_products(variable, room)]
        if variable.width > 1:
            kinds.append(standardized(scaled_columns(leading[:, None]).T).T)

        values, edges = np.vstack(kinds), np.cumsum([0, *map(len, kinds)])
        fit = regression.fit(values)
        fit.misfit[: edges[1]] += misfit
        self.trends = (values - fit.residuals)[: min(edges[1], CLASSES_IN_CURVES)]
        told = slice(edges[2])
        shares = (1 - fit.errors[told]).clip(0, 1 - 1e-9) * clarity(values, fit)[told]
        self.dependence, self.degrees = -np.log1p(-shares).sum() / 2, float(fit.degrees[0])
        if not condition.is_discrete:
            for place in np.flatnonzero(shares[: edges[1]] > 0.25):
                fit.misfit[place] += rounding_misfit(values[place], fit.residuals[place])
        if variable.width > 1:  # the leading function is about a weighted sum of the linear ones
            fit.misfit[-1] += values[-1] @ linear / n / _overlap(linear.T) @ misfit

        parts = [
            slice(-1, None) if variable.width > 1 else slice(1),
            *map(slice, edges[:4], edges[1:5], strict=True),
        ]
        whitened = [_whitened(fit.residuals[part], fit.misfit[part]) for part in parts]
        functions, misfits, overlaps = zip(*whitened, strict=True)
        self.functions: Singles = np.vstack(functions, dtype=np.float32)
        self.misfit: Singles = np.vstack(misfits, dtype=np.float32)
        self.counts, self.overlaps = np.array(list(map(len, functions))), np.array(overlaps)
        self.is_empty = not self.counts[0]

    @cached_property
    def bins(self) -> Levels | None:
        """Of a single residual column, for structure that is too fine for polynomials."""
        variable, n = self.residual, len(self.variable)
        if variable.width > 1:
            return None
        (levels,) = variable.levels
        if variable.labels.size:
            return levels
        sizes = np.bincount(levels)
        middles = (sizes.cumsum() - sizes / 2) / n
        return np.asarray((middles * min(n // ROWS_PER_BIN + 1, MOST_BINS)).astype(np.intp)[levels])


def _first_component(columns: Floats) -> Floats:
    """By power iteration. Rounding keeps equal rows equal, which BLAS may not."""
    direction = np.ones(columns.shape[1]) + generator().random(columns.shape[1])
    for _ in range(8):
        direction = columns @ direction @ columns
        direction /= np.linalg.norm(direction) + 1e-300
    return np.asarray((columns @ direction).round(9))


def _spread(variable: Variable, linear: Floats) -> Floats:
    """The distance from the middle, unless two values or labels leave it no meaning of its own."""
    if max(variable.n_values[: variable.numbers.shape[1]], default=0) < 3:
        return linear.T[:0]
    numbers = variable.scores
    return standardized(np.sqrt(np.einsum("ij,ij->i", numbers, numbers))[:, None]).T


def _curves_and_products(variable: Variable, room: int) -> tuple[Floats, Floats]:
    """Of the variable as it was given, since a curve in x is no curve in x less its trend."""
    (n, d), few = (
        variable.numbers.shape,
        max(variable.n_values[: variable.numbers.shape[1]], default=0),
    )
    scores = (
        variable.scores if d <= room else standardized(principal_components(variable.scores, room))
    )
    degree = max(min(max(HIGHEST_DEGREE // max(d, 1), LOWEST_DEGREE), few - 1), 1)
    curves = standardized(powers(scores, degree)).T.reshape(-1, degree, n)
    # Without what the scores say already, or a trend would count twice.
    curves = (
        curves[:, 1:]
        - np.vecdot(curves[:, 1:], scores.T[:, None])[..., None] * scores.T[:, None] / n
    )
    products = np.empty((0, n))
    if variable.width > 1:
        factors = principal_components(variable.linear(FEW_VALUES), MOST_MULTIPLIED)
        bounded = np.tanh(standardized(factors)).T
        first, second = np.triu_indices(len(bounded), 1)
        products = standardized((bounded[first] * bounded[second]).T).T
    return curves.reshape(-1, n), products


def _whitened(functions: Floats, misfit: Floats) -> tuple[Floats, Floats, float]:
    """The functions at variance 1, their misfit likewise, and how far they still overlap."""
    count, n = functions.shape
    if count <= min(MOST_WHITENED, n // ROWS_PER_WHITENED):
        weights = whitening(functions)
        return weights @ functions, weights @ misfit, 1.0
    spreads = functions.std(axis=1)
    kept = spreads > 1e-4
    functions = functions[kept] / spreads[kept, None]
    return functions, misfit[kept] / spreads[kept, None], _overlap(functions)


def _overlap(functions: Floats) -> float:
    """A function's mean sum of squared correlations with them all, from a sample of them."""
    sample = functions[:: len(functions) // 64 + 1]
    correlations = sample @ functions.T / functions.shape[1]
    return max(float(np.square(correlations).sum()) / max(len(sample), 1), 1)
