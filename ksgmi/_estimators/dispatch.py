"""Choosing the route for a job."""

from typing import TYPE_CHECKING

import numpy as np

from .._base.options import Settings
from .._data.jobs import Estimates, Job
from .._models.series import Series
from .general import score_general
from .pairs import score_pairs
from .windows import is_white, score_in_windows

if TYPE_CHECKING:
    from .._core import Table


def estimate(settings: Settings, table: Table, job: Job) -> Estimates:
    """Score a job whose tasks are full, and hold positions in the table."""
    if job.k is not None:
        settings = settings._replace(k=job.k, auto_k=False)
    if settings.auto_k:
        route = score_pairs if tuple(job.widths) == (1, 1, 0) else _score_each_task
        return route(settings, table, job)
    if not settings.auto_theiler:
        return _published(settings, table, job)
    series, own = Series.for_job(table, job)
    # Judged before any rearrangement, so that a null has the estimator of its statistic.
    white, estimates = is_white(series, own), Estimates.empty(len(job.tasks))
    if white.any():
        estimates.put(white, _published(settings, table, job.part(white)))
    if not white.all():
        estimates.put(~white, score_in_windows(settings, series, own.part(~white)))
    return estimates


def estimate_series(settings: Settings, work: tuple[Series, Job]) -> Estimates:
    """As `estimate`, for delayed copies of series. An integer k keeps their common scale."""
    series, job = work
    if len(series.times) <= settings.k:
        nothing = np.full(len(job.tasks), np.nan)
        return Estimates(nothing, np.zeros(len(job.tasks), dtype=np.int32), nothing)
    if settings.auto_k:
        return estimate(settings, series.raw_table(settings), job)
    return score_in_windows(settings, series, job)


def _published(settings: Settings, table: Table, job: Job) -> Estimates:
    nats, n_rows = table.estimate_batch(
        job.tasks, job.widths, settings, settings.threads, job.seeds, job.source_rows
    )
    return Estimates(nats, n_rows, nats)


def _score_each_task(settings: Settings, table: Table, job: Job) -> Estimates:
    """The rearrangements of one task are scored together, and the other tasks one by one."""

    def varies(column: int) -> bool:
        profile = table.profile(column)
        return profile.n_levels > 1 or profile.n_present < table.n_rows

    places: dict[tuple[int, ...], list[int]] = {}
    for place, columns in enumerate(job.tasks.tolist()):
        places.setdefault(tuple(columns), []).append(place)
    estimates = Estimates.empty(len(job.tasks))
    x_end, y_end = job.widths[0], job.widths[0] + job.widths[1]
    for task, same in places.items():
        x, y, given = (
            tuple(filter(varies, each)) for each in (task[:x_end], task[x_end:y_end], task[y_end:])
        )
        part = job.part(chosen := np.array(same))
        if (len(x), len(y), len(given)) == (1, 1, 0):
            pairs = np.full((len(same), 2), x + y, dtype=np.int32)
            found = score_pairs(settings, table, part._replace(tasks=pairs, widths=(1, 1, 0)))
        else:
            found = score_general(settings, table, (x, y, given), part)
        estimates.put(chosen, found)
    return estimates
