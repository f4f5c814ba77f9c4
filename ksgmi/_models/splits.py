"""Cross-validation's splits of the rows, and what a larger model must gain on them."""

import math
from collections.abc import Iterator

import numpy as np

from .._base.arrays import Floats, Rows
from .variable import generator

N_FOLDS = 5
# A mixture stops growing after this many doublings that did not gain their price in nats.
PATIENCE, PRICE = 2, 0.002


def splits(n_rows: int, theiler: int = 0) -> Iterator[tuple[Rows, Rows]]:
    """Rows to fit on, shuffled, and rows to hold out. In a time series those are one stretch."""
    order = generator().permutation(n_rows)
    gap = min(theiler, n_rows // N_FOLDS)
    for held in np.array_split(np.arange(n_rows) if theiler else order, N_FOLDS):
        is_fitted = np.ones(n_rows, dtype=bool)
        is_fitted[slice(max(held[0] - gap, 0), held[-1] + gap + 1) if theiler else held] = False
        yield order[is_fitted[order]], held


def standard_error(terms: Floats, theiler: int = 0) -> float:
    """Of the terms' mean. In a time series it is taken from the means of stretches."""
    length = min(2 * theiler + 1, len(terms) // N_FOLDS)
    means = terms[: len(terms) // length * length].reshape(-1, length).mean(axis=1)
    return float(means.std(ddof=1)) / math.sqrt(len(means))
