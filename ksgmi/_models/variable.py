"""One side of a question: some columns without gaps, in the forms that models read."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Levels, Rows, joint_levels, scaled_columns
from .._base.backend import core
from .rounding import STREAM, decimal_step, spread_ties

if TYPE_CHECKING:
    from .._core import Table

# A variable with this few distinct rows is modelled class by class, as one label column is.
FEW_VALUES = 32
MOST_CLASSES, ROWS_PER_CLASS = 256, 5
# A column is continuous if no value holds more than this share of the rows.
LARGEST_TIE = 1 / 20
# Kurtoses, where a normal column's is 3: up to the first a column is left as it is, and beyond the
# second a few rows would rule a regression.
USUAL_TAILS, HEAVY_TAILS = 4, 10
# In standard deviations. It keeps the entropy of an exact function's residuals finite.
FINEST_DETAIL = 1e-11


@dataclass(frozen=True, eq=False)
class Variable:
    """Numbers, and labels numbered from the commonest. Columns are counted in that order."""

    numbers: Floats
    labels: Rows

    @classmethod
    def read(cls, table: Table, columns: Sequence[int], rows: Rows) -> Variable:
        """Some of a table's columns on some rows, without those that are constant there.

        A gap that counts as a value becomes the median, and a label column marks it.
        """
        numbers, labels = [], []
        for column in columns:
            profile = table.profile(column)
            if profile.is_label:
                labels.append(by_frequency(table.levels(column)[rows]))
                continue
            numbers.append(values := table.values(column)[rows].astype(np.float64, copy=False))
            if profile.n_missing and (gaps := np.isnan(values)).any():
                present = np.sort(values[~gaps])
                values[gaps] = present[len(present) // 2] if len(present) else 0
                labels.append(by_frequency(gaps.astype(np.intp)))
        return cls(
            np.reshape([each for each in numbers if (each != each[0]).any()], (-1, len(rows))).T,
            np.array([each for each in labels if each.any()], np.intp).reshape(-1, len(rows)).T,
        )

    @classmethod
    def of_numbers(cls, numbers: Floats) -> Variable:
        return cls(numbers, np.empty((len(numbers), 0), dtype=np.intp))

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1] + self.labels.shape[1])

    @property
    def values(self) -> Floats:
        return np.hstack([self.numbers, self.labels]) if self.labels.size else self.numbers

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
    def _sorted(self) -> Table:
        return table_of(self)

    @cached_property
    def levels(self) -> list[Levels]:
        """For each column, each row's rank among its distinct values."""
        return [*map(self._sorted.levels, range(self.numbers.shape[1])), *self.labels.T]

    @cached_property
    def n_values(self) -> list[int]:
        return [self._sorted.profile(column).n_levels for column in range(self.width)]

    @cached_property
    def is_continuous(self) -> NDArray[np.bool_]:
        """For each column of numbers, whether it has no common value."""
        ties = [self._sorted.profile(each).largest_level for each in range(self.numbers.shape[1])]
        return np.array(ties) <= max(LARGEST_TIE * len(self), 1)

    @cached_property
    def scores(self) -> Floats:
        """The numbers' normal scores, standardized. Tied rows share theirs."""
        scores = [self._sorted.scaled(column) for column in range(self.numbers.shape[1])]
        return standardized(np.reshape(scores, (-1, len(self))).T)

    @cached_property
    def z_scores(self) -> Floats:
        """The numbers in units of their spread; normal scores where a column has an infinity."""
        finite = np.isfinite(self.numbers).all(axis=0)
        values = self.numbers if finite.all() else np.where(finite, self.numbers, self.scores)
        return standardized(scaled_columns(values, "standard").T) if values.size else values

    @cached_property
    def logs(self) -> Floats:
        """As `z_scores`, but of the logarithm where a column is positive."""
        is_positive = ((self.numbers > 0) & (self.numbers < np.inf)).all(axis=0)
        if not is_positive.any():
            return self.z_scores
        logs = standardized(np.log(np.where(is_positive, self.numbers, 1)))
        return np.where(logs.any(axis=0), logs, self.z_scores)

    @cached_property
    def coordinates(self) -> tuple[Floats, NDArray[np.bool_]]:
        """The numbers with tails that suit a regression, and which of them that takes ranks for.

        Ranks come last, since their sampling noise bends a relation that is smooth in the values.
        """
        own = kurtosis(self.z_scores)
        if (own < USUAL_TAILS).all():
            return self.z_scores, np.zeros(len(own), dtype=bool)
        tails = np.where(own < USUAL_TAILS, own, np.minimum(own, kurtosis(self.logs)))
        smooth, is_ranked = np.where(tails < own, self.logs, self.z_scores), tails > HEAVY_TAILS
        return np.where(is_ranked, self.scores, smooth), is_ranked

    @cached_property
    def unrounded(self) -> Floats:
        """Z-scores with a density. The noise that is added can only lose information."""
        rng = generator()
        spread = self.z_scores + FINEST_DETAIL * rng.normal(size=self.z_scores.shape)
        for index, column in enumerate(self.z_scores.T):
            distinct, levels = np.unique(column, return_inverse=True)
            if len(distinct) == len(column):
                width = np.ptp(column) * decimal_step(np.sort(self.numbers[:, index]))
                spread[:, index] += width * rng.uniform(-0.5, 0.5, len(column))
            elif len(distinct) > 1:
                spread[:, index] += spread_ties(distinct, levels, seed=index) - column
        return spread

    def indicators(self, most: int = MOST_CLASSES) -> list[Floats]:
        """For each label column, whether each row is in each of its commoner classes."""
        indicators = []
        for column in self.labels.T:
            counts = np.bincount(column)
            n_common = min(np.count_nonzero(counts >= ROWS_PER_CLASS), len(counts) - 1, most)
            indicators.append(standardized(1.0 * (column == np.c_[: max(n_common, 1)]).T))
        return indicators

    def linear(self, most_classes: int = MOST_CLASSES) -> Floats:
        """The scores and the indicators."""
        if not self.labels.size:
            return self.scores
        return np.hstack([self.scores, *self.indicators(most_classes)])

    @cached_property
    def records(self) -> Levels:
        """Each row's rank among the distinct rows."""
        records, *others = self.levels or [np.zeros(len(self), dtype=np.intp)]
        for levels in others:
            if records.max() + 1 < len(self):
                records = joint_levels(records, levels)
        return records

    @cached_property
    def classes(self) -> Rows | None:
        """Each row's class if the variable is discrete, with the rarest classes pooled."""
        most = min(FEW_VALUES, len(self) // ROWS_PER_CLASS)
        is_one_label = self.width == self.labels.shape[1] == 1
        if not is_one_label and (
            max(self.n_values, default=0) > most or self.records.max() >= most
        ):
            return None
        classes = by_frequency(self.records)
        n_common = int(np.count_nonzero(np.bincount(classes) >= ROWS_PER_CLASS))
        return classes.clip(max=min(n_common, MOST_CLASSES))

    @cached_property
    def entropy(self) -> float:
        """Shannon's, in nats: the most that the variable can share. Infinite if continuous."""
        if not self.width:
            return 0.0
        # Up to √n ties are those of chance, as among single-precision numbers.
        if max(self.n_values[: self.numbers.shape[1]], default=0) > len(self) - len(self) ** 0.5:
            return math.inf
        apart = sum(map(_entropy_of_classes, self.levels))
        return apart if self.width == 1 else min(apart, _entropy_of_classes(self.records))

    @cached_property
    def key(self) -> tuple[float, int, bytes]:
        """Sorts the variable with fewer classes last, whichever of two was passed first."""
        n_classes = math.inf if self.classes is None else int(self.classes.max())
        return -n_classes, -self.width, blake2b(self.values.tobytes("F")).digest()


def table_of(*variables: Variable, times: Levels | None = None) -> Table:
    """The variables' columns, sorted for the kernel."""
    is_label = [c >= each.numbers.shape[1] for each in variables for c in range(each.width)]
    blocks = [each.values for each in variables]
    return core.Table(blocks, np.flatnonzero(is_label).tolist(), "normal", 1, times)


def complete_rows_of(table: Table, columns: Iterable[int]) -> Rows:
    """The rows that have a value in all of some columns."""
    complete = np.ones(table.n_rows, dtype=bool)
    for column in columns:
        if table.profile(column).n_present < table.n_rows:
            complete &= table.levels(column) >= 0
    return np.flatnonzero(complete)


def by_frequency(levels: Levels) -> Rows:
    """Number classes from the commonest, so that their names do not matter."""
    sizes = np.bincount(levels)
    firsts = np.full(len(sizes), len(levels))
    np.minimum.at(firsts, levels, np.arange(len(levels)))
    # Classes of one size are in a scrambled order, as that of their rows may follow a target.
    return np.lexsort((firsts * 0x9E3779B1 % 2**32, -sizes)).argsort()[levels]


def _entropy_of_classes(levels: Levels) -> float:
    """From their frequencies, allowing for the classes that went unseen (Chao and Shen 2003)."""
    sizes, n = np.bincount(levels), len(levels)
    shares = sizes[sizes > 0] / n * (1 - np.count_nonzero(sizes == 1) / (n + 1))
    return float(-(shares * np.log(shares) / (1 - (1 - shares) ** n)).sum())


def sampled_rows(n_rows: int, most: int, is_series: bool = False) -> Rows:
    """All the rows, or a sample of them in ascending order; evenly spaced in a time series."""
    if is_series or n_rows <= most:
        return np.arange(0, n_rows, math.ceil(n_rows / most))
    return np.sort(generator().choice(n_rows, most, replace=False))


def generator() -> np.random.Generator:
    """The same random numbers in every call."""
    return np.random.default_rng([STREAM, 0, 1])


def standardized(columns: NDArray[Any]) -> NDArray[Any]:
    """Mean 0 and variance 1, in the same precision. A constant column becomes 0."""
    centred = columns - columns.sum(axis=0) / len(columns)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    centred /= np.where(spread > 100 * np.finfo(spread.dtype).eps, spread, np.inf)
    return np.asarray(centred)


def kurtosis(columns: Floats) -> Floats:
    """Of standardized columns."""
    squares = columns * columns
    return np.asarray(np.einsum("ij,ij->j", squares, squares) / len(columns))


def normal_scores(columns: Floats) -> Floats:
    return Variable.of_numbers(columns).scores
