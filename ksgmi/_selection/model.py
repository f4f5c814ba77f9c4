"""The features chosen so far, and what the regression on them says of the others."""

from functools import cached_property

import numpy as np

from .._base.arrays import Floats
from .._data.units import Units
from .._measures.conditional.partial import squared_z
from .expansion import Expansion, expand
from .redundancy import is_combination, is_function, near_copies
from .regression import Regression
from .scorer import Features, Scorer

CANDIDATE_DEGREE, CHOSEN_DEGREE = 3, 6
# Of a larger table, the regression holds only the features that are best alone.
MOST_CELLS, FEWEST_HELD = 2**24, 500
MOST_PAIRED, MOST_PAIRS = 2000, 20
# Evidence that leaves no doubt in a single test.
CLEAR = 12.0


class Model:
    """Starts from a dataset's `given`. Evidence above `clear` is taken for certain.

    Attributes
    ----------
    chosen : list of int
    gains, evidence : ndarray
        What each feature adds to the chosen ones, in nats, and how surely.
    """

    gains: Floats
    evidence: Floats

    def __init__(self, scorer: Scorer, clear: float) -> None:
        self._scorer, self._dataset = scorer, scorer.dataset
        self._target = expand(self._dataset, self._dataset.target, 1)
        self._binned: set[int] = set()
        self.chosen: list[int] = []
        held = self._best_alone(max(MOST_CELLS // self._dataset.n_rows, FEWEST_HELD))
        self._hold(held)
        # A feature that tells far more alone than its polynomials do is cut into bins instead.
        alone = np.minimum(scorer.evidence, scorer.n_rows * np.minimum(2 * scorer.relevance, 0.5))
        self._binned = {each for each in held if alone[each] > max(2 * self.evidence[each], clear)}
        if self._binned:
            self._hold(held)
        self.gains = scorer.relevance
        for column in self._dataset.spans["given"]:
            self.include(column)

    def _hold(self, features: Features) -> None:
        candidates = ((each, self._expand(each), self._units(each)) for each in features)
        self.regression = Regression(self._target, candidates)
        self._score()

    def _score(self) -> None:
        scores: Floats = np.zeros((2, len(self._scorer.relevance)))
        for features, found in self.regression.scores():
            scores[:, features] = found
        self.gains, self.evidence = scores

    def include(self, feature: int) -> None:
        self.chosen.append(feature)
        self.regression.include(self._expand(feature, CHOSEN_DEGREE))
        self._score()

    def pvalue(self, feature: int, rng: np.random.Generator) -> float:
        return self.regression.pvalue(self._expand(feature), self.evidence[feature], rng)

    def repeats(self, feature: int) -> bool:
        """Whether the chosen features determine a feature, or it could only replace one of them."""
        if not self.chosen:
            return False
        if is_combination(self._dataset, feature, self.chosen) or is_function(
            self._scorer, feature, self.chosen
        ):
            return True
        # Of two near-copies the slightly worse may have been chosen. The other then has a real
        # gain, but it is no addition unless the first still matters beside it.
        for twin in near_copies(self._scorer, feature, self.chosen):
            regression = Regression(self._target, [])
            for other in [*(each for each in self.chosen if each != twin), feature]:
                regression.include(self._expand(other, CHOSEN_DEGREE))
            if regression.evidence_for(self._expand(twin), self._units(twin)) < CLEAR:
                return True
        return False

    def best_pair(self, candidates: Features) -> tuple[tuple[int, int], Expansion] | None:
        """The two candidates whose product the target's residuals follow most, and that product."""
        pairs = [pair for pair in self._promising_pairs if set(pair) <= set(candidates)]
        if not pairs:
            return None
        leading = {
            each: self._expand(each, 1).functions[0] for each in set(np.ravel(pairs).tolist())
        }
        products = np.array([leading[first] * leading[second] for first, second in pairs])
        place = int(self.regression.product_evidence(products).argmax())
        return pairs[place], Expansion(products[place : place + 1], 1, 2)

    @cached_property
    def _promising_pairs(self) -> list[tuple[int, int]]:
        """All pairs are screened once, when no single feature is clear any more."""
        held = dict(self.regression.first_orders(set(self._best_alone(MOST_PAIRED))))
        if len(held) < 2:
            return []
        features, functions = list(held), np.array([each[0] for each in held.values()])
        squares, cells = np.square(functions), np.zeros((len(features),) * 2)
        for errors in self.regression.errors[:3].astype(np.float32):
            variances = (squares * errors**2) @ squares.T
            cells += squared_z((functions * errors) @ functions.T, variances, len(errors))
        rows, columns = np.triu_indices(len(features), 1)
        best = np.argsort(-cells[rows, columns])[:MOST_PAIRS]
        return [(features[rows[place]], features[columns[place]]) for place in best]

    def _best_alone(self, count: int) -> list[int]:
        varying = self._scorer.varying
        order = np.argsort(-self._scorer.relevance[varying], kind="stable")
        return sorted(varying[place] for place in order[:count])

    def _expand(self, feature: int, degree: int = CANDIDATE_DEGREE) -> Expansion:
        return expand(self._dataset, [feature], degree, degree > 1 and feature in self._binned)

    def _units(self, feature: int) -> Units | None:
        return self._dataset.units_of([feature, *self._dataset.target])
