"""The direct links among many series."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .._base.entry import entry_point
from .._base.messages import listing, note
from .._base.options import (
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Settings,
    check_auto,
    check_fraction,
    check_integer,
    parse_options,
)
from .._base.progress import Progress
from .._base.randomness import Seed, parse_rng
from .._data.failures import faults
from .._data.results import TableReport, names_of
from .._inference.rearrangements import NullName
from .._runner.executors import ordered_map
from .embedding import Delayed, Recording, check_lags, is_single, read_recording
from .history import FARTHEST_STEP, History, evoked_response, long_past, without_trend
from .parents import Candidates, find_parents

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
    null : {"shift"}
        Sources are rotated against their targets.
    """

    source: NDArray[Any]
    target: NDArray[Any]
    lag: NDArray[np.intp]
    scores: NDArray[np.float64]
    pvalues: NDArray[np.float64]
    null: NullName = "shift"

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
    history: int | Literal["auto"] = "auto",
    delay: int = 1,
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
    history : int or "auto", default "auto"
        How many steps of a target's own past are always given. Its earlier ones, up to the longest
        lag, compete with the other series. "auto" gives the last step, the level of each trial and
        a forecast from up to 64 steps, and leaves out the other series' trends and seasons.
    delay : int, default 1
        The steps between those of the history.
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
    settings, delay = parse_options(locals()), check_integer("delay", delay, 1)
    steps, alpha, generator = _check_lags(lags), check_fraction("alpha", alpha), parse_rng(rng)
    recording = read_recording(settings, groups, X=X, given=given)
    nodes, stimuli = _usable_nodes(recording), recording.series("given")
    series = {node: recording.series(recording.dataset.columns_of([node])) for node in nodes}
    is_auto = isinstance(history, str) and check_auto("history", history)
    past = History.of(recording, stimuli, 1 if is_auto else history, delay)
    reach = max(steps[-1], past.reach)
    recording.require_length(f"lag={steps[-1]} and history={len(past.steps)}", reach)
    tested = {
        node: without_trend(recording, each) if is_auto else each for node, each in series.items()
    }
    if is_auto:
        reach = max(reach, min(FARTHEST_STEP // 2, int(recording.lengths.max()) // 10))
    own_steps = sorted({*steps, *range(1, min(reach, MOST_NETWORK_LAGS) + 1)} - {*past.steps})

    def options_of(target: int) -> list[tuple[int, int]]:
        others = [(node, lag) for node in nodes if node != target for lag in steps]
        return [*((target, lag) for lag in own_steps), *others]

    def search_for(target: int) -> tuple[Candidates, list[Delayed]]:
        own, options = series[target], options_of(target)
        known = past.parts(own, stimuli) + evoked_response(recording, own, past.reach)
        known += long_past(recording, own) if is_auto else []
        sources = [Delayed(own if node == target else tested[node], lag) for node, lag in options]
        rows, seed = recording.steps_for(sources + known), int(generator.integers(2**63))
        return Candidates(sources, own, known, rows, alpha, seed), [
            Delayed(series[node], lag) for node, lag in options
        ]

    links = []
    with Progress(len(nodes), settings.progress, "targets") as bar:
        found = ordered_map(_scored_parents, map(search_for, nodes), settings)
        for target, parents in zip(nodes, found, strict=True):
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


def _scored_parents(
    settings: Settings, search: tuple[Candidates, list[Delayed]]
) -> dict[int, tuple[float, float]]:
    """The nats and the p-value of each parent. The nats are those of the sources as they were."""
    candidates, originals = search
    if not (pvalues := find_parents(settings, candidates)):
        return {}
    scorer = candidates.scorer(settings, [originals[place] for place in pvalues])
    chosen, given = set(range(len(pvalues))), scorer.dataset.spans["given"]
    return {
        place: (scorer.score([own], given=[*given, *chosen - {own}])[0], pvalue)
        for own, (place, pvalue) in enumerate(pvalues.items())
    }
