"""The information of two vectors: the best held-out bound, unless another view clearly beats it."""

import math

import numpy as np

from ..._base.arrays import Floats, Rows
from ..._base.backend import core
from ..._base.options import Settings
from ..conditional.condition import Condition
from .conditions import local_blocks, residuals
from .pairs import raised, sharpened
from .residuals import residual_estimates
from .validation import N_FOLDS, best_bound
from .variables import Variable, affordable_rows

FEWEST_ROWS = 30
MOST_FOR_NEIGHBOURS = 12
# The standard deviation of a nearest-neighbour estimate under independence, times sqrt(n).
NEIGHBOUR_NOISE = 0.7
# In standard errors: how far a bound must clear 0, and any other estimate the bound.
BOUND_MARGIN, RIVAL_MARGIN = 1.5, 3
# In nats. From here on, a mixture's straight pieces no longer follow a thin curve.
VERY_STRONG = 2.5


def information(x: Variable, y: Variable, theiler: int = 0) -> float:
    """In nats, for variables in the order of `discreteness`."""
    rows = affordable_rows(len(x), theiler)
    x, y = x.with_rows(rows), y.with_rows(rows)
    noise = NEIGHBOUR_NOISE / math.sqrt(len(x))
    if len(x) < FEWEST_ROWS or (y.classes is not None and not y.classes.any()):
        return raised(0, _from_neighbours(x, y, theiler), noise)
    bound = best_bound(x, y, theiler)
    few_x = x.with_columns(bound.related[0])
    few_y = y.with_columns(bound.related[1]) if y.classes is None else y
    pairs = dict.fromkeys([(x, y), (few_x, few_y)])
    rivals = [_from_neighbours(*pair, theiler) for pair in pairs]
    if few_x.width == few_y.width == 1 and not few_x.labels.size + few_y.labels.size:
        rivals.append(sharpened(few_x.numbers[:, 0], few_y.numbers[:, 0], max(rivals), theiler))
    if bound.value > VERY_STRONG and not theiler:
        rivals += [each for pair in pairs for each in residual_estimates(*pair, bound.value)]
    value = raised(0, bound.value, BOUND_MARGIN * bound.standard_error)
    return raised(value, max(rivals), RIVAL_MARGIN * noise)


def information_given(x: Variable, y: Variable, condition: Condition) -> float | None:
    """In nats, for variables in the order of `discreteness`, or None if it cannot be modelled.

    Labels keep their dependence on the condition, so one variable must be without them.
    """
    if not any(
        each.numbers.size and not each.labels.size and each.classes is None for each in (x, y)
    ):
        return None
    if len(x) < FEWEST_ROWS or not y.width or (y.classes is not None and not y.classes.any()):
        return None
    blocks = local_blocks(condition, x, y)
    if len(blocks) < 2 * N_FOLDS:
        return None
    bound = best_bound(residuals(x, condition), residuals(y, condition), blocks=blocks)
    # A row that is alone in its stratum is counted as holding nothing.
    share = np.count_nonzero(blocks >= 0) / len(x)
    return share * raised(0, bound.value, BOUND_MARGIN * bound.standard_error)


def neighbour_estimates(
    x: Variable, y: Variable, theiler: int, sources: Rows | None = None, n_threads: int = 1
) -> Floats:
    """For x as it is, or for each arrangement of its rows. 0 where too few rows can be used."""
    labels = [*x.label_columns, *(x.width + column for column in y.label_columns)]
    table = core.Table([x.values, y.values], labels, "normal", 1)
    tasks = np.tile(np.arange(table.n_columns), (1 if sources is None else len(sources), 1))
    nats, n_used = table.estimate_batch(
        tasks, (x.width, y.width, 0), Settings(theiler=theiler), n_threads, None, sources
    )
    # The formula counts the rows that a window hides. Rows that it left out count for nothing.
    hidden = math.log1p(-min(2 * theiler / len(x), 0.9))
    return np.asarray(np.nan_to_num(nats + hidden) * n_used / len(x))


def _from_neighbours(x: Variable, y: Variable, theiler: int) -> float:
    if x.numbers.shape[1] + y.numbers.shape[1] > MOST_FOR_NEIGHBOURS:
        return 0.0
    return float(neighbour_estimates(x, y, theiler)[0])
