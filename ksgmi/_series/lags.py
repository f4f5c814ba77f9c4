"""Information between series at a range of lags."""

__lazy_modules__ = ["pandas"]

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from .._base.arrays import Floats, Tasks
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    parse_options,
)
from .._base.progress import Progress
from .._data.dataset import Dataset, as_array
from .._data.failures import noting_failures
from .._data.jobs import Scored
from .._data.results import DataArray, DataFrame, Series, labelled, pandas_names
from .._estimators import estimate_series
from .._input.xarray_data import as_field
from .._models.series import Series as TimeSeries
from .._runner.components import spell_out
from .._runner.executors import ordered_map
from .embedding import Delayed, Question, Recording, check_lags, is_single, read_recording
from .scoring import scores_by_lag


@entry_point
def lagged_mutual_info(
    x: Any,
    y: Any,
    lags: Any,
    *,
    given: Any = None,
    groups: Any = None,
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
) -> float | Floats | Series:
    """Estimate I(x[t - lag]; y[t]) for each lag. A positive lag means that x leads y.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, d)
        One row for each step of time. Mark a missing step with NaN; do not remove it.
    lags : int or iterable of int
        At most 100,000. Each uses all the rows it can, so its value does not depend on the others.
    given : array-like of shape (n,) or (n, d), optional
        A condition, taken at the time of `y`.
    groups : array-like of shape (n,), optional
        Each row's trial. A trial's rows are consecutive steps, and no lag reaches into another.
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
    steps = check_lags("lags", lags)
    recording = read_recording(parse_options(locals()), groups, x=x, y=y, given=given)
    _require_reach(recording, steps)
    first, second, known = map(recording.series, ("x", "y", "given"))
    questions = (recording.question(*_delays(first, second, known, lag)) for lag in steps)
    return by_lag(recording.dataset, questions, steps, is_single(lags))


def _require_reach(recording: Recording, lags: list[int]) -> None:
    longest = max(lags, key=abs, default=0)
    recording.require_length(f"lag={longest}", abs(longest))


def _delays(x: TimeSeries, y: TimeSeries, given: TimeSeries, lag: int) -> list[list[Delayed]]:
    return [[Delayed(x, max(lag, 0))], [Delayed(y, max(-lag, 0))], [Delayed(given, max(-lag, 0))]]


def by_lag(
    dataset: Dataset, questions: Iterable[Question], lags: list[int], as_float: bool
) -> float | Floats | Series:
    """One estimate for each lag, in the user's base and container."""
    scores = scores_by_lag(dataset, questions, lags)
    if as_float:
        return float(scores[0])
    return labelled(scores, _lag_index(lags) if dataset.is_pandas else None)


def _lag_index(lags: list[int]) -> pd.Index[int]:
    return pd.Index(lags, dtype=np.int64, name="lag")


@entry_point
def lagged_scores(
    X: Any,
    y: Any,
    lags: Any,
    *,
    given: Any = None,
    groups: Any = None,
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
) -> Floats | Series | DataFrame | DataArray:
    """Score every column of a table against a series, at each lag. At positive lags X leads y.

    Parameters
    ----------
    X : array-like of shape (n, p) or (n, p, d), dict, or xarray.DataArray
        Series, as for `mutual_info_scores`. In a DataArray, every cell of the dimensions other
        than time is one series. Time is the dimension shared with `y`, or else the first.
    y : array-like of shape (n,) or (n, d)
    lags, given
        As for `lagged_mutual_info`.
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`.
    {options}

    Returns
    -------
    ndarray, DataFrame or DataArray of shape (lags, p)
        `lagged_mutual_info` of each column and `y`; a single lag has no axis of its own. A field
        of (time, lat, lon) gives a map of (lag, lat, lon), with NaN where a cell is all missing.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> y = np.roll(X[:, 0], 2) + np.roll(X[:, 1], 5)
    >>> ksgmi.lagged_scores(X, y, range(8)).argmax(axis=0)
    array([2, 5])
    """
    steps, settings = check_lags("lags", lags), parse_options(locals())
    field = as_field(X, y, fewest_dims=2)
    recording = read_recording(
        settings, groups, X=X if field is None else field.table, y=y, given=given
    )
    _require_reach(recording, steps)
    scores = settings.in_base(_score_columns(recording, steps))

    if field is not None:
        maps: DataArray = field.label(scores, "lag", steps)
        return maps[0] if is_single(lags) else maps
    names = pandas_names(recording.dataset.arguments[0])
    if is_single(lags):
        return labelled(scores[0], names)
    if names is None:
        return scores
    return pd.DataFrame(scores, _lag_index(steps), names, copy=False)


def _score_columns(recording: Recording, lags: list[int]) -> Floats:
    dataset = recording.dataset
    settings, nats = dataset.settings, np.empty((len(lags), len(dataset.spans["X"])))
    sent: deque[tuple[int, Tasks]] = deque()

    def questions() -> Iterator[Question]:
        y, given = recording.series("y"), recording.series("given")
        for variables, columns in _panels(dataset):
            panel = recording.series(columns.ravel().tolist())
            tasks = np.empty((len(columns), columns.shape[1] + len(dataset.shared)), np.int32)
            tasks[:, : columns.shape[1]] = np.arange(columns.size).reshape(columns.shape)
            tasks[:, columns.shape[1] :] = columns.size + np.arange(len(dataset.shared))
            for place, lag in enumerate(lags):
                sent.append((place, variables))
                series, job = recording.question(*_delays(panel, y, given, lag))
                yield series, job._replace(tasks=tasks, widths=[columns.shape[1], *job.widths[1:]])

    def results() -> Iterator[Scored]:
        for scores, n_rows, _ in ordered_map(estimate_series, questions(), settings):
            place, variables = sent.popleft()
            nats[place, variables] = scores
            yield Scored(variables[:, None], scores, n_rows, scores)

    with Progress(nats.size, settings.progress) as progress:
        for scored in noting_failures(dataset, results()):
            progress.advance(len(scored.tasks))
    return nats


def _panels(dataset: Dataset) -> Iterator[tuple[Tasks, Tasks]]:
    """Some of X's variables that have one width, and a row of columns for each."""
    for selection in dataset.split(dataset.spans["X"]):
        variables = as_array(selection)
        if dataset.further is None:
            yield variables, variables[:, None]
        else:
            for places, columns, _ in spell_out(variables[:, None], [1], dataset.further):
                yield variables[places], columns
