"""How long series stay alike from one step to the next."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .._base.arrays import Floats, Rows, Tasks, scaled_columns
from .series import Series

NEGLIGIBLE_CORRELATION = 0.01
# The lags that are measured grow by one in this many.
LAG_GROWTH = 8
FEWEST_PAIRS = 10


def correlation_times(series: Series, tasks: Tasks, widths: Sequence[int]) -> Floats:
    """The steps that are worth one independent row: 1 + 2 Σ r₁(lag) r₂(lag), by Bartlett's formula.

    r₁ and r₂ are the autocorrelations of the two most persistent of a task's variables, each of
    which counts as its most persistent column. So the time is 1 if all but one are white noise.
    """
    edges = np.cumsum([0, *widths])
    columns, places = np.unique(tasks[:, : edges[-1]], return_inverse=True)
    lags, curves = _autocorrelations(series.columns(columns))
    by_column = places.reshape(len(tasks), -1).T
    by_variable = [curves[by_column[start:end]].max(axis=0) for start, end in pairwise(edges)]
    products = np.prod(by_variable if len(widths) == 2 else np.sort(by_variable, axis=0)[-2:], 0)
    counts = np.logical_and.accumulate(products >= NEGLIGIBLE_CORRELATION, axis=1)
    steps: Floats = 1 + 2 * (products * counts * np.diff(lags, prepend=0)).sum(axis=1)
    return steps


def _autocorrelations(series: Series) -> tuple[Rows, Floats]:
    """Some lags, and each column's autocorrelation at them, up to the first negligible one."""
    times = series.times - series.times[0]
    lags = [1]
    while (lag := lags[-1] + 1 + lags[-1] // LAG_GROWTH) <= (times[-1] + 1) // 2:
        lags.append(lag)
    curves = np.zeros((len(series.scaled), len(lags)))
    if series.is_label.any():
        curves[series.is_label] = _measure(series.scaled[series.is_label], times, lags, True)
    if (is_number := ~series.is_label).any():
        # Magnitudes stay alike even where the sign flips at every step.
        scores = scaled_columns(series.scaled[is_number].T)
        signed, sizes = (_measure(each, times, lags, False) for each in (scores, np.abs(scores)))
        curves[is_number] = np.maximum(signed, sizes)
    n_lags = np.count_nonzero(curves.any(axis=0))
    return np.array(lags[:n_lags], dtype=np.intp), curves[:, :n_lags]


def _measure(signals: Floats, times: Rows, lags: list[int], are_labels: bool) -> Floats:
    """Pearson's r, or Cohen's kappa for labels. A lag that gaps hide takes the next one's value."""
    values = np.full((len(signals), times[-1] + 1), np.nan)
    values[:, times] = signals
    present = ~np.isnan(values)
    n_present = np.maximum(np.count_nonzero(present, axis=1), 1)
    if are_labels:
        sizes = (np.bincount(row[~np.isnan(row)].astype(np.intp)) for row in signals)
        chance = np.array([np.square(each).sum() for each in sizes]) / n_present**2
        span = 1 - chance
    else:
        values = np.where(present, values - (np.nansum(values, axis=1) / n_present)[:, None], 0)
        chance, span = np.zeros(len(values)), np.square(values).sum(axis=1) / n_present

    curves = np.zeros((len(values), len(lags)))
    active = np.flatnonzero(span > 0)
    values, present = values[active], present[active]
    for place, lag in enumerate(lags):
        early, late = values[:, :-lag], values[:, lag:]
        # Unlike a BLAS product, einsum sums in one order on any number of threads.
        total = (early == late).sum(axis=1) if are_labels else np.einsum("ij,ij->i", early, late)
        n_pairs = np.count_nonzero(present[:, :-lag] & present[:, lag:], axis=1)
        agreement = total / np.where(n_pairs < FEWEST_PAIRS, np.nan, n_pairs)
        curves[active, place] = r = (agreement - chance[active]) / span[active]
        if (is_over := r < NEGLIGIBLE_CORRELATION).any():
            curves[active[is_over], place] = 0
            active, values, present = active[~is_over], values[~is_over], present[~is_over]
        if not len(active):
            break
    while (is_hidden := np.isnan(curves)).any():
        curves[is_hidden] = np.c_[curves[:, 1:], np.zeros(len(curves))][is_hidden]
    return curves
