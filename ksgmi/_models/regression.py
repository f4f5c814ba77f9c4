"""The regression of values on a condition, which also tells what it may have missed.

Group means and linear terms are fitted in full. The rest is a Gaussian process with a curve for
each coordinate and a Matérn kernel on all of them, which a few centres approximate (Williams and
Seeger 2001). Its amplitude is that of the highest marginal likelihood, and is often 0.

Arrays here hold one function of the rows in each of their own rows.
"""

import math
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtr

from .._base.arrays import Floats
from .basis import orthonormal, powers
from .neighbourhoods import Groups
from .variable import sampled_rows, standardized

FEWEST_CENTRES, MOST_CENTRES, CENTRES_PER_COORDINATE = 40, 150, 40
# Between those limits, the centres times the rows: at first, and once a fit is refined.
FIRST_CELLS, REFINED_CELLS = 2**17, 2**20
PROBED_ROWS = 1024
HIGHEST_DEGREE, MOST_CURVES, MOST_MULTIPLIED = 6, 100, 8
# Of the kernel, for points whose total variance is 1.
LENGTH = 0.5
# Of the noise to the process, over the number of rows. The last leaves the fit linear.
VARIANCE_RATIOS = np.append(np.geomspace(1e-11, 10, 25), np.inf)
# Normal scores are off by a variance of about this over the number of rows.
RANK_NOISE = 2.0
# Coordinates are learnt on so many rows, for as long as each step leaves this share of the error.
ADAPTING_ROWS, MOST_STEPS, WORTH_ADAPTING = 1500, 10, 0.9
# A fit is refined if this share of its residuals may be misfit, and more than chance suggests.
NOTABLE, CLEAR_BEND = 0.03, 15
MOST_WAVES, ROWS_PER_WAVE = 16, 12


class Fit(NamedTuple):
    residuals: Floats
    misfit: Floats
    """A stand-in for the part of the trend that the residuals still hold, of about its size.

    Two responses that follow the condition alike have stand-ins that are alike.
    """
    errors: Floats
    """Mean squares by generalized cross-validation (Craven and Wahba 1979)."""
    degrees: Floats
    """Of freedom, beyond those of the groups."""


class Regression:
    """Fits any number of responses to group means, `linear` terms and curves in `points`.

    The first `n_numbers` of the points are numbers, and `has_ranks` if some are normal scores.
    """

    def __init__(
        self,
        strata: Groups,
        linear: Floats,
        points: Floats,
        n_numbers: int = 0,
        has_ranks: bool = False,
    ) -> None:
        self._strata, self._points, self._n_numbers = strata, points, n_numbers
        self._linear = orthonormal(strata.centred(linear)) / math.sqrt(points.shape[1])
        self._roughness = RANK_NOISE * has_ranks

    @cached_property
    def _smoothers(self) -> list[Smoother]:
        return [self._smoother(FIRST_CELLS)] if len(self._points) else []

    @cached_property
    def _finer(self) -> Smoother:
        return self._smoother(REFINED_CELLS)

    def _smoother(self, cells: int) -> Smoother:
        terms = curves(self._points[: self._n_numbers])
        return Smoother(self, self._points, terms, cells, self._roughness)

    @property
    def degrees(self) -> int:
        return len(self._strata.sizes) + len(self._linear)

    def components(self, values: Floats) -> Floats:
        """Along an orthonormal basis of the group means and the linear terms."""
        means = self._strata.sums(values) / np.sqrt(self._strata.sizes)
        return np.hstack([means, values @ self._linear.T])

    def detrended(self, values: Floats) -> Floats:
        """Less their group means and their linear trend."""
        centred = self._strata.centred(values)
        centred -= centred @ self._linear.T @ self._linear
        return centred

    def fit(self, values: Floats) -> Fit:
        count, n = values.shape
        left = self.detrended(values)
        if not self._smoothers:
            errors = squares(left) * n / max(n - self.degrees, 1) ** 2
            return Fit(left, np.zeros_like(left), errors, np.full(count, len(self._linear)))
        best, *others = (smoother.fit(left)[0] for smoother in self._smoothers)
        for other in others:
            is_better = other.errors < best.errors
            for field, better in zip(best, other, strict=True):
                field[is_better] = better[is_better]
        return best._replace(degrees=best.degrees + len(self._linear))

    def refined(self, values: Floats, fit: Fit) -> Regression:
        """With more centres, and coordinates that suit one response, if its `fit` needs them."""
        d, noise = len(self._points), squares(fit.residuals)[0]
        if d < 2 or not self._n_numbers or ROWS_PER_WAVE * d > values.size:
            return self
        left, starts, added = self.detrended(values), [], []
        # A function of a weighted sum shows as a curve in the linear trend (Ramsey 1969).
        bends = orthonormal(self.detrended(powers(standardized((values - left).T), 5).T))
        if np.square(bends @ fit.residuals[0]).sum() > noise * max(CLEAR_BEND, NOTABLE * left.size):
            starts.append(np.linalg.lstsq(self._points.T, (values - left)[0])[0][None])
        n = values.size
        is_curved = fit.errors[0] < (1 - min(NOTABLE, CLEAR_BEND / n)) * left.var()
        if is_curved and _affordable_centres(REFINED_CELLS, n) > 2 * _affordable_centres(
            FIRST_CELLS, n
        ):
            added.append(self._finer)
        if is_curved and d <= MOST_MULTIPLIED:
            starts.append(np.eye(d))
        if starts and (points := _learn_coordinates(self._points, left, starts, fit)) is not None:
            # Coordinates that were learnt from the rows are a little off, much as ranks are.
            roughness = max(self._roughness, RANK_NOISE / 4)
            added.append(Smoother(self, points, points[:0], REFINED_CELLS, roughness))
        if not added:
            return self
        refined = copy(self)
        refined._smoothers = list(dict.fromkeys([*self._smoothers, *added]))
        return refined


