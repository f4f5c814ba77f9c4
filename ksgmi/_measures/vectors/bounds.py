"""Lower bounds on mutual information, from a mixture and rows that it was not fitted on.

For any function T, I ≥ E[T(x, y)] − log E[exp T(x, y′)], where y′ comes from another row (Donsker
and Varadhan 1983). T is the mixture's log p(x, y) / p(x) p(y), so a poor mixture loosens the bound
and cannot break it.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..._base.arrays import Floats, Rows
from .features import Singles
from .mixtures import Mixture, moments, posteriors

# Keeps a row that the mixture finds impossible from costing more than a few nats.
LEAST_RATIO = 1e-3
# One pair of rows may hold this share of the second expectation, which limits its noise.
LARGEST_SHARE = 0.005
# A block has this many rows for each time that a true pair is likelier than a false one.
ROWS_PER_RATIO = 12
SMALLEST_BLOCK, LARGEST_BLOCK = 24, 1024
MOST_DENSITIES_PER_ROW = 2**13


def class_ratios(mixture: Mixture, x: Floats, frequencies: Floats) -> Floats:
    """Rows by classes: how much likelier a row's numbers make each class."""
    shares, _ = posteriors(mixture.log_densities(moments(x)))
    chances = shares.T @ (mixture.classes[:, None] == np.arange(len(frequencies)))
    return np.asarray((1 - LEAST_RATIO) * chances / frequencies + LEAST_RATIO)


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

    def ratios(self, blocks: Rows) -> Singles:
        """For each block, the x of each row against the y of each row."""
        total = np.zeros((*blocks.shape, blocks.shape[1]), dtype=np.float32)
        for left, right in zip(self.left, self.right, strict=True):
            logs = (left.T[blocks] @ right.T[blocks].mT).astype(np.float32)
            total += np.exp(logs.clip(-30, 20, out=logs), out=logs)
        return total


def blocks_for(factors: Sequence[Factor]) -> Rows:
    """Deal the rows into blocks that are large enough for the strength of the dependence."""
    wanted = ROWS_PER_RATIO * math.prod(each.typical_ratio() for each in factors)
    affordable = MOST_DENSITIES_PER_ROW / sum(len(each.left) for each in factors)
    n_rows = factors[0].left.shape[2]
    count = math.ceil(n_rows / max(SMALLEST_BLOCK, min(wanted, affordable, LARGEST_BLOCK)))
    return np.append(np.arange(n_rows), np.full(-n_rows % count, -1)).reshape(-1, count).T


def contrasts(
    factors: Sequence[Callable[[Rows], Singles]], blocks: Rows, n_averaged: int
) -> Floats:
    """One term for each row, which is contrasted with the others of its block.

    exp T is the product of `factors`. `blocks` lists each block's rows, padded with -1.
    `n_averaged` counts the rows of all the folds.
    """
    size, is_row = blocks.shape[1], blocks >= 0
    ratios = factors[0](blocks)
    for each in factors[1:]:
        ratios = (ratios * each(blocks)).clip(1e-20, 1e20)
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
    terms[blocks[is_row]] = np.log(own.clip(LEAST_RATIO, highest) / level) - others / level + 1
    return terms
