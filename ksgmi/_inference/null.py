"""One sequential null distribution, for tests, rankings and the selection's stop.

Draws come in growing rounds, and end once enough of them reach every observed statistic (Besag and
Clifford 1991). Where a p-value must be finer than the draws can count, an exponential tail is
fitted to the largest of them.
"""

__lazy_modules__ = ["scipy.stats"]

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import false_discovery_control

from .._base.arrays import Floats, Rows

FEWEST_DRAWS, FIRST_DRAWS = 19, 99
LEAST_SHARE = 199
GROWTH = 4
ENOUGH_EXCEEDANCES = 20
# Equal sums can differ by this much.
ROUNDING = 1e-12

TAIL_DRAWS = 100
DRAWS_FOR_TAIL = 999
SMALLEST_PVALUE = 1e-12
# The tail of k="auto"'s evidence falls as a chi-squared's does, or more slowly.
EVIDENCE_DECAY = 2.0
# Before the draws end early, their largest is multiplied by this, and a p-value by its exponential.
SAFETY = 5
# The q-value that a statistic far above all noise should be able to reach.
FINEST_QVALUE = 0.01


@dataclass(eq=False)
class Null:
    """The draws so far from the distribution that some observed statistics share."""

    observed: Floats
    draw: Callable[[int], tuple[Floats, Floats]]
    """Makes so many more draws, and returns their statistics and their scores in nats."""
    least_decay: float = 0.0
    """What theory says of the tail. If nothing, the tail needs more draws, and distinct ones."""
    most_draws: float = math.inf
    statistics: Floats = field(default_factory=lambda: np.empty(0))
    """Ascending."""
    nats: Floats = field(default_factory=lambda: np.empty(0))
    """In the order drawn."""

    def grow(self, size: float) -> bool:
        """Draw until there are this many, and tell whether that took any."""
        count = int(min(size, self.most_draws)) - len(self.nats)
        if count > 0:
            statistics, nats = self.draw(count)
            # A rearrangement that cannot be scored must not make the data look special.
            statistics = np.nan_to_num(statistics, nan=np.inf)
            self.statistics = np.sort(np.concatenate([self.statistics, statistics]))
            self.nats = np.concatenate([self.nats, nats])
        return count > 0

    def exceedances(self, observed: Floats) -> Rows:
        return len(self.statistics) - self.statistics.searchsorted(observed - ROUNDING)

    def counted_pvalues(self, observed: Floats) -> Floats:
        return (self.exceedances(observed) + 1) / (len(self.statistics) + 1)

    def pvalues(self, observed: Floats) -> Floats:
        """Counted, but from the tail for statistics beyond all the draws."""
        pvalues = self.counted_pvalues(observed)
        if (tail := self.tail()) is not None:
            share, threshold, decay = tail
            beyond = observed > self.statistics[-1] + ROUNDING
            fitted = share * np.exp((threshold - observed[beyond]) / decay)
            pvalues[beyond] = fitted.clip(SMALLEST_PVALUE, pvalues[beyond])
        return pvalues

    def tail(self) -> tuple[float, float, float] | None:
        """The share of the draws above a high threshold, that threshold, and their mean excess."""
        n_draws = len(self.statistics)
        size = min(TAIL_DRAWS, max(n_draws // 10, 2))
        if n_draws <= size or np.isinf(self.statistics[-1]):
            return None
        threshold, largest = self.statistics[-size - 1], self.statistics[-size:]
        is_smooth = n_draws >= DRAWS_FOR_TAIL and 2 * len(np.unique(largest)) >= size
        if not self.least_decay and not is_smooth:
            return None
        return size / n_draws, threshold, max(float(np.mean(largest - threshold)), self.least_decay)

    def is_overwhelmed(self, evidence: float, pvalue: float) -> bool:
        """Whether theory and a few draws agree that the one statistic's p-value is below this."""
        if not 0 < self.least_decay * (SAFETY - math.log(pvalue)) < evidence:
            return False
        self.grow(FEWEST_DRAWS)
        return bool(self.observed[0] > SAFETY * self.statistics[-1])

    def noise_level(self, quantile: float) -> float:
        ascending = np.sort(self.nats)
        return float(ascending[min(math.ceil(quantile * (len(ascending) + 1)), len(ascending)) - 1])


def settle(nulls: Sequence[Null], permutations: int, n_tests: int | None = None) -> None:
    """Draw until each statistic is plainly noise, or the nulls have their share of `permutations`.

    If the statistics are among `n_tests` whose p-values extrapolate, one far beyond the draws is
    settled too, and a null grows further where the q-values need that.
    """
    n_observed = sum(len(null.observed) for null in nulls)
    sizes = dict.fromkeys(nulls, min(permutations, FIRST_DRAWS))
    while growing := [null for null, size in sizes.items() if null.grow(size)]:
        n_extreme, sizes = 0, {}
        for null in growing:
            extreme = null.observed[null.exceedances(null.observed) < ENOUGH_EXCEEDANCES]
            n_extreme += len(extreme)
            largest_qvalue = null.pvalues(extreme).max(initial=0) * n_tests if n_tests else math.inf
            if len(extreme) and largest_qvalue > FINEST_QVALUE**2:
                sizes[null] = GROWTH * (len(null.nats) + 1) - 1
        for null, size in sizes.items():
            share = permutations * len(null.observed) // n_observed
            # If r of m statistics exceed all of n draws, their q-value is m / (r n).
            needed = (n_tests or 0) / (n_extreme * FINEST_QVALUE)
            if null.tail() is not None:
                needed = min(needed, max(DRAWS_FOR_TAIL, len(null.observed)))
            sizes[null] = min(size, max(share, min(permutations, LEAST_SHARE), int(needed)))


def counted_pvalue(null: Null, evidence: float, permutations: int) -> float:
    """The p-value of a null's one statistic, as counted in up to so many draws."""
    least = 1 / (min(permutations, null.most_draws) + 1)
    if null.is_overwhelmed(evidence, least):
        return least
    settle([null], permutations)
    return float(null.counted_pvalues(null.observed)[0])


def settle_quickly(null: Null, permutations: int) -> float:
    """The p-value of a null's one statistic: rough if large, and extrapolated if small."""
    null.grow(FEWEST_DRAWS)
    is_noise = 3 * null.exceedances(null.observed)[0] > FEWEST_DRAWS
    if not is_noise and not null.is_overwhelmed(null.observed[0], 1 / permutations):
        settle([null], permutations, n_tests=1)
    return float(null.pvalues(null.observed)[0])


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """The q-values. NaN is no test, and stays NaN."""
    qvalues, is_tested = pvalues.copy(), ~np.isnan(pvalues)
    qvalues[is_tested] = false_discovery_control(pvalues[is_tested])
    return qvalues
