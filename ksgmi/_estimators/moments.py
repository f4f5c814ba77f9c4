"""The views of k="auto" that are sums over the rows, and so are quick to rearrange.

The mean product of two residuals is 0 under conditional independence if either regression is right
(Shah and Peters 2020). Each is divided by its own standard error, which also makes permutations
valid where the spread follows the condition (Chung and Romano 2013). What both regressions may have
missed is taken off first.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from .._base.arrays import Floats, Levels, Rows
from .._base.backend import core
from .._models.basis import Singles
from .._models.condition import Condition
from .terms import KINDS, Terms

# The kinds of term that each view correlates, and minus the log of its weight. The first is the
# monotone view. The last finds a link that changes with the condition, as in an XOR.
VIEWS = (
    ("leading", "leading", 0.0),
    ("linear", "linear", 0.3),
    ("linear", "spread", 0.5),
    ("spread", "linear", 0.5),
    ("spread", "spread", 1.5),
    ("linear", "curves", 1.5),
    ("curves", "linear", 1.5),
    ("curves", "curves", 2.5),
    ("linear", "products", 1.5),
    ("products", "linear", 1.5),
    ("leading", "moderated", 2.0),
)
PROFILE_PENALTY, TABLE_PENALTY = 2.5, 0.7
# The stand-ins for misfit are only about right in size and shape.
MISFIT_MARGIN = 1.5
# How much more than for normal data products may vary before their correlation is discounted.
HEAVY_PRODUCTS = 1.25
CELLS_AT_ONCE = 2**18

_Y_KINDS = (*KINDS, "moderated")
_OF_X = np.array([KINDS.index(view[0]) for view in VIEWS])
_OF_Y = np.array([_Y_KINDS.index(view[1]) for view in VIEWS])
_BOTH_CURVES = [view[:2] for view in VIEWS].index(("curves", "curves"))
_IS_MODERATED = _Y_KINDS.index("moderated") == _OF_Y
_PENALTIES = np.array([view[2] for view in VIEWS])


class Moments:
    """The views of two variables' terms. In a time series, `steps` rows are worth one."""

    def __init__(self, x: Terms, y: Terms, condition: Condition, steps: float = 1) -> None:
        self._x, self._y, self._condition = x, y, condition
        self._n_rows = n_rows = len(x.variable)
        self.n = max((n_rows - len(condition.strata.sizes)) / steps, 1)
        """The independent rows that the strata leave."""
        moderated = y.functions[0] * condition.moderators
        self._fixed: Singles = np.vstack([y.functions, moderated], dtype=np.float32).T
        self._counts = x.counts, np.append(y.counts, len(moderated))
        # Sums of correlated squares are about a scaled chi-squared (Satterthwaite 1946).
        self._overlaps = x.overlaps[_OF_X] * np.append(y.overlaps, 1)[_OF_Y]
        self._sizes = self._counts[0][_OF_X] * self._counts[1][_OF_Y]
        if not condition.is_discrete:  # curves can be mostly misfit, and one side must not be
            self._sizes[_BOTH_CURVES] = 0
        # The more misfit there is, the more of it a fit takes for noise: a third may be all.
        shared = abs(float(x.misfit[0] @ y.misfit[0])) / n_rows
        self.shared_misfit = min(shared / max(1 - shared, 1e-9) ** 3, 1.0)
        """The correlation that misfit could account for."""

    def observed(self) -> Floats:
        """The nats and the evidence, in two rows of one entry."""
        # Unlike rearranged ones, these residuals both lie in the space that the fits left.
        n = self.n * (1 - min(self._x.degrees, self._y.degrees) / self._n_rows)
        return self._combine(np.arange(self._n_rows)[None], max(n, 1), is_observed=True)

    def rearranged(self, sources: Rows) -> Floats:
        """As `observed`, for each row of `sources`, from which x's residuals are taken."""
        size = CELLS_AT_ONCE // self._x.functions.size + 1
        starts = range(0, len(sources), size)
        return np.hstack([self._combine(sources[each : each + size], self.n) for each in starts])

    def _combine(self, sources: Rows, n: float, is_observed: bool = False) -> Floats:
        x, y, n_rows = self._x, self._y, self._n_rows
        moved = x.functions.take(sources, axis=1)
        sums = np.abs(self._products(moved, self._fixed))
        variances = self._products(np.square(moved), np.square(self._fixed))
        share = self.shared_misfit * is_observed
        r = sums[:, 0, 0] / n_rows
        if is_observed and not self._condition.is_discrete:
            sums = (sums - self._allowances()).clip(0)
        cells = squared_z(sums, variances, n_rows)

        of_x, of_y = (np.eye(len(each)).repeat(each, axis=1) for each in self._counts)
        totals = (of_x @ cells @ of_y.T)[:, _OF_X, _OF_Y].T / self._overlaps[:, None]
        chi_squared, degrees, penalties = [*totals], [*self._sizes / self._overlaps], [*_PENALTIES]
        # The largest square finds a few related columns among many, as their sum cannot.
        has_vector = x.variable.width + y.variable.width > 2
        for view in np.flatnonzero((self._sizes > 1) & (has_vector | _IS_MODERATED)):
            squares = cells[:, of_x[_OF_X[view]] > 0][:, :, of_y[_OF_Y[view]] > 0]
            chi_squared.append(squares.max(axis=(1, 2)))
            degrees.append(1)
            penalties.append(_PENALTIES[view] + math.log(self._sizes[view]))
        for own, other in (x, y), (y, x):
            if own.bins is not None:
                bins = own.bins[sources] if own is x else np.tile(own.bins, (len(sources), 1))
                statistic, count = _profiles(bins, y.functions[:1] if own is x else moved[0])
                # Bins that follow the condition catch some of the other's misfit.
                missed = MISFIT_MARGIN * np.square(other.misfit[0]).sum() * is_observed
                missed = max(missed * -math.expm1(-2 * own.dependence), share * n_rows)
                chi_squared.append(statistic - missed)
                degrees.append(count)
                penalties.append(PROFILE_PENALTY)

        views = np.empty((3, len(degrees), len(sources)))
        views[0], views[1] = np.multiply(chi_squared, n / n_rows), np.c_[degrees]
        # The logarithm keeps information that shows in many terms from counting many times.
        views[2] = np.log1p((views[0] - views[1]).clip(0) / n) / 2
        views[2, 0] = self._monotone_nats(r, variances[:, 0, 0] / n_rows, share) - 0.5 / n
        if (table := self._table_view(sources)) is not None:
            views, penalties = np.hstack([views, table[:, None]]), [*penalties, TABLE_PENALTY]
        return core.combine(n, views, np.array(penalties))

    def _products(self, moved: Singles, fixed: Singles) -> Floats:
        """Sums of shape (draws, x's terms, y's terms), but for pairs that no view has."""
        count, n_draws, n_rows = moved.shape
        sums = np.zeros((count, n_draws, fixed.shape[1]))
        plain, linear = count - self._x.counts[-1], self._y.counts[:2].sum()
        for rows, columns in (slice(plain), slice(None)), (slice(plain, count), slice(linear)):
            part = sums[rows, :, columns]
            part[:] = (moved[rows].reshape(-1, n_rows) @ fixed[:, columns]).reshape(part.shape)
        return sums.swapaxes(0, 1)

    def _allowances(self) -> Floats:
        """For each sum, how much of it may be misfit that the two regressions share."""
        x, y = self._x.misfit, self._y.misfit
        # A change of spread or a curve follows from the leading functions' misfit too.
        allowances = np.full((len(x), self._fixed.shape[1]), self.shared_misfit * self._n_rows)
        own = allowances[:, : len(y)]
        np.maximum(own, MISFIT_MARGIN * np.abs(self._products(x[:, None], y.T)[0]), out=own)
        return allowances

    def _monotone_nats(self, r: Floats, variances: Floats, share: float) -> Floats:
        """A normal column's Gaussian information is a lower bound, and ties lower it further."""
        heaviness = variances / (1 + 2 * r**2) / HEAVY_PRODUCTS
        normality = min(max(self._x.normality, self._y.normality), 1 - 1 / self._n_rows)
        r_squared = without_misfit(r, share) ** 2 * normality / np.maximum(heaviness, 1)
        return np.asarray(-np.log1p(-r_squared) / 2)

    def _table_view(self, sources: Rows) -> Floats | None:
        """Where all is discrete, the table of counts in each stratum."""
        strata, n_rows = self._condition.strata, self._n_rows
        if not self._condition.is_discrete:
            return None
        x, y = self._x.variable.classes, self._y.variable.classes
        if x is None or y is None:
            return None
        shape = len(strata.sizes), int(x.max()) + 1, int(y.max()) + 1
        if math.prod(shape) > n_rows:
            return None
        places = strata.of_row.astype(np.intp) * shape[1] * shape[2] + y
        counts = np.array(
            [
                np.bincount(places + shape[2] * x[rows], minlength=math.prod(shape))
                for rows in sources
            ]
        ).reshape(-1, *shape)
        across, down = counts.sum(axis=3, keepdims=True), counts.sum(axis=2, keepdims=True)
        expected = (across * down / strata.sizes[:, None, None]).clip(1e-300)
        degrees = (((across > 0).sum(axis=2) - 1) * ((down > 0).sum(axis=3) - 1)).sum(axis=(1, 2))
        g = 2 * xlogy(counts, counts / expected).sum(axis=(1, 2, 3))
        # Small counts inflate G a little (Williams 1976).
        inflation = 1 + min(math.prod(shape) / (2 * n_rows), 0.2)
        worth = self.n / max(n_rows - shape[0], 1)
        excess = g * worth - degrees * inflation
        return np.array([g * worth / inflation, degrees, excess / (2 * n_rows * worth)])


