"""Estimates that autocorrelation does not bias: what `theiler="auto"` means.

Rows close in time are close in every slow series at once, which looks like dependence. A Theiler
window of one correlation time removes those neighbours. The others still come in clumps, one for
each time that the series passed by, so a neighbourhood has to hold about a correlation time's
worth of rows as well. To afford that, the rows are dealt into interleaved subsamples, each
searched with a moderate k.
"""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from .._base.arrays import Floats, Rows, Tasks, scaled_columns
from .._base.options import Settings
from .._data.dataset import Dataset
from .._data.jobs import Estimates, Job
from .._models.autocorrelation import correlation_times
from .._models.condition import Condition
from .._models.series import Series, side_by_side
from .._models.variable import Variable, complete_rows_of

if TYPE_CHECKING:
    from .._core import Table

LARGEST_AUTOMATIC_K = 16
# However slow the series, a neighbourhood and a window stay within these shares of the rows.
LARGEST_NEIGHBOURHOOD = 1 / 20
LARGEST_WINDOW = 1 / 4
# Correlation times are rounded to this many per doubling, so that tasks share their subsamples.
TIMES_PER_OCTAVE = 4
SHORTEST_WINDOWED_TIME = 1.5
# A prediction error below this share of a column's spread takes the column's place.
WELL_PREDICTED = 0.6


def score_in_windows(
    settings: Settings, series: Series, job: Job, terms: Floats | None = None
) -> Estimates:
    """The nearest-neighbour estimates. `terms` receives the rows' terms of a single task."""
    tasks, widths, sources = job.tasks, job.widths, job.source_rows
    if settings.auto_theiler and widths[-1] and not settings.auto_k:
        series, tasks = _with_innovations(series, tasks, widths[-1], settings)
    if job.seeds is not None:
        rngs = map(np.random.default_rng, job.seeds)
        sources = np.array([rng.permutation(len(series.times)) for rng in rngs])
    if sources is not None:
        series, tasks = _with_first_from(series, tasks, widths[0], sources)
    plans = np.tile([settings.k, settings.theiler, 1], (len(tasks), 1))
    if settings.auto_theiler:
        steps = correlation_times(series, tasks, widths[:-1])
        plans = plan(settings, steps, _count_complete(series, tasks), series)

    totals, counts = np.zeros(len(tasks)), np.zeros(len(tasks), dtype=np.int32)
    distinct, numbers = np.unique(plans, axis=0, return_inverse=True)
    for number, (k, window, n_subsamples) in enumerate(distinct.tolist()):
        chosen = np.flatnonzero(numbers == number)
        columns, places = np.unique(tasks[chosen], return_inverse=True)
        part = series.columns(columns), Job(places.astype(np.int32), widths)
        fixed = with_window(settings, k, window)
        for rows in interleave(len(series.times), n_subsamples):
            nats, used = _estimate(fixed, *part, rows, terms)
            used[np.isnan(nats)] = 0
            totals[chosen] += np.where(used, nats * used, 0)
            counts[chosen] += used
    nats = totals / np.where(counts, counts, np.nan)
    return Estimates(nats, counts, nats)


def is_white(series: Series, job: Job) -> NDArray[np.bool_]:
    """Which tasks need nothing but the plain estimator."""
    if job.widths[-1]:
        return np.zeros(len(job.tasks), dtype=bool)
    return correlation_times(series, job.tasks, job.widths[:-1]) < SHORTEST_WINDOWED_TIME


def average_in_time(dataset: Dataset, estimate: Callable[[Dataset], float]) -> float:
    """An entropy of a complete dataset's columns, with the window and subsamples that suit them."""
    settings, columns = dataset.settings, np.arange(dataset.n_columns, dtype=np.int32)
    series = Series.of(dataset.table(), range(dataset.n_columns))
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


def _with_innovations(
    series: Series, tasks: Tasks, n_given: int, settings: Settings
) -> tuple[Series, Tasks]:
    """Replace each column that its condition predicts well by the error of that prediction.

    The information is the same. But a slow series differs from its own past by less than the
    radius of a neighbourhood, which hides what else it depends on.
    """
    table, parts, tasks = series.raw_table(settings), [series], tasks.copy()
    places: dict[tuple[int, ...], int] = {}
    for task in tasks:
        given = task[-n_given:][~series.is_label[task[-n_given:]]].tolist()
        for place, column in enumerate(task[:-n_given].tolist() if given else ()):
            if (key := (column, *given)) not in places:
                places[key] = column
                if (errors := _prediction_errors(table, column, given, settings)) is not None:
                    places[key] = len(series.raw) + len(parts) - 1
                    parts.append(Series(errors, errors, np.array([False]), series.times))
            task[place] = places[key]
    return side_by_side(parts), tasks


def _prediction_errors(
    table: Table, column: int, given: list[int], settings: Settings
) -> Floats | None:
    """One row, on the scale of the column, or None if they are not small."""
    rows = complete_rows_of(table, [column, *given])
    if len(rows) <= 3 * (len(given) + 1):
        return None
    variable = Variable.read(table, [column], rows)
    if variable.labels.size or not variable.width:
        return None
    residual = Condition(Variable.read(table, given, rows)).residual(variable)
    if residual.spreads[0] > WELL_PREDICTED:
        return None
    errors = np.full((1, table.n_rows), np.nan)
    errors[:, rows] = residual.variable.z_scores.T if residual.variable.width else 0
    if settings.scale == "normal":
        return scaled_columns(errors.T)
    # Unscaled series can have any unit, and squares of it may overflow.
    quartiles = np.quantile(table.scaled(column)[rows] / 2, [0.16, 0.84])
    return np.asarray(errors * np.ptp(quartiles))


def _with_first_from(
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
    settings: Settings, series: Series, job: Job, rows: Rows, terms: Floats | None
) -> tuple[Floats, NDArray[np.int32]]:
    tasks, widths = job.tasks, job.widths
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
