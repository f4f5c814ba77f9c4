"""Noticing columns whose gaps tell more about another than their values do."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows, Tasks
from .._base.messages import note_about
from .._data.bins import BEYOND_CHANCE, bins_of, chi_squared
from .._data.dataset import Dataset, as_array
from .._runner.running import Scored

# So many rows show any gaps that are worth a warning.
SAMPLED_ROWS = 4096
_HEADING = (
    "These columns' gaps tell more about {} than their values, but are left out; "
    "nan_policy='category' counts them"
)


def note_telling_gaps(dataset: Dataset, scored: Scored) -> None:
    """Compare each feature's score, over all the rows, with what its gaps alone tell of y."""
    if not _omits_gaps(dataset, scored):
        return
    rows = _sampled_rows(dataset)
    target = _bins(dataset, as_array(dataset.spans["y"]), rows)
    for features in dataset.split(np.flatnonzero(scored.n_rows < dataset.n_rows).tolist()):
        (values,) = dataset.panel(features).blocks
        is_gap = np.isnan(values[rows].T)
        from_gaps = chi_squared(is_gap, target).max(axis=1)
        is_telling = _tell_more(dataset, from_gaps, scored.nats[features], scored.n_rows[features])
        for feature in np.compress(is_telling, features).tolist():
            note_about(_HEADING.format("y"), dataset.describe(feature))


def noting_telling_gaps(dataset: Dataset, tiles: Iterable[Scored]) -> Iterator[Scored]:
    """Pass scored pairs on, and make the same comparison for either column of each."""
    known: dict[int, NDArray[np.int8]] = {}

    def bins(columns: Tasks) -> NDArray[np.int8]:
        if new := [column for column in columns.tolist() if column not in known]:
            known.update(
                zip(new, _bins(dataset, as_array(new), _sampled_rows(dataset)), strict=True)
            )
        return np.array([known[column] for column in columns.tolist()])

    for scored in tiles:
        if _omits_gaps(dataset, scored):
            (incomplete,) = np.nonzero(scored.n_rows < dataset.n_rows)
            nats, n_rows = scored.nats[incomplete], scored.n_rows[incomplete]
            sides = [_distinct(side) for side in scored.tasks[incomplete, :2].T]
            for (own, own_places), (other, other_places) in (sides, sides[::-1]):
                from_gaps = chi_squared(bins(own) < 0, bins(other))[own_places, other_places]
                is_telling = _tell_more(dataset, from_gaps, nats, n_rows)
                for column in own[np.unique(own_places[is_telling])].tolist():
                    note_about(_HEADING.format("another column"), dataset.describe(column))
        yield scored


def _omits_gaps(dataset: Dataset, scored: Scored) -> bool:
    is_plain = dataset.settings.nan_policy == "omit" and not dataset.spans["given"]
    return is_plain and bool((scored.n_rows < dataset.n_rows).any())


def _sampled_rows(dataset: Dataset) -> Rows | slice:
    if dataset.n_rows <= SAMPLED_ROWS:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(dataset.n_rows, SAMPLED_ROWS, replace=False))


def _distinct(columns: Tasks) -> tuple[Tasks, Rows]:
    """As np.unique with its inverse, but without sorting."""
    is_used = np.bincount(columns) > 0
    return np.flatnonzero(is_used).astype(np.int32), (is_used.cumsum() - 1)[columns]


def _bins(dataset: Dataset, columns: Tasks, rows: Rows | slice) -> NDArray[np.int8]:
    table, positions = dataset.table_for(columns)
    return np.array([bins_of(table.levels(position)[rows]) for position in positions.tolist()])


def _tell_more(
    dataset: Dataset, from_gaps: NDArray[np.float32], nats: Floats, n_rows: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """Whether gaps' chi-squared is beyond chance, and beyond that of a score on its own rows."""
    n_sampled = min(dataset.n_rows, SAMPLED_ROWS)
    # A unit's rows have their gaps together, so they count once.
    n_independent = min([n_sampled, *(units.count for units in dataset.units)])
    from_values = 2 * n_rows * np.nan_to_num(nats) * (n_sampled / dataset.n_rows)
    return from_gaps * (n_independent / n_sampled) > np.maximum(BEYOND_CHANCE, from_values)
