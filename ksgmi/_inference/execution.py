"""Running estimates on rearranged rows, here or on an executor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Ascending, Dataset, Panel
from .._runtime.options import Settings
from .._runtime.progress import Progress
from .._runtime.runner import ordered_map
from .rows import Floats, Rows

if TYPE_CHECKING:
    from .._core import Table

# This bounds the memory for row maps, and keeps a progress bar moving.
ROWS_PER_JOB = 2**21


class Job(NamedTuple):
    """Tasks, and how to rearrange each one's first variable; see `Table.estimate_batch`."""

    tasks: NDArray[np.integer]
    seeds: NDArray[np.uint64] | None = None
    source_rows: NDArray[np.integer] | None = None


def with_target(positions: Rows, n_features: int, width: int) -> Rows:
    """Tasks that pair features with a target, whose columns follow the features in the table."""
    target = np.broadcast_to(n_features + np.arange(width), (len(positions), width))
    return np.column_stack([positions, target])


def job_slices(dataset: Dataset, n_tasks: int) -> Iterator[slice]:
    size = max(ROWS_PER_JOB // dataset.n_rows, 2) * dataset.settings.threads
    return (slice(start, min(start + size, n_tasks)) for start in range(0, n_tasks, size))


def run_jobs(
    dataset: Dataset,
    columns: Ascending,
    widths: Sequence[int],
    jobs: Iterable[Job],
    progress: Progress,
) -> Floats:
    """All the jobs' estimates, in the user's base. Tasks hold positions in `columns`."""
    settings = dataset.settings
    if settings.executor is None:
        estimate = partial(_estimate, dataset.table(columns), widths)
    else:
        estimate = partial(_prepare_and_estimate, dataset.panel(columns), widths)
    estimates = []
    for nats in ordered_map(estimate, jobs, settings):
        estimates.append(nats)
        progress.advance(len(nats))
    return settings.in_base(np.concatenate(estimates))


def _estimate(table: Table, widths: Sequence[int], settings: Settings, job: Job) -> Floats:
    tasks, seeds, source_rows = job
    return table.estimate_batch(tasks, widths, settings, settings.threads, seeds, source_rows)[0]


def _prepare_and_estimate(
    panel: Panel, widths: Sequence[int], settings: Settings, job: Job
) -> Floats:
    return _estimate(panel.prepare(settings), widths, settings, job)
