"""Undoing the rounding of a column, whose ties would make its entropy minus infinity."""

__lazy_modules__ = ["scipy.ndimage"]

from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, minimum_filter1d

from .._base.arrays import Floats

# The resolution at a value is judged from this many gaps around it.
NEARBY_GAPS = 15
# Fewer common values than this are spikes in the distribution, and not a grid.
FEWEST_ON_GRID = 5
# Gaps this much smaller than all the others come from floating-point arithmetic.
NOISE_RATIO = 1e-3
# Any seed that the data itself is unlikely to have been drawn with, as it might with 0.
STREAM = 0x6B73676D69


def find_spike(counts: NDArray[np.intp]) -> int | None:
    """The level of a very common value in an otherwise continuous column, if there is one."""
    is_continuous = len(counts) >= 20 and np.mean(counts == 1) >= 0.9
    n_common = np.count_nonzero(counts >= max(counts.sum() / 100, 10))
    is_grid = np.count_nonzero(counts >= max(counts.max() / 32, 4)) >= FEWEST_ON_GRID
    return int(counts.argmax()) if is_continuous and n_common and not is_grid else None


def spread_ties(distinct: Floats, levels: NDArray[np.integer[Any]], seed: int) -> Floats:
    """Move each row from `distinct[level]` to a random point of its rounding interval."""
    widths = _resolution(distinct, np.bincount(levels))
    offsets = np.random.default_rng([STREAM, seed]).uniform(-0.5, 0.5, len(levels))
    return np.asarray(distinct[levels] + widths[levels] * offsets)


def decimal_step(column: Floats) -> float:
    """The step of a decimal grid that ascending values lie on, over their range; else 0."""
    largest = float(abs(column).max())
    for factor in takewhile(lambda each: largest * each < 1e12, (10.0**p for p in range(10))):
        whole = np.rint(column * factor)
        if whole[-1] > whole[0] and abs(column * factor - whole).max() < 1e-3:
            return float(np.gcd.reduce(np.diff(whole).astype(np.int64)) / (whole[-1] - whole[0]))
    return 0.0


def merge_noise(distinct: Floats) -> NDArray[np.intp]:
    """Number ascending values so that those meant to be equal, like 0.3 and 0.1 + 0.2, are."""
    gaps = np.diff(distinct)
    # A few wide gaps among many are no grid: they part clusters or outliers.
    ascending = np.sort(gaps)[: len(gaps) - len(gaps) // 20]
    for jump in np.flatnonzero(ascending[:-1] <= NOISE_RATIO * ascending[1:])[::-1]:
        merged = np.append(0, np.cumsum(gaps > ascending[jump]))
        if np.count_nonzero(np.bincount(merged) > 1) > 1:
            return merged
    return np.arange(len(distinct))


def _resolution(distinct: Floats, counts: NDArray[np.intp]) -> Floats:
    """The width of each value's rounding interval.

    Real columns mix precisions. A rare 10.53 says nothing about how the common 10.5 was rounded,
    so a value takes its width from the gaps between values that are about as common.
    """

    def gaps_after(values: Floats) -> Floats:
        gaps = np.diff(values)
        return np.append(gaps, gaps[-1])

    widths: Floats = minimum_filter1d(gaps_after(distinct), 2 * NEARBY_GAPS)
    least = 1
    while len(peers := np.flatnonzero(counts >= least)) >= FEWEST_ON_GRID:
        typical = median_filter(gaps_after(distinct[peers]), NEARBY_GAPS, mode="mirror")
        least *= 2
        common = counts[peers] >= least
        widths[peers[common]] = typical[common]
    return widths
