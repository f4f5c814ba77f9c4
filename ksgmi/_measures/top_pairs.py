"""The strongest pairs of a table too wide for its matrix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Unpack

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.results import TableReport, names_of
from .._runtime.options import BatchOptions, check_integer, parse_options
from .._runtime.runner import Runner, Tasks, tiles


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


def top_pairs(X: Any, n: int, *, given: Any = None, **options: Unpack[BatchOptions]) -> TopPairs:
    """Find the pairs of columns with the most mutual information, without holding the matrix.

    Parameters
    ----------
    X : array-like of shape (rows, p)
    n : int
        How many pairs to return; fewer come back if fewer can be scored. Equal scores are ordered
        by column position.
    given : array-like of shape (rows,) or (rows, d), optional
        A condition for all the scores.
    **options
        See `ksgmi.Options` and `ksgmi.BatchOptions`.
    """
    n = check_integer("n", n, 1)
    dataset = Dataset(parse_options(options, batch=True), X=X, given=given)
    span = dataset.spans["X"]
    if len(span) < 2:
        raise ValueError("X must have at least 2 columns to form a pair, not 1")
    runner = Runner(dataset, span)
    runner.keep_resident()

    held: list[tuple[Tasks, NDArray[np.float64]]] = []
    n_held, threshold = 0, -np.inf
    n_pairs = len(span) * (len(span) - 1) // 2
    for tasks, scores, _ in runner.run(tiles(span, span, runner.tile_side), n_pairs):
        contenders = scores >= threshold
        held.append((tasks.compress(contenders, axis=0), scores[contenders]))
        n_held += len(held[-1][1])
        if n_held >= 2 * n:
            held, n_held = [_best(held, n)], n
            threshold = held[0][1][-1]
    tasks, scores = _best(held, n)
    dataset.warn()
    first, second = names_of(dataset.arguments[0], tasks.T)
    return TopPairs(first, second, scores)


def _best(
    held: list[tuple[Tasks, NDArray[np.float64]]], n: int
) -> tuple[Tasks, NDArray[np.float64]]:
    tasks, scores = map(np.concatenate, zip(*held, strict=True))
    order = np.lexsort((tasks[:, 1], tasks[:, 0], -scores))[:n]
    return tasks[order], scores[order]
