"""The order in which features are picked, and how significant each pick is.

The order never depends on alpha, so a larger alpha only goes further along it.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._inference.null import EVIDENCE_DECAY, FIRST_DRAWS, Null
from .._inference.permutations import Rearrangements
from .._measures.conditional.partial import MOST_FINE_CONDITIONS
from .._runner.running import Job
from .model import CLEAR, Model
from .pairwise import Relevance
from .regression import PERMUTATIONS
from .scorer import Scorer, neighbour_evidence

# Under k="auto", interactions that the regression lacks are sought with this many neighbours,
# among as many candidates as make this many rows.
NEIGHBOURS = 8
NEIGHBOUR_ROWS = 2**20
# Such a find takes precedence over the regression's only if it is this significant.
NEIGHBOUR_LEVEL = 0.005
# The share of the level for a first pick, for pairs, and for all the candidates together.
SECOND_WEIGHT = 0.25


class Pick(NamedTuple):
    feature: int
    gain: float
    criterion: str
    pvalue: float = math.nan
    """That no candidate adds anything; NaN if it was not asked for."""


class Search:
    """Picks among a dataset's features, by a pairwise `criterion` or else by conditional gain."""

    def __init__(
        self, scorer: Scorer, criterion: Relevance | None, tests: bool, rng: np.random.Generator
    ) -> None:
        self._scorer, self._criterion, self._tests, self._rng = scorer, criterion, tests, rng
        self._dataset = scorer.dataset
        self._candidates = list(scorer.varying)
        # Evidence that leaves no doubt, even in the best of so many.
        self._clear = CLEAR + 2 * math.log(len(self._candidates) or 1)
        self._neighbours_have_failed = False

    @cached_property
    def _model(self) -> Model:
        return Model(self._scorer, self._clear)

    def picks(self) -> Iterator[Pick]:
        """Yield all the features. Those that only repeat others come last, or with `tests` not."""
        criterion, repeats = self._criterion, []
        is_conditional = criterion is None or (self._tests and criterion.name != "mi")
        while self._candidates:
            picks = self._by_gain() if criterion is None else self._by_criterion(criterion)
            for pick in picks:
                self._candidates.remove(pick.feature)
                if (
                    is_conditional
                    and pick.criterion != "pair"
                    and self._model.repeats(pick.feature)
                ):
                    repeats.append(pick._replace(gain=0.0))
                    continue
                yield self._among_candidates(pick) if self._tests else pick
                if criterion is not None:
                    criterion.choose(pick.feature, self._candidates)
                if is_conditional:
                    self._model.include(pick.feature)
        if not self._tests:
            yield from repeats

    def _among_candidates(self, pick: Pick) -> Pick:
        """Allow for the pick being the best of many, or else test all the candidates together."""
        pvalue = pick.pvalue * (len(self._candidates) + 1)
        if not self._model.chosen:
            pvalue /= SECOND_WEIGHT  # nothing suggests yet that the table tells anything
        elif pvalue > 1 / (PERMUTATIONS + 1) / SECOND_WEIGHT and pick.criterion != "pair":
            features, units = {pick.feature, *self._candidates}, self._dataset.units_of()
            together = self._model.regression.joint_pvalue(features, units, self._rng)
            pvalue = min(pvalue, together / SECOND_WEIGHT)
        return pick._replace(pvalue=pvalue)

    def _contenders(self) -> list[int]:
        """The candidates whose evidence is clear, or failing those the one that has the most."""
        evidence = self._model.evidence[self._candidates]
        enough = evidence >= min(evidence.max(), self._clear)
        return [each for each, yes in zip(self._candidates, enough, strict=True) if yes]

    def _tested(self, feature: int, gain: float, criterion: str) -> list[Pick]:
        pvalue = self._model.pvalue(feature, self._rng) if self._tests else math.nan
        return [Pick(feature, gain, criterion, pvalue)]

    def _by_criterion(self, criterion: Relevance) -> list[Pick]:
        candidates = self._contenders() if self._tests else self._candidates
        return self._tested(*criterion.best(candidates), criterion.name)

    def _by_gain(self) -> list[Pick]:
        model, is_auto = self._model, self._dataset.settings.auto_k
        contenders = self._contenders()
        best, gain = self._scorer.best(contenders, model.gains[contenders])
        is_clear = model.evidence[best] >= self._clear
        picks = [] if is_auto and is_clear else self._by_neighbours()
        if not picks and not is_clear:
            picks = self._by_pair(model.evidence[best])
        criterion = "cmi" if is_auto or not model.chosen else "regression"
        return picks or self._tested(best, gain, criterion)

    def _by_neighbours(self) -> list[Pick]:
        """The best by its nearest-neighbour estimate, if that or the regression is clear."""
        scorer, model, settings = self._scorer, self._model, self._dataset.settings
        if len(model.chosen) > MOST_FINE_CONDITIONS or self._neighbours_have_failed:
            return []
        candidates, k = self._candidates, settings.k
        if settings.auto_k:
            order = np.argsort(-model.evidence[candidates], kind="stable")
            count = NEIGHBOUR_ROWS // self._dataset.n_rows + 1
            candidates, k = sorted(candidates[place] for place in order[:count]), NEIGHBOURS
        feature, gain = scorer.best(candidates, scorer.score(candidates, given=model.chosen, k=k))
        if gain > 0 and model.evidence[feature] >= self._clear:
            return self._tested(feature, gain, "cmi")
        evidence = neighbour_evidence(np.array([gain]), scorer.n_rows[feature], k)
        if evidence[0] > self._clear - CLEAR / 2:
            pvalue = self._neighbour_pvalue(feature, evidence, k)
            if pvalue * len(self._candidates) < NEIGHBOUR_LEVEL:
                return [Pick(feature, gain, "cmi", pvalue)]
        self._neighbours_have_failed = settings.auto_k and len(model.chosen) > 2
        return []

    def _neighbour_pvalue(self, feature: int, evidence: Floats, k: int) -> float:
        """The estimate is biased where a feature follows the chosen ones, and so is this null."""
        dataset, chosen, n_rows = self._dataset, self._model.chosen, self._scorer.n_rows[feature]
        dataset = dataset._replace(settings=dataset.settings._replace(k=k, auto_k=False))
        widths = 1, len(dataset.target), len(chosen)
        job = Job(np.array([[feature]], dtype=np.int32), widths, (*dataset.target, *chosen))
        rearrange = Rearrangements(dataset, job, self._rng)

        def draw(count: int) -> tuple[Floats, Floats]:
            _, nats = rearrange(count)
            return neighbour_evidence(nats, n_rows, k), nats

        null = Null(evidence, draw, EVIDENCE_DECAY)
        null.grow(FIRST_DRAWS)
        return float(null.pvalues(evidence)[0])

    def _by_pair(self, rival_evidence: float) -> list[Pick]:
        """Two features that only matter together, if they are more significant than any one."""
        scorer, regression = self._scorer, self._model.regression
        if (found := self._model.best_pair(self._candidates)) is None:
            return []
        (first, second), product = found
        units = self._dataset.units_of([first, second, *self._dataset.target])
        evidence = regression.evidence_for(product, units)
        # Each feature is in as many pairs as there are features.
        n_partners = len(self._candidates)
        if evidence - 2 * math.log(n_partners) <= rival_evidence or any(
            map(self._model.repeats, (first, second))
        ):
            return []
        pvalue = regression.pvalue(product, evidence, self._rng) if self._tests else math.nan
        gains = scorer.relevance[first], *scorer.score([second], given=[first])
        return [
            Pick(feature, gain, "pair", pvalue * n_partners / 2 / SECOND_WEIGHT)
            for feature, gain in zip((first, second), gains, strict=True)
        ]
