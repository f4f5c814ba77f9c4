"""Settling, before anything is estimated, which rows of a dataset count."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._runtime.backend import core
from .arrays import Levels
from .coincidence import MANY_VALUES, Suspects, are_measurements
from .dataset import Ascending, Dataset, require_rows
from .failures import refuse, require_usable
from .messages import note

if TYPE_CHECKING:
    from .._core import Table


def screen(dataset: Dataset, used: Ascending | None = None, *, reuse: bool = True) -> Dataset:
    """Refuse unusable shared columns, drop copied rows, and sort what many estimates will need.

    `used` lists the columns that estimates draw on, by default all. They stay sorted if they fit
    one panel, or if estimates `reuse` them and they are dense. Otherwise only the shared ones do.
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
    if settings.duplicates != "keep" and (kept := _uncopied_rows(dataset)) is not None:
        dataset = dataset.with_rows(kept)
        require_rows(dataset, "without its repeated rows, the data has")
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


def _tables(dataset: Dataset) -> Iterator[tuple[Ascending, Table]]:
    """All the columns, starting with those that cost least to look at."""
    known: Ascending = []
    if dataset.prepared is not None:
        known = dataset.prepared.columns
        yield dataset.prepared
    if len(known) < dataset.n_columns:
        others = np.delete(np.arange(dataset.n_columns), known).tolist()
        for selection in (others[:1], *dataset.split(others[1:])):
            yield selection, dataset.table(selection)


def _uncopied_rows(dataset: Dataset) -> NDArray[np.bool_] | None:
    n_rows, automatic = dataset.n_rows, dataset.settings.duplicates == "auto"
    if dataset.prepared is not None and dataset.prepared.table.most_levels == n_rows:
        return None
    records = core.Records(n_rows)
    if not all(records.split(table, automatic) for _, table in _tables(dataset)):
        return None
    if not automatic:
        return records.first_rows()
    if 10 * len(records) < n_rows and not are_measurements(_key_values(dataset, len(records))):
        return None
    mask = records.uncopied_rows((table for _, table in _tables(dataset)), dataset.settings.k)
    if mask is None:
        return None
    n_levels = [0] * dataset.n_columns
    for selection, table in _tables(dataset):
        for index, column in enumerate(selection):
            n_levels[column] = table.profile(index).n_levels

    def levels(column: int) -> Levels:
        """Dense ranks from 1, and 0 for missing. Labels are spaced out: none is near another."""
        table = dataset.table([column])
        return (table.levels(0) + 1) * (2 if table.profile(0).is_label else 1)

    if Suspects(~mask, records.first_rows(), n_levels, levels).are_natural_ties():
        return None
    note(
        f"Dropped {n_rows - mask.sum()} of {n_rows} rows as duplicates: they are copies "
        "of other rows, which would look like dependence. duplicates='keep' keeps them."
    )
    return mask


def _key_values(dataset: Dataset, n_records: int) -> Iterator[NDArray[np.floating[Any]] | None]:
    """The distinct values of each column that tells most records apart; None for labels."""
    for selection, table in _tables(dataset):
        for index, column in enumerate(selection):
            profile = table.profile(index)
            if profile.n_levels >= max(0.9 * n_records, MANY_VALUES):
                yield None if profile.is_label else np.unique(dataset.panel([column]).blocks[0])
