"""The cost of interactions, and the level, power and cost of maps, in CPU time on one thread."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from scipy.stats import binom

import ksgmi
import numba_peers
from data import Array
from harness import Effort, cpu_timed, in_fresh_process, peak_resident_bytes
from report import Cell, Result, Table, at_least, at_most

ALPHA, FEW_DRAWS = 0.05, 199
RESPONDING = np.s_[1, 15:35]


def run(effort: Effort) -> Iterator[Table]:
    has_frites = numba_peers.ARE_INSTALLED and numba_peers.call(numba_peers.has_frites)
    if not has_frites:
        print(f"\nfrites {numba_peers.SKIPPED}")
    yield interactions()
    yield level(20 if effort.quick else 400)
    yield power(5 if effort.quick else 100, has_frites)
    yield cost(8 if effort.quick else 64, has_frites)


def interactions() -> Table:
    table = Table(
        "Milliseconds per pair of `interaction_matrix`, and of `mutual_info` on each pair."
    )
    for n, p in (200, 40), (2000, 40), (20_000, 12):
        X, noise = np.split(np.random.default_rng(0).normal(size=(n, p + 1)), [p], axis=1)
        y, pairs = X[:, 0] * X[:, 1] + noise[:, 0], list(combinations(range(p), 2))
        ours = cpu_timed(_interactions, X, y)[1] * 1e3 / len(pairs)
        plain = sum(cpu_timed(_plain, X[:, pair], y)[1] for pair in pairs) * 1e3 / len(pairs)
        table.add({"rows": n, "columns": p, "matrix": ours, "plain": plain})
        table.rows[-1]["ratio"] = at_most(1, ours / plain)
    return table


def _interactions(X: Array, y: Array) -> object:
    return ksgmi.interaction_matrix(X, y, n_threads=1)


def _plain(x: Array, y: Array) -> float:
    return ksgmi.mutual_info(x, y, n_threads=1)


def smooth_noise(rng: Generator, *shape: int) -> Array:
    noise = gaussian_filter1d(rng.normal(size=shape), 2, mode="wrap")
    return np.asarray(noise / noise.std())


def _trials(rng: Generator) -> dict[str, Any]:
    return {"data": smooth_noise(rng, 100, 3, 12), "y": rng.normal(size=100)}


def _dated(phi: float) -> Callable[[Generator], dict[str, Any]]:
    def case(rng: Generator) -> dict[str, Any]:
        data, y = (
            lfilter([1], [1, -phi], each, axis=0)[200:]
            for each in (smooth_noise(rng, 500, 3, 12), rng.normal(size=500))
        )
        days = {"time": np.arange(300).astype("datetime64[D]")}
        return {"data": xr.DataArray(data, days, ("time", "lat", "lon")), "y": y}

    return case


def _seasonal(rng: Generator) -> dict[str, Any]:
    data, y = _dated(0.9)(rng).values()
    season = 3 * np.sin(np.arange(300) * np.pi / 6)
    return {"data": data + season[:, None, None], "y": y + season, "given": season}


def _confounded(shape: Callable[[Array], Array]) -> Callable[[Generator], dict[str, Any]]:
    def case(rng: Generator) -> dict[str, Any]:
        z, noise = rng.normal(size=(2, 150))
        data = smooth_noise(rng, 150, 2, 8) + shape(z)[:, None, None]
        return {"data": data, "y": noise + shape(z), "given": z}

    return case


def _heteroscedastic(rng: Generator) -> dict[str, Any]:
    z, noise = rng.normal(size=(2, 150))
    data = smooth_noise(rng, 150, 2, 8) * np.exp(z / 2)[:, None, None]
    return {"data": data, "y": noise * np.exp(z / 2), "given": z}


def _units(rng: Generator) -> dict[str, Any]:
    unit = np.arange(160) // 4
    data = smooth_noise(rng, 40, 3, 12)[unit] + smooth_noise(rng, 160, 3, 12) / 2
    return {"data": data, "y": rng.normal(size=40)[unit], "groups": unit}


def _selected(rng: Generator) -> dict[str, Any]:
    data, y = smooth_noise(rng, 300, 3, 12), rng.normal(size=300)
    chances = np.where(data[:, 1, 5] * y > 0, 1, 0.3)
    kept = rng.random(300) < chances
    return {"data": data[kept], "y": y[kept], "weights": 1 / chances[kept]}


def _subjects(effect: float) -> Callable[[Generator], dict[str, Any]]:
    def case(rng: Generator) -> dict[str, Any]:
        subject = np.arange(400) // 50
        y, levels = rng.normal(size=400), rng.normal(size=8)[subject]
        data = smooth_noise(rng, 400, 3, 12) + levels[:, None, None]
        data[:50, 1] += effect * y[:50, None]
        return {"data": data, "y": y + levels, "subjects": subject}

    return case


NULLS = {
    "trials": _trials,
    "dated, AR(1) at 0.9": _dated(0.9),
    "dated, AR(1) at 0.98": _dated(0.98),
    "dated random walks": _dated(1),
    "dated, AR(1) at 0.9, given a season": _seasonal,
    "given a linear driver": _confounded(lambda z: 2 * z),
    "given a curved driver": _confounded(lambda z: 2 * np.sin(2 * z)),
    "given a driver that sets the spread": _heteroscedastic,
    "groups of 4 rows": _units,
    "weights that undo a selection": _selected,
    "8 subjects with levels of their own": _subjects(0),
    "one of 8 subjects responds": _subjects(0.5),
    "one of 8 responds strongly": _subjects(2),
}


def level(n_runs: int) -> Table:
    table = Table(f"Share of {n_runs} maps with any p ≤ {ALPHA}, where none is due.")
    most = binom.ppf(0.99, n_runs, ALPHA) / n_runs
    for name, case in NULLS.items():
        rng = np.random.default_rng(0)
        maps = (
            ksgmi.mutual_info_map(**case(rng), permutations=FEW_DRAWS, rng=rng, k=3, n_threads=1)
            for _ in range(n_runs)
        )
        share = np.mean([each.pvalues.min() <= ALPHA for each in maps])
        table.add({"data": name, "share": Result(f"{share:.3f}", f"≤ {most:.3f}", share <= most)})
    return table


# The response to a standard normal variable, and whether the target is only that variable's sign.
RESPONSES: dict[str, tuple[Callable[[Array], Array], bool]] = {
    "linear, weaker": (lambda y: 0.2 * y, False),
    "linear": (lambda y: 0.28 * y, False),
    "two classes": (lambda y: 0.24 * np.sign(y), True),
    "U-shaped": (lambda y: 0.28 * y**2, False),
    "tuning curve": (lambda y: 0.7 * np.sin(3 * y), False),
}


def _map(data: Array, y: Array, permutations: int) -> Array:
    """With named channels, so that clusters are along time only, as frites' are."""
    names = {"channel": [f"{each:03}" for each in range(data.shape[1])]}
    named = xr.DataArray(data, names, ("trial", "channel", "time"))
    return np.asarray(
        ksgmi.mutual_info_map(named, y, permutations=permutations, n_threads=1).pvalues
    )


