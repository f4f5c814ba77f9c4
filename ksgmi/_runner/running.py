"""Running many estimates, a job at a time, here or on an executor.

Every batch comes through `run`: pairs, permutations, subsamples and the terms of a selection.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows, Tasks
from .._base.options import Settings
from .._base.progress import Progress
from .._data.dataset import (
    PANEL_CELLS,
    Ascending,
    Dataset,
    Panel,
    as_array,
    columns_in,
    positions_in,
)
from .._data.units import mean_of_draws
from .._measures.auto import Estimates, score_table
from .._series.batches import score_in_time
from .components import spell_out

if TYPE_CHECKING:
    from concurrent.futures import Future


# A job on one thread covers about this many rows in all, a fraction of a second's work.
ROWS_PER_JOB = 2**25
MOST_TASKS = 2**16
# Sending a job away costs milliseconds, so those are larger.
REMOTE_FACTOR = 4
# An executor does not say how many workers it has, so it gets jobs for many, as memory allows.
FEWEST_IN_FLIGHT, MOST_IN_FLIGHT = 16, 256
BYTES_IN_FLIGHT = 2**29
REMOTE_TILES_PER_SIDE = 8


class Job(NamedTuple):
    """Estimates of one shape. Each task, followed by the `shared` columns, is one estimate.

    A table's vector variable counts as one column here, its first.
    """

    tasks: Tasks
    widths: Sequence[int]
    """The number of columns of each variable, and then of the condition."""
    shared: Sequence[int] = ()
    seeds: NDArray[np.uint64] | None = None
    """For each task, how to shuffle its first variable."""
    source_rows: NDArray[np.integer] | None = None
    """For each task, the row from which each row takes its first variable."""
    rows: Rows | None = None
    """A subsample of the dataset's rows, in increasing order."""
    k: int | None = None
    """In place of the dataset's."""
    quick: bool = False
    """Under k="auto", whether to score as for a rearrangement, without fitting any model."""

    @property
    def wants_models(self) -> bool:
        return not self.quick and self.seeds is None and self.source_rows is None

    def full_tasks(self) -> Tasks:
        if not self.shared:
            return self.tasks
        tasks = np.empty((len(self.tasks), sum(self.widths)), dtype=np.int32)
        tasks[:, : self.tasks.shape[1]] = self.tasks
        tasks[:, self.tasks.shape[1] :] = self.shared
        return tasks

    def part(self, tasks: slice | NDArray[np.bool_] | Rows) -> Job:
        seeds = None if self.seeds is None else self.seeds[tasks]
        source_rows = None if self.source_rows is None else self.source_rows[tasks]
        return self._replace(tasks=self.tasks[tasks], seeds=seeds, source_rows=source_rows)


class Scored(NamedTuple):
    tasks: Tasks
    nats: Floats
    n_rows: NDArray[np.int32]
    """How many rows each estimate used."""
    evidence: Floats
    """What tests compare; see `Estimates`."""


def run(
    dataset: Dataset, jobs: Iterable[Job], progress: Progress | None = None
) -> Iterator[Scored]:
    """Yield each job's estimates, in order, as means over draws where units touch them."""
    if dataset.further is not None:
        results: Iterable[Scored] = _score_vectors(dataset, dataset.further, jobs)
    elif dataset.units:
        results = (_score_by_unit(dataset, job) for job in jobs)
    elif dataset.settings.executor is None:
        results = (_score_here(dataset, job) for job in jobs)
    else:
        results = _score_elsewhere(dataset, jobs)
    for scored in results:
        yield scored
        if progress is not None:
            progress.advance(len(scored.tasks))


def join(results: Iterable[Scored]) -> Scored:
    first, *others = results
    return Scored(*map(np.concatenate, zip(first, *others, strict=True))) if others else first


def job_size(dataset: Dataset, widths: Sequence[int]) -> int:
    """How many tasks to put in a job."""
    settings = dataset.settings
    size = ROWS_PER_JOB // (dataset.n_rows * sum(widths) ** 3 // 8)
    if settings.executor is not None:
        return REMOTE_FACTOR * min(max(size, 1), MOST_TASKS)
    return min(max(size, 8) * settings.threads, MOST_TASKS)


def cut(job: Job, size: int) -> Iterator[Job]:
    return (job.part(slice(start, start + size)) for start in range(0, len(job.tasks), size))


def column_jobs(
    dataset: Dataset, columns: Ascending, other: Sequence[int], given: Sequence[int] = ()
) -> Iterator[Job]:
    """Each of some columns against one variable, a panel at a time."""
    widths = 1, len(other), len(given)
    for panel in dataset.split(columns):
        job = Job(as_array(panel)[:, None], widths, (*other, *given))
        yield from cut(job, job_size(dataset, widths))


