"""A variable's columns, in the forms that the views read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats, Rows, scaled_columns
from ..._base.options import Scale
from ..rounding import STREAM, spread_ties

# A variable with this few distinct rows is modelled class by class, as one label column is.
FEW_VALUES = 32
MOST_CLASSES = 256
ROWS_PER_CLASS = 5
MOST_ROWS = 50_000
# A kurtosis, clearly below the 3 of a normal column.
LIGHT_TAILS = 2.7
# In standard deviations. It keeps the entropy of an exact function's residuals finite.
FINEST_DETAIL = 1e-11


@dataclass(frozen=True, eq=False)
class Variable:
    """Numbers without gaps, and label codes. Columns are counted in that order."""

    numbers: Floats
    labels: Rows

    @classmethod
    def of(cls, values: NDArray[np.floating[Any]], labels: Sequence[int] = ()) -> Variable:
        """From a 2-D array and the positions of its labels, without its constant columns.

        A gap becomes a class, in a label column of its own if it lies among numbers.
        """
        is_label = np.isin(np.arange(values.shape[1]), labels)
        numbers = values[:, ~is_label].astype(np.float64, copy=False)
        named = list(values.T[is_label])
        for column in numbers.T:
            if (gaps := np.isnan(column)).any():
                present = np.sort(column[~gaps])
                column[gaps] = present[len(present) // 2] if len(present) else 0
                named.append(gaps)
        coded = (np.unique(column, return_inverse=True)[1] for column in named)
        codes = np.array([each for each in coded if each.any()], dtype=np.intp)
        varies = (numbers != numbers[0]).any(axis=0)
        return cls(numbers[:, varies], codes.reshape(-1, len(values)).T)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1] + self.labels.shape[1])

    @property
    def values(self) -> Floats:
        return np.hstack([self.numbers, self.labels])

    @property
    def label_columns(self) -> range:
        return range(self.numbers.shape[1], self.width)

    def with_rows(self, rows: Rows) -> Variable:
        """Some rows, in ascending order."""
        if len(rows) == len(self):
            return self
        return Variable(self.numbers[rows], self.labels[rows])

    def with_columns(self, columns: Sequence[int]) -> Variable:
        if len(columns) == self.width:
            return self
        chosen, first = np.array(columns), self.numbers.shape[1]
        return Variable(
            self.numbers[:, chosen[chosen < first]], self.labels[:, chosen[chosen >= first] - first]
        )

    @cached_property
    def scores(self) -> Floats:
        return normal_scores(self.numbers)

    @cached_property
    def z_scores(self) -> Floats:
        """The numbers in units of their spread; normal scores where a column has an infinity."""
        finite = np.isfinite(self.numbers).all(axis=0)
        values = self.numbers if finite.all() else np.where(finite, self.numbers, self.scores)
        return _scaled(values, "standard")

    @cached_property
    def unrounded(self) -> Floats:
        """Z-scores with a density. The noise that is added can only lose information."""
        rng = generator()
        spread = self.z_scores + FINEST_DETAIL * rng.normal(size=self.z_scores.shape)
        for index, column in enumerate(self.z_scores.T):
            distinct, levels = np.unique(column, return_inverse=True)
            if len(distinct) == len(column):
                width = np.ptp(column) * _decimal_step(np.sort(self.numbers[:, index]))
                spread[:, index] += width * rng.uniform(-0.5, 0.5, len(column))
            elif len(distinct) > 1:
                spread[:, index] += spread_ties(distinct, levels, seed=index) - column
        return spread

    @cached_property
    def indicators(self) -> list[Floats]:
        """For each label column, whether each row is in each of its commoner classes."""
        blocks = []
        for column in self.labels.T:
            counts = np.bincount(column)
            n_common = min(int((counts >= ROWS_PER_CLASS).sum()), len(counts) - 1, MOST_CLASSES)
            common = np.argsort(-counts, kind="stable")[: max(n_common, 1)]
            blocks.append(standardized((column[:, None] == common).astype(np.float64)))
        return blocks

    @cached_property
    def classes(self) -> Rows | None:
        """Each row's class if the variable is discrete, with the rarest classes pooled."""
        is_one_label = self.width == self.labels.shape[1] == 1
        most = len(self) if is_one_label else min(FEW_VALUES, len(self) // ROWS_PER_CLASS)
        codes = np.zeros(len(self), dtype=np.intp)
        for column in (*self.numbers.T, *self.labels.T):
            levels = np.unique(column, return_inverse=True)[1]
            codes = np.unique(codes * len(self) + levels, return_inverse=True)[1]
            if codes.max() >= most:
                return None
        counts = np.bincount(codes)
        places = np.argsort(np.argsort(-counts, kind="stable"))
        n_common = min(MOST_CLASSES, int((counts >= ROWS_PER_CLASS).sum()))
        return np.asarray(np.minimum(places, n_common)[codes])


def discreteness(variable: Variable) -> tuple[float, int, bytes]:
    """A key that puts the variable with fewer classes last, whichever of two was x."""
    n_classes = math.inf if variable.classes is None else int(variable.classes.max())
    return -n_classes, -variable.width, blake2b(np.ascontiguousarray(variable.values).data).digest()


def affordable_rows(n_rows: int, theiler: int, most: int = MOST_ROWS) -> Rows:
    """All the rows, or a sample of them; evenly spaced in a time series."""
    if theiler or n_rows <= most:
        return np.arange(0, n_rows, math.ceil(n_rows / most))
    return np.sort(generator().choice(n_rows, most, replace=False))


def generator(*purpose: int) -> np.random.Generator:
    """The same random numbers in every call."""
    return np.random.default_rng([STREAM, len(purpose), *purpose, 1])


def standardized(columns: NDArray[Any]) -> NDArray[Any]:
    """Mean 0 and variance 1, in the same precision. A constant column becomes 0."""
    centred = columns - columns.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    return np.asarray(centred / np.where(spread > 100 * np.finfo(spread.dtype).eps, spread, np.inf))


def normal_scores(columns: Floats) -> Floats:
    return _scaled(columns, "normal")


def finest_variance(n_rows: int) -> float:
    """Normal scores hold no detail finer than a few ranks, so a model is allowed none either."""
    return min(8 / n_rows, 0.1) ** 2


def tamed(columns: Floats) -> Floats:
    """Normal scores, but z-scores where tails are light, since ranks would hide those shapes."""
    values = standardized(columns)
    return np.where(np.mean((values**2) ** 2, axis=0) < LIGHT_TAILS, values, normal_scores(columns))


def _scaled(columns: Floats, scale: Scale) -> Floats:
    if not columns.size:
        return columns
    return standardized(scaled_columns(columns, scale).T)


def _decimal_step(column: Floats) -> float:
    """The step of a decimal grid that ascending values lie on, over their range; else 0."""
    largest = float(abs(column).max())
    for factor in takewhile(lambda each: largest * each < 1e12, (10.0**p for p in range(10))):
        whole = np.rint(column * factor)
        if whole[-1] > whole[0] and abs(column * factor - whole).max() < 1e-3:
            return float(np.gcd.reduce(np.diff(whole).astype(np.int64)) / (whole[-1] - whole[0]))
    return 0.0
