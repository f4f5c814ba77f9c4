"""A test statistic for two vectors, cheap enough to be computed for every permutation.

It uses the features of the views but fits nothing. Blocks of features of x are correlated with
blocks of y, and each pair of blocks gives two p-values: for the sum of the squared correlations,
which finds diffuse dependence, and for the largest, which finds a few columns among many. These
p-values are approximate, but they only weigh the blocks: the permutations set the test's level.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from ..._base.arrays import Floats, Rows
from ..._base.options import Settings
from .estimate import NEIGHBOUR_NOISE, neighbour_estimates
from .features import Features, Singles, polynomials, principal_components
from .projections import Space
from .screening import DEGREE, Terms
from .variables import Variable, discreteness, generator, standardized, tamed

# A pair of blocks may take this many multiplications per row, or in all if that is more.
BUDGET, SMALL_SAMPLE_BUDGET = 2**14, 2**26
MOST_MULTIPLIED = 32
N_PROBES = 64
MOST_IN_POLYNOMIALS = 6
# The blocks of x and y that are correlated, and the factor on their p-values.
HANDICAPS = {
    ("linear", "linear"): 2,
    ("white", "white"): 4,
    ("terms", "terms"): 4,
    ("radii", "radii"): 12,
    ("polynomials", "polynomials"): 12,
    ("products", "few terms"): 12,
    ("few terms", "products"): 12,
    ("radii", "few terms"): 24,
    ("few terms", "radii"): 24,
}
NEIGHBOUR_HANDICAP, MOST_FOR_NEIGHBOURS = 6, 8


class Block:
    """Centred features, with the moments that set their correlations' null distribution."""

    def __init__(self, features: NDArray[Any]) -> None:
        self.features = (features - features.mean(axis=0)).astype(np.float32, copy=False)
        n, self.width = features.shape
        squares = self.features**2
        norms = squares.sum(axis=1, dtype=np.float64)
        self.trace, self.norm_variance = float(norms.mean()), float(norms.var())
        probed = self.features.T @ (self.features @ _probes(self.width)) / n
        self.squared_trace = float((probed**2).sum(dtype=np.float64))
        self.spreads = np.sqrt(squares.mean(axis=0)) + 1e-6
        self.skews = np.abs((squares * self.features).mean(axis=0)) / self.spreads**3
        lagged = np.einsum("ij,ij->", self.features[1:], self.features[:-1], dtype=np.float64)
        self.persistence = min(abs(float(lagged)) / (n * self.trace + 1e-9), 1 - 1e-9)


def _probes(width: int) -> Singles:
    """Directions whose images give a matrix's squared norm; roughly, if it is wide (Hutchinson)."""
    if width <= N_PROBES:
        return np.eye(width, dtype=np.float32)
    return generator().standard_normal((width, N_PROBES), np.float32) / math.sqrt(N_PROBES)


def log_pvalues(x: Block, y: Block, sources: Rows, theiler: int) -> Floats:
    """For each arrangement of x's rows, the smaller log p-value of the sum and of the largest."""
    n = len(x.features)
    mean = x.trace * y.trace * n / (n - 1)
    if not mean > 1e-9:
        return np.zeros(len(sources))
    variance = 2 * x.squared_trace * y.squared_trace + x.norm_variance * y.norm_variance / n
    spreads = math.sqrt(n) * np.outer(x.spreads, y.spreads)
    # Bernstein's bound allows for rare values, whose coincidences have a heavier tail.
    skews = np.outer(x.skews, y.skews) / (3 * math.sqrt(n))
    # In a time series, the steps that are worth one row if both sides are AR(1) (Bartlett).
    persistence = x.persistence * y.persistence
    steps = min((1 + persistence) / (1 - persistence), 1 + 2 * theiler)
    sums, largest = np.empty((2, len(sources)))
    for index, rows in enumerate(sources):
        products = x.features.take(rows, axis=0).T @ y.features / math.sqrt(steps)
        z = np.abs(products) / spreads
        sums[index], largest[index] = (products**2).sum() / n, (z**2 / (1 + skews * z)).max()
    # The cube root of a scaled chi-squared is nearly normal (Wilson and Hilferty 1931).
    spread = math.sqrt(variance) / (3 * mean)
    of_sums = log_ndtr((1 - spread**2 - np.cbrt(sums / mean)) / spread)
    return np.asarray(np.minimum(of_sums, log_ndtr(-np.sqrt(largest)) + math.log(2 * spreads.size)))


class Blocks:
    """The blocks of one variable, as wide as the other variable's width leaves room for."""

    def __init__(self, variable: Variable, other_width: int) -> None:
        self.variable, self.key, n = variable, discreteness(variable), len(variable)
        self.by_name: dict[str, Block] = {}
        if not variable.width:
            return
        features = Features(variable)
        budget = max(BUDGET, SMALL_SAMPLE_BUDGET // n)
        room = max(budget // other_width, math.isqrt(budget))
        linear = principal_components(features.linear.astype(np.float32), room)
        terms = Terms(variable, other_width).columns
        if terms.shape[1] > DEGREE * room:
            terms = linear.astype(np.float32)
        few = tamed(principal_components(features.leading, MOST_IN_POLYNOMIALS))
        bounded = np.tanh(standardized(principal_components(features.leading, MOST_MULTIPLIED)))
        first, second = np.triu_indices(bounded.shape[1])
        blocks: dict[str, NDArray[Any]] = {
            "linear": linear,
            "white": _white(principal_components(linear, n // 4)),
            "terms": terms,
            "few terms": principal_components(terms, MOST_MULTIPLIED),
            "radii": _white(features.radii),
            "polynomials": _white(polynomials(few, MOST_MULTIPLIED)),
            "products": standardized(bounded[:, first] * bounded[:, second]),
        }
        self.by_name = {name: Block(each) for name, each in blocks.items()}

    @property
    def n_linear(self) -> int:
        return self.variable.width + sum(each.shape[1] - 1 for each in self.variable.indicators)


def _white(features: NDArray[Any]) -> Floats:
    return Space(features, np.arange(len(features))).white


def evidence_of(x: Blocks, y: Blocks, sources: Rows, settings: Settings) -> Floats:
    """For each arrangement of x's rows, the most evidence from any blocks or from neighbours."""
    surprises = [
        -log_pvalues(x.by_name[a], y.by_name[b], sources, settings.theiler) - math.log(handicap)
        for (a, b), handicap in HANDICAPS.items()
    ]
    evidence = _as_chi_squared(np.max(surprises, axis=0))
    if x.variable.width + y.variable.width > MOST_FOR_NEIGHBOURS:
        return evidence
    nats = neighbour_estimates(x.variable, y.variable, settings.theiler, sources, settings.threads)
    z = nats * math.sqrt(len(x.variable)) / NEIGHBOUR_NOISE
    return np.maximum(evidence, _as_chi_squared(-log_ndtr(-z) - math.log(NEIGHBOUR_HANDICAP)))


def _as_chi_squared(minus_log_p: Floats) -> Floats:
    """Of one degree. A p-value above 1, as weights can make it, stays in order below 0."""
    return np.asarray(2 * minus_log_p - np.log1p(np.pi / 2 * minus_log_p.clip(0)))
