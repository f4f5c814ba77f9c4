"""Information between series whose rows are equal steps of time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.arrays import Floats
from .._data.dataset import Dataset, read
from .._data.failures import refuse, require_usable
from .._data.messages import listing, note
from .._data.results import labelled
from .._data.screening import screen
from .._runtime.entry import entry_point
from .._runtime.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    check_integer,
    parse_options,
)
from .._runtime.progress import Progress
from .._runtime.runner import ordered_map
from .embedding import Delayed, Embedding, Series
from .persistence import correlation_time

if TYPE_CHECKING:
    import pandas as pd

    from .._core import Table


@entry_point
def lagged_mutual_info(
    x: Any,
    y: Any,
    lags: Any,
    *,
    given: Any = None,
    k: Neighbours = "auto",
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = "auto",
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> float | Floats | pd.Series[float]:
    """Estimate I(x[t - lag]; y[t]) for each lag. A positive lag means that x leads y.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, d)
        One row for each step of time. Mark a missing step with NaN; do not remove it.
    lags : int or iterable of int
        Each lag uses all the rows it can, so its value does not depend on the other lags.
    given : array-like of shape (n,) or (n, d), optional
        A condition, taken at the time of `y`.
    k : int or "auto"
        "auto" is 3, and up to 16 where `theiler="auto"` finds the series to be slow.
    theiler : int or "auto"
        Under "auto" the window and the size of a neighbourhood follow the autocorrelation, which
        would otherwise look like dependence. 0 gives the plain estimator.
    {options}

    Returns
    -------
    float, ndarray or Series
        A float for a single lag. For pandas input, a Series indexed by lag.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> int(ksgmi.lagged_mutual_info(x, np.roll(x, 4) + noise, range(10)).argmax())
    4
    """
    steps = _check_lags("lags", lags, -np.inf)
    dataset = screen(read(parse_options(locals()), x=x, y=y, given=given))
    first, second, condition = (dataset.spans[name] for name in ("x", "y", "given"))
    embeddings = [
        Embedding(
            [Delayed(first, max(lag, 0))],
            [Delayed(second, max(-lag, 0))],
            [Delayed(condition, max(-lag, 0))],
        )
        for lag in steps
    ]
    longest = max(steps, key=abs, default=0)
    _require_length(dataset, f"lag={longest}", abs(longest))
    present = Embedding([Delayed(first, 0)], [Delayed(second, 0)], [Delayed(condition, 0)])
    return _estimate_all(dataset, present, embeddings, steps, _is_single(lags))


@entry_point
def transfer_entropy(
    source: Any,
    target: Any,
    history: int = 1,
    lag: Any = 1,
    *,
    given: Any = None,
    k: Neighbours = "auto",
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = "auto",
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> float | Floats | pd.Series[float]:
    """Estimate what a source's past tells about a target beyond the target's own past.

    With one step of history this is I(source[t - lag]; target[t] | target[t - 1]), after
    Schreiber (2000).

    Parameters
    ----------
    source, target : array-like of shape (n,) or (n, d)
        One row for each step of time. Mark a missing step with NaN; do not remove it.
    history : int, default 1
        How many steps of each past to use: the target's from t - 1 back, and the source's from
        t - lag back.
    lag : int or iterable of int, default 1
        The delay from source to target, at least 1.
    given : array-like of shape (n,) or (n, d), optional
        A further condition, taken at the time of the target.
    k : int or "auto"
        As for `lagged_mutual_info`.
    theiler : int or "auto"
        As for `lagged_mutual_info`. Under "auto", a target that its history predicts well is also
        replaced by the error of that prediction, which is easier to estimate with.
    {options}

    Returns
    -------
    float, ndarray or Series
        A float for a single lag. For pandas input, a Series indexed by lag.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    >>> y = np.roll(x, 1) + noise
    >>> round(ksgmi.transfer_entropy(x, y, base=2), 1)  # the truth is half a bit
    0.5
    """
    history, steps = check_integer("history", history, 1), _check_lags("lag", lag, 1)
    settings = parse_options(locals())
    if settings.algorithm == 2:
        raise ValueError("algorithm=2 is not available with a condition; transfer entropy needs 1")
    dataset = screen(read(settings, source=source, target=target, given=given))
    longest = max(steps, default=1)
    _require_length(dataset, f"lag={longest} and history={history}", longest + history - 1)
    first, second, condition = (dataset.spans[name] for name in ("source", "target", "given"))

    def past(columns: range, nearest: int) -> list[Delayed]:
        return [Delayed(columns, delay) for delay in range(nearest, nearest + history)]

    present = Embedding(
        [Delayed(first, 0)], [Delayed(second, 0)], [*past(second, 1), Delayed(condition, 0)]
    )
    embeddings = [present._replace(x=past(first, step)) for step in steps]
    return _estimate_all(dataset, present, embeddings, steps, _is_single(lag))


def _is_single(lags: object) -> bool:
    return isinstance(lags, str) or not isinstance(lags, Iterable) or getattr(lags, "ndim", 1) == 0


def _check_lags(name: str, lags: Any, least: Any) -> list[int]:
    if _is_single(lags):
        return [check_integer(name, lags[()] if isinstance(lags, np.ndarray) else lags, least)]
    return [check_integer(f"each of {name}", lag, least) for lag in lags]


def _require_length(dataset: Dataset, request: str, n_lost: int) -> None:
    k, theiler = dataset.settings.k, dataset.settings.theiler
    n_steps = dataset.arguments[0].n_rows
    if n_steps - n_lost <= k + 2 * theiler:
        window = f" and theiler={theiler}" if theiler else ""
        raise ValueError(
            f"{request} with k={k}{window} needs more than {n_lost + k + 2 * theiler} "
            f"rows, but {dataset.arguments[0].argument} has {n_steps}"
        )


def _estimate_all(
    dataset: Dataset,
    present: Embedding,
    embeddings: Sequence[Embedding],
    lags: list[int],
    is_single: bool,
) -> float | Floats | pd.Series[float]:
    """Estimate each embedding. The one without a lag, `present`, adapts the estimator for all."""
    settings = dataset.settings
    series, table = _read_series(dataset)
    if settings.auto_theiler:
        steps = correlation_time(table, present.x[0].columns, present.y[0].columns)
        series = replace(series, correlation_time=steps)
        series, target = series.with_innovations(present)
        embeddings = [each._replace(y=[Delayed(target, each.y[0].delay)]) for each in embeddings]
    estimates = np.empty(len(lags))
    with Progress(len(lags), settings.progress, "lags") as progress:
        for position, nats in enumerate(ordered_map(series.estimate, embeddings, settings)):
            estimates[position] = settings.in_base(nats)
            progress.advance(1)

    failed = [str(lag) for lag, value in zip(lags, estimates, strict=True) if np.isnan(value)]
    if failed and len(failed) == len(lags):
        refuse(dataset)
    if failed:
        note(f"Scored as NaN because too few rows are left at lag {listing(failed)}.")
    if is_single:
        return float(estimates[0])
    if not dataset.is_pandas:
        return estimates
    import pandas as pd

    return labelled(estimates, pd.Index(lags, dtype=np.int64, name="lag"))


def _read_series(dataset: Dataset) -> tuple[Series, Table]:
    """Scale whole series, so that a value is the same at every delay, and find copied rows."""
    columns, counted = range(dataset.n_columns), np.ones(dataset.arguments[0].n_rows, dtype=bool)
    require_usable(dataset, columns)
    if dataset.rows is not None:
        counted = np.isin(np.arange(len(counted)), dataset.rows)
    table = (
        dataset if dataset.rows is None else dataset._replace(rows=None, prepared=None)
    ).table()
    values = np.array([table.scaled(column) for column in columns]).T
    labels = frozenset(column for column in columns if table.profile(column).is_label)
    return Series(values, labels, counted), table
