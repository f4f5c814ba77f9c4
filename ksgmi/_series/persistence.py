"""How long two series stay alike from one step to the next."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .._data.arrays import Floats, normal_scores

if TYPE_CHECKING:
    from .._core import Table

NEGLIGIBLE_CORRELATION = 0.01
# The lags that are measured grow by one in this many.
LAG_GROWTH = 8
FEWEST_PAIRS = 10


class Signal:
    """One column of a series, numbers or label codes, with NaN for its gaps."""

    def __init__(self, values: Floats, is_label: bool = False) -> None:
        self._present, self._is_label = ~np.isnan(values), is_label
        known = values[self._present]
        self._values, self._chance, self._perfect = values, 0.0, 0.0
        if is_label and len(known):
            self._chance = float(np.square(np.bincount(known.astype(np.intp)) / len(known)).sum())
            self._perfect = 1.0
        elif len(known) and np.ptp(known):
            self._values = np.where(self._present, values - known.mean(), 0)
            self._perfect = float(known.var())

    def autocorrelation(self, lag: int) -> float:
        """Pearson's r, or Cohen's kappa for labels. NaN if gaps leave too few pairs."""
        if self._perfect == self._chance:
            return 0.0
        n_pairs = np.count_nonzero(self._present[:-lag] & self._present[lag:])
        if n_pairs < FEWEST_PAIRS:
            return math.nan
        early, late = self._values[:-lag], self._values[lag:]
        # Unlike a BLAS product, einsum sums in one order on any number of threads.
        total = np.count_nonzero(early == late) if self._is_label else np.einsum("i,i", early, late)
        return float((total / n_pairs - self._chance) / (self._perfect - self._chance))


def _signals(table: Table, variable: range) -> list[Signal]:
    signals = []
    for column in variable:
        if table.profile(column).is_label:
            signals.append(Signal(table.scaled(column), is_label=True))
        else:
            # Magnitudes stay alike even where the sign flips at every step.
            scores = normal_scores(table, column)
            signals += [Signal(scores), Signal(np.abs(scores))]
    return signals


def correlation_time(table: Table, x: range, y: range) -> float:
    """The steps that are worth one independent row: 1 + 2 Σ r₁(lag) r₂(lag), by Bartlett's formula.

    It is 1 if either variable is white noise. A variable counts as its most persistent signal.
    """
    first, second = _signals(table, x), _signals(table, y)
    total, lag, counted = 1.0, 1, 0
    while lag <= table.n_rows // 2:
        one, other = (
            np.max([signal.autocorrelation(lag) for signal in signals], initial=0)
            for signals in (first, second)
        )
        if one * other < NEGLIGIBLE_CORRELATION:
            break
        if not math.isnan(one * other):
            total += 2 * float(one * other) * (lag - counted)
            counted = lag
        lag += 1 + lag // LAG_GROWTH
    return total
