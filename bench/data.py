"""Reproducible tables of shape (rows, columns).

All columns of a table are alike, so a slow peer can be timed fairly on the first few.
"""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def count_pairs(n_columns: int) -> int:
    return math.comb(n_columns, 2)


def columns_for(n_pairs: int) -> int:
    """Return the fewest columns that make up this many pairs."""
    return max(2, math.ceil((1 + math.sqrt(1 + 8 * n_pairs)) / 2))


def gaussian(n_rows: int, n_columns: int, correlation: float = 0.5) -> Array:
    rng = np.random.default_rng(0)
    table = rng.normal(scale=math.sqrt(1 - correlation), size=(n_rows, n_columns))
    table += rng.normal(scale=math.sqrt(correlation), size=(n_rows, 1))
    return table


def heavy_tailed(n_rows: int, n_columns: int) -> Array:
    """Cauchy columns."""
    divisors = np.random.default_rng(1).normal(size=(n_rows, n_columns))
    return gaussian(n_rows, n_columns) / np.abs(divisors)


def rounded(n_rows: int, n_columns: int, decimals: int = 1) -> Array:
    return gaussian(n_rows, n_columns).round(decimals)


def zero_inflated(n_rows: int, n_columns: int) -> Array:
    """About 70% zeros."""
    return np.maximum(gaussian(n_rows, n_columns) - 0.5, 0)


def binary(n_rows: int, n_columns: int) -> Array:
    return (gaussian(n_rows, n_columns) > 0).astype(np.float64)


def presorted(n_rows: int, n_columns: int) -> Array:
    """Rows in the order of the first column."""
    table = gaussian(n_rows, n_columns)
    return table[np.argsort(table[:, 0])]


def nearly_functional(n_rows: int, n_columns: int) -> Array:
    return gaussian(n_rows, n_columns, correlation=1 - 1e-6)


def ring(n_rows: int, n_columns: int) -> Array:
    """Two columns lie on a thin circle; more lie pairwise on ellipses."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, size=(n_rows, 1))
    phases = np.linspace(0, np.pi, n_columns, endpoint=False)
    return np.cos(angles + phases) + rng.normal(scale=0.01, size=(n_rows, n_columns))


def with_missing_cells(table: Array, share: float) -> Array:
    return np.where(np.random.default_rng(2).random(table.shape) < share, np.nan, table)


def classes(values: Array, n_classes: int) -> NDArray[np.intp]:
    """Cut values into equally frequent classes, numbered from 0."""
    return np.digitize(values, np.quantile(values, np.arange(1, n_classes) / n_classes))


def split(table: Array, *widths: int) -> list[Array]:
    """Cut a table into contiguous variables of these widths; one column becomes a 1-D array."""
    parts = np.split(table[:, : sum(widths)], np.cumsum(widths[:-1]), axis=1)
    return [np.ascontiguousarray(part.squeeze()) for part in parts]
