"""How often weak dependence is found, against other tests of independence."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.special import expit

import ksgmi
import numba_peers
from data import Array
from harness import cpu_timed
from report import Table

N_ROWS = 500
PERMUTATIONS = 99
LEVEL = 0.05

type Pairs = list[tuple[Array, Array]]
type Test = Callable[[Pairs], tuple[list[float], float]]
"""Returns the p-value of each pair, and the seconds for them all."""


def local(function: Callable[..., Any], **options: object) -> Test:
    return partial(cpu_timed, lambda pairs: [function(*pair, **options).pvalue for pair in pairs])


def ours(k: int | str) -> Test:
    return local(ksgmi.independence_test, k=k, permutations=PERMUTATIONS, n_threads=1)


def hyppo(name: str) -> Test:
    return partial(numba_peers.call, numba_peers.hyppo_pvalues, name)


HYPPO_TESTS = {"HSIC": hyppo("Hsic"), "distance correlation": hyppo("Dcorr")}
TESTS: dict[str, Test] = {
    "ksgmi": ours("auto"),
    "ksgmi, k = 3": ours(3),
    **(HYPPO_TESTS if numba_peers.ARE_INSTALLED else {}),
    "Chatterjee's ξ": local(stats.chatterjeexi),
    "Spearman": local(stats.spearmanr),
}


def shapes(rng: Generator) -> dict[str, tuple[Array, Array]]:
    u, v = rng.uniform(-1, 1, (2, N_ROWS))
    x, noise = rng.normal(size=(2, N_ROWS))
    size, phase = rng.chisquare(5, N_ROWS) ** -0.5, rng.uniform(0, 2 * np.pi)
    squares = np.sign(np.sin(2 * np.pi * u) * np.sin(2 * np.pi * v))
    return {
        "independent": (x, noise),
        "line": (x, 0.15 * x + noise),
        "saturating": (x, 0.25 * np.tanh(x) + noise),
        "parabola": (x, 0.13 * x**2 + noise),
        "3 waves": (u, 0.4 * np.sin(3 * np.pi * u + phase) + noise),
        "12 waves": (u, 0.6 * np.sin(12 * np.pi * u + phase) + noise),
        "funnel": (u, noise * (1 + 0.25 * u)),
        "shared scale": (x * size, noise * size),
        "chequers": (u, np.where(rng.random(N_ROWS) < 0.3, v * squares, v)),
        "two classes": (x, 1.0 * (rng.random(N_ROWS) < expit(0.25 * x**2 - 0.25))),
        "counts": (u, 1.0 * rng.poisson(np.exp(0.3 * u))),
        "zero-inflated": (np.maximum(x - 0.5, 0), np.maximum(0.25 * x + noise - 0.5, 0)),
    }


def compare_power(count: int) -> Table:
    samples = [shapes(np.random.default_rng(seed)) for seed in range(count)]
    names = list(samples[0])
    rejected, milliseconds = {}, {}
    for heading, test in TESTS.items():
        with warnings.catch_warnings(action="ignore"):
            pvalues, seconds = test([pair for sample in samples for pair in sample.values()])
        milliseconds[heading] = 1000 * seconds / len(pvalues)
        rejected[heading] = np.mean(np.reshape(pvalues, (count, -1)) <= LEVEL, axis=0)

    table = Table(
        f"The share of {count} samples of {N_ROWS} rows rejected at 5%. ksgmi draws {PERMUTATIONS} "
        "permutations. HSIC and distance correlation are hyppo's, with its default chi-squared "
        "approximation, and the other two are SciPy's:"
    )
    if not numba_peers.ARE_INSTALLED:
        table.caption += f" (hyppo is {numba_peers.SKIPPED})"
    for place, name in enumerate(names):
        table.add({"shape": name} | {test: f"{each[place]:.2f}" for test, each in rejected.items()})
    means = {test: f"{each[1:].mean():.2f}" for test, each in rejected.items()}
    table.add({"shape": "mean power"} | means)
    table.add({"shape": "milliseconds"} | milliseconds)
    return table
