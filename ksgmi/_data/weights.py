"""Weights on rows, for the information in the reweighted population.

A draw keeps each row with a chance in proportion to its weight, and so is a plain sample of that
population. An estimate is its mean over draws, as for any `Units`.

One draw holds far less than the data. So a test does not stop at the noise of one draw, but allows
for how much of that noise the mean over draws has lost.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from .._base.arrays import Floats, Rows, Tasks
from .._base.options import Settings
from .._input import Columns
from .units import Units

if TYPE_CHECKING:
    from .._core import Table

# Capping weights biases tests, so it is done only to keep this many rows in a draw.
FEWEST_ROWS = 20
# Irrational, so that no draw falls exactly between two rows, where rounding would decide.
OFFSET = math.sqrt(2) - 1
# The mean of the best view's evidence under independence is at most about this.
USUAL_EVIDENCE = 2.0
CELLS_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class WeightedUnits(Units):
    """A unit counts for the mean of its rows' weights, and a draw has one of its rows at most."""

    weights: Floats
    """Of the rows; all positive."""

    MOST_DRAWS: ClassVar = 64

    @cached_property
    def shares(self) -> Floats:
        """Each row's part of the population, up to a factor."""
        return self.weights / self.sizes[self.of_row]

    @cached_property
    def totals(self) -> Floats:
        """The same of each unit."""
        return np.bincount(self.of_row, self.shares)

    @property
    def exact_size(self) -> int:
        """The largest draw that can follow the weights. It always has the heaviest unit."""
        return math.floor(self.totals.sum() / self.totals.max() + 1e-6)

    @cached_property
    def per_draw(self) -> int:
        return max(self.exact_size, min(FEWEST_ROWS, self.count // 2))

    @cached_property
    def chances(self) -> Floats:
        """That a draw has each row. Beyond `exact_size`, the heaviest units are capped at 1."""
        ascending = np.sort(self.totals)
        # For each number of units that are capped, the factor that fills the rest of a draw.
        factors = np.arange(1, self.per_draw + 1) / ascending.cumsum()[-self.per_draw :]
        of_units = np.minimum(self.totals * factors.max(), 1)
        return np.asarray(self.shares * (of_units / self.totals)[self.of_row])

    @cached_property
    def draws(self) -> Rows:
        return np.sort(self.dealt(np.random.default_rng(0).permutation(self.count), self.n_draws))

    def dealt(self, order: Rows, most_draws: int) -> Rows:
        """By systematic sampling (Madow 1949), so that each row is drawn about as often as due."""
        rows = order.argsort()[self.ranks].argsort(kind="stable")
        n_draws = min(self.n_draws, most_draws)
        points = np.arange(self.per_draw) + (np.arange(n_draws)[:, None] + OFFSET) / n_draws
        return rows[self.chances[rows].cumsum().searchsorted(points)]

    def among(self, kept: NDArray[np.bool_] | Rows) -> WeightedUnits:
        return WeightedUnits(super().among(kept).of_row, self.touches, self.weights[kept])

    def noise_left(self, table: Table, tasks: Tasks, widths: Sequence[int]) -> Floats:
        """For each task, the spread of a mean over draws under independence, over that of one.

        Two draws' sums are correlated by the chance that a row of one is in the other, where rows
        count by their leverage. Scores are squares of sums, so theirs is the square of that.
        """
        columns, places = np.unique(tasks[:, : sum(widths[:2])], return_inverse=True)
        leverages = np.array([self._leverages(table, column) for column in columns.tolist()])
        of_unit = np.bincount(self.of_row, self.chances)[self.of_row]
        overlaps = []
        for part in np.array_split(places, places.size * table.n_rows // CELLS_AT_ONCE + 1):
            x, y = (leverages[each].sum(axis=1) for each in np.hsplit(part, [widths[0]]))
            masses = self.chances * x * y + 1e-300
            overlaps.append(((masses * of_unit).sum(axis=2) / masses.sum(axis=2)).max(axis=1))
        shared = np.concatenate(overlaps) ** 2
        return np.asarray(np.sqrt(shared + (1 - shared) / self.n_draws))

    def _leverages(self, table: Table, column: int) -> Floats:
        """What each row adds to the variance of a table of counts, and of a correlation."""
        levels = table.levels(column) + 1
        sizes = np.bincount(levels, self.chances)
        shares = sizes / sizes.sum()
        of_counts = of_trend = (1 - shares) / sizes.clip(1)
        if not table.profile(column).is_label:
            scores = ndtri((shares.cumsum() - shares / 2).clip(1e-9, 1 - 1e-9))
            of_trend = np.square(scores - (shares * scores).sum())
        return np.array([of_counts[levels], of_trend[levels]])


def stretched(evidence: Floats, noise_left: Floats, settings: Settings) -> Floats:
    """The mean evidence of draws, put back on the scale of a single sample's."""
    if not settings.auto_k:
        return evidence / noise_left
    # Low evidence must stay positive, and keep its order.
    return np.maximum(USUAL_EVIDENCE + (evidence - USUAL_EVIDENCE) / noise_left, evidence / 10)


def read_weights(columns: Columns) -> Floats | None:
    """Checked weights of at most 1, or None if they are all equal."""
    if columns.n_columns > 1:
        raise ValueError(f"weights must be one column, not {columns.n_columns}")
    for cause in columns.problems.values():
        raise ValueError(f"{columns.describe(0)} {cause}")
    if columns.labels:
        raise TypeError("weights must be numbers, not labels or booleans")
    weights = columns.values(slice(None), False)[:, 0].astype(np.float64)
    if (is_bad := ~np.isfinite(weights) | (weights < 0)).any():
        row = int(is_bad.argmax())
        raise ValueError(
            f"weights must be finite and not negative, but the one at position {row} is "
            f"{weights[row]:g}"
        )
    if not weights.any():
        raise ValueError("weights are all zero")
    return None if weights.min() == weights.max() else weights / weights.max()
