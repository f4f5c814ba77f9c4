"""The order in which features are picked, and how significant each pick is.

The order never depends on alpha, so a larger alpha only goes further along it.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .._base.arrays import Floats
from .._estimators.neighbours import neighbour_noise
from .pairs import best_pair
from .pairwise import Relevance
from .related import REPEATED, Marginal, joint_pvalue, related, without_repeats
from .scorer import Scorer
from .screen import Screen

# A forward step needs this p-value, after allowing for all the candidates.
LEVEL = 0.05
# The shares of the level that go to a first pick, to pairs, and to all the candidates together.
FIRST_SHARE, PAIR_SHARE, JOINT_SHARE = 0.25, 0.15, 0.4
# Neighbours nominate what the screen cannot see: given so many features, with so many neighbours
# under k="auto", and among as many candidates as make so many rows.
MOST_CONDITIONS, NEIGHBOURS, NEIGHBOUR_ROWS = 7, 8, 2**15
# In nats; a correlation of 0.93.
NEAR_COPY = 1.0


class Pick(NamedTuple):
    feature: int
    criterion: str
    pvalue: float
    """That no candidate adds anything."""


class Search:
    """Picks among a dataset's features, by a pairwise `criterion` or else by conditional gain.

    Attributes
    ----------
    chosen : list of int
        The features that were picked, up to but not including the one that was yielded last.
    """

    def __init__(self, scorer: Scorer, criterion: Relevance | None = None) -> None:
        self._scorer, self._criterion, self._dataset = scorer, criterion, scorer.dataset
        self._candidates = list(scorer.varying)
        self._is_conditional = criterion is None or criterion.name != "mi"
        # The evidence at which the screen nominates, which noise rarely reaches in so many.
        self._clear = 2 * math.log(max(len(self._candidates), 1) / LEVEL)
        # Nominees that were not confirmed, with their p-values: infinite for mere repeats.
        self._rejected: dict[int, float] = {}
        self.chosen: list[int] = []
        self._unconfirmed: list[tuple[int, list[int]]] = []

    def picks(self, keeps_related: bool = True) -> Iterator[Pick]:
        """All the features: by forward steps, then the related ones, and then the rest."""
        if not self._candidates:
            return
        marginal = Marginal(self._screen.evidence, self._screen.errors)
        total = 0.0
        while self._candidates and (step := self._next_step()):
            for pick in step:
                yield pick
                total += max(self._scorer.test(pick.feature, self._given).nats[0], 0)
                self._choose(pick.feature)
                if self._is_conditional:
                    self._screen.include(pick.feature)
        for pick in self._remaining(marginal, total if keeps_related else math.inf):
            yield pick
            self._choose(pick.feature)

    def gain(self, pick: Pick) -> float:
        """The criterion's value for the pick that was yielded last."""
        if self._criterion is not None:
            return self._criterion.best([pick.feature])[1]
        if pick.criterion == "regression":
            return float(self._scorer.test(pick.feature, self._given).nats[0])
        return float(self._scorer.score([pick.feature], given=self._given)[0])

    def unproved(self) -> list[int]:
        """The features that only their autocorrelation kept from being picked."""
        slow = ((f, given) for f, given in self._unconfirmed if self._scorer.steps[f] > 1)
        return [f for f, given in slow if f not in self.chosen and self._is_clear(f, given)]

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self._dataset, self._scorer.held)

    @cached_property
    def _unseen(self) -> Floats:
        """The evidence of features alone, where it is far more than the screen's curves show."""
        if self._dataset.spans["given"]:
            return np.zeros_like(self._screen.evidence)
        alone = np.minimum(self._scorer.evidence, self._scorer.n_rows / 2)
        return np.where(alone > 2 * self._screen.evidence, alone, 0)

    @property
    def _given(self) -> list[int]:
        return [*self._dataset.spans["given"], *self.chosen * self._is_conditional]

    @property
    def _name(self) -> str:
        """Of the criterion behind the gains that the estimator confirms."""
        if self._criterion is not None:
            return self._criterion.name
        return "cmi" if self._dataset.settings.auto_k or not self._given else "regression"

    def _choose(self, feature: int) -> None:
        self._candidates.remove(feature)
        self.chosen.append(feature)
        if self._criterion is not None:
            self._criterion.chosen.append(feature)

    def _next_step(self) -> list[Pick]:
        share = 1 if self._given else FIRST_SHARE
        n_tests, tried = len(self._candidates) / share, set()
        for feature, criterion, is_clear in self._nominees():
            if feature in tried:
                continue
            tried.add(feature)
            pvalue = self._scorer.pvalue(feature, self._given, LEVEL / n_tests) * n_tests
            if pvalue <= LEVEL:
                if not (self._is_conditional and self._repeats(feature)):
                    return [Pick(feature, criterion, pvalue)]
                pvalue, is_clear = math.inf, True
            else:
                self._unconfirmed.append((feature, self._given))
            if is_clear:
                self._rejected[feature] = pvalue
        return self._pair() if self._criterion is None else []

    def _nominees(self) -> Iterator[tuple[int, str, bool]]:
        """Features with their criterion, and whether the screen is sure of them."""
        scorer, screen, is_auto = self._scorer, self._screen, self._dataset.settings.auto_k
        evidence = np.maximum(screen.evidence, self._unseen)
        open_ = _descending([c for c in self._candidates if c not in self._rejected], evidence)
        has_few = self._criterion is None and len(self._given) <= MOST_CONDITIONS
        if open_ and has_few and not is_auto:
            published = scorer.score(sorted(open_), given=self._given)
            yield scorer.best(sorted(open_), published)[0], "cmi", False
        clear = sorted(each for each in open_ if evidence[each] >= self._clear)
        gains = np.maximum(screen.gains, self._unseen / (2 * screen.n_rows))
        while clear:
            if self._criterion is not None:
                feature, _ = self._criterion.best(clear)
            else:
                feature, _ = scorer.best(clear, (gains if self._given else scorer.relevance)[clear])
            clear.remove(feature)
            yield feature, self._name, True
        if not (open_ := [each for each in open_ if each not in self._rejected]):
            return
        yield open_[0], self._name, False
        if has_few and is_auto and self._given:
            few = sorted(open_[: NEIGHBOUR_ROWS // self._dataset.n_rows + 1])
            feature, nats = scorer.best(few, scorer.score(few, given=self._given, k=NEIGHBOURS))
            if nats > 2 * neighbour_noise(self._dataset.n_rows):
                yield feature, self._name, False

    def _pair(self) -> list[Pick]:
        """Two features that only matter together. One of them may be chosen already."""
        pool = _descending([*self._candidates, *self.chosen], self._screen.evidence)
        found = best_pair(self._dataset, self._screen, pool)
        n_tests = math.comb(len(pool), 2) / PAIR_SHARE
        if found is None or found[0] < 2 * math.log(n_tests):
            return []
        if not (new := sorted(each for each in found[1:] if each not in self.chosen)):
            return []
        pvalue = self._scorer.pvalue(new[-1], [*self._given, *new[:-1]], LEVEL / n_tests) * n_tests
        if pvalue > LEVEL or any(self._rejected.get(each) == math.inf for each in new):
            return []
        return [Pick(each, "pair", pvalue) for each in new]

    def _is_clear(self, feature: int, given: list[int]) -> bool:
        return bool(self._scorer.test(feature, given).evidence[0] >= self._clear)

    def _repeats(self, feature: int) -> bool:
        """Whether a feature is a function of a chosen one, or could only replace one."""
        scorer, given = self._scorer, self._given
        if not given:
            return False
        links = scorer.score(given, against=feature, k=self._dataset.settings.k)
        if scorer.is_determined(feature, float(np.fmax.reduce(links))):
            return True
        # Of two near-copies the slightly worse may have been chosen. The other then has a real
        # gain, but it is no addition unless the first still matters beside it.
        for twin, link in zip(given, links, strict=True):
            is_twin = link > NEAR_COPY and 2 * scorer.n_values[twin] > scorer.n_values[feature]
            if is_twin and twin in self.chosen:
                others = [*(each for each in given if each != twin), feature]
                if not self._is_clear(twin, others):
                    return True
        return False

    def _remaining(self, marginal: Marginal, total: float) -> Iterator[Pick]:
        """What the forward steps, which gained a `total` of nats, have left."""
        screen, scorer, given = self._screen, self._scorer, self._given
        # With a condition, the screen's evidence for a rejected feature is its own misfit.
        doubted = {
            f for f, p in self._rejected.items() if p == math.inf or self._dataset.spans["given"]
        }
        ordered = _descending(self._candidates, marginal.evidence + screen.evidence)
        is_new = screen.unexplained > 1 - REPEATED
        new = [each for each in ordered if is_new[each] and each not in doubted]
        staying: list[int] = []
        if new and len(marginal.errors) and total < math.inf:
            steps, added = scorer.steps[new], screen.evidence.copy()
            for feature, before in self._unconfirmed:  # the estimator knows better
                added[feature] = min(
                    added[feature], scorer.test(feature, before).evidence[0].clip(0)
                )
            stays = related(
                marginal.evidence[new] / steps, added[new] / steps, total, screen.n_rows
            )
            staying = without_repeats(screen, np.compress(stays, new).tolist())
        if staying and (self.chosen or not given):
            pvalue = (
                joint_pvalue(screen, new, marginal.errors, steps.max(), scorer.rng) / JOINT_SHARE
            )
            yield from (Pick(each, self._name, pvalue) for each in staying)
        for feature in [
            each for each in dict.fromkeys([*new, *ordered]) if each in self._candidates
        ]:
            # The forward steps have passed these over, so only a higher level can take them.
            evidence = screen.evidence[feature] / scorer.steps[feature]
            pvalue = (
                chdtrc(1, evidence) * len(self._candidates) / (1 if self._given else FIRST_SHARE)
            )
            pvalue = self._rejected.get(feature, pvalue)
            yield Pick(feature, self._name, max(pvalue, math.nextafter(LEVEL, 1)))


def _descending(features: list[int], values: Floats) -> list[int]:
    return [features[place] for place in np.argsort(-values[features], kind="stable")]
