"""The views of k="auto" on two variables given a condition.

A few functions of each variable are regressed on the condition, and then centred within small
neighbourhoods of it. The mean product of two such residuals is 0 under independence if either
regression is right. Each is divided by its own standard error, so that a spread which follows the
condition is not taken for dependence. The fine view is the nearest-neighbour estimate.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats, Levels
from ..._base.backend import core
from ..._base.options import Settings
from .basis import Ranked, complete_in, orthonormalize
from .condition import Condition

if TYPE_CHECKING:
    from ..._core import Table

type Variable = tuple[int, ...]

N_POLYNOMIALS = 7
MOST_BINS, ROWS_PER_BIN = 64, 16
# Minus the logs of the views' weights, in the order of `_views`.
PENALTIES = np.array([0, 0.3, 0.5, 0.5, 2, 2, 2, 2, 2.5, 2.5])
# Of the nearest-neighbour estimate, times sqrt(n). It grows with the condition to cover the bias.
FINE_NOISE = 0.5
MOST_FINE_CONDITIONS = 7
# How much more than for normal data products may vary before their correlation is discounted.
HEAVY_PRODUCTS = 1.25
CACHED_CELLS = 2**22


class Residuals(NamedTuple):
    """What the condition leaves of a variable."""

    functions: Floats
    """Orthonormal: the first-order ones, then their magnitudes, then polynomials."""
    bins: Levels
    """Of the first column, for structure that is too fine for polynomials."""
    n_first: int
    n_magnitudes: int
    degrees: float
    normality: float
    """The variance of the first function's normal scores, which ties lower from 1."""
    errors: Floats | None
    """For one continuous column, itself less its trend, which holds the same information."""


def score_given(
    table: Table,
    x: Variable,
    y: Variable,
    given: Variable,
    settings: Settings,
    seeds: NDArray[np.uint64] | None = None,
    source_rows: Levels | None = None,
) -> tuple[Floats, int, Floats]:
    """The nats, rows used and evidence, of the data or of each rearrangement of x.

    A seed shuffles x's residuals within the neighbourhoods.
    """
    complete = complete_in(table, (*x, *y, *given))
    n_rows = int(np.count_nonzero(complete))
    count = next((len(each) for each in (seeds, source_rows) if each is not None), 1)
    if n_rows <= settings.k:
        return np.full(count, np.nan), n_rows, np.zeros(count)
    condition, residuals_of = _fitted(table, given, complete)
    first, second = residuals_of(x), residuals_of(y)

    sources = None
    if seeds is not None:
        sources = np.array([condition.neighbourhoods.shuffled(seed) for seed in seeds])
    elif source_rows is not None:
        sources = source_rows[:, complete].argsort(axis=1).argsort(axis=1)
    fine = _fine_view(table, (x, y, given), (first, second), complete, sources, settings)
    n = max(n_rows - len(condition.neighbourhoods.sizes), 1)
    if sources is None:
        # Unlike shuffled ones, these residuals both lie in the space that the fits left.
        n_free = n * (1 - min(first.degrees, second.degrees) / n_rows)
        views = [_views(first, second, condition.moderators, n_free)]
    else:
        shuffled = (
            first._replace(functions=first.functions.take(rows, 1), bins=first.bins[rows])
            for rows in sources
        )
        views = [_views(each, second, condition.moderators, n) for each in shuffled]
    chi_squared, degrees, nats = np.stack(views, axis=1)
    noise = FINE_NOISE * math.sqrt((1 + len(given)) / n_rows)
    used = (degrees[0] > 0) | (PENALTIES == 0)
    scores, evidence = core.combine_given_views(
        n, chi_squared[:, used], degrees[0, used], nats[:, used], PENALTIES[used], fine, noise
    )
    return (scores if degrees.any() else np.zeros(count)), n_rows, evidence


def _fitted(
    table: Table, given: Variable, rows: NDArray[np.bool_]
) -> tuple[Condition, Callable[[Variable], Residuals]]:
    """The condition on some rows and its variables' residuals, kept for the next task."""
    key = given, rows.tobytes()
    if table.memo.get("fitted for") != key:
        n_rows = int(np.count_nonzero(rows))
        condition = Condition([Ranked.of(table, column, rows) for column in given], n_rows)
        table.memo.update({"fitted for": key, "condition": condition, "residuals": {}})
    condition, known = table.memo["condition"], table.memo["residuals"]

    def residuals_of(variable: Variable) -> Residuals:
        if variable not in known:
            if len(known) > 2 + CACHED_CELLS // len(rows):
                known.clear()
            known[variable] = _residuals([Ranked.of(table, c, rows) for c in variable], condition)
        return known[variable]  # type: ignore[no-any-return]

    return condition, residuals_of


