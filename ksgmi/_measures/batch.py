"""Functions that score many pairs in one call."""

__lazy_modules__ = ["pandas"]

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._base.arrays import Floats, Tasks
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
from .._base.resources import total_memory
from .._data.dataset import Dataset, columns_in, read
from .._data.jobs import Job
from .._data.results import DataArray, DataFrame, Series, labelled, pandas_names, pandas_pair_names
from .._data.screening import screen
from .._input import Columns
from .._input.xarray_data import as_field
from .._runner.planning import cut, job_size, tile_jobs, tile_side
from .._runner.running import join
from .gaps import note_telling_gaps, noting_telling_gaps
from .scoring import score_features, score_pairs
from .serial import noting_slow_pairs


@entry_point
def mutual_info_scores(
    X: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Floats | Series | DataArray:
    """Score every column of a table against a target.

    Parameters
    ----------
    X : array-like of shape (n, p) or (n, p, d), dict, or xarray.DataArray
        Columns of numbers or labels. A 3-D array, or a dict of 2-D blocks, holds vector variables.
        A DataArray of three or more dimensions is a field: each cell is one column.
    y : array-like of shape (n,) or (n, d), or column names
        The target, as one variable. Columns of `X` that any argument names are not scored.
    given : array-like of shape (n,) or (n, d), or column names, optional
        A condition for all the scores.
    {options}

    Returns
    -------
    ndarray or Series of shape (p,), or DataArray
        `mutual_info` of each column and `y`; for a field, a map. A column that cannot be scored
        gets NaN, and a `DataWarning` says why.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 5000))
    >>> X = np.column_stack([a, b, a + noise])
    >>> ksgmi.mutual_info_scores(X, a**2 + b).round(1).argsort().tolist()
    [2, 0, 1]
    """
    settings, field = parse_options(locals()), as_field(X, y)
    dataset = read(
        settings, X=field.table if field else X, y=y, given=given, groups=groups, weights=weights
    )
    dataset = screen(dataset, reuse=False)
    (scored,) = noting_slow_pairs(dataset, [score_features(dataset)])
    note_telling_gaps(dataset, scored)
    scores = settings.in_base(scored.nats)
    return field.map(scores) if field else labelled(scores, pandas_names(dataset.arguments[0]))


@entry_point
def mutual_info_matrix(
    X: Any,
    Y: Any = None,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    out: NDArray[np.floating[Any]] | None = None,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> NDArray[np.floating[Any]] | DataFrame:
    """Score all pairs of a table's columns, or those of one table against another's.

    Parameters
    ----------
    X : array-like of shape (n, p) or (n, p, d), or dict
        As for `mutual_info_scores`, but a 3-D DataArray holds vector variables.
    Y : array-like of shape (n, q) or (n, q, d), or dict, optional
    given : array-like of shape (n,) or (n, d), optional
        A condition for all the scores.
    out : ndarray of shape (p, p) or (p, q), optional
        A float array or memory map to fill and return.
    {options}

    Returns
    -------
    ndarray or DataFrame of shape (p, p) or (p, q)
        Without `Y` the matrix is symmetric, and its diagonal is `mutual_info(x, x)`. A pair that
        cannot be scored gets NaN, and a `DataWarning` says why.

    Raises
    ------
    MemoryError
        At once, if the result is larger than the memory. Use `out` or `top_pairs`.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 5000))
    >>> X = np.column_stack([a, b, a + noise])
    >>> matrix = ksgmi.mutual_info_matrix(X)
    >>> matrix.shape, round(float(matrix[0, 2]), 1)
    ((3, 3), 0.3)
    """
    settings = parse_options(locals())
    tables = {"X": X} if Y is None else {"X": X, "Y": Y}
    dataset = read(settings, **tables, given=given, groups=groups, weights=weights)
    first = dataset.spans["X"]
    second = dataset.spans.get("Y", first)
    matrix = result_matrix((len(first), len(second)), out, (X, Y, given))
    fill_matrix(screen(dataset), matrix)
    return matrix if out is not None else labelled_matrix(dataset, matrix)


def fill_matrix(dataset: Dataset, matrix: NDArray[np.floating[Any]]) -> None:
    """With the scores of a screened dataset's X against its Y, or else against itself."""
    settings, first, is_square = dataset.settings, dataset.spans["X"], "Y" not in dataset.spans
    second = dataset.spans.get("Y", first)
    jobs, n_pairs = tile_jobs(dataset, first, second), matrix.size

    alike = np.empty(0, dtype=np.intp)
    if is_square:
        # Columns that only differ in the order of their rows have the same value on the diagonal.
        is_plain = not (settings.theiler or settings.auto_theiler or dataset.units)
        if dataset.prepared and is_plain and dataset.n_columns == len(first):
            alike = np.flatnonzero(dataset.prepared.table.sharing_scores())
        diagonal = np.delete(np.arange(len(first), dtype=np.int32), alike[1:]).repeat(2)
        jobs = chain(_listed_jobs(dataset, diagonal.reshape(-1, 2)), jobs)
        n_pairs = (matrix.size - len(first) + len(diagonal)) // 2
    results = noting_slow_pairs(dataset, score_pairs(dataset, jobs, n_pairs))
    for scored in noting_telling_gaps(dataset, results):
        rows, columns = scored.tasks.T.astype(np.intp)
        matrix[rows, columns - second.start] = scores = settings.in_base(scored.nats)
        if is_square:
            matrix[columns, rows] = scores
    if len(alike):
        matrix[alike, alike] = matrix[alike[0], alike[0]]


def labelled_matrix(
    dataset: Dataset, matrix: NDArray[np.floating[Any]]
) -> NDArray[np.floating[Any]] | DataFrame:
    index, names = (pandas_names(dataset.arguments[i]) for i in (0, "Y" in dataset.spans))
    if index is None and names is None:
        return matrix
    return pd.DataFrame(matrix, index=index, columns=names, copy=False)


def result_matrix(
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


@entry_point
def mutual_info_pairs(
    X: Any,
    pairs: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Floats | Series:
    """Score the listed pairs of a table's columns.

    Parameters
    ----------
    X : array-like of shape (n, p) or (n, p, d), or dict
        As for `mutual_info_scores`, but a 3-D DataArray holds vector variables.
    pairs : iterable of m pairs, or array of shape (m, 2)
        Column names or positions. An integer is a name if a column has that name.
    given : array-like of shape (n,) or (n, d), optional
        A condition for all the scores.
    {options}

    Returns
    -------
    ndarray or Series of shape (m,)
        The scores in the order of `pairs`. A pair that cannot be scored gets NaN, and a
        `DataWarning` says why.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 5000))
    >>> X = np.column_stack([a, b, a + noise])
    >>> abs(ksgmi.mutual_info_pairs(X, [(0, 1), (0, 2)])).round(1)
    array([0. , 0.3])
    """
    dataset = read(parse_options(locals()), X=X, given=given, groups=groups, weights=weights)
    columns = dataset.arguments[0]
    tasks = _resolve_pairs(columns, pairs)
    nats = np.empty(0)
    if len(tasks):
        dataset = screen(dataset, sorted([*dataset.columns_of(columns_in(tasks)), *dataset.shared]))
        results = score_pairs(dataset, _listed_jobs(dataset, tasks), len(tasks))
        nats = join(noting_slow_pairs(dataset, results)).nats
    return labelled(dataset.settings.in_base(nats), pandas_pair_names(columns, tasks))


def _listed_jobs(dataset: Dataset, pairs: Tasks) -> Iterator[Job]:
    """Jobs of pairs in any order. Few pairs make one, unless their columns are sorted already."""
    job = Job(pairs, (1, 1, len(dataset.shared)), dataset.shared)
    size = job_size if dataset.settings.executor is None and not dataset.is_sparse else tile_side
    return cut(job, size(dataset, job.widths))


def _resolve_pairs(columns: Columns, pairs: Any) -> Tasks:
    if not isinstance(pairs, Iterable) or isinstance(pairs, str):
        raise TypeError(f"pairs must list pairs of columns, not {pairs!r}")
    if len(getattr(pairs, "shape", ())) == 2:
        pairs = np.asarray(pairs)
    p, names = columns.n_variables, () if columns.names is None else columns.names
    if (
        isinstance(pairs, np.ndarray)
        and pairs.dtype.kind in "iu"
        and pairs.shape[1:] == (2,)
        and columns.positions is None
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
