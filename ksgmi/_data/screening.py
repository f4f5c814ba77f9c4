"""Settling, before anything is estimated, which rows count and which belong together."""

from __future__ import annotations

import math
from bisect import bisect_left

import numpy as np

from .._runtime.backend import core
from .arrays import Levels, joint_levels
from .chance import MANY_VALUES, evenness
from .dataset import Ascending, Dataset, as_array, require_rows
from .failures import refuse, require_usable
from .finding import Search
from .messages import listing, note
from .units import Units

# The search for units starts from this many columns, spread evenly over a wider table.
FEWEST_SEARCHED, USUALLY_SEARCHED, SEARCHED_CELLS = 16, 512, 2**22
ROWS_OF_A_CLASS = 10
MOST_NAMED = 5


def screen(
    dataset: Dataset, used: Ascending | None = None, *, reuse: bool = True, is_series: bool = False
) -> Dataset:
    """Refuse unusable shared columns, find copies and units, and sort what estimates will need.

    `used` lists the columns that estimates draw on, by default all. They stay sorted if they fit
    one panel, or if estimates `reuse` them and they are dense. Otherwise only the shared ones do.
    In a series, runs of equal values are part of the dynamics, so only exact copies are sought.
    """
    settings, shared = dataset.settings, dataset.shared
    used = range(dataset.n_columns) if used is None else used
    is_local = settings.executor is None
    is_narrow = not shared.start or shared.start <= dataset.panel_width
    if is_narrow or (reuse and is_local and not dataset.is_sparse):
        dataset = dataset.with_prepared(used)
    else:
        if shared:
            dataset = dataset.with_prepared(shared)
        if not is_local:  # bad values should be refused here, before anything is sent
            for selection in dataset.split(used):
                dataset.table(selection)
    if settings.duplicates == "drop":
        dataset = _distinct_rows(dataset)
    if dataset.units:
        dataset = _with_named_units(dataset)
    if settings.duplicates == "auto" and not dataset.units and _may_have_ties(dataset, used):
        is_series |= settings.auto_theiler or settings.theiler > 0
        dataset = _with_found_units(dataset, is_series)
    if shared.start:
        require_usable(dataset, shared)
    return dataset


def complete_rows(dataset: Dataset) -> Dataset:
    """A screened dataset without the rows that miss any value."""
    require_usable(dataset, range(dataset.n_columns))
    table = dataset.table()
    if not table.has_gaps:
        return dataset
    complete = np.all([table.levels(column) >= 0 for column in range(table.n_columns)], axis=0)
    if np.count_nonzero(complete) <= dataset.settings.k:
        refuse(dataset)
    return dataset.with_rows(complete)


def _distinct_rows(dataset: Dataset) -> Dataset:
    records: Levels = np.zeros(dataset.n_rows, dtype=np.intp)
    for selection in dataset.split(range(dataset.n_columns)):
        records = joint_levels(records, core.group_rows(*dataset.table_for(as_array(selection))))
        if records.max() + 1 == dataset.n_rows:
            return dataset
    return _first_rows(dataset, records)


def _first_rows(dataset: Dataset, records: Levels) -> Dataset:
    dataset = dataset.with_rows(np.sort(np.unique(records, return_index=True)[1]))
    require_rows(dataset, "without its repeated rows, the data has")
    return dataset


def _with_named_units(dataset: Dataset) -> Dataset:
    units, k = dataset.units[0], dataset.settings.k
    if any(_is_key(dataset, column, units) for column in dataset.spans["given"]):
        return dataset._replace(units=())  # the question is what happens within units
    if units.count <= k:
        raise ValueError(f"k={k} needs more than {k} units, but groups names {units.count}")
    return dataset


def _may_have_ties(dataset: Dataset, used: Ascending) -> bool:
    """Whether any column in use may repeat its values, without sorting what is not sorted yet."""
    prepared = dataset.prepared
    if prepared is not None and len(prepared.columns) == len(used):
        tied = core.tied_levels(prepared.table).values()
        is_partial = len(used) < dataset.n_columns
        return len(tied) + is_partial > 1 or any(count >= MANY_VALUES for count, _ in tied)
    # Copies tie in every column. Other units need a sample, which by the birthday effect holds
    # five ties if a fifth of the rows are repeats.
    if core.tied_levels(dataset.table(used[:1])):
        return True
    n_rows = dataset.n_rows
    rows = np.random.default_rng(0).choice(n_rows, min(5 * math.isqrt(n_rows), n_rows), False)
    sample = dataset._replace(prepared=None).with_rows(np.sort(rows))
    columns = _spread_columns(dataset, USUALLY_SEARCHED)
    blocks = sample.panel(columns[: bisect_left(columns, dataset.shared.start)]).blocks
    return any((v[:, 1:] == v[:, :-1]).any() for v in (np.sort(b.T.copy()) for b in blocks))


def _spread_columns(dataset: Dataset, most: int) -> Ascending:
    most = max(min(most, SEARCHED_CELLS // dataset.n_rows), FEWEST_SEARCHED)
    if dataset.n_columns <= most:
        return range(dataset.n_columns)
    return [place * (dataset.n_columns - 1) // (most - 1) for place in range(most)]


def _with_found_units(dataset: Dataset, is_series: bool) -> Dataset:
    """Drop exact copies, and attach the units whose rows differ in some column."""
    columns = _spread_columns(dataset, USUALLY_SEARCHED)
    if len(columns) == dataset.n_columns:  # the estimates can use the search's sorting
        dataset = dataset.with_prepared(columns)
    search = Search(dataset, columns)
    if len(columns) == USUALLY_SEARCHED and search.has_equal_rows():  # as sparse columns do
        search = Search(dataset, columns := _spread_columns(dataset, dataset.n_columns))
    found: list[Units] = []
    doubtful: list[Units] = []
    for units, is_certain, is_exact in search.findings():
        if (is_series and not is_exact) or units.count <= dataset.settings.k:
            continue
        keys = [c for c in columns if units.touches[c] and _is_key(dataset, c, units, is_exact)]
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
            return _with_found_units(_first_rows(dataset, units.of_row), is_series)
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
        for coarser, is_certain, _ in Search(dataset.with_rows(rows), columns).findings(
            units.touches
        )
        if is_certain and coarser.count > dataset.settings.k
    ]


def _is_key(dataset: Dataset, column: int, units: Units, is_exact: bool = False) -> bool:
    """Whether a column names the units, by labels or by evenly spaced numbers."""
    table, (position,) = dataset.table_for(as_array([column]))
    profile = table.profile(position)
    if not 0.9 * units.count <= profile.n_levels <= 1.1 * units.count:
        return False
    # The times of rows that were each copied a few times are evenly spaced too.
    may_number = not is_exact or dataset.n_rows >= ROWS_OF_A_CLASS * units.count
    if not (profile.is_label or (may_number and evenness(dataset.panel([column]).blocks[0]) > 0.5)):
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
