"""Noticing columns whose gaps tell more about a target than their values do."""

import numpy as np

from .._base.messages import note_about
from .._data.dataset import Dataset, as_array
from .._runner.running import Scored
from .conditional.basis import Ranked, complete_in, orthonormalize

# How far a chi-squared must exceed twice its degrees of freedom: about one column in a million.
BEYOND_CHANCE = 24


def note_telling_gaps(dataset: Dataset, scored: Scored) -> None:
    """Compare each feature's score, over all the rows, with what its gaps alone tell of y."""
    (incomplete,) = np.nonzero(scored.n_rows < dataset.n_rows)
    if not len(incomplete) or dataset.spans["given"]:
        return
    table, target = dataset.table_for(as_array(dataset.spans["y"]))
    rows = complete_in(table, target)
    n_rows = int(np.count_nonzero(rows))
    columns = [Ranked.of(table, column, rows) for column in target]
    functions = np.vstack(
        [f for each in columns for f in (each.first_order(), each.higher_order(1))]
    )
    functions = orthonormalize(
        functions - functions.mean(axis=1, keepdims=True), functions.var(axis=1)
    )
    padded = np.zeros((len(functions) + 1, dataset.n_rows), dtype=np.float32)
    padded[0, rows], padded[1:, rows] = 1, functions

    for features in dataset.split(incomplete[scored.n_rows[incomplete] < n_rows].tolist()):
        (values,) = dataset.panel(features).blocks
        sums = padded @ np.isnan(values).astype(np.float32)
        shares = sums[0] / n_rows
        # Rare gaps that meet a rare class would pass for certain, were a variance not added.
        chi_squared = np.square(sums[1:]).sum(axis=0) / (
            n_rows * shares * (1 - shares) + np.square(functions).max()
        )
        if dataset.units:  # a unit's rows have their gaps together
            chi_squared = chi_squared * min(units.count for units in dataset.units) / dataset.n_rows
        from_values = (1 - shares) * np.nan_to_num(scored.nats[features])
        is_telling = chi_squared > np.maximum(
            2 * len(functions) + BEYOND_CHANCE, 2 * n_rows * from_values
        )
        for feature in np.compress(is_telling, features).tolist():
            note_about(
                "These columns' gaps tell more about y than their values, but are left out; "
                "nan_policy='category' counts them",
                dataset.describe(feature),
            )
