"""Two variables given a third: what it leaves of them, compared among rows that nearly agree in it.

Taking a function of the condition from a variable, or dividing by one, keeps the conditional
information. What the regressions miss is held almost fixed within the small blocks.
"""

import math

import numpy as np

from ..._base.arrays import Floats, Rows
from ..conditional.condition import Condition
from ..conditional.neighbourhoods import halve
from .screening import Terms, related_columns
from .variables import Variable, normal_scores, standardized

SMALLEST_BLOCK, LARGEST_BLOCK = 6, 16
MOST_FITTED_CLOSELY = 4


def residuals(variable: Variable, condition: Condition) -> Variable:
    """Numbers less their trends, in units of their local spread. Classes stay as they are."""
    if variable.classes is not None or not variable.numbers.size:
        return variable
    values = variable.unrounded
    # A trend may be additive in the values or in the ranks. The wrong choice leaves heavier tails.
    raw, ranked = (_errors(each, condition) for each in (values, normal_scores(values)))
    errors = np.where(_kurtosis(raw) <= _kurtosis(ranked) + 0.5, raw, ranked)
    sizes = np.abs(errors)
    log_sizes = np.log(sizes + np.median(sizes, axis=0) / 10)
    return Variable(errors / np.exp(condition.trends(log_sizes.T)[0].T), variable.labels)


def _errors(values: Floats, condition: Condition) -> Floats:
    n_closely = values.shape[1] if values.shape[1] <= MOST_FITTED_CLOSELY else 0
    return np.asarray(values - condition.trends(values.T, n_closely)[0].T)


def _kurtosis(columns: Floats) -> Floats:
    return np.asarray(((standardized(columns) ** 2) ** 2).mean(axis=0))


def local_blocks(condition: Condition, x: Variable, y: Variable) -> Rows:
    """Rows of one stratum that are close in the numbers that bear on x or y, padded with -1."""
    n, points = len(x), condition.numbers
    if len(points) > 1:
        given = Variable(points.T, np.empty((n, 0), dtype=np.intp))
        both = Variable(np.hstack([x.numbers, y.numbers]), np.hstack([x.labels, y.labels]))
        terms = Terms(given, both.width), Terms(both, given.width)
        points = points[list(related_columns(*terms, np.arange(n))[0])]
    rows, sizes = halve(condition.strata, points, SMALLEST_BLOCK)
    blocks = [
        np.append(block, [-1] * (LARGEST_BLOCK - len(block)))
        for group in np.split(rows, sizes.cumsum()[:-1])
        if len(group) > 1
        for block in np.array_split(group, math.ceil(len(group) / LARGEST_BLOCK))
    ]
    return np.array(blocks, dtype=np.intp).reshape(-1, LARGEST_BLOCK)
