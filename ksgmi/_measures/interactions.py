"""What variables tell together, against what they tell apart."""

__lazy_modules__ = ["pandas"]

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._base.arrays import Floats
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
from .._data.dataset import Dataset, as_array, read
from .._data.jobs import Job
from .._data.results import DataFrame, pandas_names
from .._data.screening import complete_rows, screen
from .._models.variable import complete_rows_of
from .._runner.planning import column_jobs, cut, job_size, tile_jobs
from .batch import result_matrix
from .scoring import score, score_pairs
from .single import or_refuse, read_columns, total_correlation_of


@dataclass(frozen=True)
class PartialInformation:
    """Four parts that add up to what two sources tell of a target.

    Attributes
    ----------
    redundancy : float
        The smaller of I(a; y) and I(b; y).
    unique_a, unique_b : float
        What each source tells beyond the redundancy. One of them is always 0.
    synergy : float
        What both tell beyond the better one.
    total : float
        I(a, b; y).
    """

    redundancy: float
    unique_a: float
    unique_b: float
    synergy: float
    total: float


@entry_point
def partial_information(
    a: Any,
    b: Any,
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
) -> PartialInformation:
    """Split what two sources tell of a target into redundancy, unique parts and synergy.

    Redundancy is the minimum mutual information (Barrett 2015). That compares how much the sources
    tell, and not what: two that tell equally much of different things count as redundant.

    Parameters
    ----------
    a, b, y : array-like of shape (n,) or (n, d)
        The sources and the target. All the parts rest on the rows that are complete in all three.
    given : array-like of shape (n,) or (n, d), optional
        A condition for all the parts.
    {options}

    Returns
    -------
    PartialInformation
        Nothing is clipped, so redundancy and synergy can be slightly negative.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b = np.random.default_rng(0).random((2, 4000)) < 0.5
    >>> parts = ksgmi.partial_information(a, b, a & b, base=2)
    >>> round(parts.redundancy, 1), round(parts.synergy, 1)  # the truths are 0.31 and 0.5
    (0.3, 0.5)
    """
    settings = parse_options(locals())
    dataset = complete_rows(
        screen(read(settings, a=a, b=b, y=y, given=given, groups=groups, weights=weights))
    )
    spans = dataset.spans
    of_a, of_b, total = (
        settings.in_base(_information(dataset, source, spans["y"]))
        for source in (spans["a"], spans["b"], [*spans["a"], *spans["b"]])
    )
    redundancy, better = sorted((of_a, of_b))
    return PartialInformation(
        redundancy, of_a - redundancy, of_b - redundancy, total - better, total
    )


@entry_point
def o_information(
    X: Any,
    *,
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
) -> float:
    """Estimate whether redundancy (above 0) or synergy (below) prevails among a table's columns.

    This is (m − 2) H(all) + Σ [H(column) − H(the others)], after Rosas and others (2019).

    Parameters
    ----------
    X : array-like of shape (n, m)
        Three or more columns of numbers or labels. Only complete rows are used.
    norm : {"max", "euclidean"}
        Without effect, since each column is a variable.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b = np.random.default_rng(0).random((2, 4000)) < 0.5
    >>> round(ksgmi.o_information(np.column_stack([a, b, a ^ b]), base=2), 1)
    -1.0
    """
    settings = parse_options(locals())._replace(norm="max")
    dataset = read_columns(settings, "o_information", X=X, groups=groups, weights=weights)
    if (count := dataset.n_columns) < 3:
        raise ValueError(f"o_information needs three or more columns, but X has {count}")
    dataset, columns = complete_rows(screen(dataset)), set(range(count))
    # It is also 2 TC − Σ I(column; the others). Those estimates all search the space of all the
    # columns, so their counts share one radius, as the biases need in order to cancel.
    with_others = (_information(dataset, [each], sorted(columns - {each})) for each in range(count))
    return settings.in_base(2 * total_correlation_of(dataset) - math.fsum(with_others))


def _information(dataset: Dataset, x: Sequence[int], y: Sequence[int]) -> float:
    """On the same draws of the rows, whichever of a dataset's columns take part."""
    job = Job.of(x, y, dataset.spans["given"])
    return or_refuse(dataset.average(lambda draw: float(score(draw, [job]).nats[0])), dataset)


@entry_point
def interaction_matrix(
    X: Any,
    y: Any,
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
    """For all pairs of a table's columns, estimate I(a, b; y) − I(a; y) − I(b; y).

    That is above 0 where two columns tell more of the target together than apart, and below 0 where
    they repeat each other. It equals the synergy of `partial_information` less its redundancy.

    Parameters
    ----------
    X : array-like of shape (n, p) or (n, p, d), or dict
        As for `mutual_info_matrix`.
    y : array-like of shape (n,) or (n, d), or column names
        The target. Columns of `X` that any argument names are not scored.
    given : array-like of shape (n,) or (n, d), or column names, optional
        A condition for all the scores.
    out : ndarray of shape (p, p), optional
        A float array or memory map to fill and return.
    {options}

    Returns
    -------
    ndarray or DataFrame of shape (p, p)
        Symmetric, with NaN on the diagonal. A pair that cannot be scored gets NaN too, and a
        `DataWarning` says why.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(2000, 4))
    >>> matrix = ksgmi.interaction_matrix(X, X[:, 1] * X[:, 3] > 0)
    >>> divmod(int(np.nanargmax(matrix)), 4)
    (1, 3)
    """
    settings = parse_options(locals())
    dataset = read(settings, X=X, y=y, given=given, groups=groups, weights=weights)
    if (count := len(dataset.spans["X"])) < 2:
        raise ValueError("interaction_matrix needs two or more columns, but X has one")
    matrix = result_matrix((count, count), out, (X, y, given))
    dataset = screen(dataset)
    alone = _scores_alone(dataset)
    np.fill_diagonal(matrix, np.nan)
    for scored in score_pairs(dataset, _pair_jobs(dataset), math.comb(count, 2)):
        a, b = scored.tasks.T
        matrix[a, b] = matrix[b, a] = settings.in_base(scored.nats - (alone[a] + alone[b]))
    # A column may tell more or less where its partner is recorded, which is no interaction.
    for column, rows in _columns_with_gaps(dataset):
        change = settings.in_base(alone - _scores_alone(dataset.with_rows(rows)))
        matrix[:, column] = matrix[column] = matrix[column] + change
    names = pandas_names(dataset.arguments[0])
    if out is not None or names is None:
        return matrix
    return pd.DataFrame(matrix, index=names, columns=names, copy=False)


def _scores_alone(dataset: Dataset) -> Floats:
    spans = dataset.spans
    return score(dataset, column_jobs(dataset, spans["X"], spans["y"], spans["given"])).nats


def _pair_jobs(dataset: Dataset) -> Iterator[Job]:
    """Each pair of columns as one variable, against the target."""
    spans = dataset.spans
    widths = 2, len(spans["y"]), len(spans["given"])
    for tile in tile_jobs(dataset, spans["X"], spans["X"]):
        yield from cut(Job(tile.tasks, widths, dataset.shared), job_size(dataset, widths))


def _columns_with_gaps(dataset: Dataset) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Those that can be scored, each with the rows in which it is recorded."""
    for panel in dataset.split(dataset.spans["X"]):
        table, positions = dataset.table_for(as_array(list(dataset.columns_of(panel))))
        places = iter(positions.tolist())
        for column in panel if table.has_gaps else ():
            rows = complete_rows_of(table, [next(places) for _ in dataset.columns_of([column])])
            if dataset.settings.k < len(rows) < dataset.n_rows:
                yield column, rows
