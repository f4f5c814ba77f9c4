"""The variance of an estimate, from disjoint subsamples (Holmes and Nemenman 2019).

An estimate on one of m disjoint parts varies about m times as much as one on all the rows. A
bootstrap is no substitute: its copied rows are each other's nearest neighbours.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._data.arrays import Floats, Rows
from .._data.dataset import Dataset
from .._runtime.progress import Progress
from .._runtime.runner import Job, join, run

MOST_PARTS = 10
SPARE_ROWS = 10


class Precision(NamedTuple):
    """The degrees of freedom to reach, and the size of a part to aim for, in multiples of k."""

    freedom: int
    rows_per_k: int


# Larger parts behave more like the whole, but take more partitions for the same freedom.
FINE = Precision(freedom=72, rows_per_k=80)
ROUGH = Precision(freedom=36, rows_per_k=10)


def draw_partitions(dataset: Dataset, precision: Precision, rng: np.random.Generator) -> Rows:
    """Row numbers of shape (partitions, parts, size).

    A Theiler window says that rows are ordered, so the parts are then consecutive stretches.
    """
    n_rows, k, theiler = dataset.n_rows, dataset.settings.k, dataset.settings.theiler
    smallest = k + max(k, SPARE_ROWS) + 2 * theiler
    if n_rows < 2 * smallest:
        window = f" and theiler={theiler}" if theiler else ""
        raise ValueError(
            f"an error bar with k={k}{window} needs at least {2 * smallest} complete rows to "
            f"split into subsamples, but there are {n_rows}"
        )
    preferred = k * ROUGH.rows_per_k + 8 * theiler if theiler else k * precision.rows_per_k
    n_parts = min(max(n_rows // preferred, 2), MOST_PARTS)
    size = n_rows // n_parts
    if theiler:
        return np.arange(n_parts * size).reshape(1, n_parts, size)
    partitions = np.empty(
        (math.ceil(precision.freedom / (n_parts - 1)), n_parts, size), dtype=np.intp
    )
    for partition in partitions:
        partition[:] = rng.permutation(n_rows)[: partition.size].reshape(partition.shape)
    partitions.sort()
    return partitions


def standard_errors(
    dataset: Dataset, job: Job, partitions: Rows, progress: Progress
) -> tuple[Floats, Rows]:
    """The error of each of a job's estimates, in the user's base, and its degrees of freedom.

    Parts that cannot be scored are passed over. Without two parts to compare an error is NaN.
    """
    jobs = (job._replace(rows=rows) for partition in partitions for rows in partition)
    nats = join(run(dataset, jobs, progress)).nats
    estimates = dataset.settings.in_base(nats.reshape(*partitions.shape[:2], len(job.tasks)))

    counts = np.count_nonzero(~np.isnan(estimates), axis=1, keepdims=True)
    freedom = np.maximum(counts - 1, 0).sum(axis=(0, 1))
    with np.errstate(invalid="ignore"):
        means = np.nansum(estimates, axis=1, keepdims=True) / counts
        variance = np.nansum((estimates - means) ** 2, axis=(0, 1)) / freedom
    _, n_parts, size = partitions.shape
    k = job.k or dataset.settings.k
    correction = _share_of_limit(n_parts * size, k) / _share_of_limit(size, k)
    return np.sqrt(variance / n_parts) * correction, freedom


def _share_of_limit(n_rows: int, k: int) -> float:
    """The share of its limit that √n times the standard error has reached at n rows.

    This is an empirical law. It holds within a few percent for independent variables, and errs on
    the wide side for dependent ones. Without it, 95% intervals cover 89% at n = 1,000.
    """
    return 1 - math.sqrt(k / n_rows)
