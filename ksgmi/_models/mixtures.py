"""Gaussian mixtures of 1, 2, 4 ... components, fitted by expectation maximization."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Rows

MOST_COMPONENTS = 64
QUICK_STEPS, FULL_STEPS = 8, 2
FEWEST_ROWS, ROWS_PER_COLUMN = 1000, 30


class Mixture(NamedTuple):
    """Each component belongs to one class; without labels all rows are of class 0."""

    weights: Floats
    means: Floats
    covariances: Floats
    classes: Rows

    def marginal(self, columns: slice) -> Mixture:
        return self._replace(
            means=self.means[:, columns], covariances=self.covariances[:, columns, columns]
        )

    def log_densities(self, moments: Floats) -> Floats:
        """Components by rows: the log of weight times density, from the rows' `moments`."""
        d = self.means.shape[1]
        precisions = np.linalg.inv(self.covariances)
        pulls = np.einsum("kab,kb->ka", precisions, self.means)
        volumes = np.linalg.slogdet(self.covariances)[1] + d * np.log(2 * np.pi)
        constants = np.log(self.weights) - (volumes + (pulls * self.means).sum(axis=1)) / 2
        first, second = _pairs(d)
        squares = precisions[:, first, second] * np.where(first == second, -0.5, -1)
        return np.asarray(np.hstack([constants[:, None], pulls, squares]) @ moments)


def finest_variance(n_rows: int) -> float:
    """Normal scores hold no detail finer than a few ranks, so a model is allowed none either."""
    return min(8 / n_rows, 0.1) ** 2


def moments(points: Floats) -> Floats:
    """1, each column and each product of two, by rows: both steps are then one matrix product."""
    columns = np.ascontiguousarray(points.T)
    first, second = _pairs(len(columns))
    return np.vstack([np.ones(len(points)), columns, columns[first] * columns[second]])


@cache
def _pairs(d: int) -> tuple[Rows, ...]:
    return np.nonzero(np.tri(d, dtype=bool))


def posteriors(log_densities: Floats) -> tuple[Floats, Floats]:
    """Each component's share of each row, and the log of the row's whole density."""
    largest = log_densities.max(axis=0)
    # Single precision is several times faster here, provided that nothing underflows.
    shares = np.exp(np.maximum((log_densities - largest).astype(np.float32), -60))
    totals = shares.sum(axis=0)
    return (shares / totals).astype(np.float64), largest + np.log(totals)


def growing_mixtures(
    points: Floats, floor: float, classes: Rows | None = None
) -> Iterator[Mixture]:
    """One Gaussian per class, and then twice as many at each step while the rows suffice.

    `floor` is added to every variance.
    """
    n, d = points.shape
    classes = np.zeros(n, dtype=np.intp) if classes is None else classes
    fit = _Fit(points, floor, classes)
    present = np.unique(classes)
    members = (classes == present[:, None]).astype(np.float64)
    if len(present) > 1:
        yield fit.maximize(members, present, prior=1e3 * n)
    mixture = fit.maximize(members, present, fit.prior)
    yield mixture
    while 2 * len(mixture.weights) <= min(MOST_COMPONENTS, n / (3 * (d + 2))):
        starts = [_split_in_place(mixture)]
        if len(mixture.weights) <= 2 * len(present) and d > 1:
            starts.append(_split_in_scale(mixture))
        _, mixture = max(map(fit.improve, starts), key=lambda fitted: fitted[0])
        yield mixture


class _Fit:
    def __init__(self, points: Floats, floor: float, classes: Rows) -> None:
        self.d, self.classes = points.shape[1], classes
        self.moments, self.floor = moments(points), floor * np.eye(self.d)
        self.prior = float(self.d)

    def improve(self, mixture: Mixture) -> tuple[float, Mixture]:
        """Many steps on a part of the rows each, and then a few on all. Also the likelihood."""
        n = len(self.classes)
        size = min(n, max(FEWEST_ROWS, ROWS_PER_COLUMN * self.d * len(mixture.weights)))
        starts = np.arange(QUICK_STEPS) * size % (n - size + 1)
        for rows in [slice(start, start + size) for start in starts] + [slice(n)] * FULL_STEPS:
            logs = mixture.log_densities(self.moments[:, rows])
            if self.classes.any():
                logs[mixture.classes[:, None] != self.classes[rows]] = -1e30
            shares, densities = posteriors(logs)
            mixture = self.maximize(shares, mixture.classes, self.prior, rows)
        return float(densities.mean()), mixture

    def maximize(
        self, shares: Floats, classes: Rows, prior: float, rows: slice = slice(None)
    ) -> Mixture:
        """Each covariance is drawn toward the pooled shape, as if by `prior` more rows."""
        d, sums = self.d, shares @ self.moments[:, rows].T
        counts = sums[:, 0] + 1e-9
        weights, means = counts / counts.sum(), sums[:, 1 : d + 1] / counts[:, None]
        first, second = _pairs(d)
        own = np.empty((len(counts), d, d))
        own[:, first, second] = own[:, second, first] = sums[:, d + 1 :] / counts[:, None]
        own += self.floor - means[:, :, None] * means[:, None, :]
        pooled = np.einsum("k,kab->ab", weights, own)
        sizes = np.einsum("ab,kab->k", np.linalg.inv(pooled), own) / d
        sizes = (counts * sizes + prior / d) / (counts + prior / d)
        pull = (prior / (prior + counts))[:, None, None]
        covariances = (1 - pull) * own + pull * sizes[:, None, None] * pooled
        return Mixture(weights, means, covariances, classes)


def _split_in_place(mixture: Mixture) -> Mixture:
    """Halve each component across its longest axis."""
    variances, axes = np.linalg.eigh(mixture.covariances)
    steps = 0.8 * axes[:, :, -1] * np.sqrt(variances[:, -1:])
    narrower = mixture.covariances - steps[:, :, None] * steps[:, None, :]
    return _doubled(mixture, (mixture.means + steps, mixture.means - steps), (narrower, narrower))


def _split_in_scale(mixture: Mixture) -> Mixture:
    """Replace each component by a wide and a narrow one, as heavy tails need."""
    _, means, covariances, _ = mixture
    ratio = 1 + 1.2 / np.sqrt(means.shape[1])
    return _doubled(mixture, (means, means), (covariances * ratio, covariances / ratio))


def _doubled(mixture: Mixture, means: tuple[Floats, ...], shapes: tuple[Floats, ...]) -> Mixture:
    return Mixture(
        np.tile(mixture.weights, 2) / 2,
        np.concatenate(means),
        np.concatenate(shapes),
        np.tile(mixture.classes, 2),
    )
