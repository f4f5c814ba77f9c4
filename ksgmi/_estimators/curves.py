"""Very strong or fine dependence between two columns, which square neighbourhoods miss."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Levels, Tasks, has_only_chance_ties
from .._base.backend import core
from .._base.options import Settings
from .._models.entropies import neighbour_entropy
from .._models.variable import Variable, complete_rows_of, sampled_rows

if TYPE_CHECKING:
    from .._core import Table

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
FEWEST_PER_CUBIC = 12
# Models are phased in between these numbers of rows, and use a sample of at most the last.
FEWEST_ROWS, ENOUGH_ROWS, MODELLED_ROWS = 20, 60, 50_000
CACHED_CELLS = 2**14


def trust_in(n_rows: int) -> float:
    """From 0 to 1, how far a model on so many rows counts."""
    return min(max((n_rows - FEWEST_ROWS) / (ENOUGH_ROWS - FEWEST_ROWS), 0), 1)


def add_curve_views(table: Table, pairs: Tasks, nats: Floats, n_rows: Levels) -> None:
    """Raise the scores of the pairs of numbers that neighbourhoods may not have resolved."""
    (places,) = np.nonzero((nats > SUBSTANTIAL) & (n_rows > FEWEST_ROWS))
    if not len(places):
        return
    fine = [each for each in np.unique(pairs[places]).tolist() if _is_fine_number(table, each)]
    if not len(places := places[np.isin(pairs[places], fine).all(axis=1)]):
        return
    columns, positions = np.unique(pairs[places], return_inverse=True)
    scores = _centred_scores(table, columns.tolist())
    sums, size = np.empty(len(places)), CACHED_CELLS // table.n_rows + 1
    for part in (slice(start, start + size) for start in range(0, len(places), size)):
        sums[part] = np.einsum("ij,ij->i", *scores[positions[part].T])
    for place in places[_may_hide_more(nats[places], sums / n_rows[places], n_rows[places])]:
        first, second = pairs[place].tolist()
        rows = complete_rows_of(table, (first, second))
        x, y = (table.values(column)[rows].astype(np.float64) for column in (first, second))
        if not np.array_equal(x, y):
            nats[place] = with_curves(x, y, nats[place])
        elif has_only_chance_ties(table.profile(first)):  # else the rule for ties has scored it
            nats[place] += (EXACT - nats[place]) * trust_in(len(rows))


def _is_fine_number(table: Table, column: int) -> bool:
    """Whether a column holds many distinct numbers, whose gaps are not taken as a value."""
    profile = table.profile(column)
    omits_gaps = profile.n_missing == table.n_rows - profile.n_present
    n_rows = min(profile.n_present, MODELLED_ROWS)
    return omits_gaps and not profile.is_label and ROWS_PER_VALUE * profile.n_levels > n_rows


def _centred_scores(table: Table, columns: list[int]) -> Floats:
    """Rows of variance 1, with 0 in gaps. Their products give correlations, if roughly."""
    scaled = np.array([table.scaled(column) for column in columns])
    present = ~np.isnan(scaled)
    scaled -= scaled.mean(axis=1, keepdims=True, where=present)
    scaled /= np.fmax.reduce(abs(scaled), axis=1, keepdims=True) + 1e-300
    scaled /= np.sqrt((scaled**2).mean(axis=1, keepdims=True, where=present)) + 1e-300
    return np.where(present, scaled, 0)


def _may_hide_more(scores: Floats, correlations: Floats, n_rows: Levels) -> NDArray[np.bool_]:
    """Which pairs are far from monotone, or are strong and either bent or near the ceiling."""
    bends = scores + np.log((1 - correlations**2).clip(1e-12)) / 2
    is_tight = (bends > STRAIGHT + 2 / np.sqrt(n_rows)) | (scores > np.log(n_rows) - BELOW_CEILING)
    return np.asarray((bends > SUBSTANTIAL) | ((scores > STRONG) & is_tight))


def with_curves(x: Floats, y: Floats, score: float) -> float:
    """The score of two complete columns, raised by stretched neighbourhoods and fitted curves."""
    rows = sampled_rows(len(x), MODELLED_ROWS)
    n, trust = len(rows), trust_in(len(rows))
    if not (score > SUBSTANTIAL and trust):
        return score
    columns = sorted([x[rows], y[rows]], key=lambda column: column.tobytes())
    pair = Variable.of_numbers(np.array(columns).T)
    trust *= min(max(ROWS_PER_VALUE * min(pair.n_values) / n - 1, 0), 1)
    if not trust:
        return score
    best = max(_ksg(pair.scores * each) for each in ([STRETCH, 1], [1, STRETCH]))
    seen, (first, second) = max(score, best), pair.levels
    if (
        seen > TIGHT
        or max(_score_of_steps(first, second), _score_of_steps(second, first)) > seen + UNSEEN
    ):
        if min(pair.n_values) == n and _is_one_line(pair):
            best = EXACT
        else:
            x, y = pair.unrounded.T
            fitted, is_straight = _through_residuals(x, y)
            best = max(best, fitted, 0 if is_straight else _through_residuals(y, x)[0])
    most = min(EXACT, *(pair.with_columns([column]).entropy for column in range(2)))
    return score + trust * (core.blend(score, min(best, most), 1 / math.sqrt(n)) - score)


def _score_of_steps(x: Levels, y: Levels) -> float:
    """A quick score from how far y's rank moves between rows that are adjacent in x."""
    order, ranks = np.argsort(x, kind="stable"), np.bincount(y).cumsum()[y] / len(y)
    steps = np.diff(ranks[order])[np.diff(x[order]) > 0]
    # For independent columns the mean logarithm is -3/2.
    return -float(np.log(abs(steps[steps != 0])).sum()) / len(x) - 1.5


