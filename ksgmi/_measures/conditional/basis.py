"""A column as a few numeric functions of its ranks or labels, for regressions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ..._base.arrays import Floats, Levels

if TYPE_CHECKING:
    from ..._core import Table


MOST_CLASSES = 32
ROWS_PER_CLASS = 15
# What is left of a function that the others determine, as a share of its variance.
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Ranked:
    """A column without missing values. Labels are numbered from the commonest."""

    levels: Levels
    is_label: bool
    gaps: NDArray[np.bool_] | None = None
    """Where a column of numbers has a gap that counts as a value."""

    @classmethod
    def of(cls, table: Table, column: int, rows: NDArray[np.bool_]) -> Ranked:
        profile, levels = table.profile(column), table.levels(column)[rows]
        if profile.is_label:
            _, firsts, classes, sizes = np.unique(levels, True, True, True)
            # Classes of one size are in a random order: that of their rows may follow a target.
            lots = np.random.default_rng(0).permutation(len(firsts))[firsts.argsort().argsort()]
            return cls(np.lexsort((lots, -sizes)).argsort()[classes], True)
        gaps = levels == profile.n_levels - 1
        has_gaps = profile.n_missing > table.n_rows - profile.n_present and gaps.any()
        return cls(levels, False, gaps if has_gaps else None)

    @cached_property
    def sizes(self) -> Levels:
        """The rows at each level, but for gaps."""
        present = self.levels if self.gaps is None else self.levels[~self.gaps]
        return np.bincount(present, minlength=self.levels.max() + 1)

    @property
    def n_values(self) -> int:
        return int(np.count_nonzero(self.sizes))

    @cached_property
    def shares(self) -> Floats:
        """For each level, the share of the rows below its middle; one half for gaps."""
        sizes = self.sizes
        return np.where(sizes, (sizes.cumsum() - sizes / 2) / max(sizes.sum(), 1), 0.5)

    @cached_property
    def scores(self) -> Floats:
        return np.asarray(ndtri(self.shares)[self.levels])

    def first_order(self, most_classes: int = MOST_CLASSES) -> Floats:
        """Rows of normal scores and a mark for gaps, or of marks for the commonest classes."""
        if self.is_label:
            count = min(self.n_values - 1, most_classes, len(self.levels) // ROWS_PER_CLASS + 1)
            return np.where(self.levels == np.arange(max(count, 1))[:, None], 1.0, -1.0)
        return np.asarray(
            [self.scores] if self.gaps is None else [self.scores, 2.0 * self.gaps - 1]
        )

    def bins(self, count: int) -> Levels:
        """Each row's bin among up to `count`, which hold about equally many rows."""
        return np.asarray((self.shares * count).astype(np.intp)[self.levels])

    def higher_order(self, count: int) -> Floats:
        """Up to `count` polynomials of a number's ranks, from the square on."""
        degrees = np.arange(2, 2 + (0 if self.is_label else min(count, self.n_values - 2)))
        # Squeezed scores lie between ranks, which blur the tails, and scores, which overrate them.
        angles = np.arccos(np.tanh(ndtri(self.shares) / 2))
        return np.cos(degrees[:, None] * angles).take(self.levels, axis=1)


def complete_in(table: Table, columns: Iterable[int]) -> NDArray[np.bool_]:
    """Which rows have a value in all of some columns."""
    complete = np.ones(table.n_rows, dtype=bool)
    for column in columns:
        if table.profile(column).n_present < table.n_rows:
            complete &= table.levels(column) >= 0
    return complete


def orthonormalize[Real: (np.float32, np.float64)](
    functions: NDArray[Real], variances: Floats
) -> NDArray[Real]:
    """Make centred rows uncorrelated and of variance 1, each keeping what the earlier lack.

    A row becomes 0 if that is mere rounding beside its original variance. Matrices may be stacked.
    """
    gram = (functions @ functions.mT).astype(np.float64) / functions.shape[-1]
    rounding = max(ROUNDING, 1000 * float(np.finfo(functions.dtype).eps))
    weights = np.linalg.inv(np.linalg.cholesky(gram + np.diag(rounding * variances + 1e-12)))
    weights[((weights @ gram) * weights).sum(axis=-1) < 0.5] = 0
    return np.asarray(weights.astype(functions.dtype) @ functions)
