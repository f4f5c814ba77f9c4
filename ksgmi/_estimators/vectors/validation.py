"""Cross-validation that drops the weaker reductions as it goes, to save time."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from ..._models.screening import Columns
from ..._models.splits import PATIENCE, PRICE, splits, standard_error
from ..._models.variable import Variable
from .folds import Fold, Problem
from .reductions import Reduction

# How many reductions go on to each doubling of the mixture, and then to each further fold.
GROWN = (4, 3, 2, 2, 2, 2, 2)
CARRIED = (2, 1, 1, 1)
# Two reductions are the same if their terms differ by this share of their spread.
SAME = 0.15


class Bound(NamedTuple):
    value: float
    standard_error: float
    related: tuple[Columns, Columns]
    """The columns of x and of y that the screening keeps."""


class Candidate:
    """A reduction, its best size of mixture on the first fold, and its terms on each fold."""

    def __init__(self, reduction: Reduction, fold: Fold) -> None:
        self.reduction = reduction
        self.widths = [(u.shape[1], v.shape[1]) for u, v in fold.parts(reduction)]
        self._bounds, self._n_tried = fold.bounds(reduction), 1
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
        *_, bound = islice(fold.bounds(self.reduction), self.doublings + 1)
        self.terms.append(bound())

    def repeats(self, other: Candidate) -> bool:
        differences = self.terms[0] - other.terms[0]
        return self.widths == other.widths and bool(
            differences.std() <= SAME * other.terms[0].std()
        )


def best_bound(x: Variable, y: Variable, theiler: int = 0) -> Bound:
    """The highest held-out bound. If either variable is discrete, y must be."""
    problem = Problem(x, y)
    folds = (Fold(problem, *split) for split in splits(len(x), theiler))
    first = next(folds)
    candidates: list[Candidate] = []
    for each in _ranked([Candidate(reduction, first) for reduction in first.reductions()]):
        if each.reduction.x == "own" or not any(map(each.repeats, candidates)):
            candidates.append(each)
    for count in GROWN:
        candidates = _ranked(candidates)
        # Curves and clusters can be invisible to small mixtures on the variables' own columns.
        own = next(each for each in candidates if each.reduction.x == "own")
        for each in dict.fromkeys([*candidates[:count], own]):
            each.grow()
    for fold, count in zip(folds, CARRIED, strict=True):
        candidates = _ranked(candidates)[:count]
        for each in candidates:
            each.carry(fold)
    terms = np.concatenate(candidates[0].terms)
    return Bound(float(terms.mean()), standard_error(terms, theiler), first.related)


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: -each.score)
