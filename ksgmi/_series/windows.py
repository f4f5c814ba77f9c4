"""Estimates that autocorrelation does not bias: what `theiler="auto"` means.

Rows close in time are close in every slow series at once, which looks like dependence. A Theiler
window of one correlation time removes those neighbours. The others still come in clumps, one for
each time that the series passed by, so a neighbourhood has to hold about a correlation time's
worth of rows as well. To afford that, the rows are dealt into interleaved subsamples, each
searched with a moderate k.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from .._base.arrays import Floats, Rows, Tasks, distinct_rows
from .._base.options import Settings
from .._data.dataset import Dataset
from .innovations import with_innovations
from .persistence import correlation_times
from .series import Series, side_by_side

LARGEST_AUTOMATIC_K = 16
# However slow the series, a neighbourhood and a window stay within these shares of the rows.
LARGEST_NEIGHBOURHOOD = 1 / 20
LARGEST_WINDOW = 1 / 4
# Correlation times are rounded to this many per doubling, so that tasks share their subsamples.
TIMES_PER_OCTAVE = 4
SHORTEST_WINDOWED_TIME = 1.5


class SeriesJob(NamedTuple):
    series: Series
    tasks: Tasks
    widths: Sequence[int]


def estimate_series(
    settings: Settings, job: SeriesJob, terms: Floats | None = None
) -> tuple[Floats, NDArray[np.int32]]:
    """Each task's nats and rows used. `terms` receives the rows' terms of a single task."""
    series, tasks, widths = job
    if len(series.times) <= settings.k:
        return np.full(len(tasks), np.nan), np.zeros(len(tasks), dtype=np.int32)
    n_rows = _count_complete(series, tasks)
    plans = np.tile([settings.k, settings.theiler, 1], (len(tasks), 1))
    if settings.auto_theiler:
        is_determined = np.zeros(len(tasks), dtype=bool)
        if widths[-1]:
            series, tasks, is_determined = with_innovations(series, tasks, widths[-1], settings)
        steps = correlation_times(series, tasks, widths[:-1])
        plans = plan(settings, steps, n_rows, series)
        if settings.auto_k:  # a determined variable makes an estimate fall short by about 0.3 / k
            wide = np.minimum(LARGEST_AUTOMATIC_K, LARGEST_NEIGHBOURHOOD * n_rows / plans[:, 2])
            plans[:, 0] = np.maximum(plans[:, 0], is_determined * wide)

    totals, counts = np.zeros(len(tasks)), np.zeros(len(tasks), dtype=np.int32)
    distinct, numbers = distinct_rows(plans)
    for number, (k, window, n_subsamples) in enumerate(distinct.tolist()):
        chosen = np.flatnonzero(numbers == number)
        columns, places = np.unique(tasks[chosen], return_inverse=True)
        part = SeriesJob(series.columns(columns), places.astype(np.int32), widths)
        fixed = with_window(settings, k, window)
        for rows in interleave(len(series.times), n_subsamples):
            nats, used = _estimate(fixed, part, rows, terms)
            used[np.isnan(nats)] = 0
            totals[chosen] += np.where(used, nats * used, 0)
            counts[chosen] += used
    return totals / np.where(counts, counts, np.nan), counts


def is_white(job: SeriesJob) -> NDArray[np.bool_]:
    """Which tasks need nothing but the plain estimator."""
    if job.widths[-1]:
        return np.zeros(len(job.tasks), dtype=bool)
    return correlation_times(job.series, job.tasks, job.widths[:-1]) < SHORTEST_WINDOWED_TIME


def average_in_time(dataset: Dataset, estimate: Callable[[Dataset], float]) -> float:
    """An entropy of a complete dataset's columns, with the window and subsamples that suit them."""
    settings, columns = dataset.settings, np.arange(dataset.n_columns, dtype=np.int32)
    series = series_of(dataset)
    steps = correlation_times(series, np.tile(columns, (1, 2)), [len(columns)] * 2)
    k, window, count = plan(settings, steps, np.array([dataset.n_rows]), series)[0].tolist()
    if not window:
        return estimate(dataset._replace(settings=settings._replace(auto_theiler=False)))
    windowed = dataset._replace(settings=with_window(settings, k, window))
    estimates = [
        estimate(windowed.with_rows(rows)) - hidden_share(series.times[rows], window)
        for rows in interleave(dataset.n_rows, count)
    ]
    return float(np.mean(estimates))


