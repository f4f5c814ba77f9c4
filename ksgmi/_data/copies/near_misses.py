"""How many of the repeats among some records chance explains.

A record is a distinct row. Rounding and counting put rows on a grid, where they miss each other by
one step about as often as they coincide. Copying makes rows coincide, and no near misses.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats, Levels, Rows, joint_levels

COPIED, DOUBTFUL = 0.25, 0.4
"""The shares of the repeats that chance may explain: for units, and for a warning."""
FEWEST_REPEATED = 8
# Values are close if up to this many times √records lie between them: a step of a square grid.
# Of few records, that would be more than the farthest share.
CLOSE, FARTHEST = 1.5, 0.1
# Gaps that differ by this share are equal, as a logarithm leaves them, if every record is repeated.
UNEVEN = 0.2
# On a curve, this share of the records has a neighbour within so many ranks in every column.
ON_CURVE, BESIDE = 0.75, 8
RECURRING_GAPS = 0.03
# These only bound the work.
MOST_LEADING = 3
N_STRETCHES, STRETCH = 8, 256


class Field(NamedTuple):
    """One column of the records."""

    levels: Levels
    """Ranks from 1, and 0 for missing."""
    values: Floats | None
    """None for labels and other classes, between which any change is one step."""
    n_levels: int


class Chance(NamedTuple):
    share: float
    """The share of the repeats that it explains; about 1 or more if all."""
    is_curve: bool
    """Whether the other columns follow one column of numbers, and so are no further evidence."""


def chance_of_repeats(fields: Sequence[Field], sizes: Rows) -> Chance:
    """Judge records that fill `sizes` rows each. The fields come finest first."""
    # A few very common records, such as a row of zeros, must not outweigh the rest.
    sizes = np.minimum(sizes, np.partition(sizes, -FEWEST_REPEATED)[-FEWEST_REPEATED])
    share = _preference_for_common_values(fields, sizes - 1)
    # A total follows from a quantity and a price, a month from a date, and a sine from an angle.
    # So the coarsest column gets to lead, and the finest, and any other that is nearly as fine.
    orders = [fields[::-1]] if len(fields) > 1 else []
    for index, field in enumerate(fields[:MOST_LEADING]):
        if not index or 2 * field.n_levels > len(sizes):
            orders.append([field, *fields[:index], *fields[index + 1 :]])
    is_curve = False
    for order in orders:
        if share < DOUBTFUL:
            chance = _compare_neighbours(order, sizes)
            share, is_curve = max(share, chance.share), is_curve or chance.is_curve
    return Chance(share, is_curve)


def _preference_for_common_values(fields: Sequence[Field], repeats: Rows) -> float:
    """Chance repeats the records of common values, and copying any. So split them into halves.

    The result is 0 if, within noise, the rarer half holds half the repeats, and 1 for a quarter.
    """
    commonness = sum(np.log1p(np.bincount(field.levels))[field.levels] for field in fields)
    is_rare = commonness <= np.partition(commonness, len(repeats) // 2)[len(repeats) // 2]
    return float(2 - 4 * (repeats @ is_rare + math.sqrt(repeats @ repeats)) / repeats.sum())


def _compare_neighbours(fields: Sequence[Field], sizes: Rows) -> Chance:
    """Sort the records, and count those that are a near miss of the next.

    They are one step apart in the first column that tells them apart, and close in the later ones.
    """
    order = _sorted_sample(fields)
    tolerance = UNEVEN * (np.count_nonzero(sizes > 1) / len(sizes)) ** 2
    weights, radius = sizes[order], min(CLOSE * math.sqrt(len(sizes)), FARTHEST * len(sizes))
    is_step, is_off_curve = np.zeros((2, len(order) - 1), dtype=bool)
    is_tied, distance, is_full_grid = ~is_step, np.zeros(len(order) - 1), False
    # Among several classes one more may change, as two flags do if they spell out one label.
    per_class = 0.5 if sum(field.values is None for field in fields) > 2 else 1.0
    for field in fields:
        levels = field.levels[order]
        differs = levels[1:] != levels[:-1]
        steps = splits = is_tied & differs
        if field.values is not None:
            counts = np.bincount(field.levels)
            ends = counts.cumsum()[levels]
            starts = ends - counts[levels]
            between = np.maximum(starts[1:] - ends[:-1], starts[:-1] - ends[1:])
            distance += ~is_tied & (between > radius)
            # Where a curve passes twice, as a circle does, its branches take turns.
            to_second = np.maximum(starts[2:] - ends[:-2], starts[:-2] - ends[2:])
            ahead = np.minimum(between[2:-1], to_second[2:])
            behind = np.minimum(between[1:-2], to_second[:-2])
            is_off_curve[2:-1] |= np.minimum(ahead, behind) > min(radius / 2, BESIDE)
            if splits.any():
                others = ends - starts - 1  # the other records that have each value
                are_adjacent = 3 * between < others[1:] + others[:-1]
                steps = splits & (are_adjacent | _are_even(field.values[order], splits, tolerance))
        elif is_full_grid and not splits.any():
            continue  # classes that follow from a grid, as weekdays do from dates, are no evidence
        else:
            distance += (differs & ~is_tied) * per_class
            is_off_curve |= differs
        if splits.any():
            is_full_grid = bool(2 * np.count_nonzero(steps) > np.count_nonzero(weights > 1))
            is_step |= steps
            is_tied &= ~differs
    misses = (is_step & (distance < 1)) @ (weights[1:] + weights[:-1]) / 2
    is_curve = fields[0].values is not None and is_off_curve[2:-1].mean() < 1 - ON_CURVE
    return Chance(misses * len(sizes) / len(order) / (sizes.sum() - len(sizes)), bool(is_curve))


def _sorted_sample(fields: Sequence[Field]) -> Rows:
    """The records in the order of their fields, or evenly spread stretches of that order."""
    ranks: Levels = fields[0].levels.astype(np.int64)
    for field in fields[1:]:
        if ranks.max() < 2**62 // (field.n_levels + 1):
            ranks = ranks * (field.n_levels + 1) + field.levels
        else:
            ranks = joint_levels(np.unique(ranks, return_inverse=True)[1], field.levels)
    order = ranks.argsort()
    if len(order) <= N_STRETCHES * STRETCH:
        return order
    middles = np.arange(1, 2 * N_STRETCHES, 2) * len(order) // (2 * N_STRETCHES)
    return order[(middles[:, None] + np.arange(STRETCH) - STRETCH // 2).ravel()]


def _are_even(values: Floats, counts: NDArray[np.bool_], tolerance: float) -> NDArray[np.bool_]:
    """Whether each gap that `counts` equals the next one."""
    with np.errstate(all="ignore"):
        gaps = np.where(counts, values[1:] - values[:-1], np.nan)
        return np.append(np.abs(gaps[1:] / gaps[:-1] - 1) < tolerance, False)


def evenness(values: NDArray[np.floating[Any]]) -> float:
    """The share of a column's distinct values that are evenly spaced."""
    distinct = np.unique(values).astype(np.float64)
    return float(_are_even(distinct, np.isfinite(distinct[1:]), 1e-3).mean())


def is_continuous(values: Floats) -> bool:
    """Whether values are not whole, and gaps do not recur as those of decimals and ratios do."""
    distinct = np.unique(values[np.isfinite(values)])
    if not (distinct % 1).any():
        return False
    # Among very many gaps, some would recur on the grid of single precision.
    gaps = np.sort(np.diff(distinct[max(len(distinct) // 2 - STRETCH, 0) :][: 2 * STRETCH]))
    n_recurring = np.count_nonzero(np.diff(gaps) <= 1e-7 * gaps[1:])
    return bool(n_recurring < RECURRING_GAPS * len(gaps))
