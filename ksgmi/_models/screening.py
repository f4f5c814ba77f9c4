"""Which columns of two variables show any relation to the other variable."""

import numpy as np
from scipy.special import chdtri

from .._base.arrays import Floats, Rows
from .basis import Singles, powers
from .variable import MOST_CLASSES, Variable, standardized

type Columns = tuple[int, ...]

DEGREE = 3
FALSE_ALARMS = 0.05
MOST_KEPT = 32
# Curves and products are tried while they take no more multiplications per row than this.
CURVE_BUDGET, PRODUCT_BUDGET = 2**18, 2**16
TERMS_AT_ONCE = 1024


class Expansion:
    """Polynomials of each column of numbers, uncorrelated within it, and marks for classes.

    `owners` gives the column of each, and `is_linear` tells the scores and marks from the curves.
    """

    def __init__(self, variable: Variable, degree: int, most_classes: int = MOST_CLASSES) -> None:
        n, d = variable.scores.shape
        self.width, self.scores = variable.width, variable.scores.astype(np.float32)
        curves = [self.scores]
        for power in powers(self.scores, degree).reshape(n, d, degree).transpose(2, 0, 1)[1:]:
            for lower in curves:
                power = power - lower * (np.einsum("ij,ij->j", lower, power) / n)
            curves.append(standardized(power))
        indicators = variable.indicators(most_classes)
        counts = [each.shape[1] for each in indicators]
        owners = np.append(np.tile(np.arange(d), degree), np.arange(d, self.width).repeat(counts))
        orders = np.append(np.arange(degree).repeat(d), np.zeros(sum(counts), dtype=np.intp))
        # A column of few values has no more curves than those.
        kept = orders < np.array(variable.n_values, dtype=np.intp)[owners] - 1
        columns = np.hstack([*curves, *indicators], dtype=np.float32)
        self.columns: Singles = columns if kept.all() else columns[:, kept]
        self.owners: Rows = owners[kept]
        self.is_linear = orders[kept] == 0

    @classmethod
    def against(cls, variable: Variable, other_width: int) -> Expansion:
        """With curves, if comparing them with those of another variable is affordable."""
        has_curves = DEGREE**2 * variable.width * other_width <= CURVE_BUDGET
        return cls(variable, DEGREE if has_curves else 1)


def related_columns(x: Expansion, y: Expansion, rows: Rows) -> tuple[Columns, Columns]:
    """The columns with a term, or a product with another column, that is related beyond chance.

    Each variable keeps at least its most related column.
    """
    a, b = x.columns[rows], y.columns[rows]
    of_x, of_y = np.empty(a.shape[1]), np.zeros(b.shape[1])
    for start in range(0, len(of_x), TERMS_AT_ONCE):
        part = slice(start, start + TERMS_AT_ONCE)
        squares = (a[:, part].T @ b) ** 2
        of_x[part], of_y = squares.max(axis=1), np.maximum(of_y, squares.max(axis=0))
    threshold = len(rows) * chdtri(1, FALSE_ALARMS / (len(of_x) * len(of_y)))
    return (
        _strongest(x, of_x / threshold, _of_products(x.scores[rows], b)),
        _strongest(y, of_y / threshold, _of_products(y.scores[rows], a)),
    )


def _of_products(scores: Singles, targets: Singles) -> Floats:
    """For each column, its products' largest chi-squared, as a multiple of the threshold."""
    d = scores.shape[1]
    if d < 2 or d * d * targets.shape[1] > PRODUCT_BUDGET:
        return np.zeros(d)
    bounded, squares = np.tanh(scores.T, order="C"), np.zeros((d, d))
    for column in range(1, d):
        sums = bounded[:column] * bounded[column] @ targets
        squares[column, :column] = (sums**2).max(axis=1)
    variances = bounded**2 @ (bounded**2).T + 1e-9
    threshold = chdtri(1, FALSE_ALARMS / (d * d * targets.shape[1]))
    return np.asarray(((squares + squares.T) / variances).max(axis=1) / threshold)


def _strongest(terms: Expansion, of_terms: Floats, of_products: Floats) -> Columns:
    evidence = np.zeros(terms.width)
    evidence[: len(of_products)] = of_products
    np.maximum.at(evidence, terms.owners, of_terms)
    count = min(MOST_KEPT, max(1, np.count_nonzero(evidence > 1)))
    return tuple(sorted(np.argsort(-evidence, kind="stable")[:count].tolist()))
