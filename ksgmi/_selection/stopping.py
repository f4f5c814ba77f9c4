"""Deciding whether a gain is more than the best of many noise columns would show.

Bonferroni's bound allows for the number of candidates, so only the winner needs permuting. Its
p-value must then be resolved down to alpha / candidates, which would take thousands of
permutations to count. Instead a gamma curve is fitted to a few: the null distribution is nearly
normal for numbers and as skewed as a chi-squared for labels, and that family holds both.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import gammaincc

from .._inference.permutations import LocalPermutations, draw_seeds
from .redundancy import is_combination, near_copies
from .terms import Features, Floats, Scorer

PERMUTATIONS_PER_DRAW = 12
# Clear cases end after the first round, and only skewed null distributions need the last.
DRAWS_PER_ROUND = (1, 3, 12)
NEARLY_NORMAL = 0.4
# The skewness of a chi-squared with one degree of freedom, the null of two binary columns.
MOST_SKEWNESS = math.sqrt(8)
# A search ends after this many refusals in a row: the best few may all be redundant.
PATIENCE = 10


class StoppingTest:
    """Tests, each at level `alpha`, of the best of several candidates."""

    def __init__(self, terms: Scorer, alpha: float, rng: np.random.Generator) -> None:
        self._terms, self._alpha, self.rng = terms, alpha, rng

    def passes(
        self, feature: int, chosen: Features, *, given: Features, k: int, as_pair: bool = False
    ) -> bool:
        """Whether a feature adds to the chosen ones, judged by its gain given some columns."""
        terms = self._terms
        level = self._alpha / len(terms.varying) ** (2 if as_pair else 1)
        if is_combination(terms, feature, chosen):
            return False
        # Of two near-copies the slightly worse may have been chosen. The other then has a real
        # gain, but it is a replacement and no addition unless the first still matters beside it.
        return self._is_significant(feature, given, k, level) and all(
            self._is_significant(twin, list({*given, feature} - {twin}), k, level)
            for twin in near_copies(terms, feature, given)
        )

    def _is_significant(self, feature: int, given: Features, k: int, level: float) -> bool:
        terms = self._terms
        (gain,) = terms.score([feature], given=given, k=k)
        if not gain > 0:
            return False
        table, task = terms.table_of([feature, *terms.target, *given])
        permutations = LocalPermutations(
            table, *np.split(np.array(task), [1, 1 + len(terms.target)])
        )
        settings = terms.dataset.settings._replace(k=k)
        widths = 1, len(terms.target), len(given)

        null = np.empty(0)
        for n_draws in DRAWS_PER_ROUND:
            for _ in range(n_draws):
                nats, n_rows = table.estimate_batch(
                    [task] * PERMUTATIONS_PER_DRAW,
                    widths,
                    settings,
                    settings.threads,
                    source_rows=permutations.draw(draw_seeds(self.rng, PERMUTATIONS_PER_DRAW)),
                )
                null = np.append(null, nats)
            if not gain > null.max():
                return False
            z, skewness = _standardize(gain, null, int(n_rows.min()))
            # The spread and skewness are only known to within a few times this.
            doubt = 1 / math.sqrt(len(null))
            if _tail(z * (1 + doubt), 0) > level:
                return False
            if _tail(z / (1 + 2 * doubt), skewness + 8 * doubt) < level:
                return True
            if n_draws > 1 and skewness < NEARLY_NORMAL:
                break
        return _tail(z / (1 + doubt), skewness + 2 * doubt) < level


def _standardize(gain: float, null: Floats, n_rows: int) -> tuple[float, float]:
    """The gain's z-score in the null distribution, and that distribution's skewness."""
    deviations = null - null.mean()
    spread = deviations.std(ddof=1)
    skewness = np.mean(deviations**3) / spread**3 if np.ptp(null) else MOST_SKEWNESS
    # With rare labels a few permutations can all score alike. The floor is the spread of the
    # plug-in estimate on two binary columns, chi-squared / 2N.
    least_spread = 1 / (math.sqrt(2) * n_rows)
    # Permuted copies of a condition score below 0, which must not make a gain of 0 stand out.
    return (gain - max(null.mean(), 0)) / max(spread, least_spread), skewness


def _tail(z: float, skewness: float) -> float:
    """The chance that a standardized gamma variable of this skewness exceeds z."""
    shape = 4 / min(max(skewness, 0.01), MOST_SKEWNESS) ** 2
    return float(gammaincc(shape, shape + z * math.sqrt(shape)))
