"""Very strong or fine dependence between two columns, which square neighbourhoods miss."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats, Levels
from ..._base.backend import core
from ..._base.options import Settings
from .blas import on_one_thread
from .entropies import neighbour_entropy
from .variables import Variable, affordable_rows

# In nats: the least score that is looked into, and the least for a pair that is about monotone.
SUBSTANTIAL, STRONG = 0.4, 1.0
# Neighbourhoods resolve a band that is this straight in the ranks, and this far below log N.
STRAIGHT, BELOW_CEILING = 0.1, 3.0
# With this many rows for each value of a column, the rule for ties misses nothing.
ROWS_PER_VALUE = 10
# In nats, the score of an exact function. Finer detail than this is mostly rounding.
EXACT = 20.0
# A curve is fitted above the first score, or if steps suggest the second on top of the score.
TIGHT, UNSEEN = 1.5, 0.2
STRETCH = 8
FEWEST_ROWS, FEWEST_PER_CUBIC = 100, 12


def raised(value: float, rival: float, noise: float) -> float:
    """`value`, moved toward a higher `rival` as far as their difference clears its noise."""
    gain = rival - value
    return rival - noise**2 / gain if gain > noise else value


def may_hide_more(scores: Floats, correlations: Floats, n_rows: Levels) -> NDArray[np.bool_]:
    """Which pairs are far from monotone, or are strong and either bent or near the ceiling."""
    bends = scores + np.log((1 - correlations**2).clip(1e-12)) / 2
    is_tight = (bends > STRAIGHT + 2 / np.sqrt(n_rows)) | (scores > np.log(n_rows) - BELOW_CEILING)
    return np.asarray((bends > SUBSTANTIAL) | ((scores > STRONG) & is_tight))


def sharpened(x: Floats, y: Floats, score: float, theiler: int = 0) -> float:
    """The score of two complete columns, raised by what the stretch and residual views add."""
    n = len(x)
    if not score > SUBSTANTIAL or n < FEWEST_ROWS:
        return score
    rows = affordable_rows(n, theiler)
    values = np.column_stack(sorted([x[rows], y[rows]], key=lambda column: column.tobytes()))
    table = core.Table([values], [], "normal", 1)
    n_values = min(table.profile(0).n_levels, table.profile(1).n_levels)
    if is_coarse(n_values, len(rows)):
        return score
    scores = np.column_stack([table.scaled(0), table.scaled(1)])
    best = max(_ksg(scores * each, theiler) for each in ([STRETCH, 1], [1, STRETCH]))
    seen, levels = max(score, best), (table.levels(0), table.levels(1))
    may_be_curve = seen > TIGHT or any(
        _score_of_steps(*each) > seen + UNSEEN for each in (levels, levels[::-1])
    )
    # In a time series a row's neighbours in x would predict its y for that reason alone.
    if may_be_curve and not theiler:
        pair = Variable(values, np.empty((len(rows), 0), dtype=np.intp))
        if n_values == len(rows) and _is_one_line(pair):
            return EXACT
        x, y = pair.unrounded.T
        with on_one_thread:
            best = max(best, _through_residuals(x, y), _through_residuals(y, x))
    return min(raised(score, best, 2 / math.sqrt(len(rows))), EXACT)


def _score_of_steps(x: Levels, y: Levels) -> float:
    """A quick score from how far y's rank moves between rows that are adjacent in x."""
    order, ranks = np.argsort(x, kind="stable"), np.bincount(y).cumsum()[y] / len(y)
    steps = np.diff(ranks[order])[np.diff(x[order]) > 0]
    # For independent columns the mean logarithm is -3/2.
    return -float(np.log(abs(steps[steps != 0])).sum()) / len(x) - 1.5


def is_coarse(n_values: int, n_rows: int) -> bool:
    return ROWS_PER_VALUE * n_values < n_rows


def _is_one_line(pair: Variable) -> bool:
    """Whether the columns agree in their ranks and, but for units and rounding, in their values."""
    forms = np.vstack([pair.scores, pair.z_scores])
    return any(
        np.allclose(forms[:, 0], sign * forms[:, 1], 0, math.exp(-EXACT)) for sign in (1, -1)
    )


def _ksg(pair: Floats, theiler: int) -> float:
    table = core.Table([pair], [], None, 1)
    return table.estimate((1, 1, 0), Settings(scale=None, theiler=theiler), 1)[0]


def _through_residuals(x: Floats, y: Floats) -> float:
    """I(x; y) = h(y) − h(r) + I(x; r), which holds for r = y − f(x) whatever f is."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    residuals = min(_residuals(x, y), key=lambda each: np.log(np.abs(each) + 1e-300).mean())
    left = core.Table([x[:, None], residuals[:, None]], [], "normal", 1)
    lost = neighbour_entropy(y) - neighbour_entropy(residuals)
    return lost + left.estimate((1, 1, 0), Settings(), 1)[0]


def _residuals(x: Floats, y: Floats) -> Iterator[Floats]:
    """From ever fewer cubics along ascending x, each row left out of its own fit."""
    n, most = len(x), len(x) // FEWEST_PER_CUBIC
    for count in np.geomspace(most, 1, math.ceil(math.log(most, 4)) + 1).astype(int):
        size, n_longer = divmod(n, count)
        cut = n_longer * (size + 1)
        longer = _cubic_residuals(x[:cut].reshape(-1, size + 1), y[:cut].reshape(-1, size + 1))
        yield np.append(
            longer, _cubic_residuals(x[cut:].reshape(-1, size), y[cut:].reshape(-1, size))
        )


def _cubic_residuals(x: Floats, y: Floats) -> Floats:
    within = (x - x[:, :1]) / (x[:, -1:] - x[:, :1])
    basis = np.linalg.qr(np.polynomial.legendre.legvander(2 * within - 1, 3))[0]
    fitted = (basis @ (basis.mT @ y[:, :, None]))[:, :, 0]
    return np.asarray((y - fitted) / (1 - (basis**2).sum(axis=2)).clip(1e-6))
