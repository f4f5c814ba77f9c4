"""The entropy of distinct rows on a regular grid, such as ranks, a range or a mesh.

A sample would repeat some sites of a grid that it fills densely. Rows that never do are more even
than a sample, so their distances overstate the entropy. If a share q of the nearby sites is
occupied, and T sites must be inspected to find k neighbours, then ψ(T) − ψ(k) averages −log q.
So ψ(T) takes the place of the log of the ball's volume.
"""

__lazy_modules__ = ["scipy.spatial"]

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import digamma

from .._base.arrays import Floats, Levels

# Below this share of occupied sites, the usual estimate is less than 0.02 nats too high.
DENSE = 0.05
# How far from its site, in steps, rounding may have moved a value.
OFF_SITE = 0.05
MOST_SITES = 2**62


def grid_entropy(columns: list[tuple[Floats, Levels]], classes: Levels, k: int) -> float | None:
    """H(numbers | classes), from each column's values and dense ranks; None off a dense grid."""
    axes = [axis for values, levels in columns if (axis := _sites(values, levels)) is not None]
    class_sizes = np.bincount(classes)[classes]
    if len(axes) < len(columns) or class_sizes.min() <= k:
        return None
    sites, steps = zip(*axes, strict=True)
    if not _is_dense_and_distinct(sites, classes):
        return None

    points = np.column_stack([*sites, classes * (np.max(sites) + 1.0)])
    tree, d = KDTree(points), len(sites)
    radii = np.ravel(tree.query(points, [k + 1], p=np.inf)[0])
    n_inside, n_within = (
        tree.query_ball_point(points, radii + margin, p=np.inf, return_length=True) - 1
        for margin in (-0.5, 0.5)
    )
    # The sites at the radius itself are inspected in random order.
    inside, within = (2 * radii - 1) ** d - 1, (2 * radii + 1) ** d - 1
    inspected = inside + (k - n_inside) * (within - inside + 1) / (n_within - n_inside + 1)
    terms = digamma(class_sizes) - digamma(k) + digamma(inspected)
    return float(terms.mean() + np.log(steps).sum())


def _sites(values: Floats, levels: Levels) -> tuple[NDArray[np.int64], float] | None:
    """Each row's number of steps from the lowest value, and the step."""
    distinct = np.empty(levels.max() + 1)
    distinct[levels] = values
    gaps, span = np.diff(distinct), distinct[-1] - distinct[0]
    if gaps.min() <= span / 2**50:
        return None
    n_steps = np.round(gaps / gaps.min()).astype(np.int64)
    step = span / n_steps.sum()
    if np.abs(gaps / step - n_steps).max() > OFF_SITE:
        return None
    return np.append(0, n_steps.cumsum())[levels], step


def _is_dense_and_distinct(sites: tuple[NDArray[np.int64], ...], classes: Levels) -> bool:
    shape = [int(classes.max()) + 1, *(int(axis.max()) + 2 for axis in sites)]
    if math.prod(shape) > MOST_SITES:
        return False
    numbers = np.sort(np.ravel_multi_index((classes, *sites), shape))
    strides = [math.prod(shape[axis + 1 :]) for axis in range(1, len(shape))]
    return bool(np.diff(numbers).all()) and (
        float(np.mean([np.isin(numbers + stride, numbers) for stride in strides])) >= DENSE
    )
