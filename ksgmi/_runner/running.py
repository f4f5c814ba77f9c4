"""Running many estimates, a job at a time, here or on an executor.

Every batch comes through `run`: pairs, permutations, subsamples and the terms of a selection.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from .._base.arrays import Rows, Tasks
from .._base.options import Settings
from .._base.progress import Progress
from .._data.dataset import (
    Dataset,
    Panel,
    columns_in,
    positions_in,
)
from .._data.jobs import Estimates, Job, Scored
from .._data.units import mean_of_draws
from .._data.weights import WeightedUnits, stretched
from .components import spell_out
from .executors import ordered_map
from .planning import cut, job_size

if TYPE_CHECKING:
    from .._core import Table

type Estimator = Callable[[Settings, Table, Job], Estimates]
"""Scores a job whose tasks are full, and hold positions in the table."""


def run(
    estimate: Estimator, dataset: Dataset, jobs: Iterable[Job], progress: Progress | None = None
) -> Iterator[Scored]:
    """Yield each job's estimates, in order, as means over draws where units touch them."""
    if dataset.further is not None:
        results: Iterable[Scored] = _score_vectors(estimate, dataset, dataset.further, jobs)
    elif dataset.units:
        results = (_score_by_unit(estimate, dataset, job) for job in jobs)
    elif dataset.settings.executor is None:
        results = (_score_here(estimate, dataset, job) for job in jobs)
    else:
        results = _score_elsewhere(estimate, dataset, jobs)
    for scored in results:
        yield scored
        if progress is not None:
            progress.advance(len(scored.tasks))


def join(results: Iterable[Scored]) -> Scored:
    first, *others = results
    return Scored(*map(np.concatenate, zip(first, *others, strict=True))) if others else first


def _score_vectors(
    estimate: Estimator, dataset: Dataset, further: Tasks, jobs: Iterable[Job]
) -> Iterator[Scored]:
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

    results = run(estimate, dataset._replace(further=None), chain.from_iterable(map(split, jobs)))
    for first in results:
        tasks, order, n_parts = sent.popleft()
        _, *fields = zip(first, *islice(results, n_parts - 1), strict=True)
        yield Scored(tasks, *(np.concatenate(field)[order] for field in fields))


def _score_by_unit(estimate: Estimator, dataset: Dataset, job: Job) -> Scored:
    """Score each task on the coarsest units that touch it, or else on all the rows."""
    plain, tasks = dataset._replace(units=()), job.full_tasks()
    if job.rows is not None or job.source_rows is not None:  # the caller has seen to the rows
        return join(run(estimate, plain, [job]))
    (nats, evidence), n_rows = np.empty((2, len(tasks))), np.empty(len(tasks), dtype=np.int32)
    is_left = np.ones(len(tasks), dtype=bool)
    for units in dataset.units:
        if (touched := is_left & units.touches[tasks].any(axis=1)).any():
            part = job.part(touched)
            draws = list(run(estimate, plain, (part._replace(rows=rows) for rows in units.draws)))
            nats[touched] = mean_of_draws([draw.nats for draw in draws])
            evidence[touched] = mean_of_draws([draw.evidence for draw in draws])
            n_rows[touched] = draws[0].n_rows
            if isinstance(units, WeightedUnits):
                left = units.noise_left(*dataset.table_for(tasks[touched]), job.widths)
                evidence[touched] = stretched(evidence[touched], left, dataset.settings)
            is_left &= ~touched
    if (failed := ~is_left & np.isnan(nats)).any():
        # With one row per unit, a key is a label seen once, which tells nothing about other units.
        failed[failed] = ~np.isnan(join(run(estimate, plain, [job.part(failed)])).nats)
        nats[failed] = evidence[failed] = 0
    if is_left.any():
        _, nats[is_left], n_rows[is_left], evidence[is_left] = join(
            run(estimate, plain, [job.part(is_left)])
        )
    return Scored(job.tasks, nats, n_rows, evidence)


def _score_here(estimate: Estimator, dataset: Dataset, job: Job) -> Scored:
    settings, tasks, prepared = dataset.settings, job.full_tasks(), dataset.prepared
    # Taking rows of sorted columns beats sorting anew only if the job needs all those columns.
    can_take = prepared is not None and tasks.size >= len(prepared.columns) == dataset.n_columns
    if job.rows is not None and not can_take:
        return Scored(job.tasks, *_score_panel(estimate, settings, _pack(dataset, job)))
    table, positions = dataset.table_for(tasks)
    if job.rows is not None:
        table = table.take(job.rows, settings.threads)
    placed = job._replace(tasks=positions, rows=None)
    return Scored(job.tasks, *estimate(settings, table, placed))


def _score_elsewhere(
    estimate: Estimator, dataset: Dataset, jobs: Iterable[Job]
) -> Iterator[Scored]:
    sent: deque[Tasks] = deque()

    def send(job: Job) -> tuple[Panel, Job]:
        sent.append(job.tasks)
        return _pack(dataset, job)

    for estimates in ordered_map(
        partial(_score_panel, estimate), map(send, jobs), dataset.settings
    ):
        yield Scored(sent.popleft(), *estimates)


def _pack(dataset: Dataset, job: Job) -> tuple[Panel, Job]:
    """Just the columns and rows that a job needs, and the job as positions among them."""
    tasks = job.full_tasks()
    selection = columns_in(tasks)
    panel = dataset.panel(selection)
    packed = job._replace(tasks=positions_in(tasks, selection), rows=None)
    return (panel if job.rows is None else panel.take(job.rows)), packed


def _score_panel(estimate: Estimator, settings: Settings, packed: tuple[Panel, Job]) -> Estimates:
    panel, job = packed
    return estimate(settings, panel.prepare(settings), job)
