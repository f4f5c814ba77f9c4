"""Telling labels from numbers that were read as text."""

from __future__ import annotations

import re
from collections.abc import Sequence

# Enough distinct values to judge a column by; an identifier can have millions.
_SAMPLE_SIZE = 500

_INTEGER = re.compile(r"\s*[+-]?\d+\s*")
_NUMBER = re.compile(
    r"""
    (?: [\s'(+\-\u2212$£¥\u20a0-\u20bf] | R\$ | USD | EUR | GBP | CHF )*   # sign, currency
    (?: \d{1,3} ([,.'\u2019\s_]) (?:\d{2,3}\1)* \d{3} (?: (?!\1)[.,]\d+ )?  # 1,200.5 or 1.200,5
      | \d+ (?: [.,]\d* )?
      | [.,]\d+
    )
    (?: [eE][+\-\u2212]?\d+ )?
    (?: [\s)%‰$£¥\u20a0-\u20bf] | USD | EUR | GBP | CHF )*
    """,
    re.VERBOSE,
)
# What people and programs write in place of a number.
_PLACEHOLDER = re.compile(
    r"\W*(?:|n\W?[ad]|nan|null|none|nil|missing|unknown|inf|infinity)\W*|#.*[!?]", re.IGNORECASE
)


def written_number(levels: Sequence[object]) -> str | None:
    """Return an example if a column with these distinct values is really numbers, else None.

    It is when numbers are at least as many as words, placeholders such as "?" aside. Text that is
    nothing but integers is taken for codes.
    """
    sample = [_as_text(level) for level in levels[:: len(levels) // _SAMPLE_SIZE + 1]]
    numbers = [text for text in sample if _NUMBER.fullmatch(text)]
    if not numbers:
        return None
    n_words = len(sample) - len(numbers) - sum(bool(_PLACEHOLDER.fullmatch(t)) for t in sample)
    if len(numbers) < n_words or all(map(_is_code, levels)):
        return None
    return next((text for text in numbers if not _INTEGER.fullmatch(text)), numbers[0])


def stray_word(levels: Sequence[object]) -> str | None:
    """Return the first value that is no number at all: the likely reason the column is text."""
    return next((text for text in map(_as_text, levels) if not _NUMBER.fullmatch(text)), None)


def _is_code(level: object) -> bool:
    return isinstance(level, str | bytes) and _INTEGER.fullmatch(_as_text(level)) is not None


def _as_text(level: object) -> str:
    return level.decode(errors="replace") if isinstance(level, bytes) else str(level)
