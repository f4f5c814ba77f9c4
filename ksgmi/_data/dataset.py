"""The data of one call, and its preparation for the kernel."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._input import Columns, read
from .._runtime.backend import core
from .._runtime.options import Settings
from .coincidence import MANY_VALUES, Suspects, are_measurements
from .messages import warn_caller

if TYPE_CHECKING:
    from .._core import Table

Ascending: TypeAlias = range | list[int]
"""Column numbers in increasing order."""

# Wide tables are prepared this many cells at a time, which keeps them in the cache.
PANEL_CELLS = 2**19
SQUARABLE_RANGE = 1e280


class Panel(NamedTuple):
    """Some columns as plain arrays, which can be sent to another process."""

    blocks: list[NDArray[np.floating[Any]]]
    labels: list[int]
    times: NDArray[np.intp] | None

    def prepare(self, settings: Settings) -> Table:
        return core.Table(self.blocks, self.labels, settings.scale, settings.threads, self.times)


class Dataset:
    """The columns of all the arguments, numbered in one sequence.

    `rows` lists the input rows that are in use, or is None for all. It is settled by the first
    call of `tables`, which looks for repeated records. `notes` collects what `warn` will say.
    """

    fate = "Scored as NaN"
    """What the notes say becomes of a column that cannot be scored."""

    def __init__(self, settings: Settings, **arguments: Any) -> None:
        """Read the arguments in order. `given=None` adds no columns."""
        if arguments.get("given") is None:
            arguments.pop("given", None)
        elif settings.algorithm == 2:
            raise ValueError("algorithm=2 has no published conditional form; use 1 with given")
        self.settings = settings
        self.arguments = read(**arguments)
        self.spans: dict[str, range] = {}
        self.n_columns = 0
        for columns in self.arguments:
            self.spans[columns.argument] = range(self.n_columns, self.n_columns + columns.n_columns)
            self.n_columns += columns.n_columns
        self.spans.setdefault("given", range(self.n_columns, self.n_columns))
        self.rows: NDArray[np.intp] | None = None
        self.notes: list[str] = []
        self._screened = settings.duplicates == "keep"
        self._require_rows(f"{self.arguments[0].argument} has")

    @property
    def n_rows(self) -> int:
        return self.arguments[0].n_rows if self.rows is None else len(self.rows)

    @property
    def index(self) -> Any:
        """The pandas row index that the arguments were aligned to, or None."""
        return next((each.index for each in self.arguments if each.index is not None), None)

    def locate(self, column: int) -> tuple[Columns, int]:
        """The argument that holds a column, and its position there."""
        starts = [self.spans[each.argument].start for each in self.arguments]
        number = bisect_right(starts, column) - 1
        return self.arguments[number], column - starts[number]

    def describe(self, column: int) -> str:
        columns, position = self.locate(column)
        return columns.describe(position)

    def panel(self, selection: Ascending) -> Panel:
        blocks: list[NDArray[np.floating[Any]]] = []
        labels: list[int] = []
        ordinal, end = self.settings.scale == "normal", 0
        for columns in self.arguments:
            span = self.spans[columns.argument]
            start, end = end, bisect_left(selection, span.stop, end)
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
        return Panel(blocks, labels, self.rows)

    def table(self, selection: Ascending | None = None) -> Table:
        """Prepare some columns, or all."""
        return self.tables(range(self.n_columns) if selection is None else selection)[0]

    def tables(self, *selections: Ascending) -> list[Table]:
        """Prepare disjoint sets of columns, which then also serve the search for repeated rows."""
        tables = [self._prepare(selection) for selection in selections]
        if not self._screened:
            self._screened = True
            if self._drop_repeats(tables, selections):
                return self.tables(*selections)
        return tables

    def split(self, selection: Ascending) -> Iterator[Ascending]:
        """Cut a selection into panels that give every thread some columns."""
        width = max(PANEL_CELLS // self.n_rows, 8 * self.settings.threads)
        return (selection[start : start + width] for start in range(0, len(selection), width))

    def keep(self, mask: NDArray[np.bool_]) -> None:
        """Go on with only some of the rows now in use. Earlier tables no longer match."""
        self.rows = np.flatnonzero(mask) if self.rows is None else self.rows[mask]

    def warn(self) -> None:
        if self.notes:
            warn_caller(" ".join(self.notes))

    def _prepare(self, selection: Ascending) -> Table:
        settings = self.settings
        table = self.panel(selection).prepare(settings)
        refuse_gaps = table.has_gaps and settings.nan_policy == "raise"
        refuse_infinity = table.has_infinity and settings.scale != "normal"
        for index, column in enumerate(selection if refuse_gaps or refuse_infinity else ()):
            n_present, _, _, has_infinity = table.profile(index)
            columns, position = self.locate(column)
            if refuse_gaps and n_present < table.n_rows and position not in columns.problems:
                raise ValueError(
                    f"{self.describe(column)} has missing values (NaN) in "
                    f"{table.n_rows - n_present:,} of {table.n_rows:,} rows, and nan_policy='raise'"
                )
            if refuse_infinity and has_infinity:
                raise ValueError(
                    f"{self.describe(column)} holds an infinite value, which has no finite "
                    f"distance under scale={settings.scale!r}; replace it with NaN, or let "
                    "scale='normal' rank it (entropy cannot)"
                )
        if settings.norm == "euclidean" and settings.scale != "normal":
            self._require_squarable(selection, table)
        return table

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

    def _drop_repeats(self, tables: list[Table], selections: Sequence[Ascending]) -> bool:
        n_rows, automatic = self.n_rows, self.settings.duplicates == "auto"
        for table in tables:
            if table.most_levels == n_rows:
                return False

        def all_tables() -> Iterator[tuple[Ascending, Table]]:
            return chain(zip(selections, tables, strict=True), self._prepare_others(selections))

        records = core.Records(n_rows)
        if not all(records.split(table, automatic) for _, table in all_tables()):
            return False
        if automatic:
            if 10 * len(records) < n_rows and not are_measurements(
                self._values_of_keys(all_tables(), len(records))
            ):
                return False
            mask = records.uncopied_rows((table for _, table in all_tables()), self.settings.k)
            if mask is None:
                return False
            n_levels = [0] * self.n_columns
            for selection, table in all_tables():
                for index, column in enumerate(selection):
                    n_levels[column] = table.profile(index)[1]
            if Suspects(~mask, records.first_rows(), n_levels, self._levels).are_natural_ties():
                return False
            self.notes.append(
                f"Dropped {n_rows - mask.sum()} of {n_rows} rows as duplicates: they are copies "
                "of other rows, which would look like dependence. duplicates='keep' keeps them."
            )
        else:
            mask = records.first_rows()
        self.keep(mask)
        self._require_rows("without its repeated rows, the data has")
        return True

    def _values_of_keys(
        self, tables: Iterator[tuple[Ascending, Table]], n_records: int
    ) -> Iterator[NDArray[np.floating[Any]] | None]:
        """The distinct values of each column that tells most records apart; None for labels."""
        for selection, table in tables:
            for index, column in enumerate(selection):
                _, n_levels, is_label, _ = table.profile(index)
                if n_levels >= max(0.9 * n_records, MANY_VALUES):
                    yield None if is_label else np.unique(self.panel([column]).blocks[0])

    def _levels(self, column: int) -> NDArray[np.int32]:
        """Dense ranks from 1, and 0 for missing. Labels are spaced out: none is near another."""
        table = self._prepare([column])
        _, _, is_label, _ = table.profile(0)
        return (table.levels(0) + 1) * (2 if is_label else 1)

    def _prepare_others(self, selections: Sequence[Ascending]) -> Iterator[tuple[Ascending, Table]]:
        if sum(map(len, selections)) < self.n_columns:
            others = sorted(set(range(self.n_columns)).difference(*selections))
            yield from ((panel, self._prepare(panel)) for panel in self.split(others))

    def _require_rows(self, subject: str) -> None:
        k, theiler = self.settings.k, self.settings.theiler
        if self.n_rows <= k:
            raise ValueError(f"k={k} needs more than {k} rows, but {subject} {self.n_rows}")
        if self.rows is None and self.n_rows <= k + 2 * theiler:
            raise ValueError(
                f"k={k} with theiler={theiler} needs more than {k + 2 * theiler} rows, "
                f"but {subject} {self.n_rows}"
            )
