"""Forward feature selection: its speed, where it stops, and what it picks."""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.feature_selection import mutual_info_regression

import data
import ksgmi
import ksgmi.sklearn
import ours
import peers
from data import Array
from harness import Effort, timer
from held_out import compare_selections
from report import Result, Table, at_least, at_most, times

METHODS = ("cmi", "cmim", "jmi", "mrmr", "mi")
N_USEFUL = 30
# The loop on scikit-learn takes minutes, so it is timed on this many features and scaled up.
PEER_FEATURES = 30

select = partial(ksgmi.select_features, n_threads=1)


def run(effort: Effort) -> Iterator[Table]:
    yield _speed(effort)
    yield _drop_in(effort)
    yield _stopping(effort)
    yield _many_features(effort)
    yield from compare_selections(effort)


def _k_for(method: str) -> int | str:
    """The pairwise criteria need thousands of conditional terms, which k="auto" makes dear."""
    return 3 if method in ("cmim", "jmi") else "auto"


def _seconds(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def _count_terms(n_features: int, n: int) -> int:
    """The estimates that mRMR makes: all the relevances, then a redundancy per step and rival."""
    return sum(n_features - step for step in range(n))


def _sklearn_mrmr(features: Array, target: Array, n: int) -> list[int]:
    relevance = mutual_info_regression(features, target, random_state=0)
    redundancy = np.zeros_like(relevance)
    chosen = [int(relevance.argmax())]
    while len(chosen) < n:
        rest = np.delete(np.arange(len(relevance)), chosen)
        latest = features[:, chosen[-1]]
        redundancy[rest] += mutual_info_regression(features[:, rest], latest, random_state=0)
        chosen.append(rest[np.argmax(relevance[rest] - redundancy[rest] / len(chosen))])
    return chosen


def _speed(effort: Effort) -> Table:
    n_rows, n_features, n = (1000, 100, 10) if effort.quick else (5000, 1000, 20)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n_rows, n_features))
    target = features[:, :n] @ 0.85 ** np.arange(n) + rng.normal(scale=0.1, size=n_rows)
    sample = partial(_sklearn_mrmr, features[:, :PEER_FEATURES], target, 5)
    peer = _seconds(sample) * _count_terms(n_features, n) / _count_terms(PEER_FEATURES, 5)

    table = Table(
        f"{n} of {n_features:,} features at N = {n_rows:,}, in seconds. The first {n} are useful, "
        f"with falling weights. scikit-learn's loop is scaled up from 5 of {PEER_FEATURES}:"
    )
    table.add({"method": "mrmr on scikit-learn's scores", "seconds": peer})
    for method in METHODS:
        start = perf_counter()
        chosen = select(features, target, n, method=method, k=_k_for(method)).features
        seconds = perf_counter() - start
        row = {"method": method, "seconds": seconds, "useful": int((chosen < n).sum())}
        targets = {"cmi": at_most(5, seconds, " s"), "mrmr": at_least(50, peer / seconds)}
        table.add(row | {"against the target": targets.get(method, "")})
    return table


def _drop_in(effort: Effort) -> Table:
    table = Table("`ksgmi.sklearn` on 50 features, in ns per row and feature:")
    for n_rows in effort.sizes(10**3, 10**4):
        features, numbers = data.split(data.gaussian(n_rows, 51), 50, 1)
        for score, target in [
            (ksgmi.sklearn.mutual_info_regression, numbers),
            (ksgmi.sklearn.mutual_info_classif, data.classes(numbers, 3)),
        ]:
            ns = effort.race(
                {
                    "drop-in": timer(partial(score, features, target, n_jobs=1), *features.shape),
                    "mutual_info_scores": ours.scores(features, target),
                    "scikit-learn": peers.sklearn_scores(features, target),
                }
            )
            speedup = times(ns["scikit-learn"] / ns["drop-in"])
            table.add({"function": score.__name__, "N": n_rows, **ns, "speed-up": speedup})
    return table


def _stopping(effort: Effort) -> Table:
    n_runs = 2 if effort.quick else 10
    table = Table(
        "Default options on Friedman #1 at N = 3,000: 5 inputs, a near-copy of each, and 30 noise "
        "columns. A run is right if it picks one of each pair and stops, or on noise nothing:"
    )
    for name, blur in [("copies ± 0.01", 0.01), ("copies ± 0.05", 0.05), ("target shuffled", None)]:
        n_right, start = 0, perf_counter()
        for seed in range(n_runs):
            rng = np.random.default_rng(seed)
            inputs, target = make_friedman1(3000, 35, noise=1, random_state=seed)
            copies = inputs[:, :5] + rng.normal(scale=blur or 0.01, size=(3000, 5))
            chosen = select(
                np.hstack([inputs, copies]), target if blur else rng.permutation(target)
            )
            n_right += sorted(chosen.features % 35) == list(range(5 if blur else 0))
        right = Result(f"{n_right} of {n_runs}", "≥ 90%", n_right >= 0.9 * n_runs)
        table.add({"data": name, "right": right, "seconds": (perf_counter() - start) / n_runs})
    return table


def _many_features(effort: Effort) -> Table:
    n_rows = 1000 if effort.quick else 3000
    table = Table(
        f"Distinct useful features among {N_USEFUL} picks at N = {n_rows:,}, from {N_USEFUL} "
        "useful ones, a near-copy of each, and 70 noise columns:"
    )
    rng = np.random.default_rng(0)
    weights, classes = np.linspace(1, 0.3, N_USEFUL), rng.integers(2, size=n_rows)
    inputs, noise = data.split(rng.normal(size=(n_rows, N_USEFUL + 70)), N_USEFUL, 70)
    blur = rng.normal(scale=0.05, size=inputs.shape)
    for name, useful, target in [
        ("weighted sum", inputs, inputs @ weights),
        ("two classes", inputs + np.outer(classes, weights), classes),
    ]:
        features = np.hstack([useful, useful + blur, noise])
        picks = {
            m: select(features, target, N_USEFUL, method=m, k=_k_for(m)).features for m in METHODS
        }
        counts = {m: len(set(p[p < 2 * N_USEFUL] % N_USEFUL)) for m, p in picks.items()}
        table.add({"target": name, **counts})
    return table
