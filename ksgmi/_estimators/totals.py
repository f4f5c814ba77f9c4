"""k="auto" for entropy and total correlation: models, where they clearly beat neighbours."""

import math

import numpy as np

from .._base.arrays import Floats, Levels
from .._base.backend import core
from .._models.basis import MOST_LINEAR
from .._models.entropies import copula_terms, entropies, marginal_entropies
from .._models.splits import standard_error
from .._models.variable import Variable, sampled_rows
from .curves import MODELLED_ROWS, trust_in
from .neighbours import neighbour_noise
from .vectors import VERY_STRONG

ROWS_PER_COLUMN = 4


def lowered_entropy(plain: float, points: Floats, classes: Levels, theiler: int) -> float:
    """Of numbers without ties, given their classes: `plain`, or less if models find it too high."""
    rows = sampled_rows(len(points), MODELLED_ROWS, bool(theiler))
    points, classes = points[rows], np.unique(classes[rows], return_inverse=True)[1]
    (n, d), sizes = points.shape, np.bincount(classes)
    n_free = n - len(sizes) + 1
    if d == 1 or not trust_in(n_free) or min(n_free / d, n / len(sizes)) < ROWS_PER_COLUMN:
        return plain
    # Pooling the classes around their means can only raise the entropy.
    means = np.column_stack([np.bincount(classes, column) for column in points.T]) / sizes[:, None]
    centred = (points - means[classes]) * math.sqrt(n / n_free)
    units = np.abs(centred).max(axis=0)
    if not units.all():
        return plain
    modelled = entropies(centred / units, theiler).least + float(np.log(units).sum())
    return plain - trust_in(n_free) * core.blend(0, plain - modelled, math.sqrt(d / n) / 2)


def total_of_numbers(numbers: Variable, plain: float, with_labels: float, theiler: int) -> float:
    """The total correlation of some numbers plus what they share `with_labels`.

    `plain` is the nearest-neighbour estimate of that sum.
    """
    noise = float(neighbour_noise(len(numbers))) * math.sqrt(2 * max(numbers.width, 2))
    return core.blend(with_labels + _modelled_total(numbers, theiler), plain, noise)


def _modelled_total(numbers: Variable, theiler: int) -> float:
    """A lower bound, or from entropies where the columns are too close for their ranks to tell."""
    numbers = numbers.with_rows(sampled_rows(len(numbers), MODELLED_ROWS, bool(theiler)))
    n, d = numbers.numbers.shape
    if d < 2 or not trust_in(n):
        return 0.0
    points = numbers.unrounded
    groups = np.array_split(points, math.ceil(d / MOST_LINEAR), axis=1)
    terms = np.sum([copula_terms(group, theiler) for group in groups], axis=0)
    bound = core.blend(0, float(terms.mean()), standard_error(terms, theiler))
    if bound < VERY_STRONG or n < ROWS_PER_COLUMN * d:
        return trust_in(n) * bound
    rival = float(marginal_entropies(points).sum()) - entropies(points, theiler).least
    return trust_in(n) * core.blend(bound, rival, math.sqrt(d / n))
