"""Cutting a batch into jobs of a fraction of a second each."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._data.dataset import (
    PANEL_CELLS,
    Ascending,
    Dataset,
    as_array,
)
from .._data.jobs import Job

# A job on one thread covers about this many rows in all, a fraction of a second's work.
ROWS_PER_JOB = 2**25
MOST_TASKS = 2**16
REGRESSION_FACTOR = 16
# Sending a job away costs milliseconds, so those are larger.
REMOTE_FACTOR = 4
REMOTE_TILES_PER_SIDE = 8


def job_size(dataset: Dataset, widths: Sequence[int]) -> int:
    """How many tasks to put in a job."""
    settings = dataset.settings
    size = ROWS_PER_JOB // (dataset.n_rows * sum(widths) ** 3 // 8)
    if settings.auto_k and sum(widths) > 2:  # each task takes regressions
        size //= REGRESSION_FACTOR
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
