"""Clusters of neighbouring cells, and their p-values by mass (Maris and Oostenveld 2007).

A map of statistics has a row for each cell and a column for each draw. Draw 0 is the data as they
are, and every step treats it like the others, which is what keeps the test's level.
"""

__lazy_modules__ = ["scipy.sparse", "scipy.sparse.csgraph"]

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array, kron, triu
from scipy.sparse.csgraph import connected_components

from .._base.arrays import Floats, Rows
from .null import Null

# The share of the draws in which a cell takes part in a cluster, and a chi-squared's threshold for
# it. A larger share favours lasting responses over brief ones. At the customary 5%, the further
# views and the noise in each cell's threshold would cost only the lasting ones.
FORMING_LEVEL, USUAL_THRESHOLD = 0.06, 3.54
# Single-precision sums that are equal can differ by this share.
ROUNDING = 1e-4
NODES_AT_ONCE = 2**21


def neighbours(shape: Sequence[int], is_text: Sequence[bool], adjacency: Any) -> csr_array:
    """Which cells of a flattened grid touch, with each pair once."""
    n_cells = math.prod(shape)
    links = [
        csr_array((size, size)) if text or size == 1 else eye_array(size, k=1)
        for size, text in zip(shape, is_text, strict=True)
    ]
    if adjacency is not None:
        matrix = _pairs_in(adjacency)
        if matrix.shape[0] == n_cells:
            return matrix
        links[_dimension_for(matrix.shape[0], shape, is_text)] = matrix
    graph = csr_array((n_cells, n_cells), dtype=np.float64)
    for axis, link in enumerate(links):
        before, after = (eye_array(math.prod(each)) for each in (shape[:axis], shape[axis + 1 :]))
        graph = csr_array(graph + kron(kron(before, link, format="coo"), after, format="csr"))
    return graph


def _pairs_in(adjacency: Any) -> csr_array:
    try:
        matrix = csr_array(adjacency).astype(bool)
    except TypeError, ValueError:
        raise TypeError(
            f"adjacency must be a sparse or dense matrix, not this {type(adjacency).__name__}"
        ) from None
    if matrix.shape != 2 * matrix.shape[:1]:
        raise ValueError(f"adjacency must be square, but has shape {matrix.shape}")
    return csr_array(triu(matrix + matrix.T, 1))


def _dimension_for(size: int, shape: Sequence[int], is_text: Sequence[bool]) -> int:
    fitting = [axis for axis, length in enumerate(shape) if length == size]
    fitting = [axis for axis in fitting if is_text[axis]] or fitting
    if len(fitting) != 1:
        raise ValueError(
            f"adjacency has {size:,} rows, which is the length of {len(fitting) or 'none'} of the "
            f"dimensions of a map of shape {tuple(shape)}; it must fit one of them, or all the "
            f"{math.prod(shape):,} cells"
        )
    return fitting[0]


def excesses(statistics: Floats) -> csr_array:
    """How far each statistic is above its cell's threshold; NaN is not.

    The excess of a cell with a wide null is scaled down, or the slowest cells would set the bar.
    """
    observed = statistics[:, 0]
    observed -= ROUNDING * (
        1 + abs(observed)
    )  # a draw that equals the data must count against them
    place = -1 - int(FORMING_LEVEL * statistics.shape[1])
    thresholds = np.partition(statistics, place, axis=1)[:, place]
    cells, draws = np.nonzero(statistics > thresholds[:, None])
    excess = (statistics[cells, draws] - thresholds[cells]) / thresholds.clip(USUAL_THRESHOLD)[
        cells
    ]
    places = cells.astype(np.int32), draws.astype(np.int32)
    return csr_array((excess.astype(np.float32), places), shape=statistics.shape)


def cluster_test(excess: csr_array, graph: csr_array) -> tuple[Rows, Floats]:
    """Each cell's cluster, numbered from 1 for the heaviest, and its p-value; 0 and 1 outside."""
    by_draw, (n_cells, n_draws) = excess.T.tocsr(), excess.shape
    size = NODES_AT_ONCE // n_cells + 1

    def largest_masses(count: int) -> tuple[Floats, Floats]:
        largest = np.zeros(count)
        for start in range(0, count, size):
            maps = by_draw[1 + start : 1 + start + size]
            labels, masses = _clusters(maps, graph)
            np.maximum.at(largest, start + maps.tocoo().row, masses[labels])
        return largest, largest

    observed = by_draw[:1]
    labels, masses = _clusters(observed, graph)
    null = Null(masses, largest_masses)
    null.grow(n_draws - 1)
    clusters, pvalues = np.zeros(n_cells, dtype=np.intp), np.ones(n_cells)
    clusters[observed.indices] = 1 + np.argsort(-masses, kind="stable").argsort()[labels]
    pvalues[observed.indices] = null.counted_pvalues(masses)[labels]
    return clusters, pvalues


def _clusters(maps: csr_array, graph: csr_array) -> tuple[Rows, Floats]:
    """The cluster of each entry of some maps, one in each row, and each cluster's mass."""
    draws, cells = maps.tocoo().coords
    entry = np.full(maps.shape, -1, dtype=np.int32)
    entry[draws, cells] = np.arange(maps.nnz)
    first, beside = graph[cells].tocoo().coords
    second = entry[draws[first], beside]
    edges = first[second >= 0], second[second >= 0]
    links = csr_array((np.ones(len(edges[0])), edges), shape=(maps.nnz, maps.nnz))
    _, labels = connected_components(links, directed=False)
    return labels.astype(np.intp), np.asarray(np.bincount(labels, maps.data), dtype=np.float64)
