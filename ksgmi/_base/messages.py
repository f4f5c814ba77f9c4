"""Telling the user what was wrong with the data, once per call."""

import os
import warnings
from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType

MOST_LISTED = 20

# Each note's text, and the items listed after it.
_notes: ContextVar[dict[str, dict[str, None]] | None] = ContextVar("ksgmi notes", default=None)


class DataWarning(UserWarning):
    """Some columns could not be scored or are doubtful, or rows were found to belong together."""


class Notes:
    """Collects the notes of a public call, and of those that it makes, and warns its caller.

    If the call comes through another package, name that, and its caller is warned instead.
    """

    def __init__(self, through: ModuleType | None = None) -> None:
        self._through = through

    def __enter__(self) -> None:
        self._sentences: dict[str, dict[str, None]] = {}
        self._token = _notes.set(self._sentences) if _notes.get() is None else None

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._token is not None:
            _notes.reset(self._token)
        if self._sentences and error_type is None:
            sentences = (
                f"{text}: {listing(list(items))}." if items else text
                for text, items in self._sentences.items()
            )
            folders = [Path(__file__).parents[1], *getattr(self._through, "__path__", ())]
            skipped = tuple(f"{folder}{os.sep}" for folder in folders)
            warnings.warn(" ".join(sentences), DataWarning, skip_file_prefixes=skipped)


def note(sentence: str) -> None:
    """Add to the warning of the public call that is running."""
    if (sentences := _notes.get()) is not None:
        sentences.setdefault(sentence, {})


def note_about(heading: str, item: str) -> None:
    """Like `note`, for findings that are made one by one and listed under one heading."""
    if (sentences := _notes.get()) is not None:
        sentences.setdefault(heading, {})[item] = None


def listing(items: Sequence[str], total: int | None = None) -> str:
    """Join the first few of `total` items, and count the rest."""
    shown = items[:MOST_LISTED]
    rest = (len(items) if total is None else total) - len(shown)
    return "; ".join(shown) + (f"; and {rest:,} more" if rest else "")
