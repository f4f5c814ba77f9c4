"""The runner's jobs under `theiler="auto"`."""

from typing import TYPE_CHECKING

import numpy as np

from .._base.options import Settings
from .._data.dataset import Panel
from .._measures.auto import Estimates, score_table
from .series import Series
from .windows import SeriesJob, estimate_series, is_white, with_first_from

if TYPE_CHECKING:
    from .._runner.running import Job


def score_in_time(settings: Settings, panel: Panel, job: Job) -> Estimates:
    """Like `score_table`, with a window for each task that has autocorrelation."""
    table, count = panel.prepare(settings), len(job.tasks)
    series = Series.of(panel, table)
    nats, n_rows, evidence = np.empty(count), np.empty(count, dtype=np.int32), np.empty(count)
    # Judged before any rearrangement, so that a null has the estimator of its statistic.
    white = is_white(SeriesJob(series, job.tasks, job.widths))
    if white.any():
        nats[white], n_rows[white], evidence[white] = score_table(settings, table, job.part(white))
    if (slow := ~white).any():
        nats[slow], n_rows[slow], evidence[slow] = _score_slow(settings, series, job.part(slow))
    return Estimates(nats, n_rows, evidence)


def _score_slow(settings: Settings, series: Series, job: Job) -> Estimates:
    if job.k is not None:
        settings = settings._replace(k=job.k, auto_k=False)
    tasks, sources = job.tasks, job.source_rows
    if job.seeds is not None:
        sources = np.array(
            [np.random.default_rng(s).permutation(len(series.times)) for s in job.seeds]
        )
    if sources is not None:
        series, tasks = with_first_from(series, tasks, job.widths[0], sources)
    nats, n_rows = estimate_series(settings, SeriesJob(series, tasks, job.widths))
    # Twice the log-likelihood ratio is the scale of the other tasks' evidence.
    return Estimates(nats, n_rows, 2 * n_rows * nats if settings.auto_k else nats)
