"""Which columns of two variables show any relation to the other variable."""

import numpy as np
from scipy.special import chdtri

from ..._base.arrays import Floats, Rows
from .features import Singles, powers
from .variables import Variable, standardized

type Columns = tuple[int, ...]

DEGREE = 3
FALSE_ALARMS = 0.05
MOST_KEPT = 32
# Curves and products are tried while they take no more multiplications per row than this.
CURVE_BUDGET, PRODUCT_BUDGET = 2**18, 2**16
TERMS_AT_ONCE = 1024


class Terms:
    """A few standardized functions of each column, uncorrelated within a column of numbers.

    `owners` gives the column of each. `other_width` is that of the variable to be compared with.
    """

    def __init__(self, variable: Variable, other_width: int) -> None:
        n, d = variable.scores.shape
        self.width, self.scores = variable.width, variable.scores.astype(np.float32)
        curves = [self.scores]
        if d and DEGREE**2 * self.width * other_width <= CURVE_BUDGET:
            for power in powers(variable.scores, DEGREE).reshape(n, d, -1).transpose(2, 0, 1)[1:]:
                for lower in curves:
                    power = power - lower * (np.einsum("ij,ij->j", lower, power) / n)
                curves.append(standardized(power))
        self.columns: Singles = np.hstack([*curves, *variable.indicators], dtype=np.float32)
        owners = [np.tile(np.arange(d), len(curves))]
        owners += [np.full(each.shape[1], d + i) for i, each in enumerate(variable.indicators)]
        self.owners: Rows = np.concatenate(owners)


def related_columns(x: Terms, y: Terms, rows: Rows) -> tuple[Columns, Columns]:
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


def _strongest(terms: Terms, of_terms: Floats, of_products: Floats) -> Columns:
    evidence = np.zeros(terms.width)
    evidence[: len(of_products)] = of_products
    np.maximum.at(evidence, terms.owners, of_terms)
    count = min(MOST_KEPT, max(1, np.count_nonzero(evidence > 1)))
    return tuple(sorted(np.argsort(-evidence, kind="stable")[:count].tolist()))
