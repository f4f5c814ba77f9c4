"""Functions that make one estimate."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._base.backend import core
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Settings,
    Window,
    check_base,
    check_integer,
    parse_options,
)
from .._data.dataset import Dataset, Prepared, read
from .._data.failures import refuse
from .._data.jobs import Job
from .._data.results import DataFrame, Series, labelled
from .._data.screening import complete_rows, screen
from .._data.units import mean_of_draws
from .._estimators import estimate
from .._estimators.totals import total_of_numbers
from .._estimators.windows import is_white, score_in_windows
from .._models.series import Series as TimeSeries
from .._models.variable import Variable
from .scoring import score

if TYPE_CHECKING:
    from .._core import Table

# A row's term is a 64-bit sum over the variables.
MOST_VARIABLES = 10_000
SHORT_ROWS = 2000


@entry_point
def mutual_info(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
) -> float:
    """Estimate the mutual information of two variables, in nats.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, d)
        Numbers, labels or both. A 2-D argument is one vector variable.
    given : array-like of shape (n,) or (n, d), optional
        Estimate the information that is left once this is known (Frenzel and Pompe 2007).
    {options}

    Returns
    -------
    float
        The estimate of Kraskov, Stögbauer and Grassberger (2004). It is not clipped, so it can be
        slightly negative for independent variables.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000))
    >>> round(ksgmi.mutual_info(x, x + noise), 1)  # the truth is ln(2) / 2 = 0.35
    0.3
    """
    settings = parse_options(locals())
    is_plain = given is None and groups is None and weights is None
    table = _plain_pair(x, y, settings) if is_plain else None
    if table is not None and table.profile(0).n_levels == table.profile(1).n_levels == len(x):
        # Without ties or gaps there is nothing to screen, which would outlast the estimate.
        return settings.in_base(table.estimate((1, 1, 0), settings, settings.threads)[0])
    dataset = read(settings, x=x, y=y, given=given, groups=groups, weights=weights)
    if table is not None and not table.detached_values:
        dataset = dataset._replace(prepared=Prepared(range(2), table))
    return dataset.settings.in_base(estimate_xy(screen(dataset)))


@entry_point
def local_mutual_info(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
) -> Floats | Series:
    """Split `mutual_info` into one term for each row.

    Parameters
    ----------
    x, y, given
        As for `mutual_info`.
    {options}

    Returns
    -------
    ndarray or Series of shape (n,)
        The terms in the order of the input rows, and NaN where a row was left out. The mean of
        the others is `mutual_info`. Single terms are very noisy and can be negative. Rows that
        form a unit have one term, in the first of them. With `weights` the weighted mean is close
        to `mutual_info`, and a row that is too light to be drawn has no term.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> y = np.where(x > 0, x + noise / 10, -abs(noise))  # y follows x only where x is positive
    >>> terms = ksgmi.local_mutual_info(x, y)
    >>> bool(terms[x > 0].mean() > 2 * terms[x < 0].mean())
    True
    """
    settings = parse_options(locals())
    dataset = screen(read(settings, x=x, y=y, given=given, groups=groups, weights=weights))
    terms = np.full(dataset.n_rows, np.nan)
    if (units := dataset.units_of()) is None:
        or_refuse(_estimate_draw(dataset, terms), dataset)
    else:
        by_unit = np.full((units.n_draws, units.count), np.nan)
        for draw, rows, of_units in zip(dataset.draws(units), units.draws, by_unit, strict=True):
            _estimate_draw(draw, values := np.full(len(rows), np.nan))
            of_units[units.of_row[rows]] = values
        terms[units.first_rows] = mean_of_draws(by_unit)
        if np.isnan(terms).all():
            refuse(dataset)
    if dataset.rows is not None:
        kept, terms = terms, np.full(dataset.arguments[0].n_rows, np.nan)
        terms[dataset.rows] = kept
    return labelled(
        dataset.settings.in_base(terms), dataset.row_index if dataset.is_pandas else None
    )


def _plain_pair(x: Any, y: Any, settings: Settings) -> Table | None:
    """Two short float arrays, sorted as they stand, if the options ask for nothing else."""
    is_windowed = settings.auto_theiler or settings.theiler
    if (
        settings.auto_k
        or is_windowed
        or (settings.scale, settings.nan_policy) != ("normal", "omit")
    ):
        return None
    for values in (x, y):
        if type(values) is not np.ndarray or values.dtype != float or not values.flags.aligned:
            return None
    if x.ndim != 1 or x.shape != y.shape or not settings.k < len(x) <= SHORT_ROWS:
        return None
    return core.Table([x[:, None], y[:, None]], (), "normal", 1)


def estimate_xy(dataset: Dataset) -> float:
    """I(x; y | given) in nats, or an error that says why there is none."""
    return or_refuse(dataset.average(_estimate_draw), dataset)


def _estimate_draw(dataset: Dataset, terms: Floats | None = None) -> float:
    settings, spans = dataset.settings, dataset.spans
    widths = len(spans["x"]), len(spans["y"]), len(spans["given"])
    nats = math.nan
    if terms is not None or not settings.auto_k:
        nats = _from_neighbours(dataset, widths, terms)
    if not settings.auto_k:
        return nats
    job = Job.of(spans["x"], spans["y"], spans["given"])
    combined = float(estimate(settings, dataset.table(), job).nats[0])
    if terms is not None:  # only the fine view has terms, so they are shifted to the score
        terms += combined - nats
    return combined


def _from_neighbours(dataset: Dataset, widths: Sequence[int], terms: Floats | None = None) -> float:
    """The nearest-neighbour estimate on all the columns in order."""
    settings, table = dataset.settings, dataset.table()
    if settings.auto_theiler:
        task = np.arange(dataset.n_columns, dtype=np.int32)[None]
        series, job = TimeSeries.for_job(table, Job(task, widths))
        if not is_white(series, job)[0]:
            return float(score_in_windows(settings, series, job, terms).nats[0])
    return table.estimate(widths, settings, settings.threads, terms)[0]


def or_refuse(nats: float, dataset: Dataset) -> float:
    if math.isnan(nats):
        refuse(dataset)
    return nats


@entry_point
def total_correlation(
    X: Any,
    *,
    groups: Any = None,
    weights: Any = None,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
) -> float:
    """Estimate the information that a table's columns share: Σ H(column) − H(all), in nats.

    Parameters
    ----------
    X : array-like of shape (n, m)
        Up to 10,000 columns of numbers or labels, each one variable. For two columns the result
        is their mutual information.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(10_000, 1)) + rng.normal(size=(10_000, 3))
    >>> round(ksgmi.total_correlation(X), 1)  # the truth is ln(2) / 2 = 0.35
    0.3
    """
    settings = parse_options(locals())
    dataset = read_columns(settings, "total_correlation", X=X, groups=groups, weights=weights)
    return settings.in_base(total_correlation_of(screen(dataset)))


def read_columns(settings: Settings, function: str, **data: Any) -> Dataset:
    """Read a table in which each column is a variable."""
    dataset = read(settings, **data)
    if dataset.further is not None:
        raise ValueError(f"X holds vector variables; {function} takes a table (n, m)")
    if dataset.n_columns > MOST_VARIABLES:
        raise ValueError(f"X has {dataset.n_columns:,} columns; the limit is {MOST_VARIABLES:,}")
    return dataset


def total_correlation_of(dataset: Dataset) -> float:
    return or_refuse(dataset.average(_total_correlation), dataset)


def _total_correlation(dataset: Dataset) -> float:
    settings, labels = dataset.settings, sorted(dataset.arguments[0].labels)
    if settings.auto_k and dataset.n_columns == 2:
        return _estimate(dataset, [0, 1], [1, 1])
    if (len(labels) < 2 or dataset.n_columns == 2) and (
        settings.auto_theiler or not settings.auto_k
    ):
        return _from_neighbours(dataset, [1] * dataset.n_columns + [0])

    # The kernel corrects sparse tables of two variables, so labels are added by the chain rule.
    dataset = complete_rows(dataset)
    numbers = sorted(set(range(dataset.n_columns)).difference(labels))
    of_labels = sum(
        _estimate(dataset, labels[: count + 1], [count, 1], settings.k)
        for count in range(1, len(labels))
    )
    if not numbers:
        return float(of_labels)
    widths = [len(labels)] * bool(labels) + [1] * len(numbers)
    rest = _estimate(dataset, labels + numbers, widths, settings.k)
    if settings.auto_k and not settings.auto_theiler:
        shared = _estimate(dataset, labels + numbers, [len(labels), len(numbers)]) if labels else 0
        variable = Variable.read(dataset.table(), numbers, np.arange(dataset.n_rows))
        rest = total_of_numbers(variable, rest, shared, settings.theiler)
    return float(of_labels + rest)


def _estimate(
    dataset: Dataset, columns: list[int], widths: list[int], k: int | None = None
) -> float:
    job = Job(np.array([columns], np.int32), [*widths, 0], k=k)
    return float(score(dataset, [job]).nats[0])


@overload
def to_correlation(mi: float, *, dims: int = ..., base: float = ...) -> float: ...
@overload
def to_correlation(mi: Series, *, dims: int = ..., base: float = ...) -> Series: ...
@overload
def to_correlation(mi: DataFrame, *, dims: int = ..., base: float = ...) -> DataFrame: ...
@overload
def to_correlation(
    mi: NDArray[Any] | Sequence[float], *, dims: int = ..., base: float = ...
) -> Floats: ...
def to_correlation(
    mi: Any, *, dims: int = 1, base: float = math.e
) -> float | Floats | Series | DataFrame:
    """Put mutual information on a scale from 0 to 1: sqrt(1 − exp(−2 mi / dims)).

    For a Gaussian pair this is the absolute value of Pearson's correlation. Negative estimates
    give 0, NaN stays NaN, and pandas objects keep their labels.

    Parameters
    ----------
    mi : float or array-like
    dims : int, default 1
        The number of dimensions of each variable. With 3, for positions in space, the result is
        the generalized correlation coefficient of Lange and Grubmüller (2006).
    base : float, default e
        The base that `mi` was estimated in.

    Examples
    --------
    >>> import ksgmi
    >>> round(ksgmi.to_correlation(0.5108), 2)
    0.8
    """
    if np.asarray(mi).dtype.kind not in "fiu":
        raise TypeError(f"mi must hold real numbers, not {np.asarray(mi).dtype}")
    dims = check_integer("dims", dims, 1)
    with np.errstate(over="ignore"):
        exponent = np.maximum(mi, 0.0) * (-2 * math.log(check_base("base", base)) / dims)
    correlation = np.sqrt(np.abs(np.expm1(exponent)))
    return float(correlation) if np.ndim(correlation) == 0 else correlation
