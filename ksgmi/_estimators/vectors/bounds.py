"""Lower bounds on mutual information, from a mixture and rows that it was not fitted on.

For any function T, I ≥ E[T(x, y)] − log E[exp T(x, y′)], where y′ comes from another row (Donsker
and Varadhan 1983). T is the mixture's log p(x, y) / p(x) p(y), so a poor mixture loosens the bound
and cannot break it.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..._base.arrays import Floats, Rows
from ..._models.basis import Singles
from ..._models.mixtures import Mixture, moments, posteriors

# Keeps a row that the mixture finds impossible from costing more than a few nats.
LEAST_RATIO = 1e-3
# One pair of rows may hold this share of the second expectation, which limits its noise.
LARGEST_SHARE = 0.005
# A batch has this many rows for each time that a true pair is likelier than a false one.
ROWS_PER_RATIO = 12
SMALLEST_BATCH, LARGEST_BATCH = 24, 1024
MOST_DENSITIES_PER_ROW = 2**13


def class_terms(mixture: Mixture, x: Floats, classes: Rows, frequencies: Floats) -> Floats:
    """The log of how much likelier each row's numbers make its class.

    Over all the classes such ratios have mean 1 exactly, so the bound has no second term.
    """
    shares, _ = posteriors(mixture.log_densities(moments(x)))
    chances = np.where(mixture.classes[:, None] == classes, shares, 0).sum(axis=0)
    return np.asarray(np.log((1 - LEAST_RATIO) * chances / frequencies[classes] + LEAST_RATIO))


class Factor:
    """A mixture's density ratio on some columns, for any pairing of the rows of x and y."""

    def __init__(self, mixture: Mixture, x: Floats, y: Floats) -> None:
        of_x, of_y = slice(x.shape[1]), slice(x.shape[1], None)
        _, means, shapes, _ = mixture
        log_x = mixture.marginal(of_x).log_densities(moments(x))
        log_x -= posteriors(log_x)[1]
        log_y = posteriors(mixture.marginal(of_y).log_densities(moments(y)))[1]

        # In each component y is normal given x, so its log ratio is a product of thin matrices.
        slopes = np.linalg.solve(shapes[:, of_x, of_x], shapes[:, of_x, of_y])
        spreads = np.linalg.cholesky(shapes[:, of_y, of_y] - shapes[:, of_y, of_x] @ slopes)
        whiten = np.linalg.inv(spreads)
        volumes = np.log(np.sqrt(2 * np.pi) * spreads.diagonal(axis1=1, axis2=2)).sum(axis=1)
        expected = whiten @ slopes.mT @ (x.T - means[:, of_x, None])
        observed = whiten @ (y.T - means[:, of_y, None])
        of_row = log_x - volumes[:, None] - (expected**2).sum(axis=1) / 2
        of_column = -log_y - (observed**2).sum(axis=1) / 2
        ones = np.ones_like(log_x)[:, None]
        self.left = np.concatenate([expected, of_row[:, None], ones], axis=1)
        self.right = np.concatenate([observed, ones, of_column[:, None]], axis=1)

    def typical_ratio(self) -> float:
        """The geometric mean over the true pairs."""
        logs = posteriors(np.einsum("kan,kan->kn", self.left, self.right))[1]
        return float(np.exp(logs.clip(-5, 20).mean()))

    def ratios(self, batches: Rows) -> Singles:
        """For each batch, the x of each row against the y of each row."""
        total = np.zeros((*batches.shape, batches.shape[1]), dtype=np.float32)
        for left, right in zip(self.left, self.right, strict=True):
            logs = (left.T[batches] @ right.T[batches].mT).astype(np.float32)
            total += np.exp(logs.clip(-30, 20, out=logs), out=logs)
        return total


def _batches_for(factors: Sequence[Factor]) -> Rows:
    """Deal the rows into batches that are large enough for the dependence, padded with -1."""
    wanted = ROWS_PER_RATIO * math.prod(each.typical_ratio() for each in factors)
    affordable = MOST_DENSITIES_PER_ROW / sum(len(each.left) for each in factors)
    n_rows = factors[0].left.shape[2]
    count = math.ceil(n_rows / max(SMALLEST_BATCH, min(wanted, affordable, LARGEST_BATCH)))
    return np.append(np.arange(n_rows), np.full(-n_rows % count, -1)).reshape(-1, count).T


def contrasts(factors: Sequence[Factor], n_averaged: int) -> Floats:
    """One term for each row, which is contrasted with the others of its batch.

    exp T is the product of the factors' ratios. `n_averaged` counts the rows of all the folds.
    """
    batches = _batches_for(factors)
    size, is_row = batches.shape[1], batches >= 0
    ratios = factors[0].ratios(batches)
    for each in factors[1:]:
        ratios = (ratios * each.ratios(batches)).clip(1e-20, 1e20)
    diagonal = np.arange(size)
    own = ratios[:, diagonal, diagonal][is_row]
    # Ratios above those of nearly all true pairs would only add noise.
    highest = max(2, min(float(np.quantile(own, 0.995)), LARGEST_SHARE * n_averaged * size))
    ratios = ratios.clip(LEAST_RATIO, highest) * (is_row[:, :, None] & is_row[:, None, :])
    ratios[:, diagonal, diagonal] = 0
    n_others = is_row.sum(axis=1, keepdims=True) - 1
    others = ((ratios.sum(axis=1) + ratios.sum(axis=2)) / (2 * n_others))[is_row]
    # The log is replaced by its tangent at 1 or above, so that a lucky small mean gains little.
    level = max(float(others.mean()), 1)
    # Rows from a grid avoid each other. The true pairs tell what the mean should have been.
    expected = float((highest / own.clip(highest)).mean())
    others += max(expected - others.mean() - 2 * others.std() / math.sqrt(len(others)), 0)
    terms = np.empty(len(own))
    terms[batches[is_row]] = np.log(own.clip(LEAST_RATIO, highest) / level) - others / level + 1
    return terms
