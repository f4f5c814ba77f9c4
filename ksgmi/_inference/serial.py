"""Whether rows follow each other in time so closely that permuting them would mislead."""

from collections.abc import Collection, Iterable
from typing import Literal

import numpy as np

from .._base.arrays import Floats, Rows
from .._base.messages import note_about
from .._data.dataset import Dataset
from .._measures.conditional.basis import Ranked

type NullKind = Literal["auto", "permute", "shift"]

# Below this product of autocorrelations, permutations are off by a tenth of a variance at most.
NEGLIGIBLE = 0.05
# Without times, what changes more slowly than over this share of the rows may be a sorting order.
SLOWEST = 1 / 20
# A chi-squared, on the rows that count as independent, that no null would take for chance.
BEYOND_DOUBT = 40
SIGNIFICANT = 0.05


def time_order(dataset: Dataset) -> Rows | None:
    """The rows in the order of their index, if that holds times."""
    index = dataset.row_index
    if index is None or not (index.dtype.kind in "mM" or index.dtype.name.startswith("period")):
        return None
    return np.asarray(
        (index if dataset.rows is None else index[dataset.rows]).argsort(kind="stable")
    )


def autocorrelations(dataset: Dataset, variable: Iterable[int], order: Rows | None) -> Floats:
    """Of a variable's values and of their magnitudes, from one row to the next.

    Without an `order` in time, slow change is left out, so that a sorted table has none.
    """
    columns = np.array(dataset.columns_of(list(variable)), dtype=np.int32)
    table, positions = dataset.table_for(columns)
    found = [np.zeros(2)]
    for position in positions.tolist():
        present = table.levels(position) >= 0
        ranked = Ranked.of(table, position, present)
        values = ranked.first_order(1)[0]
        if order is not None:
            values = values[(present.cumsum() - 1)[order[present[order]]]]
        steps = np.diff(values)
        if order is None and (steps.min(initial=0) == 0 or steps.max(initial=0) == 0):
            continue
        signals, lag = np.array([values, abs(values)]), max(round(SLOWEST * len(values)), 2)
        apart = signals[:, lag:] - signals[:, :-lag]
        far = np.square(apart).mean(axis=1) if order is None else 2 * signals.var(axis=1)
        near = np.square(np.diff(signals)).mean(axis=1)
        found.append(1 - np.divide(near, far, out=np.ones(2), where=far > 1e-9))
    by_chance = np.sqrt(4 * np.log(len(columns)) / table.n_rows)  # in the best of many columns
    return np.asarray((np.abs(found).max(axis=0) - by_chance).clip(0, 1))


def steps_per_row(first: Floats, second: Floats, n_rows: int) -> float:
    """The steps that are worth one independent row, by Bartlett's formula for AR(1) series."""
    product = min(float(np.max(first * second)), 1 - 4 / n_rows)
    return (1 + product) / (1 - product) if product > NEGLIGIBLE + 8 / n_rows else 1.0


def steps_with(
    dataset: Dataset, variables: Collection[Iterable[int]], other: Iterable[int], order: Rows | None
) -> Floats:
    """`steps_per_row` for each of some variables with another."""
    n_rows, second = dataset.n_rows, autocorrelations(dataset, other, order)
    if second.max() < NEGLIGIBLE + 3 / np.sqrt(n_rows):
        return np.ones(len(variables))
    firsts = (autocorrelations(dataset, variable, order) for variable in variables)
    return np.array([steps_per_row(first, second, n_rows) for first in firsts])


def note_if_in_doubt(dataset: Dataset, name: str, nats: float, steps: float) -> None:
    """Say so if serial dependence could account for a significant score."""
    if steps > 1 and 2 * nats * dataset.n_rows / steps < BEYOND_DOUBT:
        note_about(
            "These p-values may be far too small, as both sides change slowly from row to row. "
            "If the rows are a time series pass null='shift', and otherwise null='permute'",
            name,
        )
