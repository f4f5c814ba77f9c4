"""The columns of one call, and their preparation for the kernel."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _input
from .._base.arrays import Floats, Levels, Rows, Tasks
from .._base.backend import core
from .._base.messages import note_about
from .._base.options import Settings
from .._input import Columns
from .missing_codes import note_missing_codes
from .units import Units, mean_of_draws, named_units
from .weights import WeightedUnits, read_weights

if TYPE_CHECKING:
    from .._core import Table

type Ascending = range | list[int]
"""Column numbers in increasing order."""

# Wide tables are prepared this many cells at a time, which keeps them in the cache.
PANEL_CELLS = 2**19
SQUARABLE_RANGE = 1e280
_DOUBTFUL_LABELS = "Scored as labels just as they stand (ksgmi.categorical says that this is meant)"


class Panel(NamedTuple):
    """Some columns as plain arrays, which can be sent to another process."""

    blocks: list[NDArray[np.floating[Any]]]
    labels: list[int]
    times: Rows | None
    gaps_as_values: Sequence[int] = ()

    def prepare(self, settings: Settings) -> Table:
        return core.Table(
            self.blocks,
            self.labels,
            settings.scale,
            settings.threads,
            self.times,
            self.gaps_as_values,
        )

    def take(self, rows: Rows) -> Panel:
        """Some rows, in increasing order. They keep their places in time."""
        times = rows if self.times is None else self.times[rows]
        return self._replace(blocks=[block[rows] for block in self.blocks], times=times)


class Prepared(NamedTuple):
    """Columns that stay sorted for the whole call."""

    columns: Ascending
    table: Table


class Dataset(NamedTuple):
    """The columns of all the arguments, numbered in one sequence. `_replace` derives another."""

    settings: Settings
    arguments: tuple[Columns, ...]
    spans: Mapping[str, range]
    """Each argument's columns. "given" is always there, last, and may be empty.

    Of a table of vector variables these are only the first columns, which stand for the variables.
    """
    rows: Rows | None = None
    """The input rows that are in use, or None for all."""
    units: tuple[Units, ...] = ()
    """The ways in which the rows in use belong together, from the fewest units to the most."""
    target: range = range(0)
    """The columns whose gaps are left out even under nan_policy="category"."""
    further: Tasks | None = None
    """If there are vector variables, where each column's further ones start, and how many."""
    weights: Floats | None = None
    """Of the rows in use, until screening hands them to the units."""
    subjects: Levels | None = None
    """For a map, the subject of each input row."""
    prepared: Prepared | None = None  # the last field

    @property
    def n_rows(self) -> int:
        return self.arguments[0].n_rows if self.rows is None else len(self.rows)

    @property
    def n_columns(self) -> int:
        return self.spans["given"].stop

    @property
    def shared(self) -> range:
        """The columns that every estimate uses: all but those of the tables X and Y."""
        start = sum(each.n_columns for each in self.arguments if each.argument in _input.TABLES)
        return range(start, self.n_columns)

    @property
    def panel_width(self) -> int:
        """As many columns as fit the cache, but some for every thread."""
        return max(PANEL_CELLS // self.n_rows, 8 * self.settings.threads)

    @property
    def is_sparse(self) -> bool:
        return any(each.sparse for each in self.arguments)

    @property
    def has_groups(self) -> bool:
        """Whether some rows belong together. Weights alone make each row a unit."""
        return any(each.count < self.n_rows for each in self.units)

    @property
    def row_index(self) -> Any:
        """The pandas index or xarray coordinate that the arguments were aligned to, or None."""
        return next((each.index for each in self.arguments if each.index is not None), None)

    @property
    def is_pandas(self) -> bool:
        """Whether results about the rows are pandas objects."""
        return any(each.is_pandas for each in self.arguments)

    def locate(self, column: int) -> tuple[Columns, int]:
        """The argument that holds a column, and its position there."""
        starts = [self.spans[each.argument].start for each in self.arguments]
        number = bisect_right(starts, column) - 1
        return self.arguments[number], column - starts[number]

    def columns_of(self, variables: Sequence[int]) -> Sequence[int]:
        """All the columns of some variables, one variable after another."""
        if self.further is None:
            return variables
        further = self.further[list(variables)].tolist()
        return [
            column
            for first, (start, count) in zip(variables, further, strict=True)
            for column in (first, *range(start, start + count))
        ]

    def describe(self, column: int) -> str:
        columns, position = self.locate(column)
        return columns.describe(position)

    def split(self, selection: Ascending) -> Iterator[Ascending]:
        """Cut a selection into panels."""
        width = self.panel_width
        return (selection[start : start + width] for start in range(0, len(selection), width))

    def with_prepared(self, selection: Ascending) -> Dataset:
        """The same data, with these columns sorted once for all later estimates."""
        if self.prepared is not None and self.prepared.columns == selection:
            return self
        return Dataset(*self[:-1], Prepared(selection, self.table(selection)))

    def with_rows(self, kept: NDArray[np.bool_] | Rows) -> Dataset:
        """Only some of the rows now in use, by a mask or in increasing order."""
        kept, prepared = np.arange(self.n_rows)[kept], self.prepared
        if prepared is not None:
            prepared = prepared._replace(table=prepared.table.take(kept, self.settings.threads))
        units = tuple(each.among(kept) for each in self.units)
        rows = kept if self.rows is None else self.rows[kept]
        weights = None if self.weights is None else self.weights[kept]
        return self._replace(rows=rows, units=units, weights=weights, prepared=prepared)

    def units_of(self, columns: Ascending | None = None) -> Units | None:
        """The units that an estimate on some columns, or all, must respect."""
        selection = slice(None) if columns is None else columns
        return next((each for each in self.units if each.touches[selection].any()), None)

    def draws(self, units: Units | None) -> Iterator[Dataset]:
        """Datasets of independent rows, one per unit. An estimate is its mean over them."""
        plain = self._replace(units=()) if self.units else self
        return iter([plain]) if units is None else map(plain.with_rows, units.draws)

    @property
    def population(self) -> Rows:
        """All the rows in order; under weights, each as often as it is drawn."""
        if self.units and isinstance(finest := self.units[-1], WeightedUnits):
            return np.sort(finest.draws, axis=None)
        return np.arange(self.n_rows)

    def average(self, estimate: Callable[[Dataset], float]) -> float:
        """An estimate on all the columns, as its mean over draws if units touch any."""
        if not self.units:
            return estimate(self)
        return float(mean_of_draws([estimate(draw) for draw in self.draws(self.units[0])]))

    def panel(self, selection: Ascending) -> Panel:
        blocks: list[NDArray[np.floating[Any]]] = []
        labels: list[int] = []
        ordinal, end = self.settings.scale == "normal", 0
        for columns in self.arguments:
            span = self.spans[columns.argument]
            start, end = end, bisect_left(selection, span.start + columns.n_columns, end)
            if start == end:
                continue
            low, high = selection[start] - span.start, selection[end - 1] + 1 - span.start
            if high - low == end - start:
                values = columns.values(slice(low, high), ordinal)
            else:
                values = columns.values(np.array(selection[start:end]) - span.start, ordinal)
            blocks.append(values if self.rows is None else values[self.rows])
            if columns.labels:
                labels += (
                    i for i in range(start, end) if selection[i] - span.start in columns.labels
                )
        if self.settings.nan_policy != "category":
            return Panel(blocks, labels, self.rows)
        features = [index for index, column in enumerate(selection) if column not in self.target]
        return Panel(blocks, labels, self.rows, features)

    def table(self, selection: Ascending | None = None) -> Table:
        """Some columns, or all, sorted and scaled. Raises for values that the options rule out."""
        selection = range(self.n_columns) if selection is None else selection
        if self.prepared is not None and self.prepared.columns == selection:
            return self.prepared.table
        table = self.panel(selection).prepare(self.settings)
        self._require_scalable(selection, table)
        if table.detached_values:
            note_missing_codes(table, selection, self.describe)
        if self.settings.norm == "euclidean" and self.settings.scale != "normal":
            self._require_squarable(selection, table)
        return table

    def table_for(self, tasks: Tasks) -> tuple[Table, Tasks]:
        """A table that holds the columns of some tasks, and the tasks as positions in it."""
        if self.prepared is None:
            needed = columns_in(tasks)
            return self.table(needed), positions_in(tasks, needed)
        known, table = self.prepared
        if len(known) == self.n_columns:
            return table, tasks
        is_missing = np.zeros(self.n_columns, dtype=bool)
        is_missing[tasks] = True
        is_missing[known] = False
        if is_missing.any():
            missing = _ascending(is_missing.nonzero()[0])
            return self.table(missing) + table, positions_in(tasks, missing, known)
        return table, positions_in(tasks, known)

    def _require_scalable(self, selection: Ascending, table: Table) -> None:
        settings = self.settings
        refuse_gaps = table.has_gaps and settings.nan_policy == "raise"
        refuse_infinity = table.has_infinity and settings.scale != "normal"
        if not refuse_gaps and not refuse_infinity:
            return
        for index, column in enumerate(selection):
            profile, (columns, position) = table.profile(index), self.locate(column)
            n_missing = table.n_rows - profile.n_present
            if refuse_gaps and n_missing and position not in columns.problems:
                raise ValueError(
                    f"{self.describe(column)} has missing values (NaN) in "
                    f"{n_missing:,} of {table.n_rows:,} rows, and nan_policy='raise'"
                )
            if refuse_infinity and profile.has_infinity:
                raise ValueError(
                    f"{self.describe(column)} holds an infinite value, which has no finite "
                    f"distance under scale={settings.scale!r}; replace it with NaN, or let "
                    "scale='normal' rank it (entropy cannot)"
                )

    def _require_squarable(self, selection: Ascending, table: Table) -> None:
        """Refuse values so far above the usual ones that the squares of those would vanish."""
        usual, largest, culprit = np.inf, 0.0, selection[0]
        for index, column in enumerate(selection):
            sizes = np.abs(table.scaled(index))
            if len(sizes := sizes[sizes > 0]):
                usual = min(usual, float(np.median(sizes)))
                largest, culprit = max((largest, culprit), (float(sizes.max()), column))
        if largest / SQUARABLE_RANGE > usual:
            raise ValueError(
                f"{self.describe(culprit)} holds values too many orders of magnitude above the "
                "rest for norm='euclidean'; replace them with NaN, or use scale='normal'"
            )


def read(settings: Settings, groups: Any = None, weights: Any = None, **data: Any) -> Dataset:
    """Read the arguments of a call, in order. `given` can be None or empty."""
    if _input.has_no_columns(data.get("given")):
        data.pop("given", None)
    if groups is not None:
        data["groups"] = _input.categorical(groups)
    if weights is not None:
        data["weights"] = weights
    if (subjects := data.pop("subjects", None)) is not None:
        data["subjects"] = _input.categorical(subjects)
    arguments = tuple(_input.read(**data))
    if subjects is not None:
        arguments, subjects = arguments[:-1], named_units(arguments[-1], 0).of_row
    if weights is not None:
        arguments, weights = arguments[:-1], read_weights(arguments[-1])
    if groups is not None:
        arguments, names = arguments[:-1], arguments[-1]
    spans, end = {}, 0
    for columns in arguments:
        spans[columns.argument] = range(end, end + columns.n_variables)
        end += columns.n_columns
        for position, doubt in columns.notes.items():
            note_about(_DOUBTFUL_LABELS, f"{columns.describe(position)} {doubt}")
    spans.setdefault("given", range(end, end))
    units = () if groups is None else (named_units(names, end),)
    further = _further(arguments, spans)
    dataset = Dataset(settings, arguments, spans, units=units, further=further, weights=weights)
    require_rows(dataset, f"{arguments[0].argument} has")
    return dataset if subjects is None else dataset._replace(subjects=subjects)


def _further(arguments: Sequence[Columns], spans: Mapping[str, range]) -> Tasks | None:
    further = None
    for columns in arguments:
        if columns.further is not None:
            if further is None:
                further = np.zeros((spans["given"].stop, 2), dtype=np.int32)
            span = spans[columns.argument]
            further[span] = np.c_[span.start + columns.further[:-1], np.diff(columns.further)]
    return further


def require_rows(dataset: Dataset, subject: str) -> None:
    """Raise if no row can have k neighbours. `subject` leads up to the number of rows."""
    k, theiler, n_rows = dataset.settings.k, dataset.settings.theiler, dataset.n_rows
    if n_rows <= k:
        raise ValueError(f"k={k} needs more than {k} rows, but {subject} {n_rows}")
    if dataset.rows is None and n_rows <= k + 2 * theiler:
        raise ValueError(
            f"k={k} with theiler={theiler} needs more than {k + 2 * theiler} rows, "
            f"but {subject} {n_rows}"
        )


def first_rows(dataset: Dataset, records: Levels) -> Dataset:
    """Only the first of the rows that share each number, with their mean weight."""
    if dataset.weights is not None:
        means = np.bincount(records, dataset.weights)[records] / np.bincount(records)[records]
        dataset = dataset._replace(weights=means)
    dataset = dataset.with_rows(np.sort(np.unique(records, return_index=True)[1]))
    require_rows(dataset, "without its repeated rows, the data has")
    return dataset


def columns_in(tasks: Tasks) -> Ascending:
    low = int(tasks.min())
    return _ascending(np.bincount(tasks.ravel() - low).nonzero()[0] + low)


def positions_in(tasks: Tasks, *selections: Ascending) -> Tasks:
    """Renumber tasks for a table that holds these selections, one after another."""
    columns = np.concatenate([as_array(selection) for selection in selections])
    lookup = np.empty(columns.max() + 1, dtype=np.int32)
    lookup[columns] = np.arange(len(columns))
    return lookup[tasks]


def as_array(selection: Ascending) -> Tasks:
    if isinstance(selection, range):  # NumPy would read it one number at a time
        return np.arange(selection.start, selection.stop, dtype=np.int32)
    return np.array(selection, dtype=np.int32)


def _ascending(columns: Rows) -> Ascending:
    first, end = int(columns[0]), int(columns[-1]) + 1
    return range(first, end) if end - first == len(columns) else columns.tolist()