def _affordable_centres(cells: int, n_rows: int) -> int:
    return min(max(cells // n_rows, FEWEST_CENTRES), MOST_CENTRES)


def curves(points: Floats) -> Floats:
    """Polynomials of each coordinate, scaled by the spread that their coefficients may have."""
    d, n = points.shape
    degree = min(HIGHEST_DEGREE, MOST_CURVES // max(d, 1))
    terms = powers(points.T, degree).T.reshape(d, degree, n)
    terms = (terms / (math.sqrt(d) * np.c_[1 : degree + 1])).reshape(-1, n)
    # These level off in the tails, as the kernel does, and squares and products do not.
    first, second = np.triu_indices(d) if d <= MOST_MULTIPLIED else (np.arange(d),) * 2
    return np.vstack([terms, points[first] * points[second]])


class Smoother:
    """The Gaussian process, on what the linear part of a regression leaves.

    `roughness` over the number of rows is the share of a trend that errors in the points may hide.
    """

    def __init__(
        self,
        regression: Regression,
        points: Floats,
        curves: Floats,
        cells: int,
        roughness: float = 0,
    ) -> None:
        (d, n), self._roughness = points.shape, roughness
        self._unit = LENGTH * math.sqrt(points.var(axis=1).sum() + 1e-300)
        self._points = points = points / self._unit
        count = min(CENTRES_PER_COORDINATE * d, n // 3 + 1, _affordable_centres(cells, n))
        spaced = points.sum(axis=0).argsort()[np.linspace(0, n - 1, count).astype(np.intp)]
        self._centres = points[:, spaced]
        root = cholesky(matern(self._centres, self._centres) + 1e-9 * np.eye(count), lower=True)
        prior = np.eye(count + len(curves))
        prior[:count, :count] = solve_triangular(root, np.eye(count), lower=True)

        # The features are never centred, which would copy them: their products are corrected.
        self._features = np.empty((len(prior), n))
        self._features[count:] = curves
        for start in range(0, n, 256):  # which stays in the cache
            part = slice(start, start + 256)
            self._features[:count, part] = matern(self._centres, points[:, part])
        gram = prior @ (self._features @ self._features.T) @ prior.T
        # The variance of the process that the centres do not span (Titsias 2009).
        self._stride = n // PROBED_ROWS + 1
        spanned = prior[:count, :count] @ self._features[:count, :: self._stride]
        self._unspanned = (1 - squares(spanned.T)).clip(0)
        known = prior @ regression.components(self._features)
        strengths, axes = np.linalg.eigh(gram - known @ known.T)
        is_kept = strengths > 1e-13 * n
        self._strengths = strengths[is_kept]
        self._axes = prior.T @ axes[:, is_kept] / np.sqrt(self._strengths)
        self._shrinkage = self._strengths / (self._strengths + n * VARIANCE_RATIOS[:, None])
        self._detrended, self._n_free = regression.detrended, max(n - regression.degrees, 1)

    def fit(self, values: Floats) -> tuple[Fit, Floats]:
        """Fit detrended values. Also return the coefficients of the features."""
        n = values.shape[1]
        moments = values @ self._features.T @ self._axes
        penalized = (squares(values)[:, None] - moments**2 @ self._shrinkage.T).clip(1e-300)
        deviances = self._n_free * np.log(penalized) - np.log1p(-self._shrinkage).sum(axis=1)
        best = deviances.argmin(axis=1)
        shrinkage = self._shrinkage[best]
        coefficients = (moments * shrinkage) @ self._axes.T
        # The directions that are half believed show the shape of those that are not.
        finest = (moments * shrinkage * (1 - shrinkage)) @ self._axes.T
        trends, misfit = np.split(
            self._detrended(np.vstack([coefficients, finest]) @ self._features), 2
        )
        residuals, degrees = values - trends, shrinkage.sum(axis=1)
        # What the prior expects the residuals to hold: of the directions that were shrunk, and in
        # each row of the part of the process that the centres do not span.
        odds = self._unspanned / (n * VARIANCE_RATIOS[best, None])
        sample = np.square(residuals[:, :: self._stride])
        share = np.vecdot(sample, odds / (1 + odds)) / (sample.sum(axis=1) + 1e-300)
        missed = (share + (shrinkage * (1 - shrinkage)).sum(axis=1) / n) * squares(residuals)
        misfit *= np.sqrt(missed)[:, None] / (np.sqrt(squares(misfit))[:, None] + 1e-150)
        misfit += math.sqrt(self._roughness / n) * trends
        errors = squares(residuals) * n / np.maximum(self._n_free - degrees, 1) ** 2
        return Fit(residuals, misfit, errors, degrees), coefficients

    def gradients(self, coefficients: Floats) -> Floats:
        """Of one fit, at each point."""
        s = distances(self._centres, self._points)
        pulls = coefficients[:, None] * (1 + s) * np.exp(-s) / 3
        return np.asarray((self._centres @ pulls - self._points * pulls.sum(axis=0)) / self._unit)


def _learn_coordinates(
    points: Floats, values: Floats, starts: list[Floats], rival: Fit
) -> Floats | None:
    """Warp each axis, and stress the directions in which the response changes.

    The warps are Gauss-Newton steps. The metric is the mean outer product of the gradients (Xia,
    Tong, Li and Zhu 2002), from the best of some `starts` on. None unless that beats the `rival`.
    """
    rows = sampled_rows(points.shape[1], ADAPTING_ROWS)
    (d, n), sample = (len(points), len(rows)), points[:, rows]
    regression = Regression(Groups.single(n), sample, sample)
    left, n_waves = regression.detrended(values[:, rows]), min(MOST_WAVES, n // (ROWS_PER_WAVE * d))
    waves = _waves(sample, n_waves)
    # The prior on a wave's amplitude falls with its frequency, as that of a Brownian bridge does.
    stiffness = np.tile(np.arange(1, n_waves + 1) ** 2, d)
    to_beat = (
        (1 - NOTABLE) * rival.errors[0] * rival.residuals[:, rows].var() / rival.residuals.var()
    )
    warp, error, found = np.zeros((d, n_waves)), np.inf, None
    for step in range(MOST_STEPS):
        warped = sample + np.vecmat(warp, waves)
        smoothers = [
            Smoother(regression, each @ warped, sample[:0], REFINED_CELLS) for each in starts
        ]
        (fit, (coefficients,)), smoother, metric = min(
            zip((each.fit(left) for each in smoothers), smoothers, starts, strict=True),
            key=lambda tried: tried[0][0].errors[0],
        )
        if fit.errors[0] < min(error, to_beat) and (step or len(metric) < d):
            found = metric, warp
        if not fit.errors[0] < WORTH_ADAPTING * error:
            break
        error, gradients = fit.errors[0], metric.T @ smoother.gradients(coefficients)
        design = regression.detrended((waves * gradients[:, None]).reshape(-1, n))
        normal = design @ design.T + np.diag(error * stiffness + 1e-12)
        warp = warp + np.linalg.solve(normal, design @ fit.residuals[0]).reshape(warp.shape)
        # The linear terms have the mean gradient already.
        variances, axes = np.linalg.eigh(np.cov(gradients))
        lengths = np.sqrt(variances.clip(0) / (variances[-1] + 1e-300))
        starts = [(axes * lengths).T[lengths >= min(1e-3, lengths[-1])]]
    if found is None:
        return None
    metric, warp = found
    shifts = [
        each @ _waves(axis[None], n_waves)[0] for each, axis in zip(warp, points, strict=True)
    ]
    return np.asarray(metric @ (points + shifts))


def _waves(points: Floats, count: int) -> Floats:
    """Of shape (d, count, n). Cosines of ranks are flat in the tails, which two powers bend."""
    cosines = np.polynomial.chebyshev.chebvander(np.cos(np.pi * ndtr(points)), max(count - 2, 0))
    return np.stack([points, points**2 / 2, *cosines.T[1:].mT], axis=1)[:, :count]


def distances(centres: Floats, points: Floats) -> Floats:
    gaps = -2 * centres.T @ points
    gaps += squares(centres.T)[:, None]
    gaps += squares(points.T)
    return np.asarray(np.sqrt(np.abs(gaps, out=gaps), out=gaps))


def matern(centres: Floats, points: Floats) -> Floats:
    """Of order 5/2."""
    s = distances(centres, points)
    return np.asarray((1 + s * (1 + s / 3)) * np.exp(-s))


def squares(functions: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", functions, functions))
