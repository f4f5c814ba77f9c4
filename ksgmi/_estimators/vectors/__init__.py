"""The model view of two vectors: a lower bound from a mixture, on rows that it has not seen.

reductions   a few columns of each variable
bounds       the bound from a mixture on those
folds        both, for one split of the rows
validation   the best bound over all the splits
regressions  what lies above a bound's ceiling
"""

from ..._base.backend import core
from ..._base.options import Settings
from ..._models.variable import Variable, sampled_rows
from ..curves import MODELLED_ROWS, trust_in, with_curves
from ..neighbours import neighbour_estimates, neighbour_noise, searched_rows
from .regressions import residual_estimates
from .validation import best_bound

# In nats. From here on, a mixture's straight pieces no longer follow a thin curve.
VERY_STRONG = 2.5


def information(x: Variable, y: Variable, window: int = 0) -> float:
    """In nats, for variables in the order of their keys. A time series needs a Theiler window."""
    rows = sampled_rows(len(x), MODELLED_ROWS, bool(window))
    x, y, trust = x.with_rows(rows), y.with_rows(rows), trust_in(len(rows))
    if not trust or (y.classes is not None and not y.classes.any()):
        return 0.0
    bound = best_bound(x, y, window)
    value = core.blend(0, bound.value, bound.standard_error)
    if window:  # the other estimates would take rows that are close in time for a relation
        return trust * value
    few_x = x.with_columns(bound.related[0])
    few_y = y.with_columns(bound.related[1]) if y.classes is None else y
    rivals = [0.0]
    if searched_rows(few_x, few_y) is not None:
        nothing = Variable.of_numbers(x.numbers[:, :0])
        rivals += neighbour_estimates(Settings(), (few_x, few_y, nothing)).tolist()
    if few_x.width == few_y.width == 1 and not few_x.labels.size + few_y.labels.size:
        rivals.append(with_curves(few_x.numbers[:, 0], few_y.numbers[:, 0], max(rivals)))
    if bound.value > VERY_STRONG:
        for pair in dict.fromkeys([(x, y), (few_x, few_y)]):
            rivals += residual_estimates(*pair, bound.value)
    return trust * core.blend(value, max(rivals), 2 * float(neighbour_noise(len(x))))
