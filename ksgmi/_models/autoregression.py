"""What a series' long past predicts of it, linearly.

A long autoregression follows trends, seasons and slow levels without a model of any of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._base.arrays import Floats, Rows
from .neighbourhoods import Groups

# The order reaches a year of weeks, as long as a trial has so many steps for each lag.
HIGHEST_ORDER, STEPS_PER_LAG = 64, 5
MOST_FITTED_ROWS = 8192
# How far Akaike's criterion must fall for a longer past to be more than chance.
CLEAR_GAIN = 10


class Forecast(NamedTuple):
    values: Floats
    """For each step, as a deviation from its trial's mean."""
    reach: int
    """The steps of past that it needs."""


def trend(values: Floats) -> Floats | None:
    """A cubic in time, or None unless it clearly tells more than the mean."""
    design = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(values)), 3)
    present = ~np.isnan(values)
    fitted = design @ np.linalg.lstsq(design[present], values[present])[0]
    explained, total = (present.sum() * fitted[present].var(), values[present].var() + 1e-300)
    return fitted if explained / total - 2 * 3 > CLEAR_GAIN else None


def forecast(values: Floats, lengths: Rows, nearest: int = 1, known: int = 0) -> Forecast | None:
    """From `nearest` steps back and earlier, or None unless more than `known` lags tell something.

    `values` holds trials of some `lengths`, end to end. The order is that of the least AIC (Akaike
    1974). A step too early in its trial is predicted from the later ones, as if time ran backward.
    """
    trials = np.arange(len(lengths)).repeat(lengths)
    ages = np.arange(len(values)) - (lengths.cumsum() - lengths)[trials]
    longest = min(HIGHEST_ORDER, int(np.median(lengths[trials])) // STEPS_PER_LAG)
    present = ~np.isnan(values)
    (rows,) = np.nonzero(present & (ages >= longest + nearest - 1))
    if longest <= known or len(rows) < 3 * longest:
        return None
    # A gap takes the value before it, since the one after it is what is to be predicted.
    filled = values[np.maximum.accumulate(np.arange(len(values)) * present)]
    (series,) = Groups.of(trials).centred(np.nan_to_num(filled)[None])

    rows = rows[:: len(rows) // MOST_FITTED_ROWS + 1]
    pasts = sliding_window_view(series, longest)[rows - nearest - longest + 1, ::-1]
    design = np.column_stack([pasts, series[rows]])
    gram = design.T @ design
    # One factorization gives the squared error of every order.
    root = np.linalg.cholesky(gram + (1e-12 * gram[-1, -1] + 1e-300) * np.eye(longest + 1))
    squares = np.square(root[-1, ::-1]).cumsum()[::-1]
    criteria = len(rows) * np.log(squares) + 2 * np.arange(longest + 1)
    order = int(criteria.argmin())
    if criteria[order] > criteria[: known + 1].min() - CLEAR_GAIN:
        return None

    weights = np.linalg.solve(root[:order, :order].T, root[-1, :order])
    taps, reach = np.append(np.zeros(nearest), weights), nearest + order - 1
    ahead, behind = (np.convolve(each, taps)[: len(series)] for each in (series, series[::-1]))
    return Forecast(np.where(ages >= reach, ahead, behind[::-1]), reach)
