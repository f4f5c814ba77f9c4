"""Score tests of what candidates add to a regression of the target on the chosen features.

Neighbours fade into noise after a few conditions, and a regression does not. It is additive in each
chosen feature's functions, plus the products of two features that the target clearly follows. A
candidate's residual functions are compared with the target's, as in a conditional test.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._base.backend import core
from .._data.units import Units
from .._inference.null import EVIDENCE_DECAY, SMALLEST_PVALUE, Null, settle
from .._measures.conditional.basis import orthonormalize
from .._measures.conditional.partial import squared_z
from .expansion import Expansion

type Singles = NDArray[np.float32]

# Candidates are held in blocks that fit the cache.
BLOCK_CELLS = 2**18
# Minus the logs of the weights of: the first functions, all first-order ones, all of the
# candidate's, the target's spread in either, and the best of the moderated products.
PENALTIES = np.array([0, 0.3, 0.7, 2, 2, 0.001])
MODERATED_PENALTY = 1.5
CLEAR_PRODUCT = 11.0
MOST_MODERATORS = 64
PERMUTATIONS = 399
# Evidence for which no permutations are needed.
OVERWHELMING = 60.0


class Block(NamedTuple):
    features: list[int]
    functions: Singles
    """Of shape (features, functions, rows), less their regression on the chosen ones."""
    n_first: int
    units: Units | None

    def orthonormal(self) -> Block:
        variances = np.ones(self.functions.shape[1])
        return self._replace(functions=orthonormalize(self.functions, variances))


class Regression:
    """The target's and the candidates' residuals, kept up to date as features are chosen."""

    def __init__(
        self, target: Expansion, candidates: Iterable[tuple[int, Expansion, Units | None]]
    ) -> None:
        self.n_rows = n_rows = target.functions.shape[1]
        self._target = target.functions[: target.n_first].copy()
        self._has_spread = target.n_values > 2 and target.n_first == 1
        self._basis, self._moderators = np.empty((2, 0, n_rows))
        alike: defaultdict[tuple[int, int, Units | None], dict[int, Singles]] = defaultdict(dict)
        for feature, each, units in candidates:
            alike[len(each.functions), each.n_first, units][feature] = each.functions.astype(
                np.float32
            )
        self._blocks: list[Block] = []
        for (count, n_first, units), held in alike.items():
            while features := list(islice(held, BLOCK_CELLS // (count * n_rows) + 1)):
                functions = np.array([held.pop(feature) for feature in features])
                self._blocks.append(Block(features, functions, n_first, units))
        self._update_responses()

    def include(self, chosen: Expansion) -> None:
        """Add a feature to the regression, and its products with earlier ones where they matter."""
        self._extend(chosen.functions)
        leading = chosen.functions[: min(chosen.n_first, 2)]
        products = (leading[:, None] * self._moderators).reshape(-1, self.n_rows)
        products = products[self.product_evidence(products) > CLEAR_PRODUCT]
        self._extend(products - products.mean(axis=1, keepdims=True))
        self._moderators = np.vstack([self._moderators, leading, products])[-MOST_MODERATORS:]
        self._update_responses()

    def _extend(self, functions: Floats) -> None:
        # A regression needs most of the rows to be left over.
        functions = functions[: max(self.n_rows // 2 - len(self._basis), 1)]
        if not len(functions):
            return
        added = orthonormalize(self.residuals(functions), functions.var(axis=1))
        added = added[added.any(axis=1)]
        self._basis = np.vstack([self._basis, added])
        self._target = self.residuals(self._target)
        singles = added.astype(np.float32)
        for block in self._blocks:
            rows = block.functions.reshape(-1, self.n_rows)
            rows -= (rows @ singles.T / np.float32(self.n_rows)) @ singles

    def residuals(self, functions: Floats) -> Floats:
        centred = functions - functions.mean(axis=-1, keepdims=True)
        return np.asarray(centred - (centred @ self._basis.T / self.n_rows) @ self._basis)

    @property
    def errors(self) -> Floats:
        """The target's orthonormal residuals."""
        return orthonormalize(self._target, np.ones(len(self._target)))

    def product_evidence(self, products: Floats) -> Floats:
        """For some further functions, their largest squared z with a residual of the target."""
        functions, errors = self.residuals(products), self.errors
        functions /= np.sqrt(functions.var(axis=1, keepdims=True) + 1e-3)
        cells = squared_z(functions @ errors.T, functions**2 @ errors.T**2, self.n_rows)
        return np.asarray(cells.max(axis=1))

    def _update_responses(self) -> None:
        errors = self.errors
        spread = self.residuals(abs(errors[:1])) * self._has_spread
        moderated = (errors[:2, None] * self._moderators).reshape(-1, self.n_rows)
        others = np.vstack([spread, moderated])
        others /= np.sqrt(np.square(others).mean(axis=1, keepdims=True) + 1e-6)
        self._responses = np.vstack([errors, others]).T.astype(np.float32)

    def scores(self) -> Iterator[tuple[list[int], Floats]]:
        """Some candidates at a time, with a row of their gains and one of their evidence."""
        return ((block.features, self._score(block.orthonormal())) for block in self._blocks)

    def evidence_for(self, candidate: Expansion, units: Units | None) -> float:
        return float(self._score(self._as_block(candidate, units).orthonormal())[1, 0])

    def pvalue(self, candidate: Expansion, evidence: float, rng: np.random.Generator) -> float:
        """How often a candidate has so much evidence when its residuals are permuted."""
        if evidence > OVERWHELMING:
            return SMALLEST_PVALUE
        block = self._as_block(candidate, None).orthonormal()
        (functions,), size = block.functions, BLOCK_CELLS // block.functions.size + 1

        def draw(count: int) -> tuple[Floats, Floats]:
            parts = []
            for start in range(0, count, size):
                orders = (rng.permutation(self.n_rows) for _ in range(min(size, count - start)))
                shuffled = np.array([functions.take(order, axis=1) for order in orders])
                parts.append(self._score(block._replace(functions=shuffled)))
            nats, statistics = np.hstack(parts)
            return statistics, nats

        null = Null(np.array([evidence]), draw, EVIDENCE_DECAY)
        settle([null], PERMUTATIONS)
        return float(null.pvalues(null.observed)[0])

    def _as_block(self, candidate: Expansion, units: Units | None) -> Block:
        functions = self.residuals(candidate.functions)[None].astype(np.float32)
        return Block([], functions, candidate.n_first, units)

    def _score(self, block: Block) -> Floats:
        """The gains and the evidence of an orthonormal block's candidates, in two rows."""
        n_rows, responses, n_errors = self.n_rows, self._responses, len(self._target)
        count, n_functions, _ = block.functions.shape
        functions = block.functions.reshape(-1, n_rows)
        sums = (functions @ responses).astype(np.float64).reshape(count, n_functions, -1)
        variances = (np.square(functions) @ np.square(responses)).reshape(sums.shape)
        n_free = self._n_free
        cells = squared_z(sums, variances, n_rows) * n_free / n_rows
        if block.units is not None:
            cells /= _design_effects(responses, block.units)

        first, errors = slice(block.n_first), slice(n_errors)
        views = [(slice(1), slice(1)), (first, errors), (slice(None), errors)]
        views += [
            (first, slice(n_errors, n_errors + 1)),
            (slice(None), slice(n_errors, n_errors + 1)),
        ]
        chi_squared = np.stack(
            [cells[:, rows, columns].sum(axis=(1, 2)) for rows, columns in views], 1
        )
        degrees = np.array([cells[0, rows, columns].size for rows, columns in views] + [1.0])
        moderated = cells[:, : min(block.n_first, 2), n_errors + 1 :].reshape(count, -1)
        discount = 2 * (math.log(moderated.shape[1] or 1) + MODERATED_PENALTY)
        chi_squared = np.c_[chi_squared, moderated.max(axis=1, initial=0) - discount]
        nats = (chi_squared - degrees) / (2 * n_free)
        r_squared = np.minimum((sums[:, 0, 0] / n_rows) ** 2, 1 - 1 / n_rows)
        if self._has_spread:
            nats[:, 0] = -np.log1p(-r_squared) / 2 - 0.5 / n_free
        return core.combine_given_views(
            n_free, chi_squared, degrees, nats, PENALTIES, np.zeros(count), 1
        )

    def joint_pvalue(
        self, features: set[int], units: Units | None, rng: np.random.Generator
    ) -> float:
        """Whether some candidates add anything together, though none may do so clearly.

        The statistic sums all their squared first-order products with the target's residuals. The
        null flips the signs of those by unit, which keeps how the candidates relate to each other.
        """
        functions = np.vstack(
            [np.zeros(self.n_rows, np.float32), *dict(self.first_orders(features)).values()]
        )
        errors = self.errors.astype(np.float32)
        of_row = np.arange(self.n_rows) if units is None else units.of_row
        size = 4 * BLOCK_CELLS // errors.size + 1

        def total(signs: Singles) -> Floats:
            flipped = (signs[:, None] * errors).reshape(-1, self.n_rows)
            return np.asarray(
                np.square(flipped @ functions.T).reshape(len(signs), -1).sum(1, float)
            )

        def draw(count: int) -> tuple[Floats, Floats]:
            shapes = (
                (min(size, count - start), of_row.max() + 1) for start in range(0, count, size)
            )
            coins = (rng.integers(2, size=shape, dtype=np.int8).take(of_row, 1) for shape in shapes)
            totals = np.concatenate([total(2 * each.astype(np.float32) - 1) for each in coins])
            return totals, totals

        # Unlike flipped residuals, the target's own lie in the space that the candidates' do.
        null = Null(total(np.ones((1, self.n_rows), np.float32)) * self._n_free / self.n_rows, draw)
        settle([null], PERMUTATIONS)
        return float(null.counted_pvalues(null.observed)[0])

    def first_orders(self, features: set[int]) -> Iterator[tuple[int, Singles]]:
        """Those of some candidates that are held, with their orthonormal first-order residuals."""
        for block in self._blocks:
            functions = orthonormalize(block.functions[:, : block.n_first], np.ones(block.n_first))
            for feature, each in zip(block.features, functions, strict=True):
                if feature in features:
                    yield feature, each

    @property
    def _n_free(self) -> int:
        return max(self.n_rows - len(self._basis) - 1, 1)


def _design_effects(responses: Singles, units: Units) -> Floats:
    """By how much the variance of a sum grows because a unit's rows are alike (after Kish)."""
    totals = np.array([np.square(np.bincount(units.of_row, each)).sum() for each in responses.T])
    return np.asarray(np.maximum(totals / (np.square(responses).sum(axis=0) + 1e-9), 1))
