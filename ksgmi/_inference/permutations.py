"""Random rearrangements of rows, as `seeds` and `source_rows` for the kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._options import check_integer
from .neighbourhoods import Condition
from .rows import normal_scores
from .trend import polynomial_trend

if TYPE_CHECKING:
    from .._core import Table

Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"

FEWEST_PERMUTATIONS = 19
FEWEST_ROWS_FOR_TREND = 30
# More than any difference of normal scores, even with a trend added.
STRATUM_SPACING = 1000.0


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
    condition stay in place.
    """

    def __init__(self, table: Table, condition: Sequence[int], rng: np.random.Generator) -> None:
        self._n_rows, self._rng = table.n_rows, rng
        self._condition = Condition(table, condition)
        rows, sizes = self._condition.neighbourhoods()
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
    """Local permutations of one numeric column that leave its trend in the condition in place.

    Neighbours are not equal, so exchanging their values weakens the column's dependence on the
    condition. That lowers the null distribution, more so with each dimension of the condition.
    Here neighbours exchange only their residuals from a fitted trend. The stratum's own values are
    then dealt out in the order of the results, which makes each draw a permutation again.
    The table must have no gaps.
    """

    def __init__(
        self, table: Table, column: int, condition: Sequence[int], rng: np.random.Generator
    ) -> None:
        super().__init__(table, condition, rng)
        scores, numbers = normal_scores(table, column), self._condition.numbers
        rows, sizes = self._condition.strata
        self._trend = np.zeros(table.n_rows)
        for stratum in np.split(rows, sizes.cumsum()[:-1]):
            if len(stratum) >= FEWEST_ROWS_FOR_TREND:
                self._trend[stratum] = polynomial_trend(numbers[:, stratum], scores[stratum], rng)
        self._residuals = scores - self._trend
        self._trend[rows] += STRATUM_SPACING * np.arange(len(sizes)).repeat(sizes)
        self._ascending = np.argsort(self._trend + self._residuals).astype(np.int32)

    def draw(self, count: int) -> NDArray[np.int32]:
        sources = super().draw(count)
        for source in sources:
            source[np.argsort(self._trend + self._residuals.take(source))] = self._ascending
        return sources
