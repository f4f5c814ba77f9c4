"""Functions of one variable, for regressions, tests and projections.

None of them looks at the other variable, so they can be made once from all the rows.
"""

from functools import cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .variable import Variable, generator, kurtosis, normal_scores, standardized

type Singles = NDArray[np.float32]

MOST_LINEAR = 1024
MOST_OF_A_KIND = 130
ROWS_PER_FEATURE = 30
HIGHEST_DEGREE = 8
MOST_LEADING = 128
# A kurtosis, clearly below the 3 of a normal column.
LIGHT_TAILS = 2.7


class Basis:
    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.linear = self._with_indicators(variable.scores)
        self.width: int = self.linear.shape[1]

    def _with_indicators(self, numbers: Floats) -> Floats:
        columns = np.hstack([numbers, *self.variable.indicators()])
        return principal_components(columns, min(MOST_LINEAR, len(columns) // 2))

    @cached_property
    def raw(self) -> Floats:
        """As `linear`, but from the values and not their ranks, which bend a linear relation."""
        return self._with_indicators(self.variable.z_scores)

    @cached_property
    def gaussianized(self) -> Floats:
        return gaussianized(self.raw)

    @cached_property
    def leading(self) -> Floats:
        """`linear`, or its principal components if it is wide."""
        return principal_components(self.linear, MOST_LEADING)

    @cached_property
    def radii(self) -> Floats:
        """Two distances from the middle. The most extreme column rules the second."""
        squares = self.variable.scores**2
        return normal_scores(
            np.column_stack([squares.sum(axis=1), np.exp(squares / 2).sum(axis=1)])
        )

    @cached_property
    def curves(self) -> Singles:
        """`linear`, and as far as the rows allow: a curve in each column, and scaling by radius."""
        scores = self.variable.scores
        n, d = scores.shape
        room = _room(n) // max(d, 1)
        blocks: list[NDArray[Any]] = [self.linear]
        if room > 1:
            degree = min(HIGHEST_DEGREE if d <= 3 else 4, room)
            blocks += [powers(self.gaussianized[:, :d], degree), self.variable.z_scores.clip(-8, 8)]
        if d > 1:
            blocks.append(powers(self.radii, 3))
        if d > 1 and room > 3:
            blocks += [scores * each[:, None] for each in powers(self.radii[:, :1], 2).T]
        return standardized(np.hstack(blocks, dtype=np.float32))

    @cached_property
    def polynomials(self) -> Singles:
        return polynomials(self.gaussianized)


def _room(n_rows: int) -> int:
    return min(n_rows // ROWS_PER_FEATURE, MOST_OF_A_KIND)


def principal_components(columns: NDArray[Any], most: int) -> Floats:
    """The columns, or their `most` widest directions (Halko, Martinsson and Tropp 2011)."""
    if columns.shape[1] <= most:
        return columns
    basis = generator().normal(size=(columns.shape[1], most + min(most, 16)))
    single = columns.astype(np.float32, copy=False)
    for _ in range(2):
        basis = np.linalg.qr(single.T @ (single @ basis.astype(np.float32)))[0]
    reduced = (columns @ basis).astype(np.float64)
    return np.asarray(reduced @ np.linalg.eigh(reduced.T @ reduced)[1][:, ::-1][:, :most])


def powers[Real: np.floating](scores: NDArray[Real], degree: int) -> NDArray[Real]:
    """Column after column, its Chebyshev polynomials from degree 1, levelled off in the tails."""
    n, d = scores.shape
    terms = np.ones((d, degree + 1, n), dtype=scores.dtype)
    terms[:, 1:2] = bounded = np.tanh(scores.T[:, None] / 2.5)
    for order in range(2, degree + 1):
        terms[:, order] = 2 * bounded[:, 0] * terms[:, order - 1] - terms[:, order - 2]
    return terms[:, 1:].reshape(-1, n).T


def whitening(functions: Floats) -> Floats:
    """Weights that make centred rows uncorrelated and of variance 1, from the first row on.

    A row that the earlier ones determine, up to rounding, gets none.
    """
    gram = functions @ functions.T / functions.shape[1]
    weights = np.linalg.inv(np.linalg.cholesky(gram + 1e-9 * np.eye(len(gram))))
    return np.asarray(weights[np.vecdot(weights @ gram, weights) > 0.5])


def orthonormal(functions: Floats) -> Floats:
    """Centred rows, whitened. A second pass mends the rounding of the first."""
    white = whitening(functions) @ functions
    return np.asarray(whitening(white) @ white)


def gaussianized(columns: Floats) -> Floats:
    """Normal scores, but z-scores where tails are light, since ranks would hide those shapes."""
    values = standardized(columns)
    return np.where(kurtosis(values) < LIGHT_TAILS, values, normal_scores(columns))


def polynomials(directions: Floats, most: int = MOST_OF_A_KIND) -> Singles:
    """Powers of a few standardized columns, and their products as far as `most` terms allow."""
    n, d = directions.shape
    most = min(most, _room(n))
    degree = max(g for g in range(HIGHEST_DEGREE + 1) if comb(d + g, g) - d * g - 1 <= most)
    single = powers(directions.astype(np.float32), HIGHEST_DEGREE).T.reshape(d, -1, n)
    products = [
        np.prod([single[column, factors.count(column) - 1] for column in set(factors)], axis=0)
        for order in range(2, degree + 1)
        for factors in combinations_with_replacement(range(d), order)
        if factors[0] != factors[-1]
    ]
    return standardized(np.vstack([*single[:, :4], *products]).T)
