"""Turning numbers and times into floats without merging distinct values."""

import sys
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Columns, Floats, Selection

KERNEL_DTYPES = (np.dtype(np.float64), np.dtype(np.float32))

# One bit short of what float64 holds, so that integers stay distinct when scaled to seconds.
_LARGE = 2.0**52

_SECONDS_PER_UNIT = {
    "Y": Fraction(31_556_952),  # the Gregorian mean
    "M": Fraction(31_556_952, 12),
    "W": Fraction(604_800),
    "D": Fraction(86_400),
    "h": Fraction(3600),
    "m": Fraction(60),
    "s": Fraction(1),
    **{f"{prefix}s": Fraction(1, 1000**power) for power, prefix in enumerate("munpfa", 1)},
    "generic": Fraction(1),
}


def read_numbers(array: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Columns:
    """Wrap a 1-D or 2-D array of booleans, real numbers or times, converting nothing yet.

    An object array must hold exact numbers (see `exact_number`).
    """
    ndim = array.ndim
    if ndim == 1:
        array = array[:, None]
        missing = None if missing is None else missing[:, None]
    n_rows, n_columns = array.shape
    columns = Columns(n_rows, n_columns, ndim, partial(_fetch, array, missing))
    if array.dtype.kind == "b":
        columns.labels = frozenset(range(n_columns))
    return columns


def _fetch(
    array: NDArray[Any], missing: NDArray[np.bool_] | None, columns: Selection, ordinal: bool
) -> Floats:
    return to_floats(array[:, columns], ordinal, None if missing is None else missing[:, columns])


def to_floats(
    array: NDArray[Any], ordinal: bool, missing: NDArray[np.bool_] | None = None
) -> Floats:
    """Convert a 2-D array. A column's result never depends on the columns beside it."""
    if array.dtype in KERNEL_DTYPES and missing is None and array.flags.aligned:
        return array

    tick = Fraction(1)
    if array.dtype.kind in "mM":
        missing = np.isnat(array) if missing is None else missing | np.isnat(array)
        array, tick = _ticks(array)

    floats = _rounded(array)
    if missing is not None:
        floats[missing] = np.nan
    inexact = _inexact_columns(array, floats)
    if tick != 1:
        floats = _scaled(floats, tick)
    for column in inexact:
        rows = ~np.isnan(floats[:, column])
        floats[rows, column] = _shifted(array[rows, column], tick, ordinal)
    return floats


def large_columns(floats: Floats) -> list[int]:
    """Find the columns in which integers may have been rounded on their way to `floats`."""

    def is_large(axis: int | None) -> Any:
        highest = np.fmax.reduce(floats, axis, initial=0)
        lowest = np.fmin.reduce(floats, axis, initial=0)
        return (highest > _LARGE) | (lowest < -_LARGE)

    return np.flatnonzero(is_large(0)).tolist() if is_large(None) else []


def exact_number(number: Any) -> int | Fraction | float:
    """Return a real number in a type that subtracts without rounding. Infinities are floats."""
    if isinstance(number, int | np.integer | np.bool_):
        return int(number)
    return float(number) if abs(number) == np.inf else Fraction(*number.as_integer_ratio())


def _ticks(times: NDArray[Any]) -> tuple[NDArray[np.int64], Fraction]:
    """Return times as integers, and the seconds that one of them stands for."""
    if times.dtype.kind == "M" and np.datetime_data(times.dtype)[0] in ("Y", "M"):
        times = times.astype("datetime64[D]")
    unit, count = np.datetime_data(times.dtype)
    return times.astype(np.int64), count * _SECONDS_PER_UNIT[unit]


def _scaled(floats: Floats, tick: Fraction) -> Floats:
    return floats * float(tick.numerator) / float(tick.denominator)


def _rounded(array: NDArray[Any]) -> Floats:
    """Return a float64 copy, in which numbers beyond its range are infinite."""
    if array.dtype == object:
        array = np.where(array > sys.float_info.max, np.inf, array)
        array = np.where(array < -sys.float_info.max, -np.inf, array)
    with np.errstate(over="ignore"):
        return array.astype(np.float64)


def _inexact_columns(array: NDArray[Any], floats: Floats) -> list[int]:
    if array.dtype.kind in "iu" and array.itemsize == 8:
        return large_columns(floats)
    if array.dtype == object or array.itemsize > 8:
        return np.flatnonzero(((floats != array) & ~np.isnan(floats)).any(axis=0)).tolist()
    return []


def _shifted(numbers: NDArray[Any], tick: Fraction, ordinal: bool) -> NDArray[Any]:
    """Return distances from a middle value, or dense ranks if those merge and order suffices."""
    distinct, ranks = np.unique(numbers, return_inverse=True)
    offsets = _scaled(_offsets_from_middle(distinct), tick)
    if ordinal and ((offsets[1:] == offsets[:-1]).any() or np.isinf(offsets).any()):
        return ranks
    return offsets[ranks]


def _offsets_from_middle(distinct: NDArray[Any]) -> Floats:
    # The middle, not the minimum: one far-off fill value must not cost the rest their precision.
    if distinct.dtype.kind in "iu":
        # Unsigned differences are exact even where signed ones would overflow.
        unsigned = distinct.astype(np.uint64)
        half = len(distinct) // 2
        below, above = unsigned[half] - unsigned[:half], unsigned[half:] - unsigned[half]
        return np.concatenate([-_rounded(below), _rounded(above)])
    offsets = distinct.copy()
    finite = np.flatnonzero(abs(distinct) != np.inf)
    offsets[finite] -= distinct[finite[len(finite) // 2]]
    return _rounded(offsets)
