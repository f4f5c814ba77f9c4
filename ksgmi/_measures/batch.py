"""Functions that score many pairs in one call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from numbers import Integral
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Ascending, Dataset
from .._data.results import labelled, pandas_names, pandas_pair_names
from .._input import Columns
from .._runtime.options import BatchOptions, parse_options
from .._runtime.resources import total_memory
from .._runtime.runner import Runner, Scored, Tasks, columns_in, tiles


def mutual_info_scores(
    X: Any, y: Any, *, given: Any = None, **options: Unpack[BatchOptions]
) -> Any:
    """Score every column of a table against a target.

    Parameters
    ----------
    X : array-like of shape (n, p)
        Columns of numbers or labels.
    y : array-like of shape (n,) or (n, d)
        The target, as one variable.
    given : array-like of shape (n,) or (n, d), optional
        A condition for all the scores.
    **options
        See `ksgmi.Options` and `ksgmi.BatchOptions`.

    Returns
    -------
    ndarray or Series of shape (p,)
        `mutual_info` of each column and `y`. A column that cannot be scored gets NaN, and a
        `DataWarning` says why.
    """
    dataset = Dataset(parse_options(options, batch=True), X=X, y=y, given=given)
    scores = score_features(dataset).scores
    dataset.warn()
    return labelled(scores, pandas_names(dataset.arguments[0]))


def score_features(dataset: Dataset, features: Ascending | None = None) -> Scored:
    """Score some columns of a dataset's X, or all, against its y."""
    features = dataset.spans["X"] if features is None else features
    runner = Runner(dataset, features, target="y")
    jobs = (
        job for panel in dataset.split(features) for job in _cut(_tasks(panel), runner.job_size)
    )
    return runner.run_all(jobs, len(features))


def _tasks(features: Ascending) -> Tasks:
    if isinstance(features, range):  # NumPy would read it one number at a time
        return np.arange(features.start, features.stop, dtype=np.int32)[:, None]
    return np.array(features, dtype=np.int32)[:, None]


def mutual_info_matrix(
    X: Any,
    Y: Any = None,
    *,
    given: Any = None,
    out: NDArray[np.floating[Any]] | None = None,
    **options: Unpack[BatchOptions],
) -> Any:
    """Score all pairs of a table's columns, or those of one table against another's.

    Parameters
    ----------
    X : array-like of shape (n, p)
    Y : array-like of shape (n, q), optional
    given : array-like of shape (n,) or (n, d), optional
        A condition for all the scores.
    out : ndarray of shape (p, p) or (p, q), optional
        A float array or memory map to fill and return.
    **options
        See `ksgmi.Options` and `ksgmi.BatchOptions`.

    Returns
    -------
    ndarray or DataFrame of shape (p, p) or (p, q)
        Without `Y` the matrix is symmetric, and its diagonal is `mutual_info(x, x)`. A pair that
        cannot be scored gets NaN, and a `DataWarning` says why.

    Raises
    ------
    MemoryError
        At once, if the result is larger than the memory. Use `out` or `top_pairs`.
    """
    tables = {"X": X} if Y is None else {"X": X, "Y": Y}
    dataset = Dataset(parse_options(options, batch=True), **tables, given=given)
    first = dataset.spans["X"]
    second = dataset.spans.get("Y", first)
    matrix = _result_matrix((len(first), len(second)), out, (X, Y, given))
    runner = Runner(dataset, range(second.stop))
    table = runner.keep_resident()
    jobs, n_tasks = tiles(first, second, runner.tile_side), matrix.size

    alike = np.empty(0, dtype=np.intp)
    if Y is None:
        # Columns that only differ in the order of their rows have the same value on the diagonal.
        if table is not None and given is None and not dataset.settings.theiler:
            alike = np.flatnonzero(table.sharing_scores())
        diagonal = np.delete(np.arange(len(first), dtype=np.int32), alike[1:]).repeat(2)
        jobs = chain(_cut(diagonal.reshape(-1, 2), runner.tile_side), jobs)
        n_tasks = (matrix.size - len(first) + len(diagonal)) // 2
    for tasks, scores, _ in runner.run(jobs, n_tasks):
        rows, columns = tasks[:, 0].astype(np.intp), tasks[:, 1].astype(np.intp) - second.start
        matrix[rows, columns] = scores
        if Y is None:
            matrix[columns, rows] = scores
    if len(alike):
        matrix[alike, alike] = matrix[alike[0], alike[0]]

    dataset.warn()
    index, names = (pandas_names(dataset.arguments[i]) for i in (0, len(tables) - 1))
    if out is not None or (index is None and names is None):
        return matrix
    import pandas as pd

    return pd.DataFrame(matrix, index=index, columns=names, copy=False)


