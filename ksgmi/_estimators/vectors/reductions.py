"""Ways of reducing two variables to a few columns each, learnt from the rows of one fold."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..._base.arrays import Floats, Rows
from ..._models.basis import Basis, gaussianized, polynomials, powers, principal_components
from ..._models.projections import Space, canonical_variates, informative_directions
from ..._models.variable import normal_scores, standardized

type Form = Literal["own", "linear", "shrunk", "raw", "radial", "curved"]
"""A variable's own columns, or the attribute of `Side` in which canonical directions are sought."""

LINEAR_FORMS = ("linear", "shrunk", "raw")
MOST_OWN_COLUMNS = 10
MOST_DIRECTIONS = 32
MOST_INTERACTING = 6
MOST_TARGETS = 8


class Reduction(NamedTuple):
    x: Form
    y: Form
    screened: bool
    """Whether the columns that show no relation are dropped first."""
    separate: bool = False
    """Whether each column of the reduced x is modelled with its partner in y alone."""


class Side:
    """One variable in each form, for one set of fitted rows."""

    def __init__(self, features: Basis, other: Basis, rows: Rows) -> None:
        self.features, self.other, self.rows, self.width = features, other, rows, features.width

    @cached_property
    def own(self) -> Floats:
        if self.width <= MOST_OWN_COLUMNS:
            return self.features.gaussianized
        return standardized(principal_components(self.features.leading, MOST_OWN_COLUMNS))

    @cached_property
    def linear(self) -> Space:
        return Space(self.features.linear, self.rows)

    @cached_property
    def shrunk(self) -> Space:
        return Space(self.features.linear.astype(np.float32), self.rows, shrink=True)

    @cached_property
    def raw(self) -> Space:
        return Space(self.features.raw, self.rows)

    @cached_property
    def radial(self) -> Space:
        return Space(np.hstack([self.features.leading, self.features.radii]), self.rows)

    @cached_property
    def curved(self) -> Space:
        if self.width <= MOST_INTERACTING:
            products = self.features.polynomials
        else:
            products = polynomials(self._directions())
        return Space(np.hstack([self.features.curves, products]), self.rows)

    def _directions(self) -> Floats:
        """The few directions that are allowed to interact."""
        searched, leading = Space(self.features.leading, self.rows), self.other.leading
        if leading.shape[1] > MOST_TARGETS:
            other = Space(leading, self.rows, shrink=True)
            leading = standardized(canonical_variates(other, searched, MOST_TARGETS)[0])
        targets = Space(powers(leading, min(MOST_TARGETS // leading.shape[1], 3)), self.rows)
        return informative_directions(searched, targets.white, MOST_INTERACTING)


def candidates(x: Side, y: Side, *, screened: bool, is_discrete: bool) -> list[Reduction]:
    """The reductions that suit the variables' widths. A discrete y has no curves to learn."""
    forms: list[tuple[Form, Form]] = [("own", "own"), ("linear", "linear")]
    if (widest := max(x.width, y.width)) == 1:
        return [Reduction(*pair, screened) for pair in forms]
    forms += [("curved", "raw")]
    if 100 * widest > len(x.rows):
        forms.append(("shrunk", "shrunk"))
    if is_discrete:
        return [Reduction(*pair, screened) for pair in forms]
    forms += [("raw", "curved"), ("curved", "curved"), ("radial", "radial")]
    reductions = [Reduction(*pair, screened) for pair in forms]
    if min(x.width, y.width) > 1:
        reductions += [Reduction(*pair, screened, True) for pair in forms if "curved" in pair]
    return reductions


def project(reduction: Reduction, x: Side, y: Side) -> tuple[Floats, Floats]:
    """Both variables as a few standardized columns, on all rows."""
    if reduction.x == "own":
        return x.own, y.own
    of_x: Space = getattr(x, reduction.x)
    of_y: Space = getattr(y, reduction.y)
    u, v = canonical_variates(of_x, of_y, MOST_DIRECTIONS)
    # A variable that is needed whole keeps its own axes, along which its shape is often simple.
    if reduction.y in LINEAR_FORMS and v.shape[1] == y.width:
        u, v = of_x.predict(of_y.features), of_y.features
    elif reduction.x in LINEAR_FORMS and u.shape[1] == x.width:
        u, v = of_x.features, of_y.predict(of_x.features)
    elif reduction.x == reduction.y == "curved":
        distinct = _distinct(standardized(u), standardized(v), x.rows)
        u, v = u[:, distinct], v[:, distinct]
    u, v = x.own if x.width == 1 else u, y.own if y.width == 1 else v
    rescale = normal_scores if reduction.x in ("linear", "radial") else gaussianized
    return rescale(u), rescale(v)


def _distinct(u: Floats, v: Floats, rows: Rows) -> list[int]:
    """The pairs of columns that are not mostly functions of earlier pairs, as their squares are."""
    kept = [0]
    for index in range(1, min(u.shape[1], MOST_INTERACTING)):
        if any(
            Space(polynomials(each[:, kept], 20), rows).predict(each[:, [index]]).var() < 0.5
            for each in (u, v)
        ):
            kept.append(index)
    return kept
