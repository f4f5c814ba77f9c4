"""Estimates on delayed copies of some series, made so that autocorrelation does not bias them.

Rows close in time are close in every slow series at once, which looks like dependence. A Theiler
window of one correlation time removes those neighbours. The others still come in clumps, one for
each time that the series passed by, so a neighbourhood has to hold about a correlation time's
worth of rows as well. To afford that, the rows are dealt into interleaved subsamples, each
searched with a moderate k.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from .._data.arrays import Floats, Rows
from .._data.dataset import Panel
from .._runtime.options import Settings

LARGEST_AUTOMATIC_K = 16
# However slow the series, a neighbourhood and a window stay within these shares of the rows.
LARGEST_NEIGHBOURHOOD = 1 / 20
LARGEST_WINDOW = 1 / 4
# Sizes of a prediction error, against the column's own standard deviation.
WELL_PREDICTED = 0.6
MERE_ROUNDING = 1e-10
ROWS_PER_TERM = 3


class Delayed(NamedTuple):
    """Some columns, as they were a number of steps ago."""

    columns: range
    delay: int


class Embedding(NamedTuple):
    """The parts of x, of y and of the condition."""

    x: Sequence[Delayed]
    y: Sequence[Delayed]
    condition: Sequence[Delayed]

    @property
    def parts(self) -> list[Delayed]:
        return [part for variable in self for part in variable if part.columns]

    @property
    def widths(self) -> list[int]:
        return [sum(len(part.columns) for part in variable) for variable in self]


@dataclass(frozen=True)
class Series:
    """Scaled columns with a row for every step of time.

    A row that is not `counted`, as a copy of another, serves only as the past of later rows.
    `correlation_time` is None if the user has set the window.
    """

    values: Floats
    labels: frozenset[int]
    counted: NDArray[np.bool_]
    correlation_time: float | None = None

    def delayed(self, parts: Sequence[Delayed], start: int) -> Floats:
        """The parts side by side, for the steps from `start` on."""
        end = len(self.values)
        blocks = [
            self.values[start - delay : end - delay, columns.start : columns.stop].T
            for columns, delay in parts
        ]
        return np.concatenate(blocks).T

    def with_innovations(self, embedding: Embedding) -> tuple[Series, range]:
        """Append y's columns, less their linear prediction from the condition, and say where.

        Subtracting a function of the condition leaves the information as it is. But a slow series
        differs from its own past by less than the radius of a neighbourhood, which hides what
        else it depends on.
        """
        target, condition = embedding.y[0].columns, [p for p in embedding.condition if p.columns]
        if not condition:
            return self, target
        start = max(part.delay for part in condition)
        is_number = [column not in self.labels for part in condition for column in part.columns]
        predictors = self.delayed(condition, start)[:, is_number]
        innovations = self.values[:, target]
        for place, column in enumerate(target):
            if column not in self.labels:
                innovations[start:, place] = _innovation(self.values[start:, column], predictors)

        n_before = self.values.shape[1]
        labels = self.labels | {n_before + target.index(c) for c in self.labels if c in target}
        series = replace(self, values=np.vstack([self.values.T, innovations.T]).T, labels=labels)
        return series, range(n_before, n_before + len(target))

    def estimate(self, settings: Settings, embedding: Embedding) -> float:
        """The information in nats, from all the rows that the embedding can use, or NaN."""
        parts = embedding.parts
        start = max(part.delay for part in parts)
        values = self.delayed(parts, start)
        columns = [column for part in parts for column in part.columns]
        labels = [place for place, column in enumerate(columns) if column in self.labels]
        rows = np.flatnonzero(self.counted[start:] & ~np.isnan(values).any(axis=1))
        if len(rows) <= settings.k:
            return math.nan

        settings, n_subsamples = self._adapt(settings._replace(scale=None), len(rows), len(values))
        panel = Panel([values], labels, None)
        total, n_used = 0.0, 0
        for subsample in _interleave(rows, n_subsamples):
            part = panel if len(subsample) == len(values) else panel.take(subsample)
            nats, count = _estimate_outside_window(part, subsample, embedding.widths, settings)
            if not math.isnan(nats):
                total, n_used = total + nats * count, n_used + count
        return total / n_used if n_used else math.nan

    def _adapt(self, settings: Settings, n_rows: int, n_steps: int) -> tuple[Settings, int]:
        """Choose the window, k and the number of subsamples."""
        if self.correlation_time is None:
            return settings, 1
        widest = min(LARGEST_WINDOW * n_rows, (n_rows - settings.k - 1) // 2)
        window = round(min(self.correlation_time - 1, widest))
        clump = min(self.correlation_time * n_rows / n_steps, LARGEST_NEIGHBOURHOOD * n_rows)
        if not settings.auto_k:
            return settings._replace(theiler=window), max(round(clump / settings.k), 1)
        n_subsamples = math.ceil(clump / LARGEST_AUTOMATIC_K)
        k = max(round(clump / n_subsamples), settings.k)
        return settings._replace(theiler=window, k=k), n_subsamples


def _innovation(values: Floats, predictors: Floats) -> Floats:
    """The error of a linear fit, scaled up to the size of the values, if the fit is good."""
    data = np.vstack([values, predictors.T])
    complete = ~np.isnan(data).any(axis=0)
    known = data.compress(complete, axis=1)
    if known.shape[1] < ROWS_PER_TERM * len(data) or not (ranges := np.ptp(known, axis=1))[0]:
        return values
    # Unscaled series can have any offset and unit.
    data = (data - known[:, :1]) / np.where(ranges, ranges, 1)[:, None]
    data -= data.mean(axis=1, keepdims=True, where=complete)
    known = data.compress(complete, axis=1)
    weights = np.linalg.lstsq(known[1:].T, known[0])[0]
    # Not a matrix product, so that equal rows have exactly equal errors.
    errors: Floats = data[0] - (weights[:, None] * data[1:]).sum(axis=0)
    size = float(errors[complete].std() / known[0].std())
    if size > WELL_PREDICTED:
        return values
    return errors * float(ranges[0] / size if size > MERE_ROUNDING else 0)


def _interleave(rows: Rows, count: int) -> list[Rows]:
    """Deal each run of `count` rows to as many subsamples.

    The order is scrambled, because a fixed stride would see a cycle at only one of its phases.
    """
    if count == 1:
        return [rows]
    places = np.arange(math.ceil(len(rows) / count) * count).reshape(-1, count)
    hands = np.random.default_rng(0).permuted(places, axis=1).T
    return [rows[hand[hand < len(rows)]] for hand in hands]


def _estimate_outside_window(
    panel: Panel, times: Rows, widths: Sequence[int], settings: Settings
) -> tuple[float, int]:
    table = panel.prepare(settings)
    condition = range(table.n_columns - widths[-1], table.n_columns)
    if not settings.theiler or any(table.profile(column).n_levels > 1 for column in condition):
        return table.estimate(widths, settings, settings.threads)

    # Without a condition each term has ψ(N), though a row sees only those outside its window.
    terms = np.full(table.n_rows, np.nan)
    nats, count = table.estimate(widths, settings, settings.threads, terms)
    if math.isnan(nats) or nats == 0:  # a constant variable has no such terms
        return nats, count
    times, window = times[~np.isnan(terms)], settings.theiler
    n_hidden = times.searchsorted(times + window, "right") - times.searchsorted(times - window) - 1
    return nats - float(digamma(count) - digamma(count - n_hidden).mean()), count