def _result_matrix(
    shape: tuple[int, int], out: NDArray[np.floating[Any]] | None, inputs: Iterable[Any]
) -> NDArray[np.floating[Any]]:
    if out is None:
        size = 8 * shape[0] * shape[1]
        if size > total_memory():
            raise MemoryError(
                f"a {shape[0]:,} by {shape[1]:,} matrix needs {size / 1e9:,.1f} GB, and there are "
                f"{total_memory() / 1e9:,.1f} GB of memory; pass a memory map as out=, or use "
                "ksgmi.top_pairs"
            )
        return np.empty(shape)
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f":
        received = getattr(out, "dtype", type(out).__name__)
        raise TypeError(f"out must be a NumPy array of floats, not {received}")
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    if any(isinstance(data, np.ndarray) and np.may_share_memory(out, data) for data in inputs):
        raise ValueError("out shares memory with the data")
    return out


def mutual_info_pairs(
    X: Any, pairs: Any, *, given: Any = None, **options: Unpack[BatchOptions]
) -> Any:
    """Score the listed pairs of a table's columns.

    Parameters
    ----------
    X : array-like of shape (n, p)
    pairs : iterable of m pairs, or array of shape (m, 2)
        Column names or positions. An integer is a name if a column has that name.
    given : array-like of shape (n,) or (n, d), optional
        A condition for all the scores.
    **options
        See `ksgmi.Options` and `ksgmi.BatchOptions`.

    Returns
    -------
    ndarray or Series of shape (m,)
        The scores in the order of `pairs`. A pair that cannot be scored gets NaN, and a
        `DataWarning` says why.
    """
    dataset = Dataset(parse_options(options, batch=True), X=X, given=given)
    columns = dataset.arguments[0]
    tasks = _resolve_pairs(columns, pairs)
    scores = np.empty(0)
    if len(tasks):
        runner = Runner(dataset, columns_in(tasks))
        size = runner.tile_side if runner.keep_resident() is None else runner.job_size
        scores = runner.run_all(_cut(tasks, size), len(tasks)).scores
    dataset.warn()
    return labelled(scores, pandas_pair_names(columns, tasks))


def _resolve_pairs(columns: Columns, pairs: Any) -> Tasks:
    if not isinstance(pairs, Iterable) or isinstance(pairs, str):
        raise TypeError(f"pairs must list pairs of columns, not {pairs!r}")
    if len(getattr(pairs, "shape", ())) == 2:
        pairs = np.asarray(pairs)
    p, names = columns.n_columns, () if columns.names is None else columns.names
    if (
        isinstance(pairs, np.ndarray)
        and pairs.dtype.kind in "iu"
        and pairs.shape[1:] == (2,)
        and not any(isinstance(name, Integral) for name in names)
        and -p <= pairs.min(initial=0) <= pairs.max(initial=0) < p
    ):
        return pairs.astype(np.int32) % np.int32(p)

    keys: list[Any] = []
    for pair in pairs.tolist() if isinstance(pairs, np.ndarray) else pairs:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(f"pairs must list pairs of columns, but it holds {pair!r}")
        keys.extend(pair)
    positions = []
    for key, matches in zip(keys, columns.find(keys), strict=True):
        if len(matches) != 1:
            found = f"{len(matches)} columns of that name" if matches else "no such column"
            raise ValueError(f"pairs holds {key!r}, but X has {found} among its {p}")
        positions += matches
    return np.array(positions, dtype=np.int32).reshape(-1, 2)


def _cut(tasks: Tasks, size: int) -> Iterator[Tasks]:
    return (tasks[start : start + size] for start in range(0, len(tasks), size))