def series_of(dataset: Dataset) -> Series:
    return Series.of(dataset.panel(range(dataset.n_columns)), dataset.table())


def with_first_from(
    series: Series, tasks: Tasks, width: int, source_rows: Iterable[NDArray[np.integer]]
) -> tuple[Series, Tasks]:
    """Give each task a copy of its first variable, with the values of other rows."""
    copies = [
        series.columns(task[:width]).rows(rows)
        for task, rows in zip(tasks, source_rows, strict=True)
    ]
    firsts = np.arange(len(tasks) * width, dtype=np.int32).reshape(-1, width)
    return side_by_side([*copies, series]), np.c_[firsts, tasks[:, width:] + np.int32(firsts.size)]


def with_window(settings: Settings, k: int, window: int) -> Settings:
    return settings._replace(k=k, theiler=window, auto_k=False, auto_theiler=False)


def plan(settings: Settings, steps: Floats, n_rows: Rows, series: Series) -> Rows:
    """Choose k, the window and the number of subsamples for each correlation time."""
    steps = np.exp2(np.round(np.log2(steps) * TIMES_PER_OCTAVE) / TIMES_PER_OCTAVE)
    n_steps = series.times[-1] - series.times[0] + 1
    widest = np.minimum(LARGEST_WINDOW * n_rows, (n_rows - settings.k - 1) // 2)
    window = np.minimum(steps - 1, widest).round().clip(0)
    clump = np.minimum(steps * n_rows / n_steps, LARGEST_NEIGHBOURHOOD * n_rows)
    if settings.auto_k:
        n_subsamples = np.ceil(clump / LARGEST_AUTOMATIC_K).clip(1)
        k = (clump / n_subsamples).round().clip(settings.k)
    else:
        k, n_subsamples = np.full(len(steps), settings.k), (clump / settings.k).round().clip(1)
    return np.column_stack([k, window, n_subsamples]).astype(np.intp)


def interleave(n_rows: int, count: int) -> list[Rows]:
    """Deal each run of `count` rows to as many subsamples.

    The order is scrambled, because a fixed stride would see a cycle at only one of its phases.
    """
    places = np.arange(math.ceil(n_rows / count) * count).reshape(-1, count)
    hands = places.T if count == 1 else np.random.default_rng(0).permuted(places, axis=1).T
    return [hand[hand < n_rows] for hand in hands]


def hidden_share(times: Rows, window: int) -> float:
    """ψ(N) less the mean of ψ(rows that a row can see): what the kernel's ψ(N) adds in a window."""
    n_hidden = times.searchsorted(times + window, "right") - times.searchsorted(times - window) - 1
    return float(digamma(len(times)) - digamma(len(times) - n_hidden).mean())


def _count_complete(series: Series, tasks: Tasks) -> Rows:
    is_missing = np.isnan(series.scaled)
    n_rows = np.full(len(tasks), len(series.times))
    for task in np.flatnonzero(np.asarray(is_missing.any(axis=1))[tasks].any(axis=1)):
        n_rows[task] -= np.count_nonzero(is_missing[tasks[task]].any(axis=0))
    return n_rows


def _estimate(
    settings: Settings, job: SeriesJob, rows: Rows, terms: Floats | None
) -> tuple[Floats, NDArray[np.int32]]:
    series, tasks, widths = job
    table = series.table(settings, rows)
    nats, used = table.estimate_batch(tasks, widths, settings, settings.threads)
    excess = np.zeros(len(tasks))
    if settings.theiler:
        # Only estimates without a condition have ψ(N), and none with a constant variable.
        varies = np.array([table.profile(column).n_levels > 1 for column in range(table.n_columns)])
        has_excess = ~varies[tasks[:, sum(widths[:-1]) :]].any(axis=1) & (nats != 0) & (used > 0)
        times = series.times[rows]
        excess[has_excess] = hidden_share(times, settings.theiler) if has_excess.any() else 0
        for task in np.flatnonzero(has_excess & (used < len(rows))):
            complete = ~np.isnan(series.scaled[np.ix_(tasks[task], rows)]).any(axis=0)
            excess[task] = hidden_share(times[complete], settings.theiler)
        excess *= len(widths) - 2
    if terms is not None:
        local = np.full(len(rows), np.nan)
        series.columns(tasks[0]).table(settings, rows).estimate(
            widths, settings, settings.threads, local
        )
        terms[rows] = local - excess[0]
    return nats - excess, used
