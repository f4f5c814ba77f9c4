"""k="auto" for two columns without a condition, whose views the kernel computes."""

from typing import TYPE_CHECKING

import numpy as np

from .._base.arrays import Floats
from .._base.backend import core
from .._base.options import Settings
from .._data.jobs import Estimates, Job
from .._models.autocorrelation import correlation_times
from .._models.series import Series
from .curves import add_curve_views
from .neighbours import neighbour_noise
from .windows import SHORTEST_WINDOWED_TIME, score_in_windows

if TYPE_CHECKING:
    from .._core import Table


def score_pairs(settings: Settings, table: Table, job: Job) -> Estimates:
    if not (settings.theiler or settings.auto_theiler):
        return _score_independent_rows(settings, table, job)
    series, own = Series.for_job(table, job)
    steps, estimates = correlation_times(series, own.tasks, (1, 1)), Estimates.empty(len(job.tasks))
    if (white := steps < SHORTEST_WINDOWED_TIME).any():
        plain = settings._replace(theiler=0)
        estimates.put(white, _score_independent_rows(plain, table, job.part(white)))
    if (slow := ~white).any():
        coarse, steps = _views(settings, table, job.part(slow), steps[slow]), steps[slow]
        fine, n_rows = (
            score_in_windows(settings, series, own.part(slow)).nats,
            coarse.n_rows.clip(1),
        )
        nats, evidence = core.with_fine_view(
            (coarse.nats, coarse.evidence), n_rows / steps, fine, neighbour_noise(n_rows, steps)
        )
        estimates.put(slow, (np.where(np.isnan(fine), fine, nats), coarse.n_rows, evidence))
    return estimates


def _score_independent_rows(settings: Settings, table: Table, job: Job) -> Estimates:
    estimates = _views(settings, table, job)
    if job.wants_models:
        add_curve_views(table, job.tasks, estimates.nats, estimates.n_rows)
    return estimates


def _views(settings: Settings, table: Table, job: Job, steps: Floats | None = None) -> Estimates:
    evidence = np.empty(len(job.tasks))
    nats, n_rows = table.estimate_batch(
        job.tasks,
        job.widths,
        settings,
        settings.threads,
        job.seeds,
        job.source_rows,
        evidence,
        steps,
    )
    return Estimates(nats, n_rows, evidence)
