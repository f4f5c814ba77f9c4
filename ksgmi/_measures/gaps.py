"""Noticing columns whose gaps tell more about another than their values do."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows, Tasks
from .._base.messages import note_about
from .._data.bins import BEYOND_CHANCE, bins_of, chi_squared
from .._data.dataset import Dataset, as_array
from .._data.jobs import Scored

# So many rows show any gaps that are worth a warning.
SAMPLED_ROWS = 2048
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
        first, second = scored.tasks[:, 0], scored.tasks[:, 1]
        if _omits_gaps(dataset, scored) and (first != second).any():
            for own, other in _directions(first, second):
                from_gaps = chi_squared(bins(own) < 0, bins(other))
                if from_gaps.max() > BEYOND_CHANCE:
                    _note_pairs(dataset, scored, own, other, from_gaps)
        yield scored


def _directions(first: Tasks, second: Tasks) -> list[tuple[Tasks, Tasks]]:
    """Ranges of columns, for their gaps and their values, that cover a tile both ways."""
    rows, columns = (as_array(range(each.min(), each.max() + 1)) for each in (first, second))
    if rows[-1] < columns[0]:
        return [(rows, columns), (columns, rows)]
    return [(both := np.union1d(rows, columns), both)]


def _note_pairs(
    dataset: Dataset, scored: Scored, own: Tasks, other: Tasks, from_gaps: NDArray[np.float32]
) -> None:
    for pairs in (scored.tasks[:, :2], scored.tasks[:, 1::-1]):
        if own[0] <= pairs[0, 0] <= own[-1]:
            found = from_gaps[pairs[:, 0] - own[0], pairs[:, 1] - other[0]]
            is_telling = _tell_more(dataset, found, scored.nats, scored.n_rows)
            for column in np.unique(pairs[is_telling, 0]).tolist():
                note_about(_HEADING.format("another column"), dataset.describe(column))


def _omits_gaps(dataset: Dataset, scored: Scored) -> bool:
    is_plain = dataset.settings.nan_policy == "omit" and not dataset.spans["given"]
    return is_plain and bool((scored.n_rows < dataset.n_rows).any())


def _sampled_rows(dataset: Dataset) -> Rows | slice:
    if dataset.n_rows <= SAMPLED_ROWS:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(dataset.n_rows, SAMPLED_ROWS, replace=False))


def _bins(dataset: Dataset, columns: Tasks, rows: Rows | slice) -> NDArray[np.int8]:
    table, positions = dataset.table_for(columns)
    return np.array([bins_of(table.levels(position)[rows]) for position in positions.tolist()])


def _tell_more(
    dataset: Dataset, from_gaps: NDArray[np.float32], nats: Floats, n_rows: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """Whether gaps' chi-squared is beyond chance, and beyond that of a score on its own rows."""
    n_sampled = min(dataset.n_rows, SAMPLED_ROWS)
    # A unit's rows have their gaps together, so they count once.
    n_independent = min([n_sampled, *(units.per_draw for units in dataset.units)])
    from_values = 2 * n_rows * np.nan_to_num(nats) * (n_sampled / dataset.n_rows)
    return from_gaps * (n_independent / n_sampled) > np.maximum(BEYOND_CHANCE, from_values)
