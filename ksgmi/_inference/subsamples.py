"""The variance of an estimate, from disjoint subsamples (Holmes and Nemenman 2019).

An estimate on one of m disjoint parts varies about m times as much as one on all the rows. A
bootstrap is no substitute: its copied rows are each other's nearest neighbours.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows
from .._base.progress import Progress
from .._data.dataset import Dataset
from .._data.jobs import Job
from .._data.units import Units, mean_of_draws
from .._measures.scoring import score
from .._runner.planning import cut, job_size

SPARE_ROWS = 10
# Stretches of this many correlation times are about independent of each other.
STEPS_PER_PART = 4
# Averaging fewer draws than the estimate does errs on the wide side.
MOST_DRAWS = 8
# A column is sparse if a part has fewer rows than this, times k, that are off its usual value.
ENOUGH_PER_K = 40
SHUFFLES = 40


class Precision(NamedTuple):
    """The degrees of freedom to reach, and the size of a part to aim for, in multiples of k."""

    freedom: int
    rows_per_k: int
    most_parts: int = 10


# Larger parts behave more like the whole, but take more partitions for the same freedom.
FINE = Precision(freedom=72, rows_per_k=80)
ROUGH = Precision(freedom=36, rows_per_k=10)
# The models of k="auto" for vectors are slow, and need many rows to behave as on the whole.
FOR_MODELS = Precision(freedom=12, rows_per_k=80, most_parts=4)


class Errors(NamedTuple):
    """Arrays with one entry for each task of a job."""

    standard_error: Floats
    """In nats; NaN without two parts to compare."""
    freedom: Rows
    part_nats: Floats
    """The mean estimate on a part."""
    is_sparse: NDArray[np.bool_]
    """Whether the estimate rests on a few rows."""


def draw_partitions(
    dataset: Dataset,
    units: Units | None,
    precision: Precision,
    rng: np.random.Generator,
    steps: float = 1,
) -> Rows:
    """Row numbers of shape (partitions, parts, draws, size). A unit's rows stay in one part.

    In a time series the parts are consecutive stretches. A Theiler window says that it is one, and
    so do `steps` rows that are worth one.
    """
    count = dataset.n_rows if units is None else units.per_draw
    k, theiler = dataset.settings.k, dataset.settings.theiler
    smallest = k + max(k, SPARE_ROWS) + 2 * theiler
    if count < 2 * smallest:
        window = f" and theiler={theiler}" if theiler else ""
        raise ValueError(
            f"an error bar with k={k}{window} needs at least {2 * smallest} "
            f"{'complete rows' if units is None else 'units'} to split into subsamples, but there "
            f"are {count}"
        )
    preferred = k * ROUGH.rows_per_k + 8 * theiler if theiler else k * precision.rows_per_k
    preferred = smallest + round(STEPS_PER_PART * steps) if steps > 1 else preferred
    is_series = theiler or steps > 1
    n_parts = min(max(count // preferred, 2), precision.most_parts)
    size = count // n_parts
    n_partitions = 1 if is_series else math.ceil(precision.freedom / (n_parts - 1))
    n_units, partitions = dataset.n_rows if units is None else units.count, []
    for _ in range(n_partitions):
        order = np.arange(n_units) if is_series else rng.permutation(n_units)
        draws = order[None] if units is None else units.dealt(order, MOST_DRAWS)
        partitions.append(draws[:, : n_parts * size].reshape(-1, n_parts, size).swapaxes(0, 1))
    return np.sort(partitions)


def standard_errors(dataset: Dataset, job: Job, partitions: Rows, progress: Progress) -> Errors:
    """The errors of a job's estimates. Parts that cannot be scored are passed over."""
    _, n_parts, _, size = partitions.shape
    jobs = (job._replace(rows=rows) for rows in partitions.reshape(-1, size))
    nats = score(dataset, jobs, progress).nats.reshape(*partitions.shape[:3], -1)
    estimates = mean_of_draws(np.moveaxis(nats, 2, 0))

    counts = np.count_nonzero(~np.isnan(estimates), axis=1, keepdims=True)
    freedom = np.maximum(counts - 1, 0).sum(axis=(0, 1))
    with np.errstate(invalid="ignore"):
        means = np.nansum(estimates, axis=1, keepdims=True) / counts
        variance = np.nansum((estimates - means) ** 2, axis=(0, 1)) / freedom
    k = job.k or dataset.settings.k
    correction = _share_of_limit(n_parts * size, k) / _share_of_limit(size, k)
    errors = np.sqrt(variance / n_parts) * correction

    whole = np.sort(partitions[0, :, 0], axis=None)
    is_sparse = _rest_on_few_rows(dataset, job, whole, ENOUGH_PER_K * k * n_parts)
    if is_sparse.any():
        shuffled = _shuffled_errors(dataset, job.part(is_sparse)._replace(rows=whole))
        errors[is_sparse] = np.maximum(errors[is_sparse], np.nan_to_num(shuffled))
    return Errors(errors, freedom, mean_of_draws(means[:, 0]), is_sparse)


def _rest_on_few_rows(dataset: Dataset, job: Job, rows: Rows, enough: int) -> NDArray[np.bool_]:
    """Whether a task has a column of mostly one value, or of labels that mostly occur once."""
    given = job.widths[-1]
    tasks = job.full_tasks()[:, : sum(job.widths) - given]
    table, positions = dataset.table_for(tasks)
    is_sparse = np.zeros(table.n_columns, dtype=bool)
    for position in np.unique(positions).tolist():
        profile = table.profile(position)
        if profile.is_label or profile.n_levels < profile.n_present:
            counts = np.bincount(table.levels(position)[rows] + 1)[1:]
            usual = max(counts.max(initial=0), profile.is_label * np.count_nonzero(counts == 1))
            is_sparse[position] = counts.sum() - usual < min(enough, usual / 2)
    return np.asarray(is_sparse[positions].any(axis=1))


def _shuffled_errors(dataset: Dataset, job: Job) -> Floats:
    """How far estimates stray from 0 once their first variable is shuffled.

    A part holds too few of a sparse column's other values to scatter as the whole does. So this is
    the least error that such an estimate gets.
    """
    seeds = np.tile(np.arange(1, SHUFFLES + 1, dtype=np.uint64), len(job.tasks))
    shuffles = job._replace(tasks=job.tasks.repeat(SHUFFLES, axis=0), seeds=seeds)
    nats = score(dataset, cut(shuffles, job_size(dataset, job.widths))).nats
    errors: Floats = np.sqrt(mean_of_draws(nats.reshape(-1, SHUFFLES).T ** 2))
    return errors


def _share_of_limit(n_rows: int, k: int) -> float:
    """The share of its limit that √n times the standard error has reached at n rows.

    This is an empirical law. It holds within a few percent for independent variables, and errs on
    the wide side for dependent ones. Without it, 95% intervals cover 89% at n = 1,000.
    """
    return 1 - math.sqrt(k / n_rows)
