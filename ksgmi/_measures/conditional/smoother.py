"""Kernel ridge regression on a few hundred centres, in coordinates that adapt to the response."""

__lazy_modules__ = ["scipy.spatial.distance"]

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from ..._base.arrays import Floats

MOST_CENTRES = 150
CENTRES_PER_DIMENSION = 40
MOST_CELLS = 2**25
# Of points whose total variance is 1. Ridge penalties then find the scale of the response.
LENGTH = 0.5
LINEAR_WEIGHT = 20.0
PENALTIES = np.geomspace(1e-7, 1e3, 21)
MOST_ADAPTATIONS = 10
# Adapting goes on only while it lowers the cross-validated error by this factor.
WORTH_ADAPTING = 0.98
MOST_WARP_TERMS = 32
ROWS_PER_WARP_TERM = 12
LARGEST_WARP = 1.0


class Fit(NamedTuple):
    trends: Floats
    errors: Floats
    """Mean squares, by generalized cross-validation."""
    degrees: Floats
    coefficients: Floats
    smoother: Smoother


class Smoother:
    """Fits any number of responses to points of shape (d, n), with a Matérn and a linear kernel."""

    def __init__(self, points: Floats, metric: Floats | None = None) -> None:
        d, n = points.shape
        self._original = points = points - points.mean(axis=1, keepdims=True)
        metric = np.eye(d) if metric is None else metric
        self._metric = metric / np.sqrt((metric @ points).var(axis=1).sum() + 1e-300)
        self._points = self._metric @ points
        count = min(CENTRES_PER_DIMENSION * d, MOST_CENTRES, n // 3 + 1, MOST_CELLS // n + 16)
        spaced = np.argsort(self._points[0])[np.linspace(0, n - 1, count).astype(np.intp)]
        self._centres = np.unique(self._points[:, spaced], axis=1)

        self._design = self._kernel(self._points)
        self._design -= self._design.mean(axis=1, keepdims=True)
        penalty = self._kernel(self._centres) + 1e-8 * np.eye(len(self._design))
        strengths, self._axes = eigh(self._design @ self._design.T, penalty, check_finite=False)
        self._strengths = strengths.clip(min=1e-12)
        self._shrinkage = self._strengths / (self._strengths + n * PENALTIES[:, None])

    def fit(self, values: Floats) -> Fit:
        """Fit each row of `values` at the penalty that cross-validates best."""
        n, means = values.shape[1], values.mean(axis=1, keepdims=True)
        centred, shrinkage = values - means, self._shrinkage
        moments = centred @ self._design.T @ self._axes
        explained = (moments**2 / self._strengths) @ (shrinkage * (2 - shrinkage)).T
        degrees = shrinkage.sum(axis=1)
        errors = (
            (np.square(centred).sum(axis=1, keepdims=True) - explained) * n / (n - degrees) ** 2
        )
        best = errors.argmin(axis=1)
        coefficients = (moments * shrinkage[best] / self._strengths) @ self._axes.T
        trends = means + coefficients @ self._design
        return Fit(trends, errors.min(axis=1), degrees[best], coefficients, self)

    def fit_closely(self, values: Floats) -> Fit:
        """Fit one curved response again, in coordinates in which it is simpler.

        Each axis is warped, since normal scores bend a sum of columns. The metric then stresses
        the directions in which the response changes: it is the gradients' mean outer product.
        """
        smoother, best = self, self.fit(values[None])
        d, n = self._points.shape
        if d == 1 or best.degrees[0] < 2 * d + 4:
            return best
        n_terms = min(MOST_WARP_TERMS, n // (ROWS_PER_WARP_TERM * d))
        z = self._original
        # Cosines of the ranks are flat in the tails, which the two powers stretch or skew.
        cosines = (np.cos(np.pi * term * ndtr(z)) for term in range(1, n_terms))
        waves = np.stack([z, z**2 / 2, *cosines], axis=1)[:, :n_terms]
        for _ in range(MOST_ADAPTATIONS):
            gradients = smoother._gradients(best.coefficients[0])
            points = smoother._original + _warp(waves, gradients, values - best.trends[0])
            axes, lengths, _ = np.linalg.svd(gradients, full_matrices=False)
            smoother = Smoother(points, (axes * lengths).T)
            previous, fit = best, smoother.fit(values[None])
            best = fit if fit.errors[0] < previous.errors[0] else previous
            if best is previous or fit.errors[0] > WORTH_ADAPTING * previous.errors[0]:
                break
        return best._replace(degrees=best.degrees + d * n_terms)

    def _distances(self, points: Floats) -> Floats:
        return np.asarray(cdist(self._centres.T / LENGTH, points.T / LENGTH))

    def _kernel(self, points: Floats) -> Floats:
        s = self._distances(points)
        matern: Floats = (1 + s * (1 + s / 3)) * np.exp(-s)
        return np.asarray(matern + LINEAR_WEIGHT * self._centres.T @ points)

    def _gradients(self, coefficients: Floats) -> Floats:
        points = self._points
        s = self._distances(points)
        pulls = coefficients[:, None] * (1 + s) * np.exp(-s) / (3 * LENGTH**2)
        linear = LINEAR_WEIGHT * self._centres @ coefficients
        gradients = self._centres @ pulls - points * pulls.sum(axis=0) + linear[:, None]
        return np.asarray(self._metric.T @ gradients)


def _warp(waves: Floats, gradients: Floats, residuals: Floats) -> Floats:
    """A Gauss-Newton step that moves each coordinate by a sum of waves, of shape (d, terms, n)."""
    d, n_terms, n = waves.shape
    design = (waves * gradients[:, None, :]).reshape(-1, n)
    # The prior on a wave's amplitude falls with its frequency, as that of a Brownian bridge does.
    penalties = residuals.var() * np.tile(np.arange(1, n_terms + 1) / LARGEST_WARP, d) ** 2
    amplitudes = np.linalg.solve(design @ design.T + np.diag(penalties + 1e-12), design @ residuals)
    return np.asarray(np.einsum("dt,dtn->dn", amplitudes.reshape(d, n_terms), waves))
