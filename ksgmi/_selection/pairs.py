"""Nominating two features that tell nothing apart: by their product, or by their difference."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._base.arrays import Floats, Rows
from .._data.dataset import Dataset, as_array
from .screen import Screen

# Features are paired up to this many, and up to this many multiplications in all.
MOST_PAIRED, MOST_PRODUCTS = 2000, 2**33
# The pairs that look best by a rough sum get a proper test.
SHORTLIST = 10
# Differences are tried for the most correlated pairs, as long as that takes this many cells.
ALIKE, MOST_DIFFERENCES = 0.8, 2**22


def best_pair(
    dataset: Dataset, screen: Screen, features: Sequence[int]
) -> tuple[float, int, int] | None:
    """The evidence for the best pair among the first of some features, and that pair."""
    features = features[: min(MOST_PAIRED, math.isqrt(MOST_PRODUCTS // screen.n_rows))]
    if len(features) < 2 or not len(screen.errors):
        return None
    found = []
    for pairs, terms in (*_products(screen, features), *_differences(dataset, screen, features)):
        terms = screen.residuals(terms)
        terms /= np.sqrt(terms.var(axis=1, keepdims=True) + 1e-3)
        evidence = screen.squared_z(terms.astype(np.float32), screen.errors).max(axis=1)
        first, second = pairs[evidence.argmax()]
        found.append((float(evidence.max()), features[first], features[second]))
    return max(found)


def _products(screen: Screen, features: Sequence[int]) -> Iterator[tuple[Rows, Floats]]:
    """Of the scores, as in an XOR of signs, and of the squares, as in one of magnitudes."""
    for order in 1, 2:
        factors = np.tanh(screen.leading(features, order))
        factors -= factors.mean(axis=1, keepdims=True)
        factors /= factors.std(axis=1, keepdims=True) + 1e-6
        errors = screen.errors[:3].astype(np.float32)
        pairs = _largest(np.square((factors * errors[:, None]) @ factors.T).sum(axis=0), SHORTLIST)
        yield pairs, factors[pairs].prod(axis=1, dtype=np.float64)


def _differences(
    dataset: Dataset, screen: Screen, features: Sequence[int]
) -> Iterator[tuple[Rows, Floats]]:
    """What one near-copy leaves of another: in the values, and in logarithms for their ratio."""
    scores = screen.leading(features)
    correlations = abs(scores @ scores.T) / screen.n_rows
    count = min(int(np.triu(correlations > ALIKE, 1).sum()), MOST_DIFFERENCES // screen.n_rows)
    if not count:
        return
    pairs = _largest(correlations, count)
    used, places = np.unique(pairs, return_inverse=True)
    table, positions = dataset.table_for(as_array([features[each] for each in used.tolist()]))
    values = np.array([table.values(each)[screen.rows] for each in positions], dtype=np.float64)
    with np.errstate(all="ignore"):  # gaps, and what has no logarithm, count as no difference
        for form in values, np.log(values):
            both = np.where(np.isfinite(form), form, np.nan)[places]
            present = ~np.isnan(both).any(axis=1, keepdims=True)
            both -= both.sum(axis=2, keepdims=True, where=present) / present.sum(axis=2)[..., None]
            a, b = np.where(present, both, 0).swapaxes(0, 1)
            left = b - (np.vecdot(a, b) / np.vecdot(a, a))[:, None] * a
            yield pairs, np.nan_to_num(left / (left.std(axis=1) + 1e-9 * b.std(axis=1))[:, None])


def _largest(matrix: np.ndarray, count: int) -> Rows:
    """The rows and columns of the largest entries above the diagonal."""
    flat = np.where(np.tri(len(matrix), dtype=bool), -1, matrix).ravel()
    count = min(count, math.comb(len(matrix), 2))
    return np.column_stack(np.divmod(np.argpartition(flat, -count)[-count:], len(matrix)))
