"""Smooth fits of some columns to others."""

from __future__ import annotations

import math
from itertools import chain, combinations_with_replacement

import numpy as np

from .._data.arrays import Floats

DEGREES = (0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 16, 22, 30, 40)
MOST_TERMS = 130
MOST_FITTED_ROWS = 2000
ROWS_PER_TERM = 3


def polynomial_trends(points: Floats, values: Floats, rng: np.random.Generator) -> Floats:
    """Fit values (m, n) to normal scores (d, n), each at the degree that cross-validates best."""
    n_dims, n_points = points.shape
    n_rows = min(n_points, MOST_FITTED_ROWS)
    most_terms = min(n_rows // ROWS_PER_TERM, max(MOST_TERMS, n_dims + 1))
    degrees = [degree for degree in DEGREES if math.comb(n_dims + degree, degree) <= most_terms]
    fitted = rng.choice(n_points, n_rows, replace=False)
    sample, wanted = points[:, fitted], values[:, fitted]
    # A polynomial runs wild beyond the rows that it was fitted to, so it is held there.
    low, high = sample.min(axis=1, keepdims=True), sample.max(axis=1, keepdims=True)
    unit = (2 * points.clip(low, high) - low - high) / np.where(high > low, high - low, 1)

    design = _chebyshev_terms(unit[:, fitted], degrees[-1])
    gram, moments = design @ design.T, design @ wanted.T
    n_terms = np.array([math.comb(n_dims + degree, degree) for degree in degrees])
    fits = np.zeros((len(degrees), len(values), len(design)))
    for fit, count in zip(fits, n_terms, strict=True):
        fit[:, :count] = np.linalg.lstsq(gram[:count, :count], moments[:count])[0].T

    # Generalized cross-validation (Craven and Wahba 1979).
    errors = np.square(wanted - fits @ design).sum(axis=2) / np.square(n_rows - n_terms)[:, None]
    best = errors.argmin(axis=0)
    weights = fits[best, np.arange(len(values)), : n_terms[best.max()]]
    pieces = np.array_split(unit, math.ceil(n_points / MOST_FITTED_ROWS), axis=1)
    trends = np.hstack([weights @ _chebyshev_terms(piece, degrees[best.max()]) for piece in pieces])
    # BLAS can round equal points differently, and their trends have to be equal.
    return trends.round(8)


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
