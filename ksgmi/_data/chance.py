"""How many equal rows chance explains.

Rounding and counting put rows on a grid, where they miss each other by one step about as often as
they coincide. Copying makes rows coincide, and no near misses. So near misses measure the chance.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Floats, Levels, Rows

MANY_VALUES = 30
"""A column with fewer values names classes, and so do fewer distinct rows."""
FEWEST_REPEATS = 8
# Values are close if at most this share of the records lies between them.
CLOSE = 0.06
# No one column makes a miss less near than this.
LEAST_SHARED = 0.03
# Gaps count as equal within a relative tolerance in this range.
LEAST_UNEVEN, MOST_UNEVEN = 2e-4, 0.1
# Near misses that are assumed unseen, so that a few repeats prove little.
UNSEEN = 1.0
NOISE = 2e-4
LARGEST_DENOMINATOR = 1000


class Field(NamedTuple):
    """One column of some distinct rows, which are called records."""

    levels: Levels
    values: Floats | None
    """None for labels and for columns of few values, where any difference is one step."""
    n_levels: int


def chance_share(fields: Sequence[Field], sizes: Rows) -> float:
    """The share of the repeats of some records that chance explains; about 1 or more if all.

    Columns may follow from each other in either direction, as a total does from a quantity and a
    price, and a month from a date. So both the coarsest and the finest get to come first.
    """
    # A few very common records, such as a row of zeros, must not outweigh the rest.
    sizes = np.minimum(sizes, np.partition(sizes, -FEWEST_REPEATS)[-FEWEST_REPEATS])
    if _favours_common_values(fields, sizes):
        return 1
    fields = _merge_flags(fields)
    counts = [field.n_levels for field in fields]
    ranked = sorted(fields, key=lambda f: -_regularity(f) if counts.count(f.n_levels) > 1 else 0)
    share = 0.0
    for finest_first in (False, True)[: len(fields)]:
        if share < 0.5:
            ranked.sort(key=lambda field: field.n_levels, reverse=finest_first)
            share = max(share, _near_misses(ranked, sizes) / float(sizes.sum() - len(sizes)))
    return share


def _favours_common_values(fields: Sequence[Field], sizes: Rows) -> bool:
    """Whether hardly any record of rare values is repeated. Copying is not so choosy."""
    commonness = sum(np.log1p(np.bincount(field.levels))[field.levels] for field in fields)
    is_rare = commonness <= np.partition(commonness, len(sizes) // 2)[len(sizes) // 2]
    repeats = sizes - 1
    return bool(
        np.count_nonzero(repeats) >= MANY_VALUES and 8 * (repeats @ is_rare) < repeats.sum()
    )


def _merge_flags(fields: Sequence[Field]) -> list[Field]:
    """Turn flags that exclude each other into one label, as they change two at a time."""
    others = [field for field in fields if field.n_levels != 2]
    masks: list[int] = []
    labels: list[Levels] = []
    for field in fields:
        if field.n_levels == 2:
            is_set = field.levels == field.levels.max()
            mask = int.from_bytes(np.packbits(is_set).tobytes())
            place = next((i for i, taken in enumerate(masks) if not taken & mask), len(masks))
            if place == len(masks):
                masks.append(0)
                labels.append(np.zeros_like(field.levels))
            masks[place] |= mask
            labels[place] = np.where(is_set, labels[place].max() + 1, labels[place])
    return others + [Field(levels, None, int(levels.max()) + 1) for levels in labels]


def _near_misses(fields: Sequence[Field], sizes: Rows) -> float:
    """Count the rows whose record is one step from the next, once the records are sorted.

    The step is in the first column that tells the two apart. Each later column that such neighbours
    do not share makes the miss less near.
    """
    order = np.lexsort([field.levels for field in reversed(fields)])
    sizes = sizes[order]
    n_repeated, n_last_split = np.count_nonzero(sizes > 1), 0
    has_numbers = any(field.values is not None for field in fields)
    is_tied = np.ones(len(sizes) - 1, dtype=bool)
    nearness, total, unseen = np.zeros(len(is_tied)), 0.0, UNSEEN
    for field in fields:
        levels = field.levels[order]
        differs = levels[1:] != levels[:-1]
        steps = is_tied & differs
        n_split = int(np.count_nonzero(steps))
        # Classes that follow from a full grid, as weekdays do from dates, are no further evidence.
        follows = field.values is None and not n_split and 2 * n_last_split > n_repeated
        if n_last_split and not follows:
            shared = _shared(field, levels, nearness + 1e-3 * ~is_tied)
            total, unseen, nearness = total * shared, unseen * shared, nearness * shared
        if n_split:
            if field.values is not None:
                steps = _single_steps(levels, field.values[order], sizes, is_tied)
            misses = float(steps @ (sizes[1:] + sizes[:-1])) / 2
            if has_numbers and n_last_split and field.values is None and field.n_levels > 2:
                misses /= 2  # there are several other classes to miss by
            if field.values is None:
                steps &= np.diff(levels) == 1
            total, nearness, n_last_split = total + misses, nearness + steps, n_split
            is_tied &= ~differs
        elif not is_tied.any() and total < UNSEEN / 100:
            break
    return total + unseen


def _shared(field: Field, levels: Levels, weights: Floats) -> float:
    """How often neighbouring records are of one class, or close beyond chance."""
    if field.values is None:
        return max(float(weights @ (levels[1:] == levels[:-1]) / weights.sum()), LEAST_SHARED)
    by_chance = 4 * CLOSE
    share = (float(weights @ _is_close(levels) / weights.sum()) - by_chance) / (1 - by_chance)
    return 1 if share > 0.5 else max(share, LEAST_SHARED)


def _between(levels: Levels, lag: int = 1) -> tuple[Rows, Rows]:
    """How many records lie between each record and a later one, and how many tie with either."""
    counts = np.bincount(levels)
    ends = counts.cumsum()
    low, high = np.minimum(levels[:-lag], levels[lag:]), np.maximum(levels[:-lag], levels[lag:])
    return ends[high] - counts[high] - ends[low], counts[low] + counts[high] - 2


def _is_close(levels: Levels) -> NDArray[np.bool_]:
    """Whether a record is close to one of the next two: those along a loop take turns."""
    is_close = _between(levels)[0] <= CLOSE * len(levels)
    is_close[:-1] |= _between(levels, 2)[0] <= CLOSE * len(levels)
    return is_close


def _single_steps(
    levels: Levels, values: Floats, sizes: Rows, is_tied: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which records are one step from the next, among those that the earlier columns left tied.

    A step shows as neighbouring ranks or as equal gaps, which smooth maps such as a logarithm
    keep. Heaps, such as prices that end in 99, have equal gaps among themselves.
    """
    splits = is_tied & (levels[1:] != levels[:-1])
    repeated = np.flatnonzero(sizes > 1)
    # Few repeats mean a fine grid, on which a smooth map hardly changes from step to step.
    tolerance = max(MOST_UNEVEN * (len(repeated) / len(sizes)) ** 2, LEAST_UNEVEN)
    between, beside = _between(levels)
    runs = np.append(0, ~is_tied).cumsum()[repeated]
    signs = np.zeros((5, len(splits)), dtype=bool)
    signs[0] = splits & (3 * between < beside)
    signs[1:3] = _equal_gaps(values, tolerance, splits)
    signs[3:, repeated[:-1]] = _equal_gaps(values[repeated], tolerance, runs[1:] == runs[:-1])
    signs[1] |= splits & _are_noise(values)
    steps: NDArray[np.bool_] = signs[(signs @ sizes[1:]).argmax()]
    is_uneven = is_tied.all() and 2 * np.count_nonzero(steps) < len(repeated)
    if is_uneven and are_ratios(values[repeated]):
        steps = splits
    return steps


