"""The methods that weigh a candidate against one chosen feature at a time."""

from typing import ClassVar

import numpy as np

from .._base.arrays import Floats
from .scorer import Features, Scorer


class Relevance:
    """Plain top n, I(x; y), and the interface of the other criteria."""

    name: ClassVar = "mi"

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.chosen: list[int] = []

    def best(self, candidates: Features) -> tuple[int, float]:
        scores = self.scorer.relevance[candidates]
        return candidates[int(scores.argmax())], scores.max()

    def choose(self, feature: int, candidates: Features) -> None:
        """Take note of a pick. Top n takes none."""


class _MeanOverChosen(Relevance):
    """The mean of one term for each chosen feature, without those that cannot be estimated."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        self._totals, self._counts = np.zeros((2, len(scorer.relevance)))

    def term(self, candidates: Features, chosen: int) -> Floats:
        raise NotImplementedError

    def best(self, candidates: Features) -> tuple[int, float]:
        means = self.scorer.relevance.copy()
        np.divide(self._totals, self._counts, out=means, where=self._counts > 0)
        return self.scorer.best(candidates, means[candidates])

    def choose(self, feature: int, candidates: Features) -> None:
        self.chosen.append(feature)
        values = self.term(candidates, feature)
        self._totals[candidates] += np.nan_to_num(values)
        self._counts[candidates] += ~np.isnan(values)


class MinimumRedundancy(_MeanOverChosen):
    """mRMR (Peng, Long and Ding 2005): I(x; y) − mean I(x; s)."""

    name: ClassVar = "mrmr"

    def term(self, candidates: Features, chosen: int) -> Floats:
        return self.scorer.relevance[candidates] - self.scorer.score(candidates, against=chosen)


class JointInformation(_MeanOverChosen):
    """JMI (Yang and Moody 1999): mean I(x; y | s), which orders as Σ I(x, s; y) does."""

    name: ClassVar = "jmi"

    def term(self, candidates: Features, chosen: int) -> Floats:
        return self.scorer.score(candidates, given=[chosen])


class ConditionalMinimum(Relevance):
    """CMIM (Fleuret 2004): min I(x; y | s)."""

    name: ClassVar = "cmim"

    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        self._minima = np.full(len(scorer.relevance), np.nan)
        self._n_seen = np.zeros(len(scorer.relevance), dtype=np.intp)

    def best(self, candidates: Features) -> tuple[int, float]:
        """A minimum can only fall, so a candidate that is behind needs no further terms."""
        scorer = self.scorer
        while True:
            minima = self._minima[candidates]
            gains = np.where(np.isnan(minima), scorer.relevance[candidates], minima)
            leader, gain = scorer.best(candidates, gains)
            if self._n_seen[leader] == len(self.chosen):
                return leader, gain
            self._see([leader], self.chosen[self._n_seen[leader]])

    def choose(self, feature: int, candidates: Features) -> None:
        self.chosen.append(feature)
        if len(self.chosen) == 1:
            self._see(candidates, feature)

    def _see(self, features: Features, condition: int) -> None:
        gains = self.scorer.score(features, given=[condition])
        self._minima[features] = np.fmin(self._minima[features], gains)
        self._n_seen[features] += 1


CRITERIA = {
    criterion.name: criterion
    for criterion in (ConditionalMinimum, JointInformation, MinimumRedundancy, Relevance)
}