def _is_one_line(pair: Variable) -> bool:
    """Whether the columns agree in their ranks and, but for units and rounding, in their values."""
    forms = np.vstack([pair.scores, pair.z_scores])
    return any(
        np.allclose(forms[:, 0], sign * forms[:, 1], 0, math.exp(-EXACT)) for sign in (1, -1)
    )


def _ksg(pair: Floats) -> float:
    table = core.Table([pair], [], None, 1)
    return table.estimate((1, 1, 0), Settings(scale=None), 1)[0]


def _through_residuals(x: Floats, y: Floats) -> tuple[float, bool]:
    """I(x; y) = h(y) − h(r) + I(x; r), which holds for r = y − f(x) whatever f is.

    Also whether f is one cubic that leaves nothing that depends on x, which is as good as it gets.
    """
    order = np.argsort(x)
    x, y = x[order], y[order]
    most = len(x) // FEWEST_PER_CUBIC
    counts = np.geomspace(1, most, math.ceil(math.log(most, 4)) + 1).astype(int).tolist()

    def size(count: int) -> float:
        fits[count] = fits[count] if count in fits else _residuals(x, y, count)
        return float(np.log(np.abs(fits[count]) + 1e-300).mean())

    fits: dict[int, Floats] = {}
    is_smooth = size(1) <= size(most) and size(1) <= size(counts[len(counts) > 1])
    count = 1 if is_smooth else min(counts, key=size)
    left = core.Table([x[:, None], fits[count][:, None]], [], "normal", 1)
    shared = left.estimate((1, 1, 0), Settings(), 1)[0]
    nats = neighbour_entropy(y) - neighbour_entropy(fits[count]) + shared
    return nats, is_smooth and shared < UNSEEN


def _residuals(x: Floats, y: Floats, count: int) -> Floats:
    """From so many cubics along ascending x, each row left out of its own fit."""
    size, n_longer = divmod(len(x), count)
    cut = n_longer * (size + 1)
    parts = (slice(cut), size + 1), (slice(cut, None), size)
    return np.concatenate(
        [
            _cubic_residuals(x[p].reshape(-1, n), y[p].reshape(-1, n)).ravel()
            for p, n in parts
            if len(x[p])
        ]
    )


def _cubic_residuals(x: Floats, y: Floats) -> Floats:
    within = (x - x[:, :1]) / (x[:, -1:] - x[:, :1])
    basis = np.linalg.qr(np.polynomial.legendre.legvander(2 * within - 1, 3))[0]
    fitted = (basis @ (basis.mT @ y[:, :, None]))[:, :, 0]
    return np.asarray((y - fitted) / (1 - (basis**2).sum(axis=2)).clip(1e-6))
