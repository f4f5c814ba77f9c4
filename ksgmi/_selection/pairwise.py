"""The methods that weigh a candidate against one chosen feature at a time."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._base.arrays import Floats
from .._data.units import mean_of_draws
from .scorer import Features, Scorer
from .screen import Screen

SHORTLIST = 12


class Relevance:
    """Plain top n, I(x; y), and the interface of the other criteria."""

    name: ClassVar = "mi"

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.chosen: list[int] = []

    def best(self, candidates: Features) -> tuple[int, float]:
        scores = self.scorer.relevance[candidates]
        return candidates[int(scores.argmax())], scores.max()


class MinimumRedundancy(Relevance):
    """mRMR (Peng, Long and Ding 2005): I(x; y) − mean I(x; s)."""

    name: ClassVar = "mrmr"

    def best(self, candidates: Features) -> tuple[int, float]:
        scorer = self.scorer
        relevance = scorer.relevance[candidates]
        terms = [relevance - scorer.score(candidates, against=each) for each in self.chosen]
        return scorer.best(candidates, _mean(terms, relevance))


class _Conditional(Relevance):
    """Made of a term I(x; y | s) for each chosen feature s."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        self._screened: list[Floats] = []

    def shortlist(self, candidates: Features, combine: Callable[..., Floats]) -> Features:
        """Under k="auto" a term takes a regression, so a screen narrows many candidates down."""
        if len(candidates) <= SHORTLIST or not (
            self.chosen and self.scorer.dataset.settings.auto_k
        ):
            return candidates
        for feature in self.chosen[len(self._screened) :]:
            screen = copy(self._screen)
            screen.include(feature)
            self._screened.append(screen.gains)
        rough = combine(self._screened, axis=0)[candidates]
        # The screen has no eye for fine structure, so the best alone get their chance too.
        by_gain, by_score = np.argsort(-rough), np.argsort(-self.scorer.relevance[candidates])
        return sorted({candidates[place] for place in (*by_gain[:SHORTLIST], *by_score[:2])})

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.scorer.dataset, self.scorer.held)


class JointInformation(_Conditional):
    """JMI (Yang and Moody 1999): mean I(x; y | s), which orders as Σ I(x, s; y) does."""

    name: ClassVar = "jmi"

    def best(self, candidates: Features) -> tuple[int, float]:
        scorer, candidates = self.scorer, self.shortlist(candidates, np.mean)
        terms = [scorer.score(candidates, given=[each]) for each in self.chosen]
        return scorer.best(candidates, _mean(terms, scorer.relevance[candidates]))


class ConditionalMinimum(_Conditional):
    """CMIM (Fleuret 2004): min I(x; y | s)."""

    name: ClassVar = "cmim"

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        self._minima = np.full(len(scorer.relevance), np.nan)
        self._n_seen = np.zeros(len(scorer.relevance), dtype=np.intp)

    def best(self, candidates: Features) -> tuple[int, float]:
        """A minimum can only fall, so a candidate that is behind needs no further terms."""
        scorer, candidates = self.scorer, self.shortlist(candidates, np.min)
        if self.chosen:
            self._see([each for each in candidates if not self._n_seen[each]], self.chosen[0])
        while True:
            minima = self._minima[candidates]
            gains = np.where(np.isnan(minima), scorer.relevance[candidates], minima)
            leader, gain = scorer.best(candidates, gains)
            if self._n_seen[leader] == len(self.chosen):
                return leader, gain
            self._see([leader], self.chosen[self._n_seen[leader]])

    def _see(self, features: Features, condition: int) -> None:
        gains = self.scorer.score(features, given=[condition])
        self._minima[features] = np.fmin(self._minima[features], gains)
        self._n_seen[features] += 1


def _mean(terms: list[Floats], otherwise: Floats) -> Floats:
    """Of the terms that could be estimated."""
    means = mean_of_draws(terms) if terms else otherwise
    return np.where(np.isnan(means), otherwise, means)


CRITERIA = {
    criterion.name: criterion
    for criterion in (ConditionalMinimum, JointInformation, MinimumRedundancy, Relevance)
}
