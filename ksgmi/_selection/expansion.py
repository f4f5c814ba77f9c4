"""Each variable of a selection as a few centred functions of its values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.dataset import Dataset
from .._measures.conditional.basis import MOST_CLASSES, Ranked, complete_in


class Expansion(NamedTuple):
    functions: Floats
    """Of shape (m, n) and mean square 1: the first-order ones, and then finer ones."""
    n_first: int
    n_values: int


def expand(
    dataset: Dataset, variable: Sequence[int], degree: int, binned: bool = False
) -> Expansion:
    """Scores or class marks, and polynomials up to a degree; if `binned`, bins in their place.

    Where a value is left out as missing, its functions are at their mean.
    """
    columns = np.array(dataset.columns_of(variable), dtype=np.int32)
    table, positions = dataset.table_for(columns)
    firsts, others, n_values = [], [], 0
    for position in positions.tolist():
        present = complete_in(table, [position])
        column = Ranked.of(table, position, present)
        finer = column.higher_order(degree - 1)
        if binned and not column.is_label:
            finer = Ranked(
                np.unique(column.bins(MOST_CLASSES), return_inverse=True)[1], True
            ).first_order()
        firsts.append(_standardized(column.first_order(), present))
        others.append(_standardized(finer, present))
        n_values = max(n_values, column.n_values)
    return Expansion(np.vstack(firsts + others), sum(map(len, firsts)), n_values)


def _standardized(functions: Floats, present: np.typing.NDArray[np.bool_]) -> Floats:
    centred = functions - functions.mean(axis=1, keepdims=True)
    if not present.all():
        known, centred = centred, np.zeros((len(functions), len(present)))
        centred[:, present] = known
    return np.asarray(centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + 1e-20))
