"""False findings and power of the defaults, on series and conditions that invite them."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, filtfilt, lfilter

import ksgmi
from data import Array
from harness import Effort
from report import Table
from suites.calibration import LEVEL, PERMUTATIONS, between, percent, repeat

N_STEPS, N_ROWS = 600, 1000
STEPS = np.arange(N_STEPS)[:, None]


def slow(rng: Generator, p: int, phi: float = 0.98) -> Array:
    steps = rng.normal(size=(N_STEPS + 300, p)) * np.sqrt(1 - phi**2)
    return lfilter([1], [1, -phi], steps, axis=0)[300:]


def noise(rng: Generator, p: int) -> Array:
    return rng.normal(size=(N_STEPS, p))


def seasonal(rng: Generator, p: int, period: int) -> Array:
    return 1.5 * np.sin(2 * np.pi * STEPS / period + rng.uniform(0, 7, p)) + noise(rng, p)


def filtered(rng: Generator, p: int, smooth: Callable[[Array], Array]) -> Array:
    series = smooth(rng.normal(size=(p, N_STEPS + 400))).T[200:-200]
    return series / series.std()


PEOPLE = "a level for each of 20 people"
SERIES: dict[str, Callable[[Generator, int], Array]] = {
    "white noise": noise,
    "trends": lambda rng, p: STEPS / N_STEPS * rng.uniform(3, 8, p) + noise(rng, p),
    "seasons of 12 steps": partial(seasonal, period=12),
    "seasons of 52 steps": partial(seasonal, period=52),
    "random walks": lambda rng, p: noise(rng, p).cumsum(axis=0),
    "slow, measured with noise": lambda rng, p: slow(rng, p) + noise(rng, p),
    "band-passed noise": partial(filtered, smooth=partial(filtfilt, *butter(4, [0.08, 0.3], "bp"))),
    "smoothed noise": partial(filtered, smooth=partial(gaussian_filter1d, sigma=3)),
    "counts with drifting rates": lambda rng, p: 1.0 * rng.poisson(np.exp(slow(rng, p) / 2 + 0.5)),
    "spikes with rising rates": lambda rng, p: 1.0 * (rng.random((N_STEPS, p)) < STEPS / 1200),
    PEOPLE: lambda rng, p: 2 * rng.normal(size=(20, 1))[STEPS[:, 0] // 30] + noise(rng, p),
}


def linked(name: str, p: int, strength: float, rng: Generator) -> tuple[Array, Array | None]:
    """Series of which the first passes a shock to the second, and their trials."""
    X = SERIES[name](rng, p)
    if strength:
        shock = rng.random(N_STEPS) < 0.2
        X[:, 0] += 2 * shock
        X[:, 1] += strength * np.roll(shock, 1)
    return X, STEPS[:, 0] // 30 if name == PEOPLE else None


def transfer(name: str, strength: float, rng: Generator) -> bool:
    X, groups = linked(name, 2, strength, rng)
    options = {"groups": groups, "permutations": PERMUTATIONS, "n_threads": 1}
    return ksgmi.transfer_entropy_test(*X.T, rng=rng, **options).pvalue <= LEVEL


def false_links(name: str, rng: Generator) -> int:
    X, groups = linked(name, 6, 0, rng)
    return len(ksgmi.transfer_entropy_network(X, 3, groups=groups, rng=rng, n_threads=1))


def fork(
    cause: Callable[[Array], Array], d: int, spread: float, form: Callable = np.asarray
) -> Callable:
    def rejects(link: float, rng: Generator) -> bool:
        z, (a, b) = rng.normal(size=(N_ROWS, d)), rng.normal(size=(2, N_ROWS))
        x, y = 0.5 * cause(z) + spread * a, 0.8 * cause(z) + spread * (b + link * a)
        test = ksgmi.independence_test(
            form(x), form(y), given=form(z), permutations=PERMUTATIONS, rng=rng, n_threads=1
        )
        return test.pvalue <= LEVEL

    return rejects


def selection(link: float, rng: Generator) -> bool:
    X = pd.DataFrame(slow(rng, 11, 0.95), pd.date_range("1970", periods=N_STEPS, freq="MS"))
    chosen = ksgmi.select_features(X.iloc[:, 1:], X[0] + link * X[1], rng=rng, n_threads=1)
    return 1 in chosen.features if link else len(chosen) > 0


def genes(link: float, rng: Generator) -> bool:
    depth, shared = rng.lognormal(0, 0.5, (N_ROWS, 1)), rng.normal(size=(N_ROWS, 1))
    counts = rng.poisson(
        depth * rng.uniform(0.3, 3, 8) * np.exp(link * shared * (np.arange(8) < 2))
    )
    total = counts.sum(axis=1, keepdims=True) + rng.poisson(3000 * depth)
    pairs = ksgmi.rank_pairs(np.log1p(1e4 * counts / total), rng=rng, n_threads=1)
    return (0, 1) in zip(pairs.first, pairs.second, strict=True) if link else len(pairs) > 0


total, largest = partial(np.sum, axis=1), partial(np.max, axis=1)
OTHERS: dict[str, tuple[Callable[[float, Generator], bool], float]] = {
    "given the sum of 3, noise 0.01": (fork(total, 3, 0.01), 0.15),
    "given the sum of 8, noise 0.01, all skewed": (fork(total, 8, 0.01, np.exp), 0.15),
    "given tanh of the sum of 3, noise 0.1": (fork(lambda z: np.tanh(total(z)), 3, 0.1), 0.15),
    "given sin of twice the sum of 3, noise 0.3": (
        fork(lambda z: np.sin(2 * total(z)), 3, 0.3),
        0.15,
    ),
    "given the length of 2, noise 0.05": (fork(lambda z: np.hypot(*z.T), 2, 0.05), 0.15),
    "given the largest of 3, noise 0.1": (fork(largest, 3, 0.1), 0.15),
    "`select_features`, 10 slow series with dates": (selection, 0.5),
    "`rank_pairs`, 8 genes as log counts per 10,000": (genes, 0.4),
}


def run(effort: Effort) -> Iterator[Table]:
    warnings.simplefilter("ignore", ksgmi.DataWarning)
    count = 10 if effort.quick else 200
    table = Table(
        f"False positives at the 5% level out of {count} runs, power out of {count // 5}, and the "
        f"mean false links of {count // 10} networks of six series, where 0.3 are due:"
    )
    cases = {name: (partial(transfer, name), 0.7) for name in SERIES} | OTHERS
    for name, (trial, strength) in cases.items():
        links = repeat(partial(false_links, name), count // 10).mean() if name in SERIES else None
        table.add(
            {
                "data": name,
                # 5% and two standard errors of 200 runs
                "false positives": between(0, 0.08, repeat(partial(trial, 0), count).mean()),
                "power": percent(repeat(partial(trial, strength), count // 5).mean()),
                "false links": "" if links is None else f"{links:.2f}",
            }
        )
    yield table