def _residuals(columns: Sequence[Ranked], condition: Condition) -> Residuals:
    parts = [column.first_order() for column in columns]
    first = np.vstack(parts)
    trends = condition.trends(first, n_closely=len(columns))
    errors = first - trends.values
    starts = np.cumsum([0, *map(len, parts[:-1])])
    magnitudes = abs(errors[starts[[not c.is_label and c.n_values > 2 for c in columns]]])
    count = -(-N_POLYNOMIALS // len(columns))
    rest = np.vstack([magnitudes, *(column.higher_order(count) for column in columns)])
    functions = np.vstack([errors, rest - condition.trends(rest, like=trends).values])
    functions -= condition.neighbourhoods.means(functions)
    variances = np.r_[first.var(axis=1), np.ones(len(rest))]
    orthonormal = orthonormalize(functions, variances)
    if not orthonormal[: len(first)].any():  # the condition determines the variable
        orthonormal[:] = 0
    column = columns[0]
    is_continuous = len(first) == 1 and 20 * column.sizes.max() <= len(column.levels)
    # Errors that neighbours share are misfit, and would look like dependence in both variables.
    is_noise = 2 * functions[0].var() > errors[0].var()
    return Residuals(
        orthonormal,
        column.bins(min(len(column.levels) // ROWS_PER_BIN + 1, MOST_BINS)),
        len(first),
        len(magnitudes),
        trends.degrees,
        float((Ranked(1 * (first[0] > 0), False) if column.is_label else column).scores.var()),
        errors[0] if is_continuous and is_noise and not column.is_label else None,
    )


def squared_z(sums: NDArray[Any], variances: NDArray[Any], n_rows: int) -> Floats:
    """Of sums of products of functions of variance 1, given the sums of their squares.

    Rare values that happen not to coincide would make the latter far too small.
    """
    return np.asarray(sums**2 / np.maximum(variances, n_rows))


def _views(x: Residuals, y: Residuals, moderators: Floats, n: float) -> Floats:
    """The views' chi-squared statistics, degrees of freedom and estimates, on n free rows."""
    a, b = x.functions, y.functions
    n_rows = a.shape[1]
    sums, variances = a @ b.T, np.square(a) @ np.square(b).T
    cells = np.array([squared_z(sums, variances, n_rows), variances > 0])
    products = a[0] * b[0]
    moderated = squared_z(moderators @ products, moderators**2 @ products**2, n_rows)
    blocks = _blocks(x.n_first, x.n_magnitudes, len(a), y.n_first, y.n_magnitudes, len(b))
    chi_squared, degrees = np.column_stack(
        [
            cells.reshape(2, -1) @ blocks,
            [moderated.sum(), np.count_nonzero(moderators.any(axis=1)) * products.any()],
            _profile(x.bins, b[0]) if a[0].any() else [0, 0],
            _profile(y.bins, a[0]) if b[0].any() else [0, 0],
        ]
    )
    chi_squared *= n / n_rows
    nats = (chi_squared - degrees) / (2 * n)

    r_squared = (sums[0, 0] / n_rows) ** 2
    heaviness = variances[0, 0] / n_rows / (1 + 2 * r_squared) / HEAVY_PRODUCTS
    r_squared *= min(max(x.normality, y.normality), 1 - 1 / n_rows) / max(heaviness, 1)
    nats[0] = -math.log1p(-r_squared) / 2 - 0.5 / n
    return np.array([chi_squared, degrees, nats])


def _profile(bins: Levels, residuals: Floats) -> tuple[float, int]:
    """The chi-squared and degrees of freedom of the residuals' means in some bins."""
    variances = np.maximum(np.bincount(bins, residuals**2), np.bincount(bins))
    used = variances > 0
    chi_squared = (np.bincount(bins, residuals)[used] ** 2 / variances[used]).sum()
    return float(chi_squared), (int(used.sum()) - 1) * bool(residuals.any())


@lru_cache(maxsize=64)
def _blocks(*counts: int) -> Floats:
    """Which pairs of functions each view sums over, as a column for each."""
    (x_one, x_first, x_size, x_all), (y_one, y_first, y_size, y_all) = (
        np.array([i < 1, i < first, (first <= i) & (i < first + sizes), i >= 0])
        for first, sizes, total in (counts[:3], counts[3:])
        for i in [np.arange(total)]
    )
    views = [
        (x_one, y_one),
        (x_first, y_first),
        (x_first, y_size),
        (x_size, y_first),
        (x_size, y_size),
        (x_first, y_all),
        (x_all, y_first),
    ]
    return np.array([np.outer(*view).ravel() for view in views], dtype=np.float64).T


def _fine_view(
    table: Table,
    variables: tuple[Variable, Variable, Variable],
    residuals: tuple[Residuals, Residuals],
    complete: NDArray[np.bool_],
    sources: Levels | None,
    settings: Settings,
) -> Floats:
    """Neighbours in the condition are far apart, so continuous columns lose their trends first."""
    x, y, given = variables
    # Vectors keep their trends, which would look like dependence.
    has_trends = len(x) + len(y) > 2 and not all(table.profile(c).is_label for c in given)
    if has_trends or len(given) > MOST_FINE_CONDITIONS:
        return np.zeros(1 if sources is None else len(sources))
    errors = np.full((2, table.n_rows), np.nan)
    task: list[int] = []
    for place, (variable, each) in enumerate(zip((x, y), residuals, strict=True)):
        if each.errors is not None:
            errors[place, complete] = each.errors / (each.errors.std() or 1)
        task += variable if each.errors is None else [table.n_columns + place]
    source_rows = None
    if sources is not None:
        source_rows = np.tile(np.arange(table.n_rows), (len(sources), 1))
        source_rows[:, complete] = np.flatnonzero(complete)[sources]
    return (table + core.Table([errors.T], [], settings.scale, 1)).estimate_batch(
        [[*task, *given]] * (1 if sources is None else len(sources)),
        tuple(map(len, variables)),
        settings,
        settings.threads,
        source_rows=source_rows,
    )[0]
