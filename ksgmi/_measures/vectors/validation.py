"""Cross-validation that drops the weaker views as it goes, so most rows score only the winner."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Rows
from .folds import Fold, Problem
from .screening import Columns
from .variables import Variable, generator
from .views import View

N_FOLDS = 5
# How many views go on to each doubling of the mixture, and then to each further fold.
GROWN = (5, 4, 3, 2, 2, 2, 2)
CARRIED = (2, 1, 1, 1)
# A mixture stops growing after this many doublings that did not gain their price in nats.
PATIENCE, PRICE = 2, 0.002
# Two views are the same if their terms differ by this share of their spread.
SAME = 0.15


class Bound(NamedTuple):
    value: float
    standard_error: float
    related: tuple[Columns, Columns]
    """The columns of x and of y that the screening keeps."""


class Entrant:
    """A view, the best size of mixture for it on the first fold, and its terms on each fold."""

    def __init__(self, view: View, fold: Fold) -> None:
        self.view = view
        self.widths = [(u.shape[1], v.shape[1]) for u, v in fold.parts(view)]
        self._bounds, self._n_tried = fold.bounds(view), 1
        self.doublings, self.terms = 0, [next(self._bounds)()]

    @property
    def score(self) -> float:
        return float(np.concatenate(self.terms).mean()) - PRICE * self.doublings

    def grow(self) -> None:
        if self._n_tried - self.doublings <= PATIENCE and (bound := next(self._bounds, None)):
            terms = bound()
            if terms.mean() - PRICE * self._n_tried > self.score:
                self.doublings, self.terms = self._n_tried, [terms]
            self._n_tried += 1

    def carry(self, fold: Fold) -> None:
        *_, bound = islice(fold.bounds(self.view), self.doublings + 1)
        self.terms.append(bound())

    def repeats(self, other: Entrant) -> bool:
        differences = self.terms[0] - other.terms[0]
        return self.widths == other.widths and differences.std() <= SAME * other.terms[0].std()


def best_bound(x: Variable, y: Variable, theiler: int = 0, blocks: Rows | None = None) -> Bound:
    """The highest held-out bound. If either variable is discrete, y must be.

    With `blocks` of rows, padded with -1, it bounds the information within those.
    """
    problem = Problem(x, y)
    parts = splits(len(x), theiler) if blocks is None else _splits_of_blocks(blocks)
    folds = (Fold(problem, *part) for part in parts)
    first = next(folds)
    entrants: list[Entrant] = []
    for each in _ranked([Entrant(view, first) for view in first.views()]):
        if each.view.x == "own" or not any(map(each.repeats, entrants)):
            entrants.append(each)
    for count in GROWN:
        entrants = _ranked(entrants)
        # Curves and clusters can be invisible to small mixtures on the variables' own columns.
        own = next(each for each in entrants if each.view.x == "own")
        for each in dict.fromkeys([*entrants[:count], own]):
            each.grow()
    for fold, count in zip(folds, CARRIED, strict=True):
        entrants = _ranked(entrants)[:count]
        for each in entrants:
            each.carry(fold)
    terms = np.concatenate(entrants[0].terms)
    return Bound(float(terms.mean()), standard_error(terms, theiler), first.related)


def _ranked(entrants: list[Entrant]) -> list[Entrant]:
    return sorted(entrants, key=lambda each: -each.score)


def splits(n_rows: int, theiler: int = 0) -> Iterator[tuple[Rows, Rows]]:
    """Rows to fit on, shuffled, and rows to hold out. In a time series those are one stretch."""
    order = generator().permutation(n_rows)
    gap = min(theiler, n_rows // N_FOLDS)
    for held in np.array_split(np.arange(n_rows) if theiler else order, N_FOLDS):
        is_fitted = np.ones(n_rows, dtype=bool)
        is_fitted[slice(max(held[0] - gap, 0), held[-1] + gap + 1) if theiler else held] = False
        yield order[is_fitted[order]], held


def _splits_of_blocks(blocks: Rows) -> Iterator[tuple[Rows, Rows, Rows]]:
    """As `splits`, and the held-out blocks as positions among the held-out rows."""
    for fitted, held in splits(len(blocks)):
        rows, is_row = blocks[fitted].ravel(), blocks[held] >= 0
        positions = np.where(is_row, is_row.cumsum().reshape(is_row.shape) - 1, -1)
        yield generator().permutation(rows[rows >= 0]), blocks[held][is_row], positions


def standard_error(terms: Floats, theiler: int = 0) -> float:
    """Of the terms' mean. In a time series it is taken from the means of stretches."""
    length = min(2 * theiler + 1, len(terms) // N_FOLDS)
    means = terms[: len(terms) // length * length].reshape(-1, length).mean(axis=1)
    return float(means.std(ddof=1)) / math.sqrt(len(means))
