"""Links found in simulated networks, and the CPU time that takes on one thread."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from causallearn.search.ConstraintBased.PC import pc
from numpy.random import Generator
from threadpoolctl import threadpool_limits
from tigramite.data_processing import DataFrame
from tigramite.pcmci import PCMCI

import ksgmi
import numba_peers
from data import Array
from harness import Effort, cpu_timed
from ksgmi.causal import TigramiteTest, register_causal_learn
from report import Cell, Result, Table, at_least, at_most

type Links = set[tuple[int, ...]]
type Search = Callable[[Array], tuple[Links, float]]
"""Returns the links found, and the seconds for that."""

# Bounded, so that no loop of links can diverge. Only the first is monotone.
SHAPES = (np.tanh, lambda x: np.cos(1.5 * x), lambda x: np.sin(2 * x), lambda x: 2 / (1 + x**2) - 1)
ALPHA = 0.01


def run(effort: Effort) -> Iterator[Table]:
    with threadpool_limits(1):
        yield transfer_networks(1 if effort.quick else 3)
        yield pcmci(1, 2, 150) if effort.quick else pcmci(2, 4, 500)  # CMIknn: 20 minutes or more
        yield pc_skeletons(1 if effort.quick else 8)


def autoregressive(
    rng: Generator, n_nodes: int, n_steps: int, n_links: int, longest_lag: int
) -> tuple[Array, Links]:
    """Series that follow their own last step and some others', and the (source, target, lag)s."""
    pairs = rng.permutation(np.argwhere(~np.eye(n_nodes, dtype=bool)))[:n_links].tolist()
    links = [(*pair, int(rng.integers(1, longest_lag + 1))) for pair in pairs]
    weights, memory = rng.uniform(0.5, 1, n_links), rng.uniform(0.2, 0.7, n_nodes)
    X = rng.normal(size=(n_steps + 100, n_nodes))
    for step in range(longest_lag, len(X)):
        X[step] += memory * X[step - 1]
        for number, (source, target, lag) in enumerate(links):
            X[step, target] += weights[number] * SHAPES[number % 4](X[step - lag, source])
    return X[100:], set(links)


def acyclic(rng: Generator, n_nodes: int, n_rows: int, n_links: int) -> tuple[Array, Links]:
    pairs = sorted(rng.permutation(np.transpose(np.triu_indices(n_nodes, 1)))[:n_links].tolist())
    X = rng.normal(size=(n_rows, n_nodes))
    for number, (cause, effect) in enumerate(pairs):
        X[:, effect] += rng.uniform(0.5, 1) * SHAPES[number % 4](X[:, cause])
    return X, set(map(tuple, pairs))


def _tally(search: Search, systems: list[tuple[Array, Links]]) -> tuple[int, int, float]:
    """True links found, false ones, and the seconds per system."""
    n_true = n_false = 0
    total = 0.0
    for X, links in systems:
        found, seconds = search(X)
        n_true += len(found & links)
        n_false += len(found - links)
        total += seconds
    return n_true, n_false, total / len(systems)


def _share(value: float) -> Result:
    return Result(f"{value:.2f}", "≥ 0.9", value >= 0.9)


def transfer_networks(count: int) -> Table:
    def search(X: Array) -> Links:
        network = ksgmi.transfer_entropy_network(X, range(1, 4), n_threads=1)
        return set(zip(network.source, network.target, network.lag, strict=True))

    rngs = map(np.random.default_rng, range(count))
    systems = [autoregressive(rng, 15, 2000, 25, 3) for rng in rngs]
    n_true, n_false, seconds = _tally(partial(cpu_timed, search), systems)
    table = Table(f"transfer_entropy_network: {count} of 15 nodes, 25 links and 2,000 steps:")
    precision, recall = _share(n_true / (n_true + n_false)), _share(n_true / (25 * count))
    table.add({"precision": precision, "recall": recall, "time": at_most(30, seconds, " s")})
    return table


def _compare(
    caption: str, searches: dict[str, Search], systems: list[tuple[Array, Links]], speedup: float
) -> Table:
    """The peer comes first, and then ksgmi."""
    table = Table(f"{caption}, {sum(len(links) for _, links in systems)} true links in all:")
    (peer, theirs), (_, ours) = ((name, _tally(each, systems)) for name, each in searches.items())
    table.add({"test": peer, "true": theirs[0], "false": theirs[1], "seconds": theirs[2]})
    row: dict[str, Cell] = {"test": "ksgmi", "seconds": ours[2]}
    row["true"] = Result(str(ours[0]), f"≥ {theirs[0]}", ours[0] >= theirs[0])
    row["false"] = Result(str(ours[1]), f"≤ {theirs[1]}", ours[1] <= theirs[1])
    table.add(row | {"speed": at_least(speedup, theirs[2] / ours[2])})
    return table


def pcmci(count: int, n_nodes: int, n_steps: int) -> Table:
    options = {"tau_min": 1, "tau_max": 2, "pc_alpha": 0.05, "alpha_level": ALPHA}

    def links_in(graph: Array) -> Links:
        return {tuple(link) for link in np.argwhere(graph == "-->") if link[0] != link[1]}

    def theirs(X: Array) -> tuple[Links, float]:
        graph, seconds = numba_peers.call(numba_peers.cmiknn_graph, X, **options)
        return links_in(graph), seconds

    def ours(X: Array) -> Links:
        result = PCMCI(DataFrame(X), TigramiteTest(n_threads=1)).run_pcmci(**options)
        return links_in(result["graph"])

    caption = f"PCMCI on {n_nodes} nodes, {n_steps} steps and lags 1 to 2"
    if not numba_peers.ARE_INSTALLED:
        return Table(f"{caption}: CMIknn is {numba_peers.SKIPPED}.")
    rngs = map(np.random.default_rng, range(count))
    systems = [autoregressive(rng, n_nodes, n_steps, n_nodes, 2) for rng in rngs]
    return _compare(caption, {"CMIknn": theirs, "ksgmi": partial(cpu_timed, ours)}, systems, 50)


def pc_skeletons(count: int) -> Table:
    def search(test: str, X: Array) -> Links:
        graph = pc(X, ALPHA, test, show_progress=False).G.graph
        return set(map(tuple, np.argwhere(np.triu(graph))))

    tests = {"KCI": "kci", "ksgmi": register_causal_learn()}
    searches = {name: partial(cpu_timed, search, test) for name, test in tests.items()}
    systems = [acyclic(np.random.default_rng(seed), 6, 600, 7) for seed in range(count)]
    return _compare("PC's skeleton on 6 nodes and 600 rows", searches, systems, 1)
