"""Judging a column of text by its distinct values. Findings are phrases to follow its name."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

# Enough distinct values to judge a column by; an identifier can have millions.
_SAMPLE_SIZE = 500
# Below this many distinct values, "3+", "36 months" and their like serve well as labels.
_MANY_QUANTITIES = 20

_CODE = re.compile(r"[+-]?[0-9]+")
# What any CSV reader parses.
_PLAIN_NUMBER = re.compile(r"\s*[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\s*")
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
# Those of them that are hardly ever a label of their own, as "none" and "unknown" can be.
_GAP = re.compile(r"[?.\-\u2013\u2014]+|[#<(]?(?:n[/.]?a\.?|nan|null)[>)]?|#.*[!?]", re.IGNORECASE)

_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}(?:$|-[0-9]{2})")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"""
    (?: [a-z]{{3,9}},?\s )?                                                 # weekday
    (?: \d{{4}} [-/.] \d\d? [-/.] \d\d?                                     # 2024/1/31
      | \d\d? [-/] \d\d? [-/] \d\d (?:\d\d)?                                # 1/31/24
      | \d\d? \. \d\d? \. \d{{4}} | \d\d \. \d\d \. \d\d                    # not version 1.2.10
      | (?: \d\d?\w{{,2}} [-/.\s]* )? {_MONTH} [-/\s]* \d+ (?:\w\w)? ,?     # 31 Jan 2024, Jan 31,
      | \d\d? / \d{{4}} | [0-9]{{4}} - (?:0[1-9]|1[0-2])                    # months
      | \d\d? : \d\d (?::\d\d)? \s? (?:[ap]m)?                              # 9:30
    )
    (?: [T\s] .* )?
    """,
    re.VERBOSE | re.IGNORECASE,
)


def written_numbers(levels: Sequence[object], n_rows: int) -> str | None:
    """Find numbers that are at least as many as the words, placeholders such as "?" aside.

    Nothing but integers is taken for codes. So are a few repeated values, such as "1", "2" and
    "3+", unless they are fractions that only a spelling or a placeholder kept from being parsed.
    """
    sample = _sample(levels)
    unit = _shared_unit(sample)

    def is_number(text: str) -> bool:
        return _NUMBER.fullmatch(text.removesuffix(unit)) is not None

    numbers = list(filter(is_number, sample))
    if not numbers:
        return None
    n_words = len(sample) - len(numbers) - sum(bool(_PLACEHOLDER.fullmatch(t)) for t in sample)
    if len(numbers) < n_words or all(map(_is_code, levels)):
        return None
    number = next((text for text in numbers if not _is_code(text.strip())), None)
    is_few = len(set(map(str.strip, sample))) < min(_MANY_QUANTITIES, n_rows / 2)
    if is_few and (n_words or number is None):
        return None
    cells = _culprits(levels, is_number, _PLAIN_NUMBER.fullmatch, number or numbers[0])
    return f"holds numbers written as text ({cells})"


def iso_dates(levels: Sequence[object]) -> NDArray[np.datetime64] | None:
    """Parse text that is nothing but ISO 8601 dates. Those without a zone are taken as UTC."""
    epoch, microseconds = dt.datetime(1970, 1, 1), []
    for text in map(_as_text, levels):
        if not _ISO_DATE.match(text):
            return None
        try:
            time = dt.datetime.fromisoformat(f"{text}-01" if len(text) == len("2024-01") else text)
        except ValueError:
            return None
        since = time - (epoch if time.tzinfo is None else epoch.replace(tzinfo=dt.UTC))
        microseconds.append(since // since.resolution)
    return np.array(microseconds, "datetime64[us]") if microseconds else None


def written_dates(levels: Sequence[object]) -> str | None:
    """Find that most values look like dates or times, however they are spelled."""
    sample = _sample(levels)
    dates = list(filter(_DATE.fullmatch, sample))
    if 2 * len(dates) <= len(sample):
        return None
    cells = _culprits(levels, _DATE.fullmatch, lambda text: iso_dates([text]) is not None, dates[0])
    return f"holds dates or times as text that is not all ISO dates ({cells})"


def doubtful_labels(levels: Sequence[object]) -> str | None:
    """Find a label that probably stands for a gap, or two that are probably the same."""
    texts = [_as_text(level) for level in levels if isinstance(level, str | bytes)]
    gap = next(filter(_GAP.fullmatch, texts), None)
    # Among other signs, as on a DNA strand, "-" means itself.
    if gap is not None and any(map(str.isalnum, "".join(texts[:_SAMPLE_SIZE]))):
        return f"has {gap!r} among its labels, which may stand for a missing value"
    spellings: dict[str, str] = {}
    for text in texts:
        if (other := spellings.setdefault(" ".join(text.casefold().split()), text)) != text:
            return f"has labels that differ only by case or spacing ({other!r} and {text!r})"
    return None


def _sample(levels: Sequence[object]) -> list[str]:
    return [_as_text(level) for level in levels[:: len(levels) // _SAMPLE_SIZE + 1]]


def _culprits(
    levels: Sequence[object],
    is_of_kind: Callable[[str], object],
    is_plain: Callable[[str], object],
    example: str,
) -> str:
    """Quote what kept a column from being parsed: an oddly spelled value, and a stray one.

    If all the values of the column's kind are plain, `example` stands for them.
    """
    texts = list(map(_as_text, levels))
    example = next((text for text in texts if not is_plain(text) and is_of_kind(text)), example)
    strays = [text for text in texts if not is_of_kind(text)]
    # Many readers take a blank for a gap, so it is the last to be blamed.
    stray = next(filter(str.strip, strays), strays[0] if strays else None)
    return repr(example) if stray is None else f"{example!r} among {stray!r}"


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
