"""Telling the user what was wrong with the data."""

import inspect
import os
import warnings
from collections.abc import Sequence

MOST_LISTED = 20


class DataWarning(UserWarning):
    """Some columns could not be scored, or copied rows were dropped."""


def listing(items: Sequence[str], total: int | None = None) -> str:
    """Join the first few of `total` items, and count the rest."""
    shown = items[:MOST_LISTED]
    rest = (len(items) if total is None else total) - len(shown)
    return "; ".join(shown) + (f"; and {rest:,} more" if rest else "")


def warn_caller(message: str) -> None:
    """Warn from the first frame outside this package."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)
