"""Real tables, ties, gaps, zeros and wide windows, against tie-free data under the defaults."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets

import data
import ksgmi
import ours
import peers
from harness import Effort, timer
from report import Table, at_least, at_most

REAL_TABLES = {
    "breast cancer": datasets.load_breast_cancer,
    "diabetes": datasets.load_diabetes,
    "digits": datasets.load_digits,
    "wine": datasets.load_wine,
}


def run(effort: Effort) -> Iterator[Table]:
    with warnings.catch_warnings(action="ignore", category=ksgmi.DataWarning):
        yield _real(effort)
        yield _associations(effort)
        yield _made_up(effort)
        yield _sparse_scores(effort)
        yield _windows(effort)


def _real(effort: Effort) -> Table:
    table = Table("The matrix of each of scikit-learn's tables:")
    for name, load in REAL_TABLES.items():
        values = load().data
        ns = effort.race(
            {
                "ksgmi": ours.matrix(values),
                "tie-free": ours.matrix(data.gaussian(*values.shape)),
                'k="auto"': ours.matrix(values, k="auto"),
                "scikit-learn": peers.sklearn_matrix(values),
            }
        )
        table.add(
            {
                "table": name,
                "N": len(values),
                "columns": values.shape[1],
                **ns,
                "against tie-free": at_most(1.5, ns["ksgmi"] / ns["tie-free"]),
                "speed-up": at_least(100, ns["scikit-learn"] / ns["ksgmi"]),
            }
        )
    return table


def _associations(effort: Effort) -> Table:
    n_rows, n_columns = (1000, 12) if effort.quick else (3000, 40)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    frame = pd.DataFrame(np.exp(values).round(2)).add_prefix("c")
    for name in frame.columns[::2]:
        frame[name] = pd.qcut(frame[name], rng.integers(2, 12)).astype(str).astype(object)
    frame = frame.mask(rng.random(frame.shape) < 0.02)
    calls = {"ksgmi": partial(ksgmi.association_matrix, n_threads=1), **peers.associations()}
    ns = effort.race({name: timer(partial(call, frame), 1) for name, call in calls.items()})

    table = Table(f"Associations of {n_rows:,} × {n_columns}, half of them labels, with 2% gaps:")
    for name in ("ksgmi", "dython", "phik"):
        row = {"library": name, "seconds": ns[name] / 1e9 if name in ns else "not installed"}
        is_timed_peer = name in ns and name != "ksgmi"
        table.add(
            row | ({"speed-up": at_least(30, ns[name] / ns["ksgmi"])} if is_timed_peer else {})
        )
    return table


def _made_up(effort: Effort) -> Table:
    table = Table("A matrix, as a multiple of the time for tie-free data of its shape:")
    for n_rows, n_columns in [(3000, 60), (20_000, 40)][: 1 if effort.quick else 2]:
        plain = data.gaussian(n_rows, n_columns)
        prices, gappy = np.exp(1 + plain / 2).round(2), data.with_missing_cells(plain, 0.075)
        cases: dict[str, tuple[Any, dict[str, Any], float]] = {
            "prices to the cent": (prices, {}, 1.5),
            "integers to 1,000": (data.classes(plain, 1000), {}, 1.5),
            "7.5% gaps": (gappy, {}, 1.5),
            "7.5% gaps as values": (gappy, {"nan_policy": "category"}, 1.5),
            "prices with 7.5% gaps": (data.with_missing_cells(prices, 0.075), {}, 1.5),
            "sparse, 0.5% filled": (_sparse(n_rows, n_columns, 0.005), {}, 0.1),
            "Cauchy, z-scores": (data.heavy_tailed(*plain.shape), {"scale": "standard"}, 2.5),
        }
        timers = {name: ours.matrix(each, **options) for name, (each, options, _) in cases.items()}
        ns = effort.race(timers | {"tie-free": ours.matrix(plain)})
        for name, (_, _, target) in cases.items():
            ratio = at_most(target, ns[name] / ns["tie-free"])
            table.add({"data": name, "N": n_rows, "time": ns[name], "ratio": ratio})
    return table


def _sparse(n_rows: int, n_columns: int, filled: float) -> sparse.csr_array:
    rng = np.random.default_rng(0)
    shape = n_rows, n_columns
    return sparse.csr_array(rng.exponential(size=shape) * (rng.random(shape) < filled))


def _sparse_scores(effort: Effort) -> Table:
    cells = _sparse(10_000, 1000, 0.05)
    target = data.gaussian(10_000, 1)[:, 0]
    targets = {"number": target, "label": ksgmi.categorical(data.classes(target, 8))}
    table = Table("The scores of 10,000 rows by 1,000 sparse columns, 5% filled:")
    table.add(effort.race({name: ours.scores(cells, each) for name, each in targets.items()}))
    return table


def _windows(effort: Effort) -> Table:
    table = Table("Two random walks with `theiler=N/10`, and what ten times the rows cost:")
    sizes = effort.sizes(2000, 20_000, 200_000, quick_limit=20_000)
    timers = {}
    for n_rows in sizes:
        walks = data.gaussian(n_rows, 2).cumsum(axis=0).T
        estimate = partial(ksgmi.mutual_info, *walks, theiler=n_rows // 10, n_threads=1)
        timers[n_rows] = timer(estimate, n_rows)
    ns = effort.race(timers)
    for n_rows in sizes[1:]:
        growth = at_most(20, 10 * ns[n_rows] / ns[n_rows // 10])
        table.add({"N": n_rows, "time": ns[n_rows], "growth": growth})
    return table