def tile_side(dataset: Dataset, widths: Sequence[int]) -> int:
    """The side of a square of pairs that makes a job."""
    side = math.isqrt(job_size(dataset, widths) - 1) + 1
    panel_width = PANEL_CELLS // dataset.n_rows
    if dataset.is_sparse:
        side = min(max(side, 16), max(4 * panel_width, 4))
    if dataset.settings.executor is not None:
        # There are tiles for many workers, each under the 10 MB that Dask warns about.
        side = min(side, max(min(dataset.n_columns // REMOTE_TILES_PER_SIDE, panel_width), 16))
    return side


def tile_jobs(dataset: Dataset, first: range, second: range) -> Iterator[Job]:
    """All pairs of two spans in square jobs; for one span twice, those above the diagonal."""
    given = dataset.spans["given"]
    widths = 1, 1, len(given)
    side = tile_side(dataset, widths)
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
                yield Job(tasks, widths, given)


def _score_vectors(dataset: Dataset, further: Tasks, jobs: Iterable[Job]) -> Iterator[Scored]:
    """Split each job into jobs of one shape that list every column, and join their results."""
    sent: deque[tuple[Tasks, Rows, int]] = deque()

    def split(job: Job) -> list[Job]:
        order: list[Rows] = []
        parts: list[Job] = []
        for places, tasks, widths in spell_out(job.full_tasks(), job.widths, further):
            order.append(places)
            part = job.part(places)._replace(tasks=tasks, widths=widths, shared=())
            parts += cut(part, job_size(dataset, widths))
        sent.append((job.tasks, np.concatenate(order).argsort(), len(parts)))
        return parts

    results = run(dataset._replace(further=None), chain.from_iterable(map(split, jobs)))
    for first in results:
        tasks, order, n_parts = sent.popleft()
        _, *fields = zip(first, *islice(results, n_parts - 1), strict=True)
        yield Scored(tasks, *(np.concatenate(field)[order] for field in fields))


def _score_by_unit(dataset: Dataset, job: Job) -> Scored:
    """Score each task on the coarsest units that touch it, or else on all the rows."""
    plain, tasks = dataset._replace(units=()), job.full_tasks()
    if job.rows is not None or job.source_rows is not None:  # the caller has seen to the rows
        return join(run(plain, [job]))
    (nats, evidence), n_rows = np.empty((2, len(tasks))), np.empty(len(tasks), dtype=np.int32)
    is_left = np.ones(len(tasks), dtype=bool)
    for units in dataset.units:
        if (touched := is_left & units.touches[tasks].any(axis=1)).any():
            part = job.part(touched)
            draws = list(run(plain, (part._replace(rows=rows) for rows in units.draws)))
            nats[touched] = mean_of_draws([draw.nats for draw in draws])
            evidence[touched] = mean_of_draws([draw.evidence for draw in draws])
            n_rows[touched] = draws[0].n_rows
            is_left &= ~touched
    if (failed := ~is_left & np.isnan(nats)).any():
        # With one row per unit, a key is a label seen once, which tells nothing about other units.
        failed[failed] = ~np.isnan(join(run(plain, [job.part(failed)])).nats)
        nats[failed] = evidence[failed] = 0
    if is_left.any():
        _, nats[is_left], n_rows[is_left], evidence[is_left] = join(run(plain, [job.part(is_left)]))
    return Scored(job.tasks, nats, n_rows, evidence)


def _score_here(dataset: Dataset, job: Job) -> Scored:
    settings, tasks, prepared = dataset.settings, job.full_tasks(), dataset.prepared
    # Taking rows of sorted columns beats sorting anew only if the job needs all those columns.
    can_take = prepared is not None and tasks.size >= len(prepared.columns) == dataset.n_columns
    if settings.auto_theiler or (job.rows is not None and not can_take):
        return Scored(job.tasks, *_score_panel(settings, _pack(dataset, job)))
    table, positions = dataset.table_for(tasks)
    if job.rows is not None:
        table = table.take(job.rows, settings.threads)
    placed = job._replace(tasks=positions, rows=None)
    return Scored(job.tasks, *score_table(settings, table, placed))


def _score_elsewhere(dataset: Dataset, jobs: Iterable[Job]) -> Iterator[Scored]:
    sent: deque[Tasks] = deque()

    def send(job: Job) -> tuple[Panel, Job]:
        sent.append(job.tasks)
        return _pack(dataset, job)

    for estimates in ordered_map(_score_panel, map(send, jobs), dataset.settings):
        yield Scored(sent.popleft(), *estimates)


def _pack(dataset: Dataset, job: Job) -> tuple[Panel, Job]:
    """Just the columns and rows that a job needs, and the job as positions among them."""
    tasks = job.full_tasks()
    selection = columns_in(tasks)
    panel = dataset.panel(selection)
    packed = job._replace(tasks=positions_in(tasks, selection), rows=None)
    return (panel if job.rows is None else panel.take(job.rows)), packed


def _score_panel(settings: Settings, packed: tuple[Panel, Job]) -> Estimates:
    panel, job = packed
    if settings.auto_theiler:
        return score_in_time(settings, panel, job)
    return score_table(settings, panel.prepare(settings), job)


def ordered_map[Item, Result](
    function: Callable[[Settings, Item], Result], items: Iterable[Item], settings: Settings
) -> Iterator[Result]:
    """Apply a function to each item, on the executor if there is one, some items at a time."""
    executor = settings.executor
    if executor is None:
        yield from map(partial(function, settings), items)
        return
    there = partial(function, settings._replace(executor=None, n_threads=settings.n_threads or 1))
    in_flight: deque[Future[Result]] = deque()
    try:
        for item in items:
            in_flight.append(executor.submit(_call_on_copies, there, item))
            room = BYTES_IN_FLIGHT // (1 + _count_bytes(item))
            while len(in_flight) >= min(max(room, FEWEST_IN_FLIGHT), MOST_IN_FLIGHT):
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()
    finally:
        for future in in_flight:
            future.cancel()


def _count_bytes(item: object) -> int:
    if isinstance(item, tuple | list):
        return sum(map(_count_bytes, item))
    return item.nbytes if isinstance(item, np.ndarray) else 0


def _call_on_copies[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    # Dask unpacks arrays wherever they lie in its message, and the kernel needs them aligned.
    return deepcopy(function)(deepcopy(item))
