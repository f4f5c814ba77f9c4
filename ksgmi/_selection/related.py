"""Features that are too weak to prove one by one, but that a model is better off with.

Once the forward steps are lost in noise, the burden of proof changes sides: a feature that is
related to the target stays, unless the sample shows that it adds almost nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .._base.arrays import Floats
from .._inference.null import Null, settle
from .screen import CELLS_AT_ONCE, Screen

# A feature is related if it is at most this likely to be noise (the local false discovery rate).
LIKELY_NOISE = 0.6
# It adds almost nothing if the chosen ones hold this share of its variance, or if it surely gains
# less than this share of what they did.
REPEATED, NEGLIGIBLE = 0.7, 0.01
PERMUTATIONS = 399


class Marginal(NamedTuple):
    """What a screen said before any feature was chosen."""

    evidence: Floats
    errors: Floats


def without_repeats(screen: Screen, features: Sequence[int]) -> list[int]:
    """Those of some features that the regression and the earlier ones together do not repeat."""
    kept, basis = [], np.empty((0, screen.n_rows))
    scores = screen.residuals(screen.leading(features).astype(np.float64))
    for feature, left in zip(features, scores, strict=True):
        left -= basis @ left @ basis
        # Each function explains one row's worth of any other by chance.
        if left @ left > (1 - REPEATED) * max(screen.n_free - len(basis), 1):
            kept.append(feature)
            basis = np.vstack([basis, left / np.linalg.norm(left)])
    return kept


def related(evidence: Floats, gains: Floats, total: float, n_rows: float) -> np.ndarray:
    """Which of some features are related, and may add more than a trifle to a `total` of nats.

    `evidence` is each one's alone, and `gains` its evidence given the chosen ones.
    """
    pvalues = chdtrc(1, evidence)
    ascending = np.append(0, np.sort(pvalues))
    # Up to here p-values lie so much more densely than those of noise (Soloff and others 2024).
    cutoff = ascending[
        (np.arange(len(ascending)) - len(pvalues) * ascending / LIKELY_NOISE).argmax()
    ]
    upper_bounds = (np.sqrt(gains) + 1) ** 2 / (2 * n_rows)
    return np.asarray((pvalues <= cutoff) & (upper_bounds > NEGLIGIBLE * total))


def joint_pvalue(
    screen: Screen, features: Sequence[int], errors: Floats, steps: float, rng: np.random.Generator
) -> float:
    """Whether some features are related to the target's `errors` at all, if none is clearly so.

    Permuting those keeps how the features relate to each other.
    """
    functions, size = screen.linear(features), CELLS_AT_ONCE // errors.size + 1

    def total(cells: Floats) -> Floats:
        """Squares of up to 2 are mostly noise, of which a wide table has much."""
        return np.asarray((cells - 2).clip(0).sum(axis=0).reshape(len(errors), -1).sum(axis=0))

    def draw(count: int) -> tuple[Floats, Floats]:
        totals = []
        for start in range(0, count, size):
            orders = [rng.permutation(screen.n_rows) for _ in range(min(size, count - start))]
            moved = errors[:, orders].reshape(-1, screen.n_rows)
            totals.append(total(screen.squared_z(functions, moved)))
        return np.concatenate(totals), np.concatenate(totals)

    null = Null(total(screen.squared_z(functions, errors) / steps), draw)
    settle([null], PERMUTATIONS)
    return float(null.counted_pvalues(null.observed)[0])
