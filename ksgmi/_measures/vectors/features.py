"""Functions of one variable, among which a projection chooses.

None of them looks at the other variable, so they can be made once from all the rows.
"""

from functools import cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats
from .variables import Variable, generator, normal_scores, standardized, tamed

type Singles = NDArray[np.float32]

MOST_LINEAR = 1024
MOST_OF_A_KIND = 130
ROWS_PER_FEATURE = 30
HIGHEST_DEGREE = 8
MOST_LEADING = 128


class Features:
    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.linear = self._with_indicators(variable.scores)
        self.width: int = self.linear.shape[1]

    def _with_indicators(self, numbers: Floats) -> Floats:
        columns = np.hstack([numbers, *self.variable.indicators])
        return principal_components(columns, min(MOST_LINEAR, len(columns) // 2))

    @cached_property
    def raw(self) -> Floats:
        """As `linear`, but from the values and not their ranks, which bend a linear relation."""
        return self._with_indicators(self.variable.z_scores)

    @cached_property
    def tamed(self) -> Floats:
        return tamed(self.raw)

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
            blocks += [powers(self.tamed[:, :d], degree), self.variable.z_scores.clip(-8, 8)]
        if d > 1:
            blocks.append(powers(self.radii, 3))
        if d > 1 and room > 3:
            blocks += [scores * each[:, None] for each in powers(self.radii[:, :1], 2).T]
        return standardized(np.hstack(blocks, dtype=np.float32))

    @cached_property
    def polynomials(self) -> Singles:
        return polynomials(self.tamed)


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


def powers(scores: Floats, degree: int) -> Singles:
    """Column after column, its Chebyshev polynomials from degree 1, levelled off in the tails."""
    bounded = np.tanh(scores / 2.5, dtype=np.float32)
    terms = np.polynomial.chebyshev.chebvander(bounded, degree)[..., 1:]
    return terms.reshape(len(scores), -1).astype(np.float32, copy=False)


def polynomials(directions: Floats, most: int = MOST_OF_A_KIND) -> Singles:
    """Powers of a few standardized columns, and their products as far as `most` terms allow."""
    n, d = directions.shape
    most = min(most, _room(n))
    degree = max(g for g in range(HIGHEST_DEGREE + 1) if comb(d + g, g) - d * g - 1 <= most)
    single = np.ascontiguousarray(powers(directions, HIGHEST_DEGREE).T).reshape(d, -1, n)
    products = [
        np.prod([single[column, factors.count(column) - 1] for column in set(factors)], axis=0)
        for order in range(2, degree + 1)
        for factors in combinations_with_replacement(range(d), order)
        if factors[0] != factors[-1]
    ]
    return standardized(np.vstack([*single[:, :4], *products]).T)
