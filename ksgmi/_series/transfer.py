"""Transfer entropy, and its test."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any, Literal

import numpy as np

from .._base.arrays import Floats
from .._base.entry import entry_point
from .._base.options import (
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
from .._base.progress import Progress
from .._base.randomness import Seed, check_permutations, parse_rng
from .._data import results
from .._data.failures import refuse
from .._data.jobs import Job, Scored
from .._estimators import estimate_series
from .._inference.independence import IndependenceTest, outcome_of
from .._inference.rearrangements import (
    MAPPED_ROWS_PER_JOB,
    Draws,
    Rearrangement,
    Rotation,
    TrialExchange,
)
from .._runner.executors import ordered_map
from .._runner.running import join
from .embedding import (
    Delayed,
    Question,
    Recording,
    check_history,
    check_lags,
    is_single,
    read_recording,
)
from .history import History, evoked_response, without_trend
from .lags import by_lag
from .scoring import local_terms


@entry_point
def transfer_entropy(
    source: Any,
    target: Any,
    history: int | Literal["auto"] = 1,
    lag: Any = 1,
    *,
    source_history: int | None = None,
    delay: int = 1,
    source_delay: int = 1,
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
) -> float | Floats | results.Series:
    """Estimate what a source's past tells about a target beyond the target's own past.

    With one step of history this is I(source[t - lag]; target[t] | target[t - 1]), after
    Schreiber (2000).

    Parameters
    ----------
    source, target : array-like of shape (n,) or (n, d)
        One row for each step of time. Mark a missing step with NaN; do not remove it.
    history : int or "auto", default 1
        How many steps of the target's past to use, from t - 1 back; at most 100. "auto" takes the
        steps that measurably help to predict the target, and a linear forecast from up to 64.
    lag : int or iterable of int, default 1
        The delay from source to target, at least 1. At most 100,000 can be listed.
    source_history : int, optional
        How many steps of the source to use, from t - lag back. By default `history`, or 1 if that
        is "auto".
    delay, source_delay : int, default 1
        The steps between the past values of the target, and between those of the source.
    given : array-like of shape (n,) or (n, d), optional
        Further series to condition on. Their past is used, over the same steps as the target's.
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`.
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
    steps, settings = check_lags("lag", lag, 1), parse_options(locals())
    recording = read_recording(settings, groups, source=source, target=target, given=given)
    transfer = _Transfer(
        recording, history, source_history, delay, source_delay, max(steps, default=1)
    )
    return by_lag(recording.dataset, map(transfer.question, steps), steps, is_single(lag))


@entry_point
def local_transfer_entropy(
    source: Any,
    target: Any,
    history: int | Literal["auto"] = 1,
    lag: int = 1,
    *,
    source_history: int | None = None,
    delay: int = 1,
    source_delay: int = 1,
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
) -> Floats | results.Series | results.DataArray:
    """Split `transfer_entropy` into one term for each row, after Lizier and others (2008).

    Parameters
    ----------
    source, target, history, source_history, delay, source_delay, given
        As for `transfer_entropy`.
    lag : int, default 1
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`.
    {options}

    Returns
    -------
    ndarray, Series or DataArray of shape (n,)
        Each term in the row of the value that it predicts, and NaN where a row lacks its past. The
        mean of the others is the estimate. Single terms are very noisy and can be negative.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> y = noise + 2 * np.roll(x, 1) * (np.arange(2000) >= 1000)  # the link starts halfway
    >>> terms = ksgmi.local_transfer_entropy(x, y)
    >>> bool(terms[1000:].mean() > terms[1:1000].mean() + 0.2)
    True
    """
    lag, settings = check_integer("lag", lag, 1), parse_options(locals())
    recording = read_recording(settings, groups, source=source, target=target, given=given)
    transfer = _Transfer(recording, history, source_history, delay, source_delay, lag)
    return local_terms(recording, transfer.question(lag))


@entry_point
def transfer_entropy_test(
    source: Any,
    target: Any,
    history: int | Literal["auto"] = "auto",
    lag: int = 1,
    *,
    source_history: int | None = None,
    delay: int = 1,
    source_delay: int = 1,
    given: Any = None,
    groups: Any = None,
    permutations: int = 999,
    rng: Seed = 0,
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
) -> IndependenceTest:
    """Test whether `transfer_entropy` is above what an unrelated source would give.

    The null estimates rotate the source in time. With `groups` they exchange its trials instead,
    which keeps whatever a stimulus evokes in both series.

    Parameters
    ----------
    source, target, source_history, delay, source_delay, given
        As for `transfer_entropy`.
    history : int or "auto", default "auto"
        As for `transfer_entropy`. Under "auto" the test also leaves out the source's trend and
        seasons, which are no link.
    lag : int, default 1
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`.
    permutations : int, default 999
        As for `independence_test`. No rotation is used twice.
    rng : int, numpy.random.Generator or None, default 0
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> ksgmi.transfer_entropy_test(x, np.roll(x, 1) + noise, permutations=99).pvalue
    0.01
    """
    lag, permutations = check_integer("lag", lag, 1), check_permutations(permutations)
    generator, settings = parse_rng(rng), parse_options(locals())
    recording = read_recording(settings, groups, source=source, target=target, given=given)
    transfer = _Transfer(recording, history, source_history, delay, source_delay, lag)
    series, job = transfer.question(lag, for_test=True)
    nats = float(estimate_series(settings, transfer.question(lag)).nats[0])
    tested = estimate_series(settings, (series, job._replace(quick=True)))
    if math.isnan(nats + tested.nats[0]):
        refuse(recording.dataset)
    steps, rearrangement = series.times, Rearrangement()
    if len(recording.lengths) > 1:
        rearrangement = TrialExchange(recording.trials[steps], recording.ages[steps])
    else:
        rearrangement = Rotation.distinct(np.arange(len(steps)), permutations, generator)

    with Progress(permutations, settings.progress, "permutations") as bar:

        def run(jobs: Iterable[Job]) -> Scored:
            parts = []
            for found in ordered_map(estimate_series, ((series, each) for each in jobs), settings):
                parts.append(Scored(job.tasks, *found))
                bar.advance(len(found.nats))
            return join(parts)

        draws = Draws(run, job, rearrangement, generator, MAPPED_ROWS_PER_JOB // len(steps) + 1)
        return outcome_of(settings, nats, tested, draws, permutations)


class _Transfer:
    """Both histories, settled and checked against the data at the longest lag."""

    def __init__(
        self,
        recording: Recording,
        history: int | str,
        source_history: int | None,
        delay: int,
        source_delay: int,
        lag: int,
    ) -> None:
        self._recording, self._is_auto = recording, history == "auto"
        self._source, self._target, self._given = map(
            recording.series, ("source", "target", "given")
        )
        self._past = History.of(recording, self._target, history, delay)
        count = 1 if self._is_auto else len(self._past.steps)
        if source_history is not None:
            count = check_history("source_history", source_history)
        source_delay = check_integer("source_delay", source_delay, 1)
        self._offsets = range(0, count * source_delay, source_delay)
        recording.require_length(
            f"lag={lag} and history={max(len(self._past.steps), count)}",
            max(self._past.reach, lag + self._offsets[-1]),
        )

    def question(self, lag: int, for_test: bool = False) -> Question:
        recording, source, target = self._recording, self._source, self._target
        given = self._past.parts(target, self._given)
        if for_test and self._is_auto:
            source = without_trend(recording, source)
            given += evoked_response(recording, target, 1)
        return recording.question(
            [Delayed(source, lag + offset) for offset in self._offsets], [Delayed(target, 0)], given
        )
