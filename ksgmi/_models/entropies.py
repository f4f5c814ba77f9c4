"""Differential entropy in several dimensions, by estimates that err on the high side."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from .._base.arrays import Floats
from .._base.backend import core
from .._base.options import Settings
from .mixtures import finest_variance, growing_mixtures, moments, posteriors
from .projections import Space
from .splits import PATIENCE, PRICE, splits
from .variable import normal_scores

NORMAL_ENTROPY = math.log(2 * math.pi * math.e) / 2
UNMIXING_STEPS = 40
MOST_FOR_MIXTURES = 32
LEAST_VARIANCE = 1e-9


class Entropies(NamedTuple):
    """Estimates of one entropy, each of which is blind to something."""

    sources: float
    """As if the columns were a linear mixture of independent sources."""
    mixture: float
    """From mixtures, which see curves and clusters in a few dimensions."""
    sharpest: float
    """How far the least normal source or column lies below a normal one's entropy."""

    @property
    def least(self) -> float:
        return min(self.sources, self.mixture)


def entropies(points: Floats, theiler: int = 0) -> Entropies:
    """For rows without ties that far outnumber the columns."""
    n, d = points.shape
    white, volume = _sphered(points)
    own, unmixed = marginal_entropies(points), marginal_entropies(_unmixed(white))
    # Each angle of the rotation was fitted on these rows.
    sources = min(own.sum(), volume + unmixed.sum() + d * (d - 1) / n)
    mixture = min(
        own.sum() - copula_terms(points, theiler).mean(),
        volume - held_out_likelihood(white, theiler).mean(),
    )
    lowest = min(unmixed.min(), (own - np.log(points.std(axis=0))).min())
    return Entropies(float(sources), float(mixture), NORMAL_ENTROPY - float(lowest))


def neighbour_entropy(column: Floats) -> float:
    """Kozachenko and Leonenko's estimate for one column without ties, at k = 3.

    That is too high on evenly spaced values, such as ranks, where a large k takes over.
    """
    table, estimates = core.Table([column[:, None]], [], None, 1), []
    for k in 3, 2 * math.ceil(min(math.sqrt(len(column)) / 4, 25)):
        radii, digamma_terms = table.radii(Settings(k=k, scale=None), 1)
        log_widths = np.log(2 * radii.clip(np.finfo(np.float64).tiny))
        estimates.append(digamma_terms + float(log_widths.mean()))
    near, far = estimates
    return (far if near - far > 4 / math.sqrt(len(column)) else near) + table.log_unit(0)


def marginal_entropies(points: Floats) -> Floats:
    return np.array([neighbour_entropy(column) for column in points.T])


def _sphered(points: Floats) -> tuple[Floats, float]:
    """The nearest uncorrelated columns of variance 1, and the entropy that this removes."""
    n, d = points.shape
    left, extents, right = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    # The terms in ψ remove the bias of a sample's log determinant.
    volume = np.log(extents) - (digamma((n - 1 - np.arange(d)) / 2) + math.log(2)) / 2
    return math.sqrt(n) * left @ right, float(volume.sum())


def _unmixed(white: Floats) -> Floats:
    """Rotate sphered columns toward independent ones, by FastICA (Hyvärinen 1999)."""
    rotation = np.eye(white.shape[1])
    for _ in range(UNMIXING_STEPS):
        bent = np.tanh(white @ rotation)
        step = white.T @ bent / len(white) - rotation * (1 - bent**2).mean(axis=0)
        left, _, right = np.linalg.svd(step)
        rotation = left @ right
    return np.asarray(white @ rotation)


def copula_terms(points: Floats, theiler: int = 0) -> Floats:
    """Held-out terms of a lower bound on the total correlation, since the margins are known."""
    scores = normal_scores(points)
    floor = finest_variance(len(points))
    margins = -(scores**2 + math.log(2 * math.pi)).sum(axis=1) / 2
    return np.asarray(held_out_likelihood(scores, theiler, floor) - margins)


def held_out_likelihood(points: Floats, theiler: int, floor: float = LEAST_VARIANCE) -> Floats:
    """Each row's log density under a model of other rows. The first fold chooses the model."""
    logs, chosen = np.empty(len(points)), None
    for fitted, held in splits(len(points), theiler):
        tried: list[Floats] = []
        for index, each in enumerate(_models(points[fitted], points[held], floor)):
            tried.append(each)
            best = int(np.argmax([some.mean() - PRICE * i for i, some in enumerate(tried)]))
            if index == (best + PATIENCE + 1 if chosen is None else chosen):
                break
        chosen = best if chosen is None else chosen
        logs[held] = tried[min(chosen, len(tried) - 1)]
    return logs


def _models(fitted: Floats, held: Floats, floor: float) -> Iterator[Floats]:
    """The held rows' log densities under ever more flexible models."""
    n, d = fitted.shape
    for shrink in (True, False) if d > MOST_FOR_MIXTURES else (True,):
        space = Space(np.vstack([fitted, held]), np.arange(n), shrink=shrink, floor=floor)
        squares = (space.white[n:] ** 2 + math.log(2 * math.pi)).sum(axis=1)
        yield np.linalg.slogdet(space.whitening)[1] - squares / 2
    if d <= MOST_FOR_MIXTURES:
        of_held = moments(held)
        for mixture in growing_mixtures(fitted, floor):
            yield posteriors(mixture.log_densities(of_held))[1]
