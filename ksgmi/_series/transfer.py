"""Transfer entropy, and its test."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np

from .._base.arrays import Floats, Rows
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
    check_auto,
    check_integer,
    parse_options,
)
from .._base.progress import Progress
from .._data import results
from .._data.failures import refuse
from .._inference.independence import IndependenceTest
from .._inference.null import Null, settle
from .._inference.permutations import Seed, check_permutations, parse_rng
from .._runner.running import ordered_map
from .embedding import (
    Delayed,
    Recording,
    check_history,
    check_lags,
    is_single,
    past,
    read_recording,
)
from .history import choose_history
from .lags import scores_by_lag
from .series import Series
from .surrogates import surrogates
from .windows import SeriesJob, estimate_series, with_first_from

# This bounds the memory for rearranged sources, and keeps a progress bar moving.
CELLS_PER_JOB = 2**17


@entry_point
def transfer_entropy(
    source: Any,
    target: Any,
    history: int | Literal["auto"] = 1,
    lag: Any = 1,
    *,
    source_history: int | None = None,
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
        How many steps of the target's past to use, from t - 1 back; at most 100. "auto" takes as
        many, up to 10, as measurably help to predict the target.
    lag : int or iterable of int, default 1
        The delay from source to target, at least 1. At most 100,000 can be listed.
    source_history : int, optional
        How many steps of the source to use, from t - lag back. By default `history`, or 1 if that
        is "auto".
    given : array-like of shape (n,) or (n, d), optional
        Further series to condition on. Their past is used, over the same steps as the target's.
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`.
    k : int or "auto"
        As for `lagged_mutual_info`.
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
    recording = _read(settings, groups, source, target, given)
    transfer = _embed(recording, history, source_history, max(steps, default=1))
    return scores_by_lag(recording.dataset, map(transfer.job, steps), steps, is_single(lag))


@entry_point
def transfer_entropy_test(
    source: Any,
    target: Any,
    history: int | Literal["auto"] = 1,
    lag: int = 1,
    *,
    source_history: int | None = None,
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
    source, target, history, source_history, given
        As for `transfer_entropy`.
    lag : int, default 1
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`.
    k : int or "auto"
        As for `lagged_mutual_info`.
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
    recording = _read(settings, groups, source, target, given)
    transfer = _embed(recording, history, source_history, lag)
    job = transfer.job(lag)
    statistic = float(estimate_series(settings, job)[0][0])
    if math.isnan(statistic):
        refuse(recording.dataset)

    count, draws = surrogates(recording, job.series.times, permutations, generator)
    with Progress(count, settings.progress, "permutations") as bar:

        def draw(size: int) -> tuple[Floats, Floats]:
            parts = []
            jobs = _rearranged(job, islice(draws, size))
            for nats, _ in ordered_map(estimate_series, jobs, settings):
                parts.append(nats)
                bar.advance(len(nats))
            return np.concatenate(parts), np.concatenate(parts)

        null = Null(np.array([statistic]), draw, most_draws=count)
        settle([null], permutations)
    pvalue = float(null.counted_pvalues(null.observed)[0])
    return IndependenceTest(settings.in_base(statistic), pvalue, settings.in_base(null.nats))


def _rearranged(job: SeriesJob, draws: Iterator[Rows]) -> Iterator[SeriesJob]:
    """Jobs of many copies of one task, each with the source of another draw."""
    series, task, widths = job
    size = max(CELLS_PER_JOB // (len(series.times) * widths[0]), 1)
    while rows := list(islice(draws, size)):
        yield SeriesJob(
            *with_first_from(series, task.repeat(len(rows), 0), widths[0], rows), widths
        )


def _read(settings: Settings, groups: Any, source: Any, target: Any, given: Any) -> Recording:
    if settings.algorithm == 2:
        raise ValueError("algorithm=2 is not available with a condition; transfer entropy needs 1")
    return read_recording(settings, groups, source=source, target=target, given=given)


@dataclass(frozen=True)
class _Transfer:
    recording: Recording
    series: Series
    history: int
    source_history: int

    def job(self, lag: int) -> SeriesJob:
        spans = self.recording.dataset.spans
        return self.recording.job(
            self.series,
            past(spans["source"], lag, self.source_history),
            [Delayed(spans["target"], 0)],
            [*past(spans["target"], 1, self.history), *past(spans["given"], 1, self.history)],
        )


def _embed(
    recording: Recording, history: int | str, source_history: int | None, lag: int
) -> _Transfer:
    """Settle both histories, and check that they fit the data at the longest lag."""
    series = recording.series()
    if isinstance(history, str) and check_auto("history", history):
        own, other = choose_history(recording, series, recording.dataset.spans["target"]), 1
    else:
        own = other = check_history("history", history)
    if source_history is not None:
        other = check_history("source_history", source_history)
    recording.require_length(f"lag={lag} and history={max(own, other)}", max(own, lag + other - 1))
    return _Transfer(recording, series, own, other)
