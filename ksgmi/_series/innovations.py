"""Replacing a column that the condition predicts well by the error of that prediction.

Subtracting a function of the condition leaves the information as it is. But a slow series differs
from its own past by less than the radius of a neighbourhood, which hides what else it depends on.
"""

import math
from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, islice

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Tasks, distinct_rows
from .._base.backend import core
from .._base.options import Settings
from .series import Series, normal_scores, side_by_side

# Sizes of a prediction error, against the column's own standard deviation.
WELL_PREDICTED = 0.6
MERE_ROUNDING = 1e-10
HIGHEST_DEGREE = 5
MOST_TERMS = 40
ROWS_PER_TERM = 3
ROWS_PER_CURVED_TERM = 30
MOST_FITTED_ROWS = 4000
MOST_PROBED_ROWS = 500
DETERMINING_NATS = 1.5


def with_innovations(
    series: Series, tasks: Tasks, n_given: int, settings: Settings
) -> tuple[Series, Tasks, NDArray[np.bool_]]:
    """Append the innovations of the tasks' variables, and put them in the tasks.

    Also tell the tasks in which the condition all but determines a column even so.
    """
    tasks, parts, is_determined = tasks.copy(), [series], np.zeros(len(tasks), dtype=bool)
    conditions, numbers = distinct_rows(tasks[:, -n_given:])
    for number, condition in enumerate(conditions):
        if not len(predictors := condition[~series.is_label[condition]]):
            continue
        chosen = np.flatnonzero(numbers == number)
        variables = tasks[chosen, :-n_given]
        columns, places = np.unique(variables, return_inverse=True)
        shared = np.zeros(len(columns))
        for place in np.flatnonzero(~series.is_label[columns]):
            errors, shared[place] = _innovation(
                series.columns([columns[place], *predictors]), settings
            )
            if errors is not None:
                columns[place] = len(series.raw) + len(parts) - 1
                parts.append(Series(errors[None], errors[None], np.array([False]), series.times))
        places = places.reshape(variables.shape)
        tasks[chosen, :-n_given] = columns[places]
        is_determined[chosen] = (shared[places] > DETERMINING_NATS).any(axis=1)
    return side_by_side(parts), tasks, is_determined


def _innovation(series: Series, settings: Settings) -> tuple[Floats | None, float]:
    """The errors of predicting the first column from the others, if they are small.

    Also the nats that the errors, or else the column, still share with the others. That decides
    between fits to raw values and to normal scores, as dynamics can be simple in either form.
    """
    is_ranked, forms = settings.scale == "normal", [series.scaled]
    if is_ranked and np.array_equal(np.isfinite(series.raw), np.isfinite(series.scaled)):
        forms.insert(0, series.raw)
    fits = [errors for errors in map(_fit_errors, forms) if errors is not None]
    candidates = np.array(fits or series.scaled[:1])
    rows = slice(None, None, math.ceil(len(series.times) / MOST_PROBED_ROWS))
    table = core.Table([candidates[:, rows].T, series.scaled[1:, rows].T], [], "normal", 1)
    others = range(len(candidates), table.n_columns)
    tasks = [[candidate, *others] for candidate in range(len(candidates))]
    shared = np.nan_to_num(table.estimate_batch(tasks, [1, len(others), 0], Settings(), 1)[0])
    if not fits:
        return None, shared[0]
    errors = fits[shared.argmin()]
    return normal_scores(errors[None])[0] if is_ranked else errors, shared.min()


def _fit_errors(data: Floats) -> Floats | None:
    """The errors of a good polynomial fit of the first row, scaled up to its size."""
    complete = np.flatnonzero(~np.isnan(data).any(axis=0))
    if len(complete) < ROWS_PER_TERM * len(data):
        return None
    # Unscaled series can have any offset and unit.
    halves = data[:, complete] / 2
    low, high = halves.min(axis=1, keepdims=True), halves.max(axis=1, keepdims=True)
    if low[0] == high[0]:
        return None
    with np.errstate(over="ignore"):  # rows with gaps can lie outside the range
        unit = (2 * ((data / 2 - low) / np.where(high > low, high - low, 1)) - 1).clip(-1, 1)
    fitted = unit[:, complete[:: math.ceil(len(complete) / MOST_FITTED_ROWS)]]
    if (weights := _best_polynomial(fitted[0], fitted[1:])) is None:
        return None
    # Not a matrix product, so that equal rows have exactly equal errors.
    terms = zip(weights, _terms(unit[1:]), strict=False)
    errors: Floats = unit[0] - sum(weight * term for weight, term in terms)
    size = float(errors[complete].std() / unit[0, complete].std())
    return errors * float((high - low).item(0) / size if size > MERE_ROUNDING else 0)


def _best_polynomial(values: Floats, predictors: Floats) -> Floats | None:
    """The weights of `_terms`, up to the degree that the BIC prefers, if they predict well."""
    n_dims, n_rows = predictors.shape
    most = max(min(MOST_TERMS, n_rows // ROWS_PER_CURVED_TERM), n_dims + 1)
    counts = np.array([math.comb(n_dims + degree, degree) for degree in range(HIGHEST_DEGREE + 1)])
    counts = counts[counts <= most]
    design = np.array([*islice(_terms(predictors), counts[-1]), values]).T
    # One factorization gives the squared error of every degree.
    triangle = np.asarray(np.linalg.qr(design, mode="r"))
    squares = np.square(triangle[::-1, -1]).cumsum()[::-1][counts]
    best = np.argmin(n_rows * np.log(squares + MERE_ROUNDING**2) + counts * math.log(n_rows))
    if not best or squares[best] > WELL_PREDICTED**2 * squares[0]:
        return None
    return np.asarray(np.linalg.lstsq(design[:, : counts[best]], values)[0], dtype=np.float64)


def _terms(predictors: Floats) -> Iterator[Floats]:
    """The products of the predictors, lowest degree first."""
    dims, degrees = range(len(predictors)), range(HIGHEST_DEGREE + 1)
    for factors in chain(*(combinations_with_replacement(dims, degree) for degree in degrees)):
        yield predictors[list(factors)].prod(axis=0)
