"""The evidence of many columns at once, under rearrangements of a target that they all share.

These are the views of `moments` that few terms can carry, so that all the columns and all the draws
are one matrix product. Neighbouring cells then keep their correlation in every draw.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Rows
from .._base.backend import core
from .._models.basis import Singles
from .._models.condition import DETERMINED, Condition
from .._models.variable import Variable, standardized
from .moments import MISFIT_MARGIN, squared_z
from .terms import KINDS, Terms

# A cell's term, the target's kind of term, and minus the log of the view's weight. These weights
# are far lower than a single test's. They cost a weak monotone response about 0.02 of its power.
SCORE, SPREAD = 0, 1
VIEWS = (
    (SCORE, "linear", 0.0),
    (SCORE, "spread", 3.0),
    (SCORE, "curves", 3.5),
    (SPREAD, "linear", 3.0),
    (SPREAD, "spread", 4.0),
)
CURVES_PER_COLUMN = 4


class Cells(NamedTuple):
    """The normal scores of some columns and their spreads, less their trends."""

    functions: Singles
    """Of shape (2, columns, n), with a mean square of 1 or else all 0. A gap is 0."""
    misfit: Singles
    degrees: Floats
    has_gaps: bool


class Target:
    """The terms of y given a condition, against which cells are scored."""

    def __init__(self, y: Variable, given: Variable) -> None:
        self.condition = Condition(given)
        self._terms = terms = Terms(y, self.condition, other_width=2)
        self.is_empty = terms.is_empty
        if self.is_empty:
            return
        counts = dict(zip(KINDS, terms.counts.tolist(), strict=True))
        counts["curves"] = min(counts["curves"], CURVES_PER_COLUMN * y.width)
        self._kinds, end = {}, 0
        for kind in "linear", "spread", "curves":
            self._kinds[kind] = slice(end, end := end + counts[kind])
        used = slice(counts["leading"], counts["leading"] + end)
        self.functions, self._misfit = terms.functions[used], terms.misfit[used]
        self._views = [view for view in VIEWS if counts[view[1]]]

    def cells(self, values: Floats) -> Cells:
        """From an array with a column for each cell. Each is fitted on the rows that it has."""
        present = ~np.isnan(values)
        if present.all():
            return _cells(values, self.condition)
        functions, misfit = np.zeros((2, 2, *values.T.shape), dtype=np.float32)
        degrees, alike = np.zeros(values.shape[1]), dict[bytes, list[int]]()
        for column, pattern in enumerate(present.T):
            alike.setdefault(pattern.tobytes(), []).append(column)
        for columns in alike.values():
            if len(rows := np.flatnonzero(present[:, columns[0]])) > 2:
                condition = Condition(self.condition.given.with_rows(rows))
                part = _cells(values[np.ix_(rows, columns)], condition)
                places, stretch = (..., *np.ix_(columns, rows)), (len(values) / len(rows)) ** 0.5
                functions[places], misfit[places] = stretch * part.functions, stretch * part.misfit
                degrees[columns] = part.degrees
        return Cells(functions, misfit, degrees, has_gaps=True)

    def moved(self, sources: Rows) -> Singles:
        """The terms under some rearrangements, in shape (terms, draws, n)."""
        return self.functions.take(sources, axis=1)

    def observed(self, cells: Cells) -> Floats:
        """The evidence in shape (cells, 1). It allows for the fits as `Moments` does."""
        fixed, n = self.functions[:, None], self.functions.shape[1]
        sums = self._products(cells.functions, fixed)
        if not self.condition.is_discrete:
            shared = self._products(cells.misfit, self._misfit[:, None])
            for own, missed in zip(sums, shared, strict=True):
                allowances = MISFIT_MARGIN * np.maximum(abs(missed), abs(shared[SCORE][:, :1]))
                np.maximum(abs(own) - allowances, 0, out=own)
        free = 1 - np.minimum(cells.degrees, self._terms.degrees)[:, None, None] / n
        return self._combine([each * free for each in self._squared_z(sums, cells, fixed)])

    def rearranged(self, cells: Cells, moved: Singles) -> Floats:
        """The evidence in shape (cells, draws)."""
        return self._combine(self._squared_z(self._products(cells.functions, moved), cells, moved))

    def _products(self, functions: Singles, moved: Singles) -> list[Singles]:
        """For each of the cells' terms, sums of shape (cells, the target's terms, draws)."""
        _, n_draws, n = moved.shape
        partners = moved, moved[: self._kinds["spread"].stop]
        return [
            (own @ other.reshape(-1, n).T).reshape(len(own), -1, n_draws)
            for own, other in zip(functions, partners, strict=True)
        ]

    def _squared_z(self, sums: list[Singles], cells: Cells, moved: Singles) -> list[np.ndarray]:
        """By their own standard errors, where the spread can follow a condition or the gaps."""
        n = moved.shape[-1]
        if not (cells.has_gaps or self.condition.given.width):
            return [np.square(each, out=each) / n for each in sums]
        variances = self._products(np.square(cells.functions), np.square(moved))
        return [squared_z(*each, n) for each in zip(sums, variances, strict=True)]

    def _combine(self, squares: list[np.ndarray]) -> Floats:
        parts = [squares[own][:, self._kinds[kind]] for own, kind, _ in self._views]
        degrees = np.array([each.shape[1] for each in parts])
        penalties = np.array([view[2] for view in self._views])
        chi_squared = np.array([each.sum(axis=1).ravel() for each in parts], dtype=np.float32)
        if degrees[0] > 1:  # the first view must have one degree of freedom
            chi_squared = np.vstack([np.zeros_like(chi_squared[0]), chi_squared])
            degrees, penalties = np.append(1, degrees), np.append(0, penalties)
        # Below these bars a view's evidence is about 2 at most, which no cluster is made of.
        bars = (degrees + 2 * penalties).astype(np.float32)
        (raised,) = np.nonzero((chi_squared[1:] > bars[1:, None]).any(axis=0))
        views, evidence = (
            np.zeros((3, len(bars), len(raised))),
            np.array(chi_squared[0], np.float64),
        )
        views[0], views[1] = chi_squared.take(raised, axis=1), degrees[:, None]
        evidence[raised] = core.combine(1, views, penalties)[1]
        return evidence.reshape(len(parts[0]), -1)


def _cells(values: Floats, condition: Condition) -> Cells:
    functions, misfit = np.zeros((2, 2, *values.T.shape), dtype=np.float32)
    degrees = np.zeros(values.shape[1])
    residual, first_misfit, regression, spreads = condition.residual(Variable.of_numbers(values))
    if residual.width:
        kept = spreads**2 > DETERMINED
        scores = residual.scores
        fit = regression.fit(np.vstack([scores.T, standardized(abs(scores)).T]))
        fit.misfit[: residual.width] += first_misfit
        sizes = fit.residuals.std(axis=1, keepdims=True)
        scale = np.where(sizes > 1e-4, sizes, np.inf)
        functions[:, kept] = (fit.residuals / scale).reshape(2, residual.width, -1)
        misfit[:, kept] = (fit.misfit / scale).reshape(2, residual.width, -1)
        degrees[kept] = fit.degrees[: residual.width]
    return Cells(functions, misfit, degrees, has_gaps=False)
