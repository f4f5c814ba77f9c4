"""Columns of labels and other text."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from itertools import compress, count, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .columns import Columns
from .floats import read_numbers
from .text import doubtful_labels, iso_dates, written_dates, written_numbers

type Codes = NDArray[np.integer[Any]]
"""Each cell's position among the distinct values, or -1 where it is missing."""


def factorize(cells: Collection[Any]) -> tuple[Codes, list[Any]]:
    """Return each cell's position among the distinct values, and those values."""
    positions: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells))
    return codes, list(positions)


def drop_levels(codes: Codes, levels: list[Any], kept: Sequence[bool]) -> tuple[Codes, list[Any]]:
    """Make the cells of the other levels missing."""
    if all(kept):
        return codes, levels
    renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
    return renumbered[codes], list(compress(levels, kept))


def read_codes(codes: Codes, doubt: str | None = None, note: str | None = None) -> Columns:
    """Read label codes. With a `doubt` they count only once marked; a `note` merely warns."""
    column = read_numbers(np.where(codes < 0, np.nan, codes))
    if doubt is not None:
        column.ambiguous = frozenset({0})
        column.problems = {0: f"{doubt}; convert it, or mark it with ksgmi.categorical"}
        return column
    column.labels = frozenset({0})
    if note is not None:
        column.notes = {0: note}
    return column


def read_categories(codes: Codes, levels: list[Any]) -> Columns:
    """Read a column whose type says that it holds labels."""
    used = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(levels) + 1)[1:] > 0
    codes, levels = _tidied(*drop_levels(codes, levels, used.tolist()))
    return read_codes(codes, note=doubtful_labels(levels))


def read_text(codes: Codes, levels: list[Any]) -> Columns:
    """Read factorized text as labels, unless it is really numbers or dates."""
    numbers = written_numbers(levels, len(codes))
    codes, levels = _tidied(codes, levels)
    if numbers is not None:
        return read_codes(codes, numbers)
    if (dates := iso_dates(levels)) is not None:
        return read_numbers(dates[codes], codes < 0)
    spelling = written_dates(levels)
    if spelling is not None and len(levels) == np.count_nonzero(codes >= 0):
        return read_codes(codes, spelling)  # as labels, dates that never repeat tell nothing
    return read_codes(codes, note=spelling or doubtful_labels(levels))


def _tidied(codes: Codes, levels: list[Any]) -> tuple[Codes, list[Any]]:
    """Merge the labels that look the same, and make blank ones missing."""
    tidy = list(map(_tidy, levels))
    if tidy != levels:
        merged, levels = factorize(tidy)
        codes = np.append(merged, -1)[codes]
    return drop_levels(codes, levels, [not isinstance(v, str | bytes) or bool(v) for v in levels])


def _tidy(level: Any) -> Any:
    """Drop the spaces around text, and spell each accented letter in one way."""
    if isinstance(level, str):
        return unicodedata.normalize("NFC", level.strip())
    return level.strip() if isinstance(level, bytes) else level


class LabelBlock(NamedTuple):
    """Columns of a table that were factorized together, which is quicker where they are short."""

    positions: NDArray[np.intp]
    codes: Codes
    """One row for each column."""


def plain_labels(positions: Sequence[int], codes: Codes, levels: list[Any]) -> LabelBlock:
    """Of some columns factorized end to end, keep those that `read_text` would take as they are."""
    codes = codes.astype(np.int32, copy=False).reshape(len(positions), -1)

    @cache  # columns of genotypes or survey answers share a few sets of labels
    def is_plain(used: tuple[int, ...]) -> bool:
        own = [levels[code] for code in used]
        return all(
            isinstance(level, str) and level and level == _tidy(level) for level in own
        ) and (
            not (written_numbers(own, codes.shape[1]) or written_dates(own) or doubtful_labels(own))
        )

    ordered = np.sort(codes)
    is_new = np.diff(ordered, prepend=np.int32(-1)) > 0
    distinct, ends = tuple(ordered[is_new].tolist()), is_new.sum(axis=1).cumsum().tolist()
    plain = [is_plain(distinct[start:end]) for start, end in pairwise([0, *ends])]
    return LabelBlock(np.asarray(positions)[plain], codes[plain])
