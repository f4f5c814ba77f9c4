"""The kinds of array that pass between modules, and small tools for them."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .backend import core

if TYPE_CHECKING:
    from .._core import Profile, Table
    from .options import Scale

type Floats = NDArray[np.float64]
type Rows = NDArray[np.intp]
type Levels = NDArray[np.integer[Any]]
"""Each row's rank among the distinct values of a column."""
type Tasks = NDArray[np.int32]
"""A row of column numbers for each estimate."""


def joint_levels(first: Levels, second: Levels) -> Levels:
    """Rank the combinations of two columns' levels densely, by the first and then the second."""
    return np.unique(first * (np.int64(second.max()) + 1) + second, return_inverse=True)[1]


def has_only_chance_ties(profile: Profile) -> bool:
    """Whether a column holds numbers with no more than chance ties, as float32 has."""
    n_tied = profile.n_present - profile.n_levels
    return not profile.is_label and n_tied < math.sqrt(profile.n_present)


def scaled_columns(columns: Floats, scale: Scale = "normal") -> Floats:
    """The columns of an array on some scale, each as a row."""
    table = core.Table([columns], [], scale, 1)
    return np.array([table.scaled(index) for index in range(table.n_columns)])


def normal_scores(table: Table, column: int) -> Floats:
    """A numeric column's normal scores, whatever the table's scale; NaN where it is missing."""
    return scaled_columns(table.scaled(column)[:, None]).ravel()
