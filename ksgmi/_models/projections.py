"""Canonical correlation analysis, fitted on some rows and applied to all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows

ABOVE_CHANCE = 1.1


class Space:
    """Features, with the linear map that makes them uncorrelated on the fitted rows.

    With `shrink`, their covariance is first drawn toward the identity (Chen and others 2010).
    `floor` is added to every variance.
    """

    def __init__(
        self, features: NDArray[Any], rows: Rows, *, shrink: bool = False, floor: float = 0
    ) -> None:
        self.rows, self.fitted = rows, features[rows]
        self.features = features - (middle := self.fitted.mean(axis=0))
        self.fitted -= middle
        n = len(rows)
        variances, axes = np.linalg.eigh((self.fitted.T @ self.fitted).astype(np.float64) / n)
        # Directions that are thinner than the rounding of the features are held back.
        assumed = variances + floor + 30 * np.finfo(features.dtype).eps * max(variances[-1], 1)
        if shrink:
            total = (assumed**2).sum() + assumed.sum() ** 2
            weight = total / max(n * len(assumed) * assumed.var(), total)
            assumed += weight * (assumed.mean() - assumed)
        self.whitening = axes / np.sqrt(assumed)
        self.variances = (variances / assumed).clip(0)

    @property
    def white(self) -> Floats:
        return self.along(np.eye(len(self.whitening)))

    def along(self, directions: Floats) -> Floats:
        """All rows' coordinates, for directions of the whitened features."""
        weights = (self.whitening @ directions).astype(self.features.dtype)
        return np.asarray(self.features @ weights, dtype=np.float64)

    def covariances(self, fitted: Floats) -> Floats:
        """Of the whitened features, with columns that are given on the fitted rows."""
        products = self.fitted.T @ fitted.astype(self.fitted.dtype, copy=False)
        return np.asarray(self.whitening.T @ products / len(fitted))

    def predict(self, targets: Floats) -> Floats:
        """Regress centred targets. A fitted row gets about what a fit without it would give."""
        predictions = self.along(self.covariances(targets[self.rows]))
        leverage = min(self.variances.sum() / len(self.rows), 0.9)
        predictions[self.rows] -= leverage * targets[self.rows]
        predictions[self.rows] /= 1 - leverage
        return predictions


def canonical_variates(x: Space, y: Space, most: int) -> tuple[Floats, Floats]:
    """Up to `most` pairs of directions: the first, and those that correlate beyond chance."""
    cross = x.covariances(y.fitted) @ y.whitening
    of_x, correlations, of_y = np.linalg.svd(cross, full_matrices=False)
    a, b = x.variances, y.variances
    chance = (np.sqrt(a.sum() * b.max()) + np.sqrt(b.sum() * a.max())) / np.sqrt(len(x.rows))
    count = min(most, max(1, np.count_nonzero(correlations > ABOVE_CHANCE * chance)))
    u, v = x.along(of_x[:, :count]), y.along(of_y[:count].T)
    return x.predict(v), y.predict(u)


def informative_directions(x: Space, targets: Floats, most: int) -> Floats:
    """The directions of x whose mean or spread changes with the targets (Li 1991, 1992)."""
    white = (x.fitted @ x.whitening).astype(np.float32)
    n = len(white)

    def changes(weights: NDArray[Any]) -> Floats:
        means = white.T @ weights / n
        spreads = np.array([white.T * each @ white / n for each in weights.T])
        return np.asarray(means @ means.T + (spreads @ spreads).sum(axis=0) / 2)

    weights = targets[x.rows].astype(np.float32)
    sizes, axes = np.linalg.eigh(changes(weights))
    chance = np.linalg.norm(changes(np.roll(weights, n // 2, axis=0)), 2)
    count = min(most, max(1, np.count_nonzero(sizes > ABOVE_CHANCE**2 * chance)))
    return x.along(axes[:, ::-1][:, :count])
