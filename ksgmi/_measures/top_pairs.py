"""The strongest pairs of a table too wide for its matrix."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Tasks
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    check_integer,
    parse_options,
)
from .._data.dataset import read
from .._data.results import TableReport, names_of
from .._data.screening import screen
from .._runner.planning import tile_jobs
from .scoring import score_pairs
from .serial import noting_slow_pairs


@dataclass(frozen=True, repr=False, eq=False)
class TopPairs(TableReport):
    """Pairs of columns, best first.

    Attributes
    ----------
    first, second : ndarray
        The columns' names, or their positions if they have none. `first` comes earlier in `X`.
    scores : ndarray
    """

    first: NDArray[Any]
    second: NDArray[Any]
    scores: NDArray[np.float64]

    HEADINGS: ClassVar = {"first": "first", "second": "second", "scores": "score"}


@entry_point
def top_pairs(
    X: Any,
    n: int,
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
) -> TopPairs:
    """Find the pairs of columns with the most mutual information, without holding the matrix.

    Parameters
    ----------
    X : array-like of shape (rows, p) or (rows, p, d), or dict
        As for `mutual_info_scores`.
    n : int
        How many pairs to return; fewer come back if fewer can be scored. Equal scores are ordered
        by column position.
    given : array-like of shape (rows,) or (rows, d), optional
        A condition for all the scores.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 5000))
    >>> X = np.column_stack([a, b, a + noise / 3])
    >>> top = ksgmi.top_pairs(X, 1)
    >>> top.first, top.second
    (array([0]), array([2]))
    """
    n = check_integer("n", n, 1)
    dataset = read(parse_options(locals()), X=X, given=given, groups=groups, weights=weights)
    span = dataset.spans["X"]
    if len(span) < 2:
        raise ValueError("X must have at least 2 columns to form a pair, not 1")
    dataset = screen(dataset)

    held: list[tuple[Tasks, NDArray[np.float64]]] = []
    n_held, threshold = 0, -np.inf
    n_pairs = len(span) * (len(span) - 1) // 2
    results = score_pairs(dataset, tile_jobs(dataset, span, span), n_pairs)
    for scored in noting_slow_pairs(dataset, results):
        tasks, scores = scored.tasks, dataset.settings.in_base(scored.nats)
        contenders = scores >= threshold
        held.append((tasks.compress(contenders, axis=0), scores[contenders]))
        n_held += len(held[-1][1])
        if n_held >= 2 * n:
            held, n_held = [_best(held, n)], n
            threshold = held[0][1][-1]
    tasks, scores = _best(held, n)
    first, second = names_of(dataset.arguments[0], tasks.T)
    return TopPairs(first, second, scores)


def _best(
    held: list[tuple[Tasks, NDArray[np.float64]]], n: int
) -> tuple[Tasks, NDArray[np.float64]]:
    tasks, scores = map(np.concatenate, zip(*held, strict=True))
    order = np.lexsort((tasks[:, 1], tasks[:, 0], -scores))[:n]
    return tasks[order], scores[order]
