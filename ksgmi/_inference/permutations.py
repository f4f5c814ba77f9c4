"""Random rearrangements of rows, as `seeds` and `source_rows` for the kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.arrays import Floats, Rows, normal_scores
from .._runtime.options import check_integer
from .neighbourhoods import Condition

if TYPE_CHECKING:
    from .._core import Table

Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"

FEWEST_PERMUTATIONS = 19
MOST_CLASSES_WITH_TREND = 8
# More than any difference of normal scores, even with a trend added.
STRATUM_SPACING = 1000.0
ROUNDING = 1e-12


def parse_rng(rng: Any) -> np.random.Generator:
    """The generator for an `rng` argument. None draws a fresh seed."""
    refusal = f"rng must be a non-negative integer, a numpy.random.Generator or None, not {rng!r}"
    if isinstance(rng, bool):
        raise TypeError(refusal)
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(refusal) from None


def check_permutations(permutations: object) -> int:
    try:
        return check_integer("permutations", permutations, FEWEST_PERMUTATIONS)
    except ValueError as error:
        raise ValueError(f"{error}: with fewer, no p-value can reach 0.05") from None


def draw_seeds(rng: np.random.Generator, count: int) -> NDArray[np.uint64]:
    """Seeds for the kernel's own shuffle."""
    return rng.integers(2**64, size=count, dtype=np.uint64)


class LocalPermutations:
    """Permutations that exchange only rows with the same labels and nearby numbers in a condition.

    This is the local permutation of Runge (2018), with disjoint neighbourhoods in place of
    overlapping ones, so that every draw uses each row exactly once. Rows that miss a value of the
    condition stay in place. Neighbours also agree in how the columns `tested` follow the condition;
    those must have no gaps.
    """

    def __init__(
        self,
        table: Table,
        condition: Sequence[int],
        rng: np.random.Generator,
        tested: Sequence[int] = (),
    ) -> None:
        self._n_rows, self._rng = table.n_rows, rng
        self._condition = Condition(table, condition)
        signals = [signal for column in tested for signal in _as_numbers(table, column)]
        self._trends = self._condition.trends(np.reshape(signals, (-1, table.n_rows)), rng)
        rows, sizes = self._condition.neighbourhoods(self._trends)
        size_by_place = sizes.repeat(sizes)
        self._groups_by_size = [
            rows[size_by_place == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])
        ]

    def draw(self, count: int) -> NDArray[np.int32]:
        """For each of `count` permutations, the row that each row takes its value from."""
        sources = np.tile(np.arange(self._n_rows, dtype=np.int32), (count, 1))
        for source in sources:
            for groups in self._groups_by_size:
                source[groups] = self._rng.permuted(groups, axis=1)
        return sources


class ResidualPermutations(LocalPermutations):
    """Local permutations of the first tested column, a number, that leave its trend in place.

    Neighbours are not equal, so exchanging their values weakens the column's dependence on the
    condition. That lowers the null distribution, more so with each dimension of the condition.
    Here neighbours exchange only their residuals from a fitted trend. The stratum's own values are
    then dealt out in the order of the results, which makes each draw a permutation again.
    """

    def __init__(
        self,
        table: Table,
        condition: Sequence[int],
        rng: np.random.Generator,
        tested: Sequence[int],
    ) -> None:
        super().__init__(table, condition, rng, tested)
        self._trend, (rows, sizes) = self._trends[0].copy(), self._condition.strata
        self._residuals = normal_scores(table, tested[0]) - self._trend
        self._trend[rows] += STRATUM_SPACING * np.arange(len(sizes)).repeat(sizes)
        self._ascending = np.argsort(self._trend + self._residuals).astype(np.int32)

    def draw(self, count: int) -> NDArray[np.int32]:
        sources = super().draw(count)
        for source in sources:
            source[np.argsort(self._trend + self._residuals.take(source))] = self._ascending
        return sources


def _as_numbers(table: Table, column: int) -> list[Floats]:
    """A column's normal scores, or for labels ±1 for each of the commonest classes."""
    if not table.profile(column).is_label:
        return [normal_scores(table, column)]
    levels = table.levels(column)
    classes, firsts, sizes = np.unique(levels, return_index=True, return_counts=True)
    commonest = classes[np.lexsort((firsts, -sizes))][:MOST_CLASSES_WITH_TREND]
    return [np.where(levels == level, 1.0, -1.0) for level in commonest]


def count_reaching(ascending: Floats, statistics: Floats | float) -> Rows:
    """How many null estimates are at least each statistic. Equal sums can differ by rounding."""
    return len(ascending) - ascending.searchsorted(np.subtract(statistics, ROUNDING))