def _equal_gaps(
    values: Floats, tolerance: float, counts: NDArray[np.bool_] | bool = True
) -> NDArray[np.bool_]:
    """Whether each gap that counts equals the next; and the one after, as where two grids mix."""
    is_equal = np.zeros((2, len(values) - 1), dtype=bool)
    with np.errstate(all="ignore"):
        gaps = np.where(counts, np.diff(values), np.nan)
        for lag in (1, 2):
            is_equal[lag - 1, :-lag] = np.abs(gaps[lag:] / gaps[:-lag] - 1) < tolerance
    return is_equal


def _are_noise(values: Floats) -> NDArray[np.bool_]:
    """Whether each gap is tiny beside the next, as those are that subtracting decimals leaves."""
    with np.errstate(all="ignore"):
        gaps = np.abs(np.diff(values))
    return np.append(gaps[:-1] < NOISE * gaps[1:], False)


def _regularity(field: Field) -> float:
    if field.values is None:
        return 0
    even = evenness(field.values)
    return 1 if even < 0.5 and are_ratios(field.values) else even


def evenness(values: ArrayLike) -> float:
    """The share of a column's distinct values that are evenly spaced."""
    distinct = np.unique(np.asarray(values, float))
    return np.count_nonzero(_equal_gaps(distinct, 1e-3)[0]) / len(distinct)


def are_decimals(values: Floats) -> bool:
    """Whether values are whole, or were written with a few decimals."""
    return _are_fractions(values, np.array([10.0**digits for digits in range(7)]))


def are_ratios(values: Floats) -> bool:
    """Whether values are ratios of small counts, whose grids interleave without even gaps."""
    denominators = np.arange(1.0, LARGEST_DENOMINATOR)
    return not are_decimals(values) and _are_fractions(values, denominators)


def _are_fractions(values: Floats, denominators: Floats) -> bool:
    """Whether most values are fractions more exactly than chance would make them."""
    sample = values[:: len(values) // 32 + 1, None]
    with np.errstate(all="ignore"):
        is_single = np.array_equal(sample, sample.astype(np.float32), equal_nan=True)
        numerators = np.abs(sample * denominators)
        slack = numerators * (1e-7 if is_single else 1e-13)
        is_exact = np.abs(numerators - numerators.round()) <= slack
        is_telling = (slack * len(denominators) < 0.05) | (denominators == 1) & (sample % 1 == 0)
    return bool((is_exact & is_telling).any(axis=1).mean() > 0.8)
