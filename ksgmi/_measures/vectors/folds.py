"""One split of the rows: views and mixtures are fitted on one part, and scored on the other."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial

import numpy as np

from ..._base.arrays import Floats, Rows
from .bounds import Factor, blocks_for, class_ratios, contrasts
from .features import Features, Singles
from .mixtures import Mixture, growing_mixtures
from .screening import Columns, Terms, related_columns
from .variables import Variable, finest_variance
from .views import Side, View, candidates, project


class Problem:
    """Two variables, with what all their folds share. If either is discrete, y is."""

    def __init__(self, x: Variable, y: Variable) -> None:
        self.classes = y.classes
        if y.classes is not None:
            y = Variable(y.numbers[:, :0], y.classes[:, None])
        self.x = x
        self.terms = Terms(x, y.width), Terms(y, x.width)
        self.features_of_x = cache(lambda columns: Features(x.with_columns(columns)))
        self.features_of_y = cache(lambda columns: Features(y.with_columns(columns)))
        self.all_columns = tuple(range(x.width)), tuple(range(y.width))


class Fold:
    def __init__(
        self, problem: Problem, fitted: Rows, held: Rows, blocks: Rows | None = None
    ) -> None:
        self.problem, self.fitted, self.held, self.blocks = problem, fitted, held, blocks
        self._sides: dict[tuple[Columns, Columns], tuple[Side, Side]] = {}
        self._projected: dict[View, tuple[Floats, Floats]] = {}

    @cached_property
    def related(self) -> tuple[Columns, Columns]:
        return related_columns(*self.problem.terms, self.fitted)

    def sides(self, *, screened: bool) -> tuple[Side, Side]:
        problem = self.problem
        columns = self.related if screened else problem.all_columns
        if columns not in self._sides:
            x, y = problem.features_of_x(columns[0]), problem.features_of_y(columns[1])
            self._sides[columns] = Side(x, y, self.fitted), Side(y, x, self.fitted)
        return self._sides[columns]

    def views(self) -> Iterator[View]:
        is_discrete = self.problem.classes is not None
        for screened in [False] if self.related == self.problem.all_columns else [True, False]:
            x, y = self.sides(screened=screened)
            yield from candidates(x, y, screened=screened, is_discrete=is_discrete)

    def parts(self, view: View) -> list[tuple[Floats, Floats]]:
        """The reduced variables, in the groups of columns that each get a mixture."""
        joint = view._replace(separate=False)
        if joint not in self._projected:
            self._projected[joint] = project(joint, *self.sides(screened=view.screened))
        u, v = self._projected[joint]
        if view.separate and u.shape == v.shape:
            return [(u[:, [column]], v[:, [column]]) for column in range(u.shape[1])]
        return [(u, v)]

    def bounds(self, view: View) -> Iterator[Callable[[], Floats]]:
        """For ever larger mixtures, a function that gives the held-out rows' terms."""
        parts, classes = self.parts(view), self.problem.classes
        n_rows, fitted, held = len(self.problem.x), self.fitted, self.held
        floor = finest_variance(n_rows)
        if classes is None:
            growing = [growing_mixtures(np.hstack(part)[fitted], floor) for part in parts]
            for mixtures in zip(*growing, strict=True):
                yield partial(self._number_terms, mixtures, parts)
        else:
            u, frequencies = parts[0][0], np.bincount(classes) / n_rows
            for mixture in growing_mixtures(u[fitted], floor, classes[fitted]):
                yield partial(self._class_terms, mixture, u[held], classes[held], frequencies)

    def _number_terms(
        self, mixtures: Sequence[Mixture], parts: Sequence[tuple[Floats, Floats]]
    ) -> Floats:
        factors = [
            Factor(mixture, u[self.held], v[self.held])
            for mixture, (u, v) in zip(mixtures, parts, strict=True)
        ]
        blocks = blocks_for(factors) if self.blocks is None else self.blocks
        return contrasts([each.ratios for each in factors], blocks, len(self.problem.x))

    def _class_terms(
        self, mixture: Mixture, u: Floats, classes: Rows, frequencies: Floats
    ) -> Floats:
        ratios = class_ratios(mixture, u, frequencies)
        if self.blocks is None:  # over all classes, a row's ratios have mean 1 exactly
            return np.log(ratios[np.arange(len(u)), classes])

        def within(blocks: Rows) -> Singles:
            return ratios[blocks[:, :, None], classes[blocks][:, None, :]].astype(np.float32)

        return contrasts([within], self.blocks, len(self.problem.x))
