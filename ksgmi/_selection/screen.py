"""Score tests of what all the candidates add to an additive regression on the chosen features.

They take one pass over the table for each pick. They only nominate, as they take whatever the
regression misses for a gain.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows
from .._base.backend import core
from .._data.dataset import Dataset, as_array
from .._estimators.moments import squared_z
from .._models.basis import Singles, orthonormal
from .._models.screening import Expansion
from .._models.variable import FEW_VALUES, Variable, complete_rows_of, sampled_rows

CANDIDATE_DEGREE, CHOSEN_DEGREE = 3, 6
# Minus the logs of the weights of: a trend, a curve, a change of spread, and a trend that depends
# on a chosen feature.
PENALTIES = np.array([0, 1.5, 2.5, 2.0])
MOST_MODERATORS = 32
MOST_ROWS, CELLS_AT_ONCE = 2**16, 2**18


class Screen:
    """Holds some of a dataset's features, on a sample of its rows. It starts from `given`.

    Attributes
    ----------
    evidence, gains : ndarray
        For each of the dataset's features, how surely it adds to the chosen ones, and the nats.
    errors : ndarray of shape (m, rows)
        The target's residuals, orthonormal.
    """

    def __init__(self, dataset: Dataset, features: Sequence[int]) -> None:
        population = dataset.population
        self._dataset, self.rows = dataset, population[sampled_rows(len(population), MOST_ROWS)]
        self.n_rows = len(self.rows)
        functions, owners, is_linear = zip(*self._expansions(features), strict=True)
        self._functions: Singles = np.vstack(functions)
        self._owners, self._is_linear = np.concatenate(owners), np.concatenate(is_linear)
        self._unexplained = np.ones(len(self._functions))
        self._basis, self._moderators = np.empty((2, 0, self.n_rows))
        self._target = self._expand(dataset.spans["y"], 1)[0].astype(np.float64)
        self._has_spread = len(self._target) == 1 and len(np.unique(self._target)) > 2
        self.include(*dataset.spans["given"])

    def include(self, *variables: int) -> None:
        """Add to the regression, and test the candidates again."""
        n_known = len(self._basis)
        for variable in variables:
            functions, is_linear = self._expand([variable], CHOSEN_DEGREE)
            self._moderators = np.vstack([functions[is_linear][:2], self._moderators])
            # A regression needs most of the rows to be left over.
            room = max(self.n_rows // 2 - len(self._basis), 1)
            added = self.residuals(functions[:room].astype(np.float64))
            self._basis = np.vstack([self._basis, orthonormal(added[added.var(axis=1) > 1e-6])])
        new = self._basis[n_known:].T.astype(np.float32) / self.n_rows
        self._unexplained = self._unexplained - np.square(self._functions @ new).sum(axis=1)
        self._test()

    def residuals(self, functions: Floats) -> Floats:
        centred = functions - functions.mean(axis=1, keepdims=True)
        return np.asarray(centred - (centred @ self._basis.T / self.n_rows) @ self._basis)

    def leading(self, features: Sequence[int], order: int = 1) -> Singles:
        """Each feature's first function, or with `order` 2 its first curve where it has one."""
        places = np.zeros(self._dataset.n_columns, dtype=np.intp)
        for among in self._is_linear, ~self._is_linear if order > 1 else self._is_linear:
            owners, firsts = np.unique(self._owners[among], return_index=True)
            places[owners] = np.flatnonzero(among)[firsts]
        return self._functions[places[list(features)]]

    def linear(self, features: Sequence[int]) -> Singles:
        return self._functions[self._is_linear & np.isin(self._owners, features)]

    @property
    def n_free(self) -> int:
        """The residuals' degrees of freedom."""
        return max(self.n_rows - len(self._basis) - 1, 1)

    @property
    def unexplained(self) -> Floats:
        """For each feature, the share of its scores' variance that the regression leaves."""
        counts = self._by_feature(self._is_linear)
        return np.asarray(self._by_feature(self._unexplained * self._is_linear) / counts.clip(1))

    def squared_z(self, functions: Singles, responses: Floats) -> Floats:
        """For each function and response, allowing for rows that belong together."""
        fixed, size = responses.T.astype(np.float32), CELLS_AT_ONCE // self.n_rows + 1
        parts = (functions[start : start + size] for start in range(0, len(functions), size))
        cells = np.vstack([squared_z(f @ fixed, f**2 @ fixed**2, self.n_rows) for f in parts])
        if (units := self._dataset.units_of()) is not None:  # Kish's design effect
            totals = [np.square(np.bincount(units.of_row[self.rows], r)).sum() for r in responses]
            cells /= np.maximum(np.divide(totals, self.n_rows), 1)
        return cells

    def _test(self) -> None:
        self.errors = errors = orthonormal(self.residuals(self._target))
        if not len(errors):
            self.gains, self.evidence = np.zeros((2, len(self._dataset.spans["X"])))
            return
        moderated = errors[:2, None] * self._moderators[:MOST_MODERATORS]
        others = self.residuals(
            np.vstack([abs(errors[:1]) * self._has_spread, moderated.reshape(-1, self.n_rows)])
        )
        others /= np.sqrt(others.var(axis=1, keepdims=True) + 1e-6)
        n_free, m = self.n_free, len(errors)
        cells = self.squared_z(self._functions, np.vstack([errors, others])) * n_free / self.n_rows
        # The responses are residuals, so only a candidate's own residuals count in the sums.
        cells[:, :m] /= self._unexplained.clip(1e-3)[:, None]
        linear, trends = self._is_linear, cells[:, :m].sum(axis=1)
        n_linear, n_all = self._by_feature(linear), self._by_feature(np.ones(len(linear)))
        best = cells[:, m + 1 :].max(axis=1, initial=0) - 2 * math.log(len(others))
        sums = trends * linear, trends, cells[:, m] * linear, best.clip(0) * linear
        chi_squared = np.array([self._by_feature(each) for each in sums])
        degrees = np.array([n_linear * m, n_all * m, n_linear, n_linear])
        views = np.array([chi_squared, degrees, (chi_squared - degrees) / (2 * n_free)])
        # A trend of one degree is its own evidence, and one of more is a view like the others.
        views = np.concatenate([views[:, :1] * (degrees[0] == 1), views], axis=1)
        self.gains, self.evidence = core.combine(n_free, views, np.append(0, PENALTIES))

    def _by_feature(self, values: NDArray[np.floating | np.bool_]) -> Floats:
        return np.bincount(self._owners, values, len(self._dataset.spans["X"]))

    def _expansions(
        self, features: Sequence[int]
    ) -> Iterator[tuple[Singles, Rows, NDArray[np.bool_]]]:
        """Functions, with the feature of each and whether it is linear."""
        dataset = self._dataset
        for panel in dataset.split(list(features)):
            table, positions = dataset.table_for(as_array(panel))
            plain = {}
            for feature, position in zip(panel, positions.tolist(), strict=True):
                profile = table.profile(position)
                is_full = not profile.n_missing and self.n_rows == table.n_rows
                if is_full and not profile.is_label and len(dataset.columns_of([feature])) == 1:
                    plain[feature] = position
                else:
                    functions, is_linear = self._expand([feature], CANDIDATE_DEGREE)
                    yield functions, np.full(len(functions), feature), is_linear
            if plain:  # these are expanded together, which is far quicker
                both = Expansion(
                    Variable.read(table, [*plain.values()], self.rows), CANDIDATE_DEGREE
                )
                yield both.columns.T, np.array([*plain])[both.owners], both.is_linear

    def _expand(self, variable: Sequence[int], degree: int) -> tuple[Singles, NDArray[np.bool_]]:
        """Where a value is left out as missing, its functions are at their mean."""
        table, positions = self._dataset.table_for(as_array([*self._dataset.columns_of(variable)]))
        present = np.isin(self.rows, complete_rows_of(table, positions), kind="table")
        present[0] |= not present.any()
        read = Variable.read(table, positions.tolist(), self.rows[present])
        expansion = Expansion(read, degree, FEW_VALUES)
        functions = np.zeros((len(expansion.owners), self.n_rows), dtype=np.float32)
        functions[:, present] = expansion.columns.T / np.sqrt(present.mean())
        return functions, expansion.is_linear
