"""Telling labels from numbers that were read as text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse

# Enough distinct values to judge a column by; an identifier can have millions.
_SAMPLE_SIZE = 500
# Below this many distinct values, "36 months" and its like serve well as labels.
_MANY_QUANTITIES = 20

_CODE = re.compile(r"[+-]?[0-9]+")
_UNIT = re.compile(r"(?<=[\d\s])(?:[^\W\d]|[°/])+$")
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


def written_numbers(levels: Sequence[object]) -> str | None:
    """Quote examples if a column with these distinct values is really numbers, else return None.

    It is when numbers are at least as many as words, placeholders such as "?" aside. Text that is
    nothing but integers is taken for codes.
    """
    sample = [_as_text(level) for level in levels[:: len(levels) // _SAMPLE_SIZE + 1]]
    unit = _shared_unit(sample)

    def is_number(text: str) -> bool:
        return _NUMBER.fullmatch(text.removesuffix(unit)) is not None

    numbers = list(filter(is_number, sample))
    if not numbers:
        return None
    n_words = len(sample) - len(numbers) - sum(bool(_PLACEHOLDER.fullmatch(t)) for t in sample)
    if len(numbers) < n_words or all(map(_is_code, levels)):
        return None
    number = next(filterfalse(_CODE.fullmatch, numbers), numbers[0])
    word = next(filterfalse(is_number, map(_as_text, levels)), None)
    return repr(number) if word is None else f"{number!r} among {word!r}"


def _shared_unit(sample: list[str]) -> str:
    """Return the ending that many values share, as "3.5 kg" and "12 kg" do, or ""."""
    if len(sample) < _MANY_QUANTITIES:
        return ""
    endings = Counter(match[0] for match in map(_UNIT.search, sample) if match)
    return next((unit for unit, n in endings.most_common(1) if n >= _MANY_QUANTITIES), "")


def _is_code(level: object) -> bool:
    return isinstance(level, str | bytes) and _CODE.fullmatch(_as_text(level)) is not None


def _as_text(level: object) -> str:
    return level.decode(errors="replace") if isinstance(level, bytes) else str(level)
