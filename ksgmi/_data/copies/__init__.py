"""Finding the units that nobody named. docs/estimator.md states the rule.

keys         searches for columns in which rows are equal together
near_misses  judges whether chance explains that
"""

import math
from bisect import bisect_left

import numpy as np

from ..._base.arrays import joint_levels
from ..._base.backend import core
from ..._base.messages import listing, note
from ..dataset import Ascending, Dataset, as_array, first_rows
from ..units import Units
from .keys import MANY_VALUES, KeySearch
from .near_misses import evenness

# The search starts from this many columns, spread evenly over a wider table.
FEWEST_SEARCHED, USUALLY_SEARCHED, SEARCHED_CELLS = 16, 512, 2**22
ROWS_OF_A_CLASS = 10
MOST_NAMED = 5


def with_found_units(dataset: Dataset, used: Ascending, is_series: bool) -> Dataset:
    """Drop exact copies, and attach the units whose rows differ in some column.

    `used` lists the columns that estimates draw on. In a series only exact copies count.
    """
    return _search(dataset, is_series) if _may_have_ties(dataset, used) else dataset


def _may_have_ties(dataset: Dataset, used: Ascending) -> bool:
    """Whether any column in use may repeat its values, without sorting what is not sorted yet."""
    prepared = dataset.prepared
    if prepared is not None and len(prepared.columns) == len(used):
        tied = core.tied_columns(prepared.table, range(len(used))).values()
        is_partial = len(used) < dataset.n_columns
        return len(tied) + is_partial > 1 or max(tied, default=0) >= MANY_VALUES
    # Copies tie in every column. Other units need a sample, which by the birthday effect holds
    # about five ties if each unit has two rows.
    if core.tied_columns(dataset.table(used[:1]), [0]):
        return True
    n_rows = dataset.n_rows
    rows = np.random.default_rng(0).choice(n_rows, min(3 * math.isqrt(n_rows), n_rows), False)
    sample = dataset._replace(prepared=None).with_rows(np.sort(rows))
    columns = _spread_columns(dataset, USUALLY_SEARCHED)
    blocks = sample.panel(columns[: bisect_left(columns, dataset.shared.start)]).blocks
    return any((v[:, 1:] == v[:, :-1]).any() for v in (np.sort(b.T.copy()) for b in blocks))


def _spread_columns(dataset: Dataset, most: int) -> Ascending:
    most = max(min(most, SEARCHED_CELLS // dataset.n_rows), FEWEST_SEARCHED)
    if dataset.n_columns <= most:
        return range(dataset.n_columns)
    return [place * (dataset.n_columns - 1) // (most - 1) for place in range(most)]


def _search(dataset: Dataset, is_series: bool) -> Dataset:
    columns = _spread_columns(dataset, USUALLY_SEARCHED)
    if len(columns) == dataset.n_columns:  # the estimates can use the search's sorting
        dataset = dataset.with_prepared(columns)
    search = KeySearch(dataset, columns)
    if len(columns) == USUALLY_SEARCHED and search.has_equal_rows():  # as sparse columns do
        search = KeySearch(dataset, columns := _spread_columns(dataset, dataset.n_columns))
    found: list[Units] = []
    doubtful: list[Units] = []
    for units, is_certain, is_exact in search.copies():
        if (is_series and not is_exact) or units.count <= dataset.settings.k:
            continue
        keys = [c for c in columns if units.touches[c] and is_key(dataset, c, units, is_exact)]
        if any(c in dataset.spans["given"] or dataset.locate(c)[0].n_columns == 1 for c in keys):
            continue  # the question is about the units themselves, which are classes then
        if not is_certain:
            doubtful.append(units)
        elif is_exact:
            note(
                f"Dropped {dataset.n_rows - units.count} of {dataset.n_rows} rows as duplicates: "
                "they are copies of other rows, which would look like dependence. "
                "duplicates='keep' keeps them."
            )
            return _search(first_rows(dataset, units.of_row), is_series)
        else:
            coarser = _coarser_units(dataset, columns, units)
            units.touches[keys] = False
            found += [units, *coarser]
    if not found and not doubtful:
        return dataset
    _report(dataset, found, doubtful)
    return dataset._replace(units=tuple(sorted(found, key=lambda units: units.count)))


def _coarser_units(dataset: Dataset, columns: Ascending, units: Units) -> list[Units]:
    """The units that hold others, as customers hold the orders of a table of order lines."""
    rows = np.sort(units.first_rows)
    places = np.searchsorted(rows, units.first_rows)[units.of_row]
    return [
        Units(coarser.of_row[places], coarser.touches & units.touches)
        for coarser, is_certain, _ in KeySearch(dataset.with_rows(rows), columns).copies(
            units.touches
        )
        if is_certain and coarser.count > dataset.settings.k
    ]


def is_key(dataset: Dataset, column: int, units: Units, is_exact: bool = False) -> bool:
    """Whether a column names the units, by labels or by evenly spaced numbers."""
    table, (position,) = dataset.table_for(as_array([column]))
    profile = table.profile(position)
    if not 0.9 * units.count <= profile.n_levels <= 1.1 * units.count:
        return False
    # The times of rows that were each copied a few times are evenly spaced too.
    may_number = not is_exact or dataset.n_rows >= ROWS_OF_A_CLASS * units.count
    if not (profile.is_label or (may_number and evenness(table.values(position)) > 0.5)):
        return False
    return bool(joint_levels(units.of_row, table.levels(position) + 1).max() < 1.1 * units.count)


def _report(dataset: Dataset, found: list[Units], doubtful: list[Units]) -> None:
    def describe(units: Units) -> str:
        columns = np.flatnonzero(units.touches).tolist()
        return listing(list(map(dataset.describe, columns[:MOST_NAMED])), len(columns))

    for units in found:
        note(
            f"The {dataset.n_rows:,} rows fall into {units.count:,} units, as after a join, that "
            f"each have one value in: {describe(units)}."
        )
    if found:
        note(
            "Estimates on those columns take one row per unit, as the copies would look like "
            "dependence. groups= names the units, and duplicates='keep' keeps every row."
        )
    else:
        note(
            f"Values repeat more often than rounding explains in: {describe(doubtful[0])}. If "
            "they are copies they look like dependence: name their source with groups=, or use "
            "duplicates='drop'. If they are not, pass duplicates='keep'."
        )
