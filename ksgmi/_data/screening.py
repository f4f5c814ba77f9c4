"""Settling, before anything is estimated, which rows count and which belong together."""

import numpy as np

from .._base.arrays import Floats, Levels, joint_levels
from .._base.backend import core
from .._base.messages import note
from .copies import is_key, with_found_units
from .dataset import Ascending, Dataset, as_array, first_rows, require_rows
from .failures import refuse, require_usable
from .units import Units
from .weights import WeightedUnits

# Draws get a warning if they are below both this many rows and this share of the units.
FEW_ROWS, SMALL_SHARE = 200, 0.1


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
    if dataset.weights is not None and not dataset.weights.all():
        dataset = dataset.with_rows(dataset.weights > 0)
        require_rows(dataset, "without those whose weights are zero, the data has")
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
    if settings.duplicates == "auto" and not dataset.units:
        is_series |= settings.auto_theiler or settings.theiler > 0
        dataset = with_found_units(dataset, used, is_series)
    if dataset.weights is not None:
        dataset = _with_weighted_units(dataset, dataset.weights)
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
    return first_rows(dataset, records)


def _with_named_units(dataset: Dataset) -> Dataset:
    units, k = dataset.units[0], dataset.settings.k
    if any(is_key(dataset, column, units) for column in dataset.spans["given"]):
        return dataset._replace(units=())  # the question is what happens within units
    if units.count <= k:
        raise ValueError(f"k={k} needs more than {k} units, but groups names {units.count}")
    return dataset


def _with_weighted_units(dataset: Dataset, weights: Floats) -> Dataset:
    units, dataset = dataset.units, dataset._replace(weights=None)
    if weights.min() == weights.max():
        return dataset
    if not any(each.touches.all() for each in units):
        units += (Units(np.arange(dataset.n_rows), np.ones(dataset.n_columns, dtype=bool)),)
    weighted = tuple(WeightedUnits(each.of_row, each.touches, weights) for each in units)
    coarsest, k = weighted[0], dataset.settings.k
    size, count = coarsest.exact_size, coarsest.count
    finding = f"weights are so unequal that a sample by them holds only {size} of the {count:,}"
    finding += " rows" if count == dataset.n_rows else " units"
    if coarsest.per_draw <= k:
        raise ValueError(f"k={k} needs more than {k} rows, but {finding}")
    if size < coarsest.per_draw:
        note(f"The {finding}. The largest were capped, so the results are biased and rough.")
    elif size < min(FEW_ROWS, SMALL_SHARE * count):
        note(f"The {finding}, so the results are rough. Consider capping the largest.")
    return dataset._replace(units=weighted)
