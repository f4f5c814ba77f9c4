"""How many of the repeats among some records chance explains.

A record is a distinct row. Rounding and counting put rows on a grid, where they miss each other by
one step about as often as they coincide. Copying makes rows coincide, and no near misses. Nor does
a column that is a function of the others let rows nearly miss, so it is left out of the count.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats, Levels, Rows

COPIED, DOUBTFUL = 0.25, 0.4
"""The shares of the repeats that chance may explain: for units, and for a warning."""
FEWEST_REPEATED = 8
MOST = 0.75
"""The share of rows, or of pairs of them, that makes a relation hold."""
# Gaps that differ by this share are equal, as a logarithm leaves them, if every record is repeated.
UNEVEN = 0.2
MISSES_BY_LUCK = 3
RECURRING_GAPS = 0.03
SAMPLED = 512
"""So many neighbouring values stand for the rest. This only bounds the work."""


class Field(NamedTuple):
    """One column of the records."""

    levels: Levels
    """Ranks from 1, and 0 for missing."""
    values: Floats | None
    """None for labels and other classes, which are either equal or far apart."""


def chance_of_repeats(fields: Sequence[Field], sizes: Rows) -> float:
    """The share of the repeats that chance explains; only a lower bound once it is doubtful.

    The records fill `sizes` rows each, and the fields come finest first.
    """
    numbers = [field.values for field in fields if field.values is not None]
    if len(fields) > 1 and numbers and all(map(_is_sum_over_a_grid, numbers)):
        return 1.0
    # A few very common records, such as a row of zeros, must not outweigh the rest.
    sizes = np.minimum(sizes, np.partition(sizes, -FEWEST_REPEATED)[-FEWEST_REPEATED])
    n_repeats = int(sizes.sum()) - len(sizes)
    share = _preference_for_common_values(fields, sizes - 1)
    if share < DOUBTFUL:
        share = max(share, _near_misses(fields, sizes, math.sqrt(len(sizes))) / n_repeats)
    if share < DOUBTFUL:
        share = max(share, _misses_among_free(_with_labels(fields), sizes) / n_repeats)
    return share


def _misses_among_free(fields: Sequence[Field], sizes: Rows) -> float:
    free = _free_fields(fields)
    if len(free) == 1 < len(fields):  # that one column determines the rest is no excuse: keys do
        return 0.0
    # Of many like columns some seem functions of the rest by luck, which leaves a few misses.
    n_alike = sum(levels.max() < 2 * free[0].levels.max() for levels, _ in fields) - len(free)
    return _near_misses(free[::-1], sizes, -1) - MISSES_BY_LUCK * int(n_alike)


def _with_labels(fields: Sequence[Field]) -> list[Field]:
    """Join flags that exclude each other, as one-hot columns do, into the label they spell."""
    is_flag = [levels.max() == 2 and levels.all() for levels, _ in fields]
    flags = [levels == 2 for levels, _ in compress(fields, is_flag)]
    labels = np.zeros((len(flags), len(fields[0].levels)), dtype=np.int32)
    n_labels = 0
    for flag in sorted(flags, key=np.count_nonzero, reverse=True):
        first = int(labels[: n_labels + 1, flag].any(axis=1).argmin())
        labels[first, flag], n_labels = labels[first].max() + 1, max(n_labels, first + 1)
    others = list(compress(fields, np.logical_not(is_flag)))
    return others + [Field(each + 1, None) for each in labels[:n_labels]]


def _free_fields(fields: Sequence[Field]) -> list[Field]:
    """Leave out, finest first, each field that is a function of the remaining ones."""
    # A lopsided field counts as finer, so that the largest of some ratings goes before they do.
    fields = sorted(
        fields, key=lambda f: -(int(f.levels.max()) ** 2) * int(np.bincount(f.levels).max())
    )
    terms = hash_terms([field.levels for field in fields])
    of_coarsest = terms[::-1].cumsum(axis=0)
    last = bisect_left(of_coarsest, True, hi=len(fields) - 1, key=lambda h: not count_equal(h))
    free, hashes = [], of_coarsest[last]
    for field, term in zip(fields[-1 - last :], terms[-1 - last :], strict=True):
        if count_equal(hashes - term):
            free.append(field)
        else:
            hashes = hashes - term
    return free


def hash_terms(columns: Sequence[Levels]) -> NDArray[np.int64]:
    """A row for each column. The sum of some is a hash of the records in those columns."""
    factors = np.random.default_rng(0).integers(2**63, size=(len(columns), 1)) | 1
    return np.asarray(factors * columns)


def count_equal(hashes: NDArray[np.int64]) -> int:
    """How many records equal an earlier one."""
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _preference_for_common_values(fields: Sequence[Field], repeats: Rows) -> float:
    """Chance repeats the records of common values, and copying any. So split them into halves.

    The result is 0 if, within noise, the rarer half holds half the repeats, and 1 for a quarter.
    """
    commonness = sum(np.log1p(np.bincount(levels))[levels] for levels, _ in fields)
    is_rare = commonness <= np.partition(commonness, len(repeats) // 2)[len(repeats) // 2]
    error = math.sqrt(repeats @ repeats) / 2
    return float(2 - 4 * (repeats @ is_rare + 1.5 * error) / repeats.sum())


def _near_misses(fields: Sequence[Field], sizes: Rows, radius: float) -> float:
    """Sort the records, and count the rows of those that are a near miss of the next.

    They are one step apart in the first column that tells them apart. In each later one, at most
    `radius` records lie between them: √records is one step of a square grid, and -1 means equal.
    """
    order = _sorted(fields)
    # Along numbers, some stretches will do. Classes crowd in corners, which those would miss.
    if len(order) > 8 * SAMPLED and fields[0].values is not None:
        starts = np.arange(1, 16, 2) * len(order) // 16 - SAMPLED // 4
        order = order[(starts[:, None] + np.arange(SAMPLED // 2)).ravel()]
    tolerance = UNEVEN * (np.count_nonzero(sizes > 1) / len(sizes)) ** 2
    is_tied = np.ones(len(order) - 1, dtype=bool)
    is_miss = ~is_tied
    for field in fields:
        levels = field.levels[order]
        differs = levels[1:] != levels[:-1]
        splits = is_tied & differs
        between = _between(field, levels[1:], levels[:-1])
        steps = splits & (between == 0)
        if field.values is not None:
            is_miss &= between <= radius
            if splits.any():
                others = np.bincount(field.levels)[levels] - 1  # the other records with each value
                steps = splits & (3 * between < others[1:] + others[:-1])
                steps |= _are_even(field.values[order], splits, tolerance)
        elif splits.any():  # or else the class is a function of the columns before it
            is_miss &= ~differs
        is_miss |= steps
        is_tied &= ~differs
        if not (is_tied | is_miss).any():
            break
    weights = sizes[order]
    return float(is_miss @ (weights[1:] + weights[:-1]) / 2) * len(sizes) / len(order)


def is_one_column(fields: Sequence[Field]) -> bool:
    """Whether one column of numbers tells the records apart, and the others only follow it.

    They must follow it smoothly, unless they are classes and it may be their sum over a grid.
    Classes must be unable to stand in for it.
    """
    numbers = [field for field in fields if field.values is not None]
    classes = [field.levels for field in fields if field.values is None]
    if classes and not count_equal(hash_terms(classes).sum(axis=0)):
        return False
    orders = (
        levels.argsort()
        for levels, _ in numbers
        if np.count_nonzero(np.bincount(levels)) > MOST * len(levels)
    )
    is_sum = all(_recurring_gaps(np.unique(v)) > MOST for _, v in fields if v is not None)
    followers = numbers if is_sum else fields
    return any(all(_is_smooth(field, order) for field in followers) for order in orders)


def _is_smooth(field: Field, order: Rows) -> bool:
    levels = field.levels[order]
    if field.values is None:
        by_chance = 1 - np.square(np.bincount(levels) / len(levels)).sum()
        return bool(np.mean(levels[1:] != levels[:-1]) <= MOST * by_chance)
    # Where a curve passes twice, as a circle does, its branches take turns.
    between = [_between(field, levels, np.roll(levels, shift)) for shift in (-2, -1, 1, 2)]
    return bool(np.mean(np.min(between, axis=0) <= math.sqrt(len(levels)) / 2) > MOST)


def _sorted(fields: Sequence[Field]) -> Rows:
    ranks: Levels = fields[0].levels.astype(np.int64)
    for levels, _ in fields[1:]:
        if ranks.max() >= 2**62 // (span := int(levels.max()) + 1):
            ranks = np.unique(ranks, return_inverse=True)[1]
            if ranks.max() + 1 == len(ranks):
                break
        ranks = ranks * span + levels
    return ranks.argsort()


def _between(field: Field, first: Levels, second: Levels) -> Rows:
    """How many records lie between two levels of a field; below 0 for equal levels."""
    counts = np.bincount(field.levels)
    ends = counts.cumsum()
    between: Rows = (ends - counts)[np.maximum(first, second)] - ends[np.minimum(first, second)]
    return between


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
    return bool((distinct % 1).any()) and _recurring_gaps(distinct) < RECURRING_GAPS


def _is_sum_over_a_grid(values: Floats) -> bool:
    """Whether values all differ, yet most gaps recur. Rounding that coarse would make ties."""
    ordered = np.sort(values[np.isfinite(values)])
    return bool((ordered[1:] > ordered[:-1]).all()) and _recurring_gaps(ordered) > MOST


def _recurring_gaps(distinct: Floats) -> float:
    """The share of the gaps between ascending values that equal another."""
    # Among very many gaps, some would recur on the grid of single precision.
    gaps = np.sort(np.diff(distinct[max(len(distinct) - SAMPLED, 0) // 2 :][:SAMPLED]))
    return np.count_nonzero(np.diff(gaps) <= 1e-7 * gaps[1:]) / max(len(gaps), 1)