def squared_z(sums: NDArray[np.floating], variances: NDArray[np.floating], n_rows: int) -> Floats:
    """Of sums of products of functions of variance 1, given the sums of their squares.

    Rare values that happen not to coincide would make the latter far too small.
    """
    return np.asarray(sums**2 / np.maximum(variances, n_rows))


def without_misfit(r: Floats, share: float) -> Floats:
    """The correlation of two residuals' noise, if this share of each is the same misfit."""
    return np.asarray(((r - share) / max(1 - share, 1e-9)).clip(0, 1) * (share < 1))


def _profiles(bins: Levels, residuals: Singles) -> tuple[Floats, int]:
    """For each row of `bins`, the chi-squared of the residuals' means in them; and its degrees."""
    sizes = np.bincount(bins[0])
    places = (bins + len(sizes) * np.c_[: len(bins)]).ravel()
    weights = np.broadcast_to(residuals, bins.shape).astype(np.float64).ravel()
    sums, variances = (
        np.bincount(places, each, len(sizes) * len(bins)).reshape(len(bins), -1)
        for each in (weights, weights**2)
    )
    chi_squared = (sums**2 / np.maximum(variances, sizes).clip(1)).sum(axis=1)
    return chi_squared, int(np.count_nonzero(sizes)) - 1
