"""The methods that weigh a candidate against one chosen feature at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from .conditional import MOST_CONDITIONS
from .redundancy import related
from .stopping import PATIENCE, StoppingTest
from .terms import Features, Floats, Pick, Scorer


class Relevance:
    """Plain top n, I(x; y), and the search that the other criteria share."""

    name: ClassVar = "mi"

    def __init__(self, terms: Scorer) -> None:
        self.terms = terms
        self.chosen: list[int] = []

    def picks(self, test: StoppingTest | None) -> Iterator[Pick]:
        """Yield features in order. Those that fail a test are skipped, until too many do."""
        candidates, n_refused = list(self.terms.varying), 0
        while candidates and n_refused < PATIENCE:
            feature, gain = self.best(candidates)
            candidates.remove(feature)
            if test is None or self.passes(feature, test):
                yield Pick(feature, gain, self.name)
                self.choose(feature, candidates)
                n_refused = 0
            else:
                n_refused += 1

    def best(self, candidates: Features) -> tuple[int, float]:
        scores = self.terms.relevance[candidates]
        return candidates[int(scores.argmax())], scores.max()

    def choose(self, feature: int, candidates: Features) -> None:
        """Take note of a pick. Top n takes none, so its test has no conditions."""

    def passes(self, feature: int, test: StoppingTest) -> bool:
        terms, chosen = self.terms, self.chosen
        if test.passes(feature, chosen, given=related(terms, feature, chosen), k=terms.wide_k):
            return True
        is_small = len(chosen) <= MOST_CONDITIONS
        return is_small and test.passes(feature, chosen, given=chosen, k=terms.k)


class _MeanOverChosen(Relevance):
    """The mean of one term for each chosen feature, without those that cannot be estimated."""

    def __init__(self, terms: Scorer) -> None:
        super().__init__(terms)
        self._totals, self._counts = np.zeros((2, len(terms.relevance)))

    def term(self, candidates: Features, chosen: int) -> Floats:
        raise NotImplementedError

    def best(self, candidates: Features) -> tuple[int, float]:
        means = self.terms.relevance.copy()
        np.divide(self._totals, self._counts, out=means, where=self._counts > 0)
        return self.terms.best(candidates, means[candidates])

    def choose(self, feature: int, candidates: Features) -> None:
        self.chosen.append(feature)
        terms = self.term(candidates, feature)
        self._totals[candidates] += np.nan_to_num(terms)
        self._counts[candidates] += ~np.isnan(terms)


class MinimumRedundancy(_MeanOverChosen):
    """mRMR (Peng, Long and Ding 2005): I(x; y) − mean I(x; s)."""

    name: ClassVar = "mrmr"

    def term(self, candidates: Features, chosen: int) -> Floats:
        return self.terms.relevance[candidates] - self.terms.score(candidates, against=chosen)


class JointInformation(_MeanOverChosen):
    """JMI (Yang and Moody 1999): mean I(x; y | s), which orders as Σ I(x, s; y) does."""

    name: ClassVar = "jmi"

    def term(self, candidates: Features, chosen: int) -> Floats:
        return self.terms.score(candidates, given=[chosen])


class ConditionalMinimum(Relevance):
    """CMIM (Fleuret 2004): min I(x; y | s)."""

    name: ClassVar = "cmim"

    def __init__(self, terms: Scorer) -> None:
        super().__init__(terms)
        self._minima = np.full(len(terms.relevance), np.nan)
        self._n_seen = np.zeros(len(terms.relevance), dtype=np.intp)

    def best(self, candidates: Features) -> tuple[int, float]:
        """A minimum can only fall, so a candidate that is behind needs no further terms."""
        terms = self.terms
        while True:
            minima = self._minima[candidates]
            gains = np.where(np.isnan(minima), terms.relevance[candidates], minima)
            leader, gain = terms.best(candidates, gains)
            if self._n_seen[leader] == len(self.chosen):
                return leader, gain
            self._see([leader], self.chosen[self._n_seen[leader]])

    def choose(self, feature: int, candidates: Features) -> None:
        self.chosen.append(feature)
        if len(self.chosen) == 1:
            self._see(candidates, feature)

    def _see(self, features: Features, condition: int) -> None:
        gains = self.terms.score(features, given=[condition])
        self._minima[features] = np.fmin(self._minima[features], gains)
        self._n_seen[features] += 1


CRITERIA = {
    criterion.name: criterion
    for criterion in (ConditionalMinimum, JointInformation, MinimumRedundancy, Relevance)
}
