"""A smooth fit of one column to others."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement, islice

import numpy as np
from numpy.typing import NDArray

from .rows import Floats

HIGHEST_DEGREE = 7
MOST_TERMS = 130
MOST_FITTED_ROWS = 2000
ROWS_PER_TERM = 3


def polynomial_trend(points: Floats, values: Floats, rng: np.random.Generator) -> Floats:
    """Fit values to points of shape (d, n), at the degree that cross-validates best."""
    n_rows = min(len(values), MOST_FITTED_ROWS)
    fitted = rng.choice(len(values), n_rows, replace=False)
    sample, wanted = points[:, fitted], values[fitted]
    n_terms = [math.comb(len(points) + degree, degree) for degree in range(HIGHEST_DEGREE + 1)]
    most_terms = min(n_rows // ROWS_PER_TERM, max(MOST_TERMS, n_terms[1]))
    n_terms = [count for count in n_terms if count <= most_terms]
    design = np.stack(list(islice(_monomials(sample), n_terms[-1])), axis=1)

    # The cross products are made once, and each degree solves a corner of them.
    gram, moments = design.T @ design, design.T @ wanted
    fits = [np.linalg.lstsq(gram[:count, :count], moments[:count])[0] for count in n_terms]

    def generalized_cross_validation(weights: NDArray[np.floating]) -> float:
        residuals = wanted - design[:, : len(weights)] @ weights
        return float(residuals @ residuals) / (n_rows - len(weights)) ** 2

    weights = min(fits, key=generalized_cross_validation)
    # A polynomial runs wild beyond the rows that it was fitted to.
    within = points.clip(sample.min(axis=1, keepdims=True), sample.max(axis=1, keepdims=True))
    trend = np.zeros(len(values))
    for weight, monomial in zip(weights, _monomials(within), strict=False):
        trend += weight * monomial
    return trend


def _monomials(points: Floats) -> Iterator[Floats]:
    """Products of the coordinates, in order of degree."""
    for degree in range(HIGHEST_DEGREE + 1):
        for factors in combinations_with_replacement(range(len(points)), degree):
            yield points[list(factors)].prod(axis=0)