def power(n_runs: int, has_frites: bool) -> Table:
    table = Table(f"Share of {n_runs} responses found, in 120 trials × 4 channels × 50 times.")
    for name, (response, is_class) in RESPONSES.items():
        rng, studies = np.random.default_rng(0), []
        for y in rng.normal(size=(n_runs, 120)):
            data = smooth_noise(rng, 120, 4, 50)
            data[:, *RESPONDING] += response(y)[:, None]
            studies.append((data, (y > 0).astype(int) if is_class else y))
        ours = _share_found([_map(*each, FEW_DRAWS) for each in studies])
        row: dict[str, Cell] = {"response": name, "ksgmi": ours}
        if has_frites:
            theirs = _share_found(
                numba_peers.call(numba_peers.frites_pvalues, studies, FEW_DRAWS)[0]
            )
            row["frites"] = theirs
            row["lead"] = Result(f"{ours - theirs:+.2f}", "≥ −0.05", ours - theirs > -0.0501)
        table.add(row)
    return table


def _share_found(maps: list[Array]) -> float:
    return float(np.mean([pvalues[RESPONDING].min() <= ALPHA for pvalues in maps]))


def _recording(n_channels: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    data, y = smooth_noise(rng, 200, n_channels, 300), rng.normal(size=200)
    data[:, 5, 100:150] += 0.3 * y[:, None]
    return data, y


def _seconds_and_bytes(n_channels: int) -> tuple[float, int]:
    return cpu_timed(_map, *_recording(n_channels), 999)[1], peak_resident_bytes()


def cost(n_channels: int, has_frites: bool) -> Table:
    seconds, peak = in_fresh_process(_seconds_and_bytes, n_channels, OPENBLAS_NUM_THREADS="1")
    row: dict[str, Cell] = {"seconds": seconds, "process": at_most(1000, peak / 1e6, " MB")}
    if has_frites:
        theirs = numba_peers.call(numba_peers.frites_pvalues, [_recording(n_channels)], 999)[1]
        row |= {"frites' seconds": theirs, "speed-up": at_least(10, theirs / seconds)}
    return Table(f"200 trials × {n_channels} channels × 300 times, with 999 permutations.", [row])
