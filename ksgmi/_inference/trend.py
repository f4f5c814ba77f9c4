"""A smooth fit of one column to others."""

from __future__ import annotations

import math
from itertools import chain, combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from .rows import Floats

DEGREES = (0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 16, 22, 30, 40)
MOST_TERMS = 130
MOST_FITTED_ROWS = 2000
ROWS_PER_TERM = 3


def polynomial_trend(points: Floats, values: Floats, rng: np.random.Generator) -> Floats:
    """Fit values to normal scores of shape (d, n), at the degree that cross-validates best."""
    n_rows, n_dims = min(len(values), MOST_FITTED_ROWS), len(points)
    most_terms = min(n_rows // ROWS_PER_TERM, max(MOST_TERMS, n_dims + 1))
    degrees = [degree for degree in DEGREES if math.comb(n_dims + degree, degree) <= most_terms]
    fitted = rng.choice(len(values), n_rows, replace=False)
    sample, wanted = points[:, fitted], values[fitted]
    # A polynomial runs wild beyond the rows that it was fitted to, so it is held there.
    low, high = sample.min(axis=1, keepdims=True), sample.max(axis=1, keepdims=True)
    unit = (2 * points.clip(low, high) - low - high) / np.where(high > low, high - low, 1)

    design = _chebyshev_terms(unit[:, fitted], degrees[-1])
    gram, moments = design @ design.T, design @ wanted
    n_terms = (math.comb(n_dims + degree, degree) for degree in degrees)
    fits = [np.linalg.lstsq(gram[:count, :count], moments[:count])[0] for count in n_terms]

    def generalized_cross_validation(weights: NDArray[np.floating]) -> float:
        residuals = wanted - weights @ design[: len(weights)]
        return float(residuals @ residuals) / (n_rows - len(weights)) ** 2

    degree, weights = min(
        zip(degrees, fits, strict=True), key=lambda fit: generalized_cross_validation(fit[1])
    )
    pieces = np.array_split(unit, math.ceil(len(values) / MOST_FITTED_ROWS), axis=1)
    return np.concatenate([weights @ _chebyshev_terms(piece, degree) for piece in pieces])


def _chebyshev_terms(points: Floats, degree: int) -> Floats:
    """Products of Chebyshev polynomials, lowest degree first. Plain powers are ill-conditioned."""
    polynomials = np.polynomial.chebyshev.chebvander(points.T, degree).T
    dims = range(len(points))
    factors = chain(*(combinations_with_replacement(dims, total) for total in range(degree + 1)))
    powers = np.array([np.bincount(np.array(each, int), minlength=len(dims)) for each in factors])
    terms = np.ones((len(powers), points.shape[1]))
    for dim in dims:
        terms *= polynomials[powers[:, dim], dim]
    return terms
