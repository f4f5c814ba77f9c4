"""Columns of unordered labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Columns
from .floats import read_numbers
from .text import written_numbers


def factorize(cells: Sequence[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """Return each cell's position among the distinct values, and those values."""
    positions: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells))
    return codes, list(positions)


def read_codes(codes: NDArray[np.integer[Any]], doubt: str | None = None) -> Columns:
    """Read label codes, negative where missing. With a `doubt`, they count only once marked."""
    column = read_numbers(np.where(codes < 0, np.nan, codes))
    if doubt is None:
        column.labels = frozenset({0})
    else:
        column.ambiguous = frozenset({0})
        column.problems = {0: f"{doubt}; convert it to numbers, or mark it with ksgmi.categorical"}
    return column


def read_text(codes: NDArray[np.integer[Any]], levels: Sequence[object]) -> Columns:
    """Read factorized text as labels, unless it is really numbers."""
    examples = written_numbers(levels)
    return read_codes(codes, examples and f"holds numbers written as text ({examples})")
