"""k="auto" for entropy and total correlation: models, where they clearly beat neighbours."""

import math

import numpy as np

from ..._base.arrays import Floats, Levels
from .blas import on_one_thread
from .entropies import copula_terms, entropies, marginal_entropies
from .estimate import (
    BOUND_MARGIN,
    FEWEST_ROWS,
    NEIGHBOUR_NOISE,
    RIVAL_MARGIN,
    VERY_STRONG,
)
from .features import MOST_LINEAR
from .pairs import raised
from .validation import standard_error
from .variables import Variable, affordable_rows

ROWS_PER_COLUMN = 4


@on_one_thread
def lowered_entropy(plain: float, points: Floats, classes: Levels, theiler: int) -> float:
    """Of numbers without ties, given their classes: `plain`, or less if models find it too high."""
    rows = affordable_rows(len(points), theiler)
    points, classes = points[rows], np.unique(classes[rows], return_inverse=True)[1]
    (n, d), sizes = points.shape, np.bincount(classes)
    n_free = n - len(sizes) + 1
    if d == 1 or n_free < max(FEWEST_ROWS, ROWS_PER_COLUMN * d) or ROWS_PER_COLUMN * len(sizes) > n:
        return plain
    # Pooling the classes around their means can only raise the entropy.
    means = np.column_stack([np.bincount(classes, column) for column in points.T]) / sizes[:, None]
    centred = (points - means[classes]) * math.sqrt(n / n_free)
    units = np.abs(centred).max(axis=0)
    if not units.all():
        return plain
    modelled = entropies(centred / units, theiler).least + float(np.log(units).sum())
    return -raised(-plain, -modelled, math.sqrt(d / n))


@on_one_thread
def total_of_numbers(numbers: Variable, plain: float, with_labels: float, theiler: int) -> float:
    """The total correlation of some numbers plus what they share `with_labels`.

    `plain` is the nearest-neighbour estimate of that sum.
    """
    noise = RIVAL_MARGIN * NEIGHBOUR_NOISE * math.sqrt(max(numbers.width, 2) / 2 / len(numbers))
    return raised(with_labels + _modelled_total(numbers, theiler), plain, noise)


def _modelled_total(numbers: Variable, theiler: int) -> float:
    """A lower bound, or from entropies where the columns are too close for their ranks to tell."""
    numbers = numbers.with_rows(affordable_rows(len(numbers), theiler))
    n, d = numbers.numbers.shape
    if d < 2 or n < FEWEST_ROWS:
        return 0.0
    points = numbers.unrounded
    groups = np.array_split(points, math.ceil(d / MOST_LINEAR), axis=1)
    terms = np.sum([copula_terms(group, theiler) for group in groups], axis=0)
    bound = raised(0, float(terms.mean()), BOUND_MARGIN * standard_error(terms, theiler))
    if bound < VERY_STRONG or n < ROWS_PER_COLUMN * d:
        return bound
    rival = float(marginal_entropies(points).sum()) - entropies(points, theiler).least
    return raised(bound, rival, 2 * math.sqrt(d / n))
