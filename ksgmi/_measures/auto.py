"""Choosing the estimator for a job: the published one, or the views of k="auto"."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._base.options import Settings
from .vectors.tasks import score_vectors, score_with_condition, sharpen_pairs

if TYPE_CHECKING:
    from .._core import Table
    from .._runner.running import Job


class Estimates(NamedTuple):
    nats: Floats
    n_rows: NDArray[np.int32]
    evidence: Floats
    """What tests compare: under k="auto" about a chi-squared of one degree, and else the nats."""


def score_table(settings: Settings, table: Table, job: Job) -> Estimates:
    """Score a job whose tasks are full, and hold positions in the table."""
    if job.k is not None:
        settings = settings._replace(k=job.k, auto_k=False)
    arguments = job.tasks, job.widths, settings, settings.threads, job.seeds, job.source_rows
    if not settings.auto_k:
        nats, n_rows = table.estimate_batch(*arguments)
        return Estimates(nats, n_rows, nats)
    if tuple(job.widths) != (1, 1, 0):
        return _score_each_task(settings, table, job)
    evidence = np.empty(len(job.tasks))
    nats, n_rows = table.estimate_batch(*arguments, evidence)
    if job.wants_models:
        sharpen_pairs(table, job.tasks, nats, n_rows, settings.theiler)
    return Estimates(nats, n_rows, evidence)


def _score_each_task(settings: Settings, table: Table, job: Job) -> Estimates:
    """The rearrangements of one task are scored together, and the other tasks one by one."""
    count = len(job.tasks)
    estimates = Estimates(np.empty(count), np.empty(count, dtype=np.int32), np.empty(count))
    places: dict[tuple[int, ...], list[int]] = {}
    for place, columns in enumerate(job.tasks.tolist()):
        places.setdefault(tuple(columns), []).append(place)
    x_end, y_end = job.widths[0], job.widths[0] + job.widths[1]
    for task, same in places.items():
        part = job.part(np.array(same))
        x, y, given = task[:x_end], task[x_end:y_end], task[y_end:]
        estimates.nats[same], estimates.n_rows[same], estimates.evidence[same] = (
            score_with_condition(table, x, y, given, settings, part)
            if given
            else score_vectors(table, x, y, settings, part)
        )
    return estimates
