"""Random rearrangements of rows, as `source_rows` for the kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .._core import Table

Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"
Rows: TypeAlias = NDArray[np.intp]

# Larger neighbourhoods blur the dependence on the condition; smaller ones leave more rows in place.
SMALLEST_NEIGHBOURHOOD = 3


def parse_rng(rng: Any) -> np.random.Generator:
    """The generator for an `rng` argument. None draws a fresh seed."""
    expected = "a non-negative integer, a numpy.random.Generator or None"
    if isinstance(rng, bool):
        raise TypeError(f"rng must be {expected}, not {rng!r}")
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be {expected}, not {rng!r}") from None


class LocalPermutations:
    """Permutations that exchange only rows with the same labels and nearby numbers in a condition.

    This is the local permutation of Runge (2018), with disjoint neighbourhoods in place of
    overlapping ones, so that every draw uses each row exactly once. Rows that miss a value of the
    condition stay in place.
    """

    def __init__(self, table: Table, condition: Sequence[int], rng: np.random.Generator) -> None:
        self._n_rows, self._rng = table.n_rows, rng
        rows, sizes = _neighbourhoods(table, condition)
        size_by_place = sizes.repeat(sizes)
        self._groups_by_size = [
            rows[size_by_place == size].astype(np.int32).reshape(-1, size)
            for size in np.unique(sizes[sizes > 1])
        ]

    def draw(self, count: int) -> NDArray[np.int32]:
        """For each of `count` permutations, the row that each row takes its value from."""
        sources = np.tile(np.arange(self._n_rows, dtype=np.int32), (count, 1))
        for source in sources:
            for groups in self._groups_by_size:
                source[groups] = self._rng.permuted(groups, axis=1)
        return sources


def _neighbourhoods(table: Table, condition: Sequence[int]) -> tuple[Rows, Rows]:
    """The complete rows, one neighbourhood after another, and the neighbourhoods' sizes."""
    complete = np.ones(table.n_rows, dtype=bool)
    strata = np.zeros(table.n_rows, dtype=np.intp)
    numbers = []
    for column in condition:
        levels = table.levels(column)
        _, n_levels, is_label, _ = table.profile(column)
        complete &= levels >= 0
        if is_label:
            strata = np.unique(strata * (n_levels + 1) + levels, return_inverse=True)[1]
        else:
            numbers.append(table.scaled(column))
    rows = np.flatnonzero(complete)
    rows = rows[np.argsort(strata[rows], kind="stable")]
    sizes = np.unique(strata[rows], return_counts=True)[1]
    return _bisect(np.stack(numbers), rows, sizes) if numbers and len(rows) else (rows, sizes)


def _bisect(points: NDArray[np.float64], rows: Rows, sizes: Rows) -> tuple[Rows, Rows]:
    """Cut runs of rows across their widest coordinate until they are small or all equal."""
    places = np.arange(len(rows))
    while True:
        starts = sizes.cumsum() - sizes
        values = points[:, rows]
        widths = np.maximum.reduceat(values, starts, 1) - np.minimum.reduceat(values, starts, 1)
        is_cut = (sizes >= 2 * SMALLEST_NEIGHBOURHOOD) & widths.any(axis=0)
        if not is_cut.any():
            return rows, sizes
        widest = values[widths.argmax(axis=0).repeat(sizes), places]
        order = np.lexsort((widest, starts.repeat(sizes)))
        rows = rows[order]
        cuts = _best_cuts(widest[order], starts, sizes)[is_cut]
        sizes = np.diff(np.union1d(starts, cuts), append=len(rows))


def _best_cuts(ascending: NDArray[np.float64], starts: Rows, sizes: Rows) -> Rows:
    """Where to cut each sorted run to leave the least variance, which keeps ties together."""
    places = np.arange(len(ascending))
    centred = ascending - (np.add.reduceat(ascending, starts) / sizes).repeat(sizes)
    n_before = places - starts.repeat(sizes)
    n_after = sizes.repeat(sizes) - n_before
    gains = (centred.cumsum() - centred) ** 2 / np.maximum(n_before * n_after, 1)
    gains[np.minimum(n_before, n_after) < SMALLEST_NEIGHBOURHOOD] = -1
    is_best = gains == np.maximum.reduceat(gains, starts).repeat(sizes)
    return np.maximum.reduceat(places * is_best, starts)
