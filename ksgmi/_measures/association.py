"""One scale from 0 to 1 for every kind of column."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Levels
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    parse_options,
)
from .._data.dataset import Dataset, read
from .._data.jobs import Job
from .._data.results import DataFrame
from .._data.screening import screen
from .._runner.planning import cut, job_size
from .batch import fill_matrix, labelled_matrix, result_matrix
from .scoring import score


@entry_point
def association_matrix(
    X: Any,
    Y: Any = None,
    *,
    groups: Any = None,
    weights: Any = None,
    k: Neighbours = "auto",
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "category",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> NDArray[np.floating[Any]] | DataFrame:
    """Measure from 0 to 1 how strongly each pair of a mixed table's columns is related.

    An association is √(1 − exp(−2 I)), divided by the most that this can be: its value for the
    poorer of the two columns against itself (after Joe 1989). It is |ρ| for a Gaussian pair, and 1
    where either column is a copy or a function of the other.

    Parameters
    ----------
    X : array-like of shape (n, p) or (n, p, d), or dict
        As for `mutual_info_matrix`. By default a gap is a value of its own.
    Y : array-like of shape (n, q) or (n, q, d), or dict, optional
    {options}

    Returns
    -------
    ndarray or DataFrame of shape (p, p) or (p, q)
        Without `Y` the matrix is symmetric, with 1 on its diagonal. A constant column gets 0
        elsewhere. One that cannot be scored gets NaN, and a `DataWarning` says why.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b = np.random.default_rng(0).normal(size=(2, 5000))
    >>> table = {"a": a, "rare": a > 2, "mix": 0.6 * a + 0.8 * b}
    >>> ksgmi.association_matrix(table)[0].round(1)
    array([1. , 1. , 0.6])
    """
    settings = parse_options(locals())
    tables = {"X": X} if Y is None else {"X": X, "Y": Y}
    dataset = read(settings, **tables, groups=groups, weights=weights)
    first, second = dataset.spans["X"], dataset.spans.get("Y", dataset.spans["X"])
    matrix = result_matrix((len(first), len(second)), None, ())
    fill_matrix(dataset := screen(dataset), matrix)
    of_first = own_scores(dataset, np.c_[first])
    of_second = of_first if Y is None else own_scores(dataset, np.c_[second])
    for row, own in zip(matrix, of_first, strict=True):  # in place, as the matrix may be large
        row[:] = np.sqrt(squared_association(row, np.minimum(own, of_second)))
    if Y is None:
        np.fill_diagonal(matrix, np.where(np.isnan(of_first), np.nan, 1))
    result = labelled_matrix(dataset, matrix)
    if not isinstance(result, np.ndarray):
        result.attrs["measure"] = "association"  # for `plot.matrix`
    return result


def own_scores(dataset: Dataset, variables: Sequence[Sequence[int]] | Levels) -> Floats:
    """Each variable's score against itself: its entropy, with the bias that a copy's score has."""
    tasks = np.tile(variables, 2).astype(np.int32)
    job = Job(tasks, (len(variables[0]), len(variables[0]), 0), quick=True)
    return score(dataset, cut(job, job_size(dataset, job.widths))).nats


def share_of(values: Floats, most: Floats) -> Floats:
    """From 0 to 1; and 0 where the most is none, as for a constant."""
    return np.asarray((values / np.where(most > 0, most, math.inf)).clip(0, 1) + 0.0)


def squared_association(nats: Floats, own: Floats) -> Floats:
    return share_of(-np.expm1(-2 * nats), -np.expm1(-2 * own))
