"""Noticing, in rows without dates, columns that change slowly as a time series does."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .._base.arrays import Floats
from .._base.messages import note_about
from .._data.dataset import Dataset, as_array
from .._data.jobs import Scored
from .._models.variable import Variable, complete_rows_of

# Changes from row to row are compared with those over this share of the rows. A column that only
# follows the order of a sorted table has about the same of both.
FAR_SHARE = 1 / 20
# The rows per independent one from which a nearest-neighbour estimate is some 0.02 nats too high.
BIASING_STEPS = 10
# So many of a batch's best pairs are looked at, first on a few rows.
MOST_CHECKED, FIRST_ROWS = 3, 48


def persistence(dataset: Dataset, variable: Sequence[int]) -> Floats:
    """The autocorrelations of a variable's values and magnitudes, but for the slowest change."""
    table, positions = dataset.table_for(as_array(list(dataset.columns_of(variable))))
    found = [np.zeros(2)]
    for position in positions.tolist():
        column = Variable.read(table, [position], complete_rows_of(table, [position]))
        values = column.linear(1).T[:1].ravel()
        if len(values) > 2 and not _is_sorted(values):
            signals, lag = np.array([values, abs(values)]), max(round(FAR_SHARE * len(values)), 2)
            near, far = (np.square(signals[:, d:] - signals[:, :-d]).mean(axis=1) for d in (1, lag))
            found.append(1 - np.divide(near, far, out=np.ones(2), where=far > 1e-9))
    by_chance = np.sqrt(4 * np.log(len(positions)) / table.n_rows)  # in the best of many columns
    return np.asarray((np.abs(found).max(axis=0) - by_chance).clip(0, 1))


def apparent_steps(first: Floats, second: Floats, n_rows: int) -> float:
    """The rows that are worth one, if two variables of some `persistence` are AR(1) series."""
    product = min(float(np.max(first * second)), 1 - 4 / n_rows)
    return (1 + product) / (1 - product) if product > 0.05 + 8 / n_rows else 1.0


def noting_slow_pairs(dataset: Dataset, results: Iterable[Scored]) -> Iterator[Scored]:
    """Pass on a batch's results, and note if its best scores may come of autocorrelation."""
    settings, checked = dataset.settings, -np.inf
    if settings.theiler or settings.auto_theiler or dataset.units or dataset.n_rows < FIRST_ROWS:
        checked = np.inf
    for scored in results:
        yield scored
        nats = scored.nats
        if scored.tasks.shape[1] == 2:
            nats = np.where(scored.tasks[:, 0] == scored.tasks[:, 1], np.nan, nats)
        if (best := float(np.fmax.reduce(nats))) > max(checked, 2 / dataset.n_rows**0.5):
            checked = best
            for place in np.argpartition(-nats, min(MOST_CHECKED, len(nats)) - 1)[:MOST_CHECKED]:
                first, *second = scored.tasks[place].tolist()
                if nats[place] > 0 and _are_slow(dataset, [first], second or dataset.spans["y"]):
                    checked = np.inf
                    note_about(
                        "Scores may be far too high, as both sides change slowly from row to row. "
                        "If the rows are a time series, pass theiler='auto'. For example",
                        " with ".join(map(dataset.describe, [first, *second])),
                    )
                    break


def _are_slow(dataset: Dataset, *variables: Sequence[int]) -> bool:
    for variable in reversed(variables):
        table, (position,) = dataset.table_for(as_array([variable[0]]))
        values = table.values(position)
        # Most columns show at once that they rise and fall as often as noise does.
        start, spaced = values[:FIRST_ROWS], values[:: len(values) // FIRST_ROWS]
        if (
            np.count_nonzero(np.diff(start > spaced[-1]))
            + np.count_nonzero(np.diff(start > start[0]))
            > FIRST_ROWS / 2
        ):
            return False
    first, second = (persistence(dataset, variable) for variable in variables)
    is_slow = apparent_steps(first, second, dataset.n_rows) > BIASING_STEPS
    return is_slow and not has_sort_key(dataset)


def has_sort_key(dataset: Dataset) -> bool:
    """Whether the rows are sorted by a column that is no clock, which explains slow change."""
    for panel in dataset.split(range(dataset.n_columns)):
        table, positions = dataset.table_for(as_array(panel))
        for position in positions.tolist():
            profile, levels = table.profile(position), table.levels(position)
            n_runs = 1 + np.count_nonzero(np.diff(levels))
            if profile.n_levels > 1 and (
                _is_sorted(levels) or n_runs == profile.n_levels < len(levels) / 2
            ):
                with np.errstate(all="ignore"):
                    steps = np.diff(table.values(position))
                    if not np.mean(abs(steps / np.median(steps) - 1) < 0.2) > 0.5:
                        return True
    return False


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(steps.min(initial=0) == 0 or steps.max(initial=0) == 0)
