"""How often tests, q-values and intervals are wrong, and how often they find what is there."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

import ksgmi
from data import Array
from harness import Effort
from report import Result, Table
from rivals import compare_power

LEVEL = 0.05
N_ROWS = 500
PERMUTATIONS = 99

Case = Callable[[Generator, float], dict[str, Any]]
"""Makes the arguments of a test, with this correlation between the noise in x and in y."""


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def between(low: float, high: float, share: float) -> Result:
    return Result(percent(share), f"{100 * low:g} to {100 * high:g}", low <= share <= high)


def repeat(trial: Callable[[Generator], Any], count: int) -> Array:
    """Every repetition has a seed of its own, so a result does not depend on the other cases."""
    return np.array([trial(np.random.default_rng(seed)) for seed in range(count)], dtype=float)


def gaussian(rng: Generator, correlation: float, n_rows: int = N_ROWS) -> tuple[Array, Array]:
    x, noise = rng.normal(size=(2, n_rows))
    return x, correlation * x + math.sqrt(1 - correlation**2) * noise


def autoregress(innovations: Array, phi: float) -> Array:
    """A stationary AR(1) series of unit variance."""
    steps = innovations * math.sqrt(1 - phi**2)
    steps[0] = innovations[0]
    return lfilter([1], [1, -phi], steps)


def continuous(rng: Generator, correlation: float) -> dict[str, Any]:
    x, y = gaussian(rng, correlation)
    return {"x": np.exp(x), "y": y}


def tied(rng: Generator, correlation: float) -> dict[str, Any]:
    x, y = gaussian(rng, correlation)
    return {"x": x.round(1), "y": np.maximum(y, 0).round(1)}


def sparse(rng: Generator, correlation: float) -> dict[str, Any]:
    x, y = gaussian(rng, correlation)
    return {"x": np.maximum(x - 1.5, 0), "y": rng.poisson(np.exp(2 * y - 4))}


def heteroscedastic(rng: Generator, correlation: float) -> dict[str, Any]:
    x, y = gaussian(rng, correlation)
    z = rng.normal(size=N_ROWS)
    return {"x": x * np.exp(z), "y": y * np.exp(z), "given": z}


def labels(rng: Generator, correlation: float, both: bool = False) -> dict[str, Any]:
    x, y = gaussian(rng, correlation)
    return {"x": ksgmi.categorical(x.round()), "y": ksgmi.categorical(y.round()) if both else y}


def confounded(rng: Generator, correlation: float, width: int = 1) -> dict[str, Any]:
    x, y = gaussian(rng, correlation)
    z = rng.normal(size=(N_ROWS, width))
    cause = z.sum(axis=1) / math.sqrt(width)
    return {"x": np.sin(2 * cause) + x / 2, "y": cause**2 + y / 2, "given": z}


def confounded_vectors(rng: Generator, correlation: float) -> dict[str, Any]:
    x, y = np.stack([gaussian(rng, correlation) for _ in range(2)], axis=2)
    z = rng.normal(size=(N_ROWS, 2))
    cause = z.sum(axis=1, keepdims=True) / math.sqrt(2)
    return {"x": np.sin(2 * cause) + x / 2, "y": cause**2 + y / 2, "given": z}


def stratified(rng: Generator, correlation: float) -> dict[str, Any]:
    x, y = gaussian(rng, correlation)
    z = rng.integers(5, size=N_ROWS)
    return {"x": x + z, "y": y + z % 3, "given": ksgmi.categorical(z)}


def autocorrelated(rng: Generator, correlation: float, phi: float) -> dict[str, Any]:
    x, y = (autoregress(noise, phi) for noise in gaussian(rng, correlation, 2000))
    return {"x": x, "y": y, "null": "shift"}


CASES: dict[str, Case] = {
    "continuous": continuous,
    "tied": tied,
    "sparse": sparse,
    "label and number": labels,
    "two labels": partial(labels, both=True),
    "nonlinear confounder": confounded,
    "nonlinear confounder, 3 columns": partial(confounded, width=3),
    "nonlinear confounder, all 2 columns": confounded_vectors,
    "spread follows the condition": heteroscedastic,
    "label confounder": stratified,
    "AR(1), φ = 0.9, N = 2,000, shifted": partial(autocorrelated, phi=0.9),
    "AR(1), φ = 0.99, N = 2,000, shifted": partial(autocorrelated, phi=0.99),
}


def rejects(case: Case, correlation: float, rng: Generator) -> bool:
    test = ksgmi.independence_test(
        **case(rng, correlation), permutations=PERMUTATIONS, rng=rng, n_threads=1
    )
    return test.pvalue <= LEVEL


def tests(count: int) -> Table:
    table = Table(
        f"`independence_test` at the 5% level, N = {N_ROWS}, {PERMUTATIONS} permutations. False "
        f"positives are out of {2 * count:,} repetitions, and power at a correlation ρ out of "
        f"{count // 5:,}:"
    )
    for name, case in CASES.items():
        false_positives = repeat(partial(rejects, case, 0), 2 * count).mean()
        power = {
            f"power, ρ = {correlation}": percent(
                repeat(partial(rejects, case, correlation), count // 5).mean()
            )
            for correlation in (0.15, 0.3)
        }
        table.add({"data": name, "false positives": between(0, 0.07, false_positives), **power})
    return table


def discoveries(n_columns: int, n_related: int, messy: bool, rng: Generator) -> tuple[float, float]:
    """The share of false discoveries, and the share of the related columns that is found."""
    y, features = rng.normal(size=N_ROWS), rng.normal(size=(N_ROWS, n_columns))
    features[:, :n_related] += 0.25 * y[:, None]
    if messy:
        features[:, 0::3] = features[:, 0::3].round()
        features[:, 1::3][rng.random(features[:, 1::3].shape) < 0.3] = np.nan
    ranking = ksgmi.rank_features(features, y, permutations=PERMUTATIONS, rng=rng)
    is_related = ranking.features[ranking.qvalues <= LEVEL] < n_related
    return (~is_related).sum() / max(len(is_related), 1), is_related.sum() / max(n_related, 1)


def rankings(count: int) -> Table:
    table = Table(
        f"`rank_features` at q ≤ 0.05, N = {N_ROWS}, {count:,} repetitions. The target is 5% plus "
        "two standard errors of the measurement:"
    )
    for n_columns, n_related, messy in [
        (1000, 0, False),
        (1000, 1, False),
        (1000, 50, False),
        (15, 0, True),
        (15, 6, True),
    ]:
        shares, found = repeat(partial(discoveries, n_columns, n_related, messy), count).T
        limit = LEVEL + 2 * shares.std() / math.sqrt(count)
        rate = Result(percent(shares.mean()), f"≤ {100 * limit:.1f}", shares.mean() <= limit)
        table.add(
            {
                "data": "ties and gaps" if messy else "continuous",
                "columns": n_columns,
                "related": n_related,
                "false discovery rate": rate,
                "power": percent(found.mean()) if n_related else "",
            }
        )
    return table


def covers(n_rows: int, correlation: float, rng: Generator) -> tuple[bool, float]:
    interval = ksgmi.confidence_interval(*gaussian(rng, correlation, n_rows), rng=rng)
    truth = -math.log1p(-(correlation**2)) / 2
    return interval.low <= truth <= interval.high, interval.high - interval.low


def intervals(count: int) -> Table:
    table = Table(f"95% `confidence_interval` for Gaussian pairs, {count:,} repetitions:")
    for n_rows in (1000, 10_000):
        for correlation in (0.0, 0.3, 0.6):
            coverage, width = repeat(partial(covers, n_rows, correlation), count).mean(axis=0)
            table.add(
                {
                    "N": n_rows,
                    "ρ": correlation,
                    "coverage": between(0.92, 0.98, coverage),
                    "mean width": f"{width:.3f}",
                }
            )
    return table


def unrelated_series(estimate: Callable[..., float], phi: float, rng: Generator) -> float:
    return estimate(*(autoregress(noise, phi) for noise in gaussian(rng, 0, 2000)))


def time_series(count: int) -> Table:
    table = Table(
        f"The mean score of two independent AR(1) series, N = 2,000, {count:,} repetitions:"
    )
    checked = {
        "lagged_mutual_info": partial(ksgmi.lagged_mutual_info, lags=1),
        "transfer_entropy": ksgmi.transfer_entropy,
    }
    for phi in (0.5, 0.9, 0.99):
        plain = repeat(partial(unrelated_series, ksgmi.mutual_info, phi), count).mean()
        row: dict[str, Any] = {"φ": phi, "mutual_info": f"{plain:.3f}"}
        for name, estimate in checked.items():
            mean = repeat(partial(unrelated_series, estimate, phi), count).mean()
            row[name] = Result(f"{mean:.3f}", "within 0.05 of 0", abs(mean) <= 0.05)
        table.add(row)
    return table


def weighted(count: int) -> Table:
    chances: dict[str, Callable[[Generator, Array, Array], Array]] = {
        "lognormal, σ = 0.5": lambda rng, x, y: rng.lognormal(0, 0.5, len(x)),
        "lognormal, σ = 1": lambda rng, x, y: rng.lognormal(0, 1, len(x)),
        "6 to 1, by x + y": lambda rng, x, y: np.where(x + y > 0, 6, 1),
        "6 to 1, by x y": lambda rng, x, y: np.where(x * y > 0, 6, 1),
        "6 to 1, in the tails": lambda rng, x, y: np.where(np.maximum(x**2, y**2) > 1.7, 1, 6),
    }

    def trial(chance: Callable[..., Array], correlation: float, rng: Generator) -> list[float]:
        x, y = gaussian(rng, correlation, 20 * N_ROWS)
        odds = chance(rng, x, y)
        rows = rng.choice(len(x), N_ROWS, replace=False, p=odds / odds.sum())
        x, y, w = x[rows], y[rows], 1 / odds[rows]
        with warnings.catch_warnings(action="ignore", category=ksgmi.DataWarning):
            test = ksgmi.independence_test(x, y, weights=w, permutations=PERMUTATIONS, rng=rng)
        products = w * (x - np.average(x, weights=w)) * (y - np.average(y, weights=w))
        return [test.pvalue <= LEVEL, products.sum() ** 2 > 3.84 * (products @ products)]

    table = Table(
        f"`independence_test` with weights, on {count} samples of {N_ROWS} rows. Power is for a "
        "correlation of 0.2, beside that of a weighted test for a line alone:"
    )
    for name, chance in chances.items():
        level, _ = repeat(partial(trial, chance, 0), count).mean(axis=0)
        power, linear = repeat(partial(trial, chance, 0.2), count).mean(axis=0)
        row = {"weights": name, "rejected if independent": between(0, 0.07, level)}
        table.add(row | {"power": percent(power), "linear test": percent(linear)})
    return table


def run(effort: Effort) -> Iterator[Table]:
    """A quick run has too few repetitions for its rates to be held to the targets."""
    count = 25 if effort.quick else 500
    yield compare_power(count // 5)
    for measure in (tests, rankings, intervals, weighted, time_series):
        yield measure(count)
