"""Telling the user about the data of a search that another library runs.

A search makes many tests, each of a few columns that it knows only as x, y and given.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from .._base.messages import Notes
from .._base.options import Settings
from .._data.dataset import Dataset, read
from .._data.screening import screen


def review(settings: Settings, data: Any, library: ModuleType) -> Dataset:
    """Screen a search's whole table, and warn the library's caller once about all of it."""
    with Notes(through=library):
        return screen(read(settings, data=data))


@contextmanager
def naming(kind: str, x: object, y: object, given: object) -> Iterator[None]:
    """Add to a test's refusal what its variables are to the user."""
    try:
        yield
    except ValueError as error:
        error.add_note(f"In this test, x, y and given are the {kind} {x}, {y} and {given}.")
        raise
