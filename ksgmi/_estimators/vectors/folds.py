"""One split of the rows: models are fitted on one part, and scored on the other."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial

import numpy as np

from ..._base.arrays import Floats, Rows
from ..._models.basis import Basis
from ..._models.mixtures import Mixture, finest_variance, growing_mixtures
from ..._models.screening import Columns, Expansion, related_columns
from ..._models.variable import Variable
from .bounds import Factor, class_terms, contrasts
from .reductions import Reduction, Side, candidates, project


class Problem:
    """Two variables, with what all their folds share. If either is discrete, y is."""

    def __init__(self, x: Variable, y: Variable) -> None:
        self.classes = y.classes
        if y.classes is not None:
            y = Variable(y.numbers[:, :0], y.classes[:, None])
        self.x = x
        self.terms = Expansion.against(x, y.width), Expansion.against(y, x.width)
        self.basis_of_x = cache(lambda columns: Basis(x.with_columns(columns)))
        self.basis_of_y = cache(lambda columns: Basis(y.with_columns(columns)))
        self.all_columns = tuple(range(x.width)), tuple(range(y.width))


class Fold:
    def __init__(self, problem: Problem, fitted: Rows, held: Rows) -> None:
        self.problem, self.fitted, self.held = problem, fitted, held
        self._sides: dict[tuple[Columns, Columns], tuple[Side, Side]] = {}
        self._projected: dict[Reduction, tuple[Floats, Floats]] = {}

    @cached_property
    def related(self) -> tuple[Columns, Columns]:
        return related_columns(*self.problem.terms, self.fitted)

    def sides(self, *, screened: bool) -> tuple[Side, Side]:
        problem = self.problem
        columns = self.related if screened else problem.all_columns
        if columns not in self._sides:
            x, y = problem.basis_of_x(columns[0]), problem.basis_of_y(columns[1])
            self._sides[columns] = Side(x, y, self.fitted), Side(y, x, self.fitted)
        return self._sides[columns]

    def reductions(self) -> Iterator[Reduction]:
        is_discrete = self.problem.classes is not None
        for screened in [False] if self.related == self.problem.all_columns else [True, False]:
            x, y = self.sides(screened=screened)
            yield from candidates(x, y, screened=screened, is_discrete=is_discrete)

    def parts(self, reduction: Reduction) -> list[tuple[Floats, Floats]]:
        """The reduced variables, in the groups of columns that each get a mixture."""
        joint = reduction._replace(separate=False)
        if joint not in self._projected:
            self._projected[joint] = project(joint, *self.sides(screened=reduction.screened))
        u, v = self._projected[joint]
        if reduction.separate and u.shape == v.shape:
            return [(u[:, [column]], v[:, [column]]) for column in range(u.shape[1])]
        return [(u, v)]

    def bounds(self, reduction: Reduction) -> Iterator[Callable[[], Floats]]:
        """For ever larger mixtures, a function that gives the held-out rows' terms."""
        parts, classes = self.parts(reduction), self.problem.classes
        n_rows, fitted, held = len(self.problem.x), self.fitted, self.held
        floor = finest_variance(n_rows)
        if classes is None:
            growing = [growing_mixtures(np.hstack(part)[fitted], floor) for part in parts]
            for mixtures in zip(*growing, strict=True):
                yield partial(self._number_terms, mixtures, parts)
        else:
            u, frequencies = parts[0][0], np.bincount(classes) / n_rows
            for mixture in growing_mixtures(u[fitted], floor, classes[fitted]):
                yield partial(class_terms, mixture, u[held], classes[held], frequencies)

    def _number_terms(
        self, mixtures: Sequence[Mixture], parts: Sequence[tuple[Floats, Floats]]
    ) -> Floats:
        factors = [
            Factor(mixture, u[self.held], v[self.held])
            for mixture, (u, v) in zip(mixtures, parts, strict=True)
        ]
        return contrasts(factors, len(self.problem.x))
