"""Dependence between vectors that is too strong for a bound: I(x; y) ≥ h(y) − h(y − f(x))."""

import math
from collections.abc import Iterator

import numpy as np

from ..._base.arrays import Floats
from ..._models.basis import ROWS_PER_FEATURE, Basis
from ..._models.entropies import entropies
from ..._models.projections import Space, canonical_variates
from ..._models.variable import Variable, standardized
from ..curves import BELOW_CEILING, EXACT, with_curves
from .reductions import MOST_DIRECTIONS, Side

# Too high an h(y) would invent information, so y may hide no more than this in spikes or curves.
MOST_HIDDEN = 1.0
# Features per row.
MOST_LEVERAGE = 0.15


def residual_estimates(x: Variable, y: Variable, bound: float) -> Iterator[float]:
    """Estimates from regressions of each variable on the other, where they can be trusted."""
    n = len(x)
    rows, of_x, of_y = np.arange(n), Basis(x), Basis(y)
    is_saturated = bound > math.log(n) - BELOW_CEILING
    for source, target in (of_x, of_y), (of_y, of_x):
        if not 0 < target.variable.numbers.shape[1] < n / ROWS_PER_FEATURE:
            continue
        side = Side(source, target, rows)
        response = Space(target.variable.unrounded, rows)
        for space in side.raw, side.curved:
            leverage = float(space.variances.sum()) / n
            if leverage > MOST_LEVERAGE:
                continue
            _, v = canonical_variates(space, response, MOST_DIRECTIONS)
            v = standardized(response.features if v.shape[1] == len(response.variances) else v)
            fitted, optimism = space.along(space.covariances(v)), v.shape[1] * leverage
            if v.shape[1] == 1:
                yield with_curves(fitted[:, 0], v[:, 0], bound) - optimism
            elif is_saturated:
                yield min(_difference(v, fitted) - optimism, EXACT * v.shape[1])


def _difference(values: Floats, predictions: Floats) -> float:
    whole = entropies(values)
    if max(whole.sharpest, whole.sources - whole.mixture) > MOST_HIDDEN:
        return -math.inf
    return whole.least - entropies(values - predictions).least
