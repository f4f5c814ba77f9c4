"""The direct links among many series."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Rows
from .._base.entry import entry_point
from .._base.messages import listing, note
from .._base.options import (
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    check_fraction,
    parse_options,
)
from .._base.progress import Progress
from .._data.failures import faults
from .._data.results import TableReport, names_of
from .._inference.permutations import Seed, draw_seeds, parse_rng
from .._runner.running import ordered_map
from .embedding import (
    Delayed,
    Recording,
    check_history,
    check_lags,
    embed,
    is_single,
    past,
    read_recording,
)
from .parents import Candidates, find_parents
from .series import Series, side_by_side

MOST_NETWORK_LAGS = 1000


@dataclass(frozen=True, repr=False, eq=False)
class TransferEntropyNetwork(TableReport):
    """Directed links, strongest first. A pair of series has one for each lag that matters.

    Attributes
    ----------
    source, target : ndarray
        The series' names, or their positions if they have none.
    lag : ndarray
    scores : ndarray
        What the source at that lag tells of the target, given the target's past and other links.
    pvalues : ndarray
        Of that score, as if the link had been the only one tested.
    """

    source: NDArray[Any]
    target: NDArray[Any]
    lag: NDArray[np.intp]
    scores: NDArray[np.float64]
    pvalues: NDArray[np.float64]

    HEADINGS: ClassVar = {
        "source": "source",
        "target": "target",
        "lag": "lag",
        "scores": "score",
        "pvalues": "pvalue",
    }


@entry_point
def transfer_entropy_network(
    X: Any,
    lags: Any,
    *,
    history: int = 1,
    given: Any = None,
    groups: Any = None,
    alpha: float = 0.05,
    rng: Seed = 0,
    k: Neighbours = "auto",
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> TransferEntropyNetwork:
    """Find which series drive which others directly, and at what lags.

    For each target, `select_features` chooses among the lagged series given the target's own past.
    Those that the later choices make needless are then pruned, as a chain's or a common driver's
    indirect links are.

    Parameters
    ----------
    X : array-like of shape (n, p) or (n, p, d), or dict
        One row for each step of time. A series that cannot be scored is left out, and a
        `DataWarning` says why.
    lags : int or iterable of int
        At most 1,000 delays to try, each at least 1. An integer stands for all from 1 up to it.
    history : int, default 1
        How many steps of a target's own past are always given. Its earlier ones, up to the longest
        lag, compete with the other series.
    given : array-like of shape (n,) or (n, d), optional
        Further series, such as a stimulus, whose past is given for every target.
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`. The target's mean response in the other
        trials is then given too, so that a shared stimulus is not taken for a link.
    alpha : float, default 0.05
        About the chance that a target gets a false link.
    rng : int, numpy.random.Generator or None, default 0
        Seeds the permutation tests.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 1000))
    >>> b += np.roll(a, 1) ** 2
    >>> c += np.roll(b, 2)
    >>> network = ksgmi.transfer_entropy_network({"a": a, "b": b, "c": c}, range(1, 4))
    >>> sorted(zip(network.source, network.target, network.lag.tolist()))
    [('a', 'b', 1), ('b', 'c', 2)]
    """
    settings, history = parse_options(locals()), check_history("history", history)
    steps, alpha, generator = _check_lags(lags), check_fraction("alpha", alpha), parse_rng(rng)
    recording = read_recording(settings, groups, X=X, given=given)
    reach = max(steps[-1], history)
    recording.require_length(f"lag={steps[-1]} and history={history}", reach)
    nodes, series = _usable_nodes(recording), recording.series()
    own_steps = sorted(
        {*steps, *range(1, min(reach, MOST_NETWORK_LAGS) + 1)}.difference(range(history + 1))
    )

    def options_of(target: int) -> list[tuple[int, int]]:
        others = [(node, lag) for node in nodes if node != target for lag in steps]
        return [*((target, lag) for lag in own_steps), *others]

    searches = (
        _candidates(recording, series, target, options_of(target), history, alpha, int(seed))
        for target, seed in zip(nodes, draw_seeds(generator, len(nodes)), strict=True)
    )
    links = []
    with Progress(len(nodes), settings.progress, "targets") as bar:
        for target, parents in zip(
            nodes, ordered_map(find_parents, searches, settings), strict=True
        ):
            options = options_of(target)
            links += [(target, *options[place], *test) for place, test in parents.items()]
            bar.advance(1)

    table = np.array([link for link in links if link[0] != link[1]]).reshape(-1, 5)
    targets, sources, delays, nats, pvalues = table[np.argsort(-table[:, 3], kind="stable")].T
    source, target = names_of(recording.dataset.arguments[0], np.array([sources, targets], np.intp))
    return TransferEntropyNetwork(
        source, target, delays.astype(np.intp), settings.in_base(nats), pvalues
    )


def _check_lags(lags: Any) -> list[int]:
    steps = check_lags("lags", lags, 1)
    count = steps[0] if is_single(lags) else len(set(steps))
    if not 1 <= count <= MOST_NETWORK_LAGS:
        raise ValueError(f"a network takes 1 to {MOST_NETWORK_LAGS:,} lags, not {count:,}")
    return list(range(1, count + 1)) if is_single(lags) else sorted(set(steps))


def _usable_nodes(recording: Recording) -> list[int]:
    dataset = recording.dataset
    causes = faults(dataset, range(dataset.shared.start))
    nodes = [n for n in dataset.spans["X"] if causes.keys().isdisjoint(dataset.columns_of([n]))]
    if len(nodes) < 2:
        reasons = f": {listing(list(causes.values()))}" if causes else ""
        raise ValueError(f"X must have at least 2 series that can be scored{reasons}")
    if causes:
        note(f"Left out of the network: {listing(list(causes.values()))}.")
    return nodes


def _candidates(
    recording: Recording,
    series: Series,
    target: int,
    options: list[tuple[int, int]],
    history: int,
    alpha: float,
    seed: int,
) -> Candidates:
    """Embed a target, its past and the (series, lag)s that might drive it."""
    dataset, own = recording.dataset, recording.dataset.columns_of([target])
    steps = recording.steps(max(history, *(lag for _, lag in options)))
    given = embed(
        series, [*past(own, 1, history), *past(dataset.spans["given"], 1, history)], steps
    )
    if len(recording.lengths) > 1:
        evoked = _mean_of_other_trials(series.columns(own), recording.ages)
        given = side_by_side([given, embed(evoked, past(range(len(own)), 0, history + 1), steps)])
    sources = [
        embed(series, [Delayed(dataset.columns_of([node]), lag)], steps) for node, lag in options
    ]
    return Candidates(sources, embed(series, [Delayed(own, 0)], steps), given, alpha, seed)


def _mean_of_other_trials(series: Series, ages: Rows) -> Series:
    """For each step, the mean of the others of its age, or 0 if there are none."""
    means = np.empty_like(series.scaled)
    for mean, values in zip(means, series.scaled, strict=True):
        present = ~np.isnan(values)
        centred = np.where(present, values - values[present].mean(), 0)
        n_others = np.bincount(ages, present)[ages] - present
        mean[:] = (np.bincount(ages, centred)[ages] - centred) / n_others.clip(1)
    return Series(means, means, np.zeros(len(means), dtype=bool), series.times)
