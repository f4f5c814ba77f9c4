"""Working out what a column of Python objects holds."""

import datetime as dt
from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Columns, Floats, UnreadableError
from .floats import exact_number, large_columns, read_numbers
from .imported import is_instance
from .labels import Codes, LabelBlock, drop_levels, factorize, plain_labels, read_codes, read_text

COMPLEX = "holds complex numbers; pass the real and imaginary parts as two columns"

_FLOAT_TYPES = {float, np.float64, np.float32, np.float16, type(None)}
_PLAIN_TYPES = _FLOAT_TYPES | {int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}

# The first match counts: a bool is also an integer, and so is NumPy's timedelta.
_KINDS: dict[str, Any] = {
    "booleans": bool | np.bool_,
    "text": str | bytes,
    "enumerations": Enum,
    "dates": dt.date | np.datetime64,
    "durations": dt.timedelta | np.timedelta64,
    "times of day": dt.time,
    "numbers": Real | Decimal,
    "complex numbers": Complex,
    "nested values": Collection,
    "other objects": object,
}
_TIME_KINDS = {"dates", "durations", "times of day"}


def plain_floats(cells: NDArray[np.object_]) -> Floats | None:
    """Convert a column or table in one step if it is all None and numbers that floats hold."""
    if type(cells.flat[0]) not in _PLAIN_TYPES:
        return None
    types = set(map(type, cells.flat))
    if types <= _PLAIN_TYPES:
        with suppress(OverflowError):
            floats = cells.astype(np.float64)
            if types <= _FLOAT_TYPES or not large_columns(floats):
                return floats
    return None


def read_objects(cells: NDArray[np.object_]) -> Columns:
    """Read one column as numbers, times or labels, according to its distinct values."""
    if (floats := plain_floats(cells)) is not None:
        return read_numbers(floats)
    codes, levels = factorize_present(cells.tolist())
    kinds = set(map(_kind, set(map(type, levels))))

    if not kinds:
        return read_numbers(np.full(len(codes), np.nan))
    if "complex numbers" in kinds:
        raise UnreadableError(COMPLEX)
    if kinds - {"booleans"} == {"numbers"}:
        return read_numbers(_numbers(levels)[codes], codes < 0)
    if len(kinds) == 1 and kinds <= _TIME_KINDS:
        if any(getattr(level, "tzinfo", None) for level in levels):
            # Python takes the two readings of a clock in the repeated autumn hour for equal.
            present = (codes >= 0).tolist()
            times = [_numpy_time(c) if p else None for c, p in zip(cells, present, strict=True)]
            codes, levels = factorize_present(times)
        return read_numbers(_times(levels)[codes], codes < 0)
    if "nested values" in kinds:
        return read_codes(codes, "holds nested values")
    if kinds & _TIME_KINDS or ("numbers" in kinds and "text" not in kinds):
        return read_codes(codes, f"mixes {' and '.join(sorted(kinds))}")
    return read_text(codes, levels) if "text" in kinds else read_codes(codes)


def object_labels(positions: Sequence[int], cells: NDArray[Any]) -> LabelBlock | None:
    """Factorize together the columns of a 2-D array that seem by their first rows to be text."""
    is_text = [str in map(type, column) for column in cells[:8].T.tolist()]
    if not any(is_text):
        return None
    try:
        text = (cells if all(is_text) else cells[:, is_text]).ravel("F")
        codes, levels = factorize_present(text.astype(object, copy=False))
    except UnreadableError:
        return None  # reading them one by one finds the column at fault
    return plain_labels(np.asarray(positions)[is_text].tolist(), codes, levels)


@lru_cache
def _kind(cell_type: type) -> str:
    return next(kind for kind, types in _KINDS.items() if issubclass(cell_type, types))


def factorize_present(cells: Collection[Any]) -> tuple[Codes, list[Any]]:
    """Factorize, with code -1 for every kind of missing value."""
    try:
        codes, levels = factorize(cells)
    except TypeError:
        if any(cell is np.ma.masked for cell in cells):
            return factorize_present([None if cell is np.ma.masked else cell for cell in cells])
        raise UnreadableError(
            "holds nested values such as lists; give each number a column of its own"
        ) from None
    return drop_levels(codes, levels, [type(v) is str or not _is_missing(v) for v in levels])


def _is_missing(cell: object) -> bool:
    # NaN and NaT of every type are unequal to themselves.
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def _numbers(levels: list[Any]) -> NDArray[Any]:
    """Hold distinct numbers in the fastest dtype that keeps them apart."""
    if all(isinstance(level, Integral) for level in levels):
        integers = [int(level) for level in levels]
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.array(integers, dtype)
    else:
        with suppress(OverflowError), np.errstate(over="ignore"):
            floats = np.array(levels, np.float64)
            if not large_columns(floats) and len(np.unique(floats)) == len(levels):
                return floats
    return np.array([exact_number(level) for level in levels], object)


def _times(levels: list[Any]) -> NDArray[Any]:
    """Hold times in their finest unit, unless a far-off one such as 9999-12-31 overflows it."""
    scalars = [_numpy_time(level) for level in levels]
    finest = np.array(scalars)
    microseconds = np.array(scalars, f"{finest.dtype.kind}8[us]")
    return finest if (finest.astype(microseconds.dtype) == microseconds).all() else microseconds


def _numpy_time(time: Any) -> Any:
    if is_instance(time, "pandas", "Timestamp", "Timedelta"):
        return time.to_numpy()  # keeps nanoseconds
    if isinstance(time, dt.datetime) and time.utcoffset() is not None:
        time = time.astimezone(dt.UTC).replace(tzinfo=None)
    elif isinstance(time, dt.time):
        time = dt.datetime.combine(dt.date.min, time, tzinfo=None) - dt.datetime.min
    if isinstance(time, dt.date | np.datetime64):
        return np.datetime64(time)
    return np.timedelta64(time)
