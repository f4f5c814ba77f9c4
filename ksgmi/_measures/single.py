"""Functions that make one estimate."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.failures import refuse, require_usable
from .._data.results import labelled
from .._runtime.options import Options, check_base, parse_options

if TYPE_CHECKING:
    from .._core import Table

# A row's term is a 64-bit sum over the variables.
MOST_VARIABLES = 10_000


def mutual_info(x: Any, y: Any, *, given: Any = None, **options: Unpack[Options]) -> float:
    """Estimate the mutual information of two variables, in nats.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, d)
        Numbers, labels or both. A 2-D argument is one vector variable.
    given : array-like of shape (n,) or (n, d), optional
        Estimate the information that is left once this is known (Frenzel and Pompe 2007).
    **options
        `k`, `algorithm`, `scale`, `norm`, `nan_policy`, `duplicates`, `theiler`, `base` and
        `n_threads`; see `ksgmi.Options`.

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
    dataset = Dataset(parse_options(options), x=x, y=y, given=given)
    return _report(estimate_xy(dataset, dataset.table()), dataset)


def local_mutual_info(x: Any, y: Any, *, given: Any = None, **options: Unpack[Options]) -> Any:
    """Split `mutual_info` into one term for each row.

    Takes the arguments of `mutual_info`.

    Returns
    -------
    ndarray or Series of shape (n,)
        The terms in the order of the input rows, and NaN where a row was left out. The mean of
        the others is `mutual_info`. Single terms are very noisy and can be negative.
    """
    dataset = Dataset(parse_options(options), x=x, y=y, given=given)
    terms = np.full(dataset.n_rows, np.nan)
    estimate_xy(dataset, dataset.table(), terms)
    dataset.warn()
    if dataset.rows is not None:
        kept, terms = terms[: dataset.n_rows], np.full_like(terms, np.nan)
        terms[dataset.rows] = kept
    return labelled(dataset.settings.in_base(terms), dataset.index)


def estimate_xy(dataset: Dataset, table: Table, terms: NDArray[np.float64] | None = None) -> float:
    """I(x; y | given) in nats, from the table of all the columns, or an error that says why not."""
    settings, spans = dataset.settings, dataset.spans
    widths = len(spans["x"]), len(spans["y"]), len(spans["given"])
    nats, _ = table.estimate(widths, settings, settings.threads, terms)
    return _or_refuse(nats, dataset, table)


def _or_refuse(nats: float, dataset: Dataset, table: Table) -> float:
    if math.isnan(nats):
        refuse(dataset, table)
    return nats


def _report(nats: float, dataset: Dataset) -> float:
    dataset.warn()
    return dataset.settings.in_base(nats)


def total_correlation(X: Any, **options: Unpack[Options]) -> float:
    """Estimate the information that a table's columns share: Σ H(column) − H(all), in nats.

    Parameters
    ----------
    X : array-like of shape (n, m)
        Up to 10,000 columns of numbers or labels, each one variable. For two columns the result
        is their mutual information.
    **options
        See `ksgmi.Options`.
    """
    dataset = Dataset(parse_options(options), X=X)
    if dataset.n_columns > MOST_VARIABLES:
        raise ValueError(f"X has {dataset.n_columns:,} columns; the limit is {MOST_VARIABLES:,}")
    settings, table = dataset.settings, dataset.table()
    labels = sorted(dataset.arguments[0].labels)
    if len(labels) < 2 or dataset.n_columns == 2:
        nats, _ = table.estimate([1] * dataset.n_columns + [0], settings, settings.threads)
        return _report(_or_refuse(nats, dataset, table), dataset)

    # The kernel corrects sparse tables of two variables, so labels are added by the chain rule.
    table = complete_rows(dataset, table)
    numbers = sorted(set(range(dataset.n_columns)).difference(labels))
    steps = [(labels[: count + 1], [count, 1]) for count in range(1, len(labels))]
    steps.append((labels + numbers, [len(labels)] + [1] * len(numbers)))
    nats = 0.0
    for columns, widths in steps if numbers else steps[:-1]:
        nats += float(
            table.estimate_batch([columns], [*widths, 0], settings, settings.threads)[0][0]
        )
    return _report(_or_refuse(nats, dataset, table), dataset)


def complete_rows(dataset: Dataset, table: Table) -> Table:
    """Reduce a dataset, and the table of all its columns, to the rows with no missing value."""
    require_usable(dataset, range(dataset.n_columns), table)
    if not table.has_gaps:
        return table
    complete = np.all([table.levels(column) >= 0 for column in range(table.n_columns)], axis=0)
    if np.count_nonzero(complete) <= dataset.settings.k:
        refuse(dataset, table)
    dataset.keep(complete)
    return dataset.table()


def to_correlation(mi: Any, *, base: float = math.e) -> Any:
    """Put mutual information on a scale from 0 to 1: sqrt(1 − exp(−2 mi)).

    For a Gaussian pair this is the absolute value of Pearson's correlation. Negative estimates
    give 0, NaN stays NaN, and pandas objects keep their labels.

    Parameters
    ----------
    mi : float or array-like
    base : float, default e
        The base that `mi` was estimated in.
    """
    if np.asarray(mi).dtype.kind not in "fiu":
        raise TypeError(f"mi must hold real numbers, not {np.asarray(mi).dtype}")
    with np.errstate(over="ignore"):
        exponent = np.maximum(mi, 0.0) * (-2 * math.log(check_base("base", base)))
    correlation = np.sqrt(np.abs(np.expm1(exponent)))
    return float(correlation) if np.ndim(correlation) == 0 else correlation
