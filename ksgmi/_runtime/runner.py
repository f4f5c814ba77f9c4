"""Running many estimates, a job at a time, here or on an executor.

A job is an int32 array of tasks. Each task lists the dataset's columns that vary from one estimate
to the next; the `shared` columns, a target or a condition, complete it.
"""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import PANEL_CELLS, Ascending, Dataset, Panel
from .._data.failures import Failures, require_usable
from .options import Settings
from .progress import Progress

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from .._core import Table

Item = TypeVar("Item")
Result = TypeVar("Result")
Tasks: TypeAlias = NDArray[np.int32]
Estimates: TypeAlias = tuple[NDArray[np.float64], NDArray[np.int32]]
"""In nats, and the rows that each one used."""

# A job on one thread covers about this many rows in all, a fraction of a second's work.
ROWS_PER_JOB = 2**25
MOST_TASKS = 2**16
# Sending a job away costs milliseconds, so those are larger.
REMOTE_FACTOR = 4


class Scored(NamedTuple):
    tasks: Tasks
    scores: NDArray[np.float64]
    n_rows: NDArray[np.int32]


class Runner:
    """Scores tasks that draw on `columns`, each with the same target and condition."""

    def __init__(self, dataset: Dataset, columns: Ascending, target: str | None = None) -> None:
        self.dataset, self.columns = dataset, columns
        given = dataset.spans["given"]
        self.shared = range(dataset.spans[target].start, given.stop) if target else given
        self.widths = (1, len(self.shared) - len(given) if target else 1, len(given))
        self._shared_table: Table | None = None
        self._resident: Table | None = None

    @property
    def job_size(self) -> int:
        """How many tasks to put in a job."""
        settings = self.dataset.settings
        size = ROWS_PER_JOB // (self.dataset.n_rows * sum(self.widths) ** 3 // 8)
        if settings.executor is not None:
            return REMOTE_FACTOR * min(max(size, 1), MOST_TASKS)
        return min(max(size, 8) * settings.threads, MOST_TASKS)

    @property
    def tile_side(self) -> int:
        """The side of a square of pairs that makes a job."""
        side = math.isqrt(self.job_size - 1) + 1
        panel_width = PANEL_CELLS // self.dataset.n_rows
        if any(argument.sparse for argument in self.dataset.arguments):
            side = min(max(side, 16), max(4 * panel_width, 4))
        if (executor := self.dataset.settings.executor) is not None:
            # Each worker gets several tiles, under the 10 MB that Dask warns about.
            balanced = len(self.columns) // math.isqrt(16 * count_workers(executor))
            side = min(side, max(min(balanced, panel_width), 16))
        return side

    def keep_resident(self) -> Table | None:
        """Sort all the columns now, once for all jobs, unless they are sparse or go elsewhere."""
        dataset = self.dataset
        if dataset.settings.executor is None and not any(each.sparse for each in dataset.arguments):
            self._resident = self._prepare(self.columns)
        return self._resident

    def run(self, jobs: Iterable[Tasks], n_tasks: int) -> Iterator[Scored]:
        """Yield each job's scores in order, in the user's base, and note the failures."""
        settings, failures = self.dataset.settings, Failures(self.dataset)
        if settings.executor is None:
            results: Iterable[Scored] = map(self._score_here, jobs)
        else:
            results = self._score_elsewhere(jobs)
        with Progress(n_tasks, settings.progress) as progress:
            for tasks, nats, n_rows in results:
                failures.add(tasks, nats)
                yield Scored(tasks, settings.in_base(nats), n_rows)
                progress.advance(len(tasks))
        failures.note()

    def run_all(self, jobs: Iterable[Tasks], n_tasks: int) -> Scored:
        """Like `run`, with the results joined."""
        first, *others = self.run(jobs, n_tasks)
        return Scored(*map(np.concatenate, zip(first, *others, strict=True))) if others else first

    def _prepare(self, selection: Ascending) -> Table:
        """A table of some columns, followed by the shared ones."""
        if not self.shared:
            return self.dataset.table(selection)
        if self._shared_table is not None:
            return self.dataset.table(selection) + self._shared_table
        table, self._shared_table = self.dataset.tables(selection, self.shared)
        require_usable(self.dataset, self.shared, self._shared_table)
        return table + self._shared_table

    def _score_here(self, tasks: Tasks) -> Scored:
        if self._resident is None:
            selection = columns_in(tasks)
            table = self._prepare(selection)
        else:
            selection, table = self.columns, self._resident
        positions = _positions(tasks, selection)
        return Scored(tasks, *_estimate(table, positions, self.widths, self.dataset.settings))

    def _score_elsewhere(self, jobs: Iterable[Tasks]) -> Iterator[Scored]:
        dataset = self.dataset
        # Bad values and repeated rows concern the whole dataset, so they are found here first.
        for selection in dataset.split(self.columns):
            self._prepare(selection)
        sent: deque[Tasks] = deque()

        def send(tasks: Tasks) -> tuple[Panel, Tasks]:
            sent.append(tasks)
            return pack(dataset, tasks, self.shared)

        score = partial(score_packed, self.widths)
        for estimates in ordered_map(score, map(send, jobs), dataset.settings):
            yield Scored(sent.popleft(), *estimates)


