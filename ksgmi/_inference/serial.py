"""Rows in time. Every decision asks here whether permuting them would mislead."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Literal

import numpy as np

from .._base.arrays import Floats, Rows, scaled_columns
from .._base.messages import note_about
from .._base.options import check_choice
from .._data.dataset import Dataset, as_array, read
from .._input.rows import fetch_rows
from .._measures.serial import apparent_steps, has_sort_key, persistence
from .._models.autocorrelation import correlation_times
from .._models.series import Series

type NullKind = Literal["auto", "permute", "shift"]

# A chi-squared, on the rows that count as independent, that no null would take for chance.
BEYOND_DOUBT = 40
SIGNIFICANT = 0.05


def check_null(null: object) -> NullKind:
    kind: NullKind = check_choice("null", null, "auto", "permute", "shift")
    return kind


class Timeline:
    """What the option `null` means for a dataset.

    Attributes
    ----------
    order : ndarray or None
        The rows in the order of time, if they have dates or the user says so.
    """

    def __init__(self, dataset: Dataset, null: NullKind) -> None:
        self._dataset, self.is_forced = dataset, null == "shift"
        self.order: Rows | None = None
        is_open = null == "auto" and not dataset.has_groups
        if is_open or self.is_forced:
            self.order = _order_of_dates(dataset)
        if self.is_forced and self.order is None:
            self.order = np.arange(dataset.n_rows)
        self._is_unknown = is_open and self.order is None

    def steps(self, variables: Sequence[int], other: Sequence[int] | None = None) -> Floats:
        """The rows that are worth one, for each of some variables with another or its like."""
        dataset, steps = self._dataset, [np.ones(0)]
        if self.order is None:
            return np.ones(len(variables))
        for panel in dataset.split(list(variables)):
            firsts = [list(dataset.columns_of([each])) for each in panel]
            width = max(map(len, firsts))
            tasks = np.array([(each * width)[:width] for each in firsts], dtype=np.int32)
            second = tasks if other is None else np.tile(dataset.columns_of(other), (len(tasks), 1))
            columns, places = np.unique(np.hstack([tasks, second]), return_inverse=True)
            table, positions = dataset.table_for(columns.astype(np.int32))
            series = Series.of(table, positions.tolist()).rows(self.order)
            series = series._replace(times=np.arange(dataset.n_rows))
            steps.append(
                correlation_times(series, places.astype(np.int32), (width, second.shape[1]))
            )
        found = np.concatenate(steps)
        # Below this, permutations are off by a tenth of a variance at most.
        return np.where(found > 1.1 + 16 / dataset.n_rows, found, 1.0)

    def rotates(self, steps: float) -> bool:
        return self.is_forced or steps > 1

    def note_doubts(
        self, pairs: Sequence[tuple[Sequence[int], Sequence[int]]], nats: Sequence[float]
    ) -> None:
        """Without dates, say so where serial dependence could account for significant scores."""
        dataset, known = self._dataset, {}
        is_sorted = cache(partial(has_sort_key, dataset))

        def persistence_of(variable: Sequence[int]) -> Floats:
            if (key := tuple(variable)) not in known:
                known[key] = persistence(dataset, variable)
            return known[key]

        for (first, second), score in zip(pairs, nats, strict=True) if self._is_unknown else ():
            if apparent_steps(other := persistence_of(second), other**0, dataset.n_rows) == 1:
                continue
            steps = apparent_steps(persistence_of(first), other, dataset.n_rows)
            if steps > 1 and 2 * score * dataset.n_rows / steps < BEYOND_DOUBT:
                if is_sorted():
                    return
                note_about(
                    "These results may be far too certain, as both sides change slowly from row to "
                    "row. If the rows are a time series pass null='shift', and otherwise "
                    "null='permute'",
                    f"{dataset.describe(first[0])} with {dataset.describe(second[0])}",
                )

    def in_order(self) -> Dataset:
        """The dataset with its rows in the order of time."""
        dataset, order = self._dataset, self.order
        if order is None or (np.diff(order) > 0).all():
            return dataset
        rows = order if dataset.rows is None else dataset.rows[order]
        arguments = tuple(
            replace(each, fetch=partial(fetch_rows, each.fetch, rows), n_rows=len(rows), index=None)
            for each in dataset.arguments
        )
        units = tuple(each.among(order) for each in dataset.units)
        return dataset._replace(arguments=arguments, rows=None, units=units, prepared=None)

    def prewhitened(self, features: Sequence[int], target: int) -> Dataset:
        """Some columns as X and another as y, less what the target's last step would predict.

        A linear relation passes this filter, and the autocorrelation mostly does not (Cochrane and
        Orcutt 1949). So a test of these has far more rows to go on.
        """
        dataset = self._dataset
        table, positions = dataset.table_for(as_array([*features, target]))
        scores = scaled_columns(np.array([table.values(each)[self.order] for each in positions]).T)
        y = np.nan_to_num(scores[-1])
        changes = scores[:, 1:] - y[1:] @ y[:-1] / (y @ y + 1e-300) * scores[:, :-1]
        return read(dataset.settings._replace(nan_policy="omit"), X=changes[:-1].T, y=changes[-1])


def _order_of_dates(dataset: Dataset) -> Rows | None:
    index = dataset.row_index
    if index is None or not (index.dtype.kind in "mM" or index.dtype.name.startswith("period")):
        return None
    return np.asarray(
        (index if dataset.rows is None else index[dataset.rows]).argsort(kind="stable")
    )
