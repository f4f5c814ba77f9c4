"""Telling a code for a missing value from the other repeated values that lie far out."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from .._base.messages import note_about

if TYPE_CHECKING:
    from .._core import DetachedValue, Table

_HEADING = "Scored as numbers, but should be NaN if they are codes for missing values"
# The usual codes for a gap: nines, and the limits of number types.
_USUAL_CODE = re.compile(r"-9|-?(?:99[\d.]*|888+|777+|3276[78]|65535|214748364[78]|.*e\+\d+)")
# Any other whole number needs this much evidence, as a dose or a round price can lie far out.
FEWEST_OTHER_VALUES = 10
SMALLEST_SHARE = 0.01


def note_missing_codes(
    table: Table, columns: Sequence[int], describe: Callable[[int], str]
) -> None:
    """Point out repeated values such as -999, which would tie unrelated columns together."""
    for found in table.detached_values or ():
        spelled = f"{found.value:.{15 if found.value.is_integer() else 6}g}"
        if _is_code(found, spelled, table):
            note_about(_HEADING, f"{spelled} in {describe(columns[found.column])}")


def _is_code(found: DetachedValue, spelled: str, table: Table) -> bool:
    if _USUAL_CODE.fullmatch(spelled):
        return True
    profile = table.profile(found.column)
    return (
        found.is_far
        and found.value.is_integer()
        and profile.n_levels > FEWEST_OTHER_VALUES
        and found.n_rows >= SMALLEST_SHARE * profile.n_present
    )