def ordered_map(
    function: Callable[[Settings, Item], Result], items: Iterable[Item], settings: Settings
) -> Iterator[Result]:
    """Apply a function to each item, on the executor if there is one, a few items at a time."""
    executor = settings.executor
    if executor is None:
        yield from map(partial(function, settings), items)
        return
    there = settings._replace(executor=None, n_threads=settings.n_threads or 1)
    most_in_flight = max(2 * count_workers(executor), 16)
    in_flight: deque[Future[Result]] = deque()
    try:
        for item in items:
            in_flight.append(executor.submit(_call_on_copies, partial(function, there), item))
            if len(in_flight) == most_in_flight:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()
    finally:
        for future in in_flight:
            future.cancel()


def _call_on_copies(function: Callable[[Item], Result], item: Item) -> Result:
    # Dask unpacks arrays wherever they lie in its message, and the kernel needs them aligned.
    return deepcopy(function)(deepcopy(item))


def count_workers(executor: Executor) -> int:
    """How many jobs an executor runs at once. The interface does not say, so this is a guess."""
    client = getattr(executor, "_client", None)
    if client is not None and hasattr(client, "nthreads"):  # Dask
        return int(sum(client.nthreads().values())) or 1
    return getattr(executor, "_max_workers", None) or os.cpu_count() or 1


def columns_in(tasks: Tasks) -> Ascending:
    low = int(tasks.min())
    counts = np.bincount(tasks.ravel() - low)
    (used,) = counts.nonzero()
    return range(low, low + len(used)) if len(used) == len(counts) else (used + low).tolist()


def _positions(tasks: Tasks, selection: Ascending) -> Tasks:
    """Renumber tasks for a table of the selected columns."""
    if isinstance(selection, range):
        return tasks - np.int32(selection.start) if selection.start else tasks
    lookup = np.empty(selection[-1] + 1, dtype=np.int32)
    lookup[selection] = np.arange(len(selection))
    return lookup[tasks]


def pack(dataset: Dataset, tasks: Tasks, shared: range = range(0)) -> tuple[Panel, Tasks]:
    """Tasks together with just the columns that they need."""
    selection = columns_in(tasks)
    return dataset.panel([*selection, *shared]), _positions(tasks, selection)


def score_packed(widths: Sequence[int], settings: Settings, job: tuple[Panel, Tasks]) -> Estimates:
    panel, tasks = job
    return _estimate(panel.prepare(settings), tasks, widths, settings)


def _estimate(table: Table, tasks: Tasks, widths: Sequence[int], settings: Settings) -> Estimates:
    """Complete each task with the last columns of the table, and score it."""
    n_shared = sum(widths) - tasks.shape[1]
    if n_shared:
        complete = np.empty((len(tasks), sum(widths)), dtype=np.int32)
        complete[:, :-n_shared] = tasks
        complete[:, -n_shared:] = np.arange(table.n_columns - n_shared, table.n_columns)
        tasks = complete
    return table.estimate_batch(tasks, widths, settings, settings.threads)


def tiles(first: range, second: range, side: int) -> Iterator[Tasks]:
    """All pairs of two spans in square jobs; for one span twice, those above the diagonal."""
    for top in range(first.start, first.stop, side):
        rows = np.arange(top, min(top + side, first.stop), dtype=np.int32)
        for left in range(top if first == second else second.start, second.stop, side):
            columns = np.arange(left, min(left + side, second.stop), dtype=np.int32)
            pairs = np.empty((len(rows), len(columns), 2), dtype=np.int32)
            pairs[..., 0], pairs[..., 1] = rows[:, None], columns
            tasks = pairs.reshape(-1, 2)
            if left == top:
                tasks = tasks.compress(tasks[:, 0] < tasks[:, 1], axis=0)
            if len(tasks):
                yield tasks
