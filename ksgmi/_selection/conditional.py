"""The default method: what a feature tells about y that the chosen ones do not.

Each condition adds a dimension, and the estimates sink into their own noise as the chosen set
grows. So there are three searches, each taking over where the one before finds nothing:

1. "cmi" conditions on all the chosen features.
2. "pair" looks for two features that only matter together.
3. "related" conditions each candidate on just the chosen features that it depends on, and uses more
   neighbours. Given those, a candidate that is redundant with the chosen set is independent of y.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .interactions import promising_pairs
from .redundancy import related
from .stopping import PATIENCE, StoppingTest
from .terms import Features, Floats, Pick, Scorer

N_SEARCHES = 3
# With fewer conditions than this, a failure of the first search is not put down to fading.
FADING_FROM = 4
# With more than this, it is many times slower than the last search and chooses no better.
MOST_CONDITIONS = 7
# Its tests are the costliest, and the last search gives every candidate another chance.
FIRST_PATIENCE = 3


class ConditionalSearch:
    """Orders all the features, or if `stops` only those that pass the test."""

    def __init__(self, terms: Scorer, test: StoppingTest, stops: bool) -> None:
        self._terms, self._test, self._stops = terms, test, stops
        self._chosen: list[int] = []
        self._candidates = list(terms.varying)
        self._has_faded = False

    def picks(self) -> Iterator[Pick]:
        while self._candidates and (picks := self._given_all() or self._pair() or self._related()):
            for pick in picks:
                self._chosen.append(pick.feature)
                self._candidates.remove(pick.feature)
                yield pick

    def _given_all(self) -> list[Pick]:
        terms, candidates, chosen = self._terms, self._candidates, self._chosen
        if self._has_faded or len(chosen) > MOST_CONDITIONS:
            return []
        gains = terms.score(candidates, given=chosen)
        for place in np.argsort(-terms.merit(candidates, gains), kind="stable")[:FIRST_PATIENCE]:
            if self._test.passes(candidates[place], chosen, given=chosen, k=terms.k):
                return [Pick(candidates[place], gains[place], "cmi")]
        self._has_faded = len(chosen) >= FADING_FROM
        return []

    def _pair(self) -> list[Pick]:
        """A pair that passes the test, and gains more than single features would."""
        terms, chosen, k = self._terms, self._chosen, self._terms.wide_k
        _, rival_gain, _ = self._best_given_related(self._candidates)
        for pair in list(self._untested_pairs):
            conditions = {
                feature: list({*related(terms, feature, chosen), *pair} - {feature})
                for feature in pair
                if feature not in chosen
            }
            picks = [
                Pick(feature, terms.score([feature], given=given, k=k)[0], "pair")
                for feature, given in conditions.items()
            ]
            if picks and not picks[-1].gain > len(picks) * rival_gain:
                continue
            self._untested_pairs.remove(pair)
            if picks and all(
                self._test.passes(feature, chosen, given=given, k=k, as_pair=True)
                for feature, given in conditions.items()
            ):
                if len(picks) == 2:  # The first gains nothing until the second joins it.
                    picks[0] = picks[0]._replace(gain=terms.score([pair[0]], k=k)[0])
                return picks
        return []

    def _related(self) -> list[Pick]:
        candidates, k = list(self._candidates), self._terms.wide_k
        for _ in range(min(PATIENCE, len(candidates))):
            feature, gain, given = self._best_given_related(candidates)
            if not self._stops or self._test.passes(feature, self._chosen, given=given, k=k):
                return [Pick(feature, gain, "related")]
            candidates.remove(feature)
        return []

    def _best_given_related(self, candidates: Features) -> tuple[int, float, Features]:
        """Gains tend to fall as the chosen set grows, so only a leader's is brought up to date."""
        terms, gains = self._terms, self._related_gains
        conditions: dict[int, Features] = {}
        while True:
            leader, gain = terms.best(candidates, gains[candidates])
            if leader in conditions:
                return leader, gain, conditions[leader]
            conditions[leader] = related(terms, leader, self._chosen)
            (gains[leader],) = terms.score([leader], given=conditions[leader], k=terms.wide_k)

    @cached_property
    def _related_gains(self) -> Floats:
        gains = np.empty_like(self._terms.relevance)
        gains[self._candidates] = self._terms.score(self._candidates, k=self._terms.wide_k)
        return gains

    @cached_property
    def _untested_pairs(self) -> list[tuple[int, int]]:
        return promising_pairs(self._terms, self._candidates, self._chosen, self._test.rng)
