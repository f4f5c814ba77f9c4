"""What significance costs, against the estimates that it is made of and against tigramite."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

import data
import ksgmi
import numba_peers
import ours
from harness import Effort, timer
from peers import K
from report import Table, at_least, at_most

AWKWARD = {
    "tie-free": np.asarray,
    "rounded": partial(np.round, decimals=1),
    "gaps": partial(data.with_missing_cells, share=0.07),
}
RANKED = AWKWARD | {
    "labels": lambda table: ksgmi.categorical(
        (table * np.linspace(0.3, 5, table.shape[1])).round()
    ),
    "sparse counts": lambda table: np.random.default_rng(0).poisson(
        np.exp(table + np.linspace(-6, 0, table.shape[1]))
    ),
}


def permutations(effort: Effort) -> Table:
    table = Table("`independence_test` at k = 3 against `mutual_info_pairs` on as many pairs:")
    for n_rows in effort.sizes(200, 10**3, 10**4, 10**5):
        columns = data.gaussian(n_rows, 46 if n_rows <= 10**4 else 15, correlation=0)
        count = data.count_pairs(columns.shape[1])
        x, noise = data.split(columns, 1, 1)
        y = x + noise  # on plain noise the test would end early
        ns = effort.race(
            {
                "test": ours.call(
                    ksgmi.independence_test, x, y, k=K, permutations=count, n_pairs=count
                ),
                "pairs": ours.pairs(columns),
            }
        )
        cost = at_most(1.3, ns["test"] / ns["pairs"])
        table.add({"N": n_rows, "permutations": count, **ns, "cost": cost})
    return table


def conditional(effort: Effort) -> Table:
    count = 99
    table = Table(f"The conditional test against tigramite's CMIknn, {count} permutations each:")
    has_peer = numba_peers.ARE_INSTALLED
    if not has_peer:
        table.caption += f" (CMIknn is {numba_peers.SKIPPED})"
    for n_rows in effort.sizes(500, 2000, quick_limit=500):
        for width in (1, 3):
            x, y, given = data.split(data.gaussian(n_rows, 2 + width), 1, 1, width)
            timers = {
                "ksgmi": ours.call(
                    ksgmi.independence_test, x, y, given=given, permutations=count, n_pairs=count
                )
            }
            if has_peer:
                timers["tigramite"] = partial(
                    numba_peers.call, numba_peers.cmiknn_timing, x, y, given, K, count
                )
            ns = effort.race(timers)
            speedup = {"speed-up": at_least(15, ns["tigramite"] / ns["ksgmi"])} if has_peer else {}
            table.add({"N": n_rows, "columns given": width, **ns, **speedup})
    return table


def ranking(effort: Effort) -> Table:
    n_columns = 5000
    table = Table(f"`rank_features` against its own scores, on {n_columns:,} columns:")
    for n_rows in effort.sizes(500, 5000, quick_limit=500):
        for n_related in (0, 1, 50):
            columns = data.gaussian(n_rows, n_columns + 1, correlation=0)
            features, target = data.split(columns, n_columns, 1)
            features[:, :n_related] += target[:, np.newaxis]
            ns = effort.race(
                {
                    "ranking": ours.call(ksgmi.rank_features, features, target, n_pairs=n_columns),
                    "scores": ours.scores(features, target, k="auto"),
                }
            )
            cost = at_most(5, ns["ranking"] / ns["scores"])
            table.add({"N": n_rows, "related columns": n_related, **ns, "cost": cost})
    return table


def auto(effort: Effort) -> Table:
    table = Table('k="auto" against k = 3:')
    for n_rows, n_columns in [(100, 100), (10**3, 60), (10**4, 24)]:
        for name, make in AWKWARD.items():
            features, target = data.split(data.gaussian(n_rows, n_columns + 1), n_columns, 1)
            works = {"matrix": ours.matrix, "scores": partial(ours.scores, target=target)}
            ns = effort.race(
                {(work, k): works[work](make(features), k=k) for work in works for k in (3, "auto")}
            )
            costs = {work: at_most(2, ns[work, "auto"] / ns[work, 3]) for work in works}
            table.add({"N": n_rows, "data": name, **costs})
    return table


def awkward_ranking(effort: Effort) -> Table:
    table = Table("`rank_features` on awkward columns, against tie-free ones; three are related:")
    for n_rows, n_columns in [(500, 1000), (10**3, 30), (10**4, 50)]:
        features = data.gaussian(n_rows, n_columns + 1, correlation=0)
        target = features[:, :3].sum(axis=1) + features[:, -1]
        ns = effort.race(
            {
                name: timer(
                    partial(ksgmi.rank_features, make(features[:, :-1]), target, n_threads=1),
                    n_rows,
                )
                for name, make in RANKED.items()
            }
        )
        costs = {name: at_most(4, ns[name] / ns["tie-free"]) for name in list(RANKED)[1:]}
        table.add({"N": n_rows, "columns": n_columns, **costs})
    return table


def all_pairs(effort: Effort) -> Table:
    table = Table("`rank_pairs` against the matrix at the same k, where every pair is related:")
    for n_rows, n_columns in [(300, 300), (2000, 120)]:
        columns, costs = data.gaussian(n_rows, n_columns), {}
        for k in (3, "auto"):
            functions = ksgmi.rank_pairs, ksgmi.mutual_info_matrix
            ranked, matrix = effort.race(
                {each: ours.call(each, columns, k=k) for each in functions}
            ).values()
            costs[f"k = {k}"] = at_most(1.5, ranked / matrix)
        table.add({"N": n_rows, "columns": n_columns, **costs})
    return table


def cells_by_genes(effort: Effort) -> Table:
    n_rows, n_columns = (1000, 2000) if effort.quick else (10_000, 20_000)
    rng = np.random.default_rng(0)
    counts = sparse.random_array(
        (n_rows, n_columns),
        density=0.05,
        format="csc",
        rng=rng,
        data_sampler=partial(rng.geometric, 0.5),
    )
    types = ksgmi.categorical(rng.integers(8, size=n_rows))
    seconds = timer(partial(ksgmi.rank_features, counts, types, n_threads=1), 10**9)()
    table = Table("`rank_features` on sparse counts, 5% filled, against eight classes:")
    table.add({"N": n_rows, "columns": n_columns, "time": at_most(20, seconds, " s")})
    return table


def run(effort: Effort) -> Iterator[Table]:
    for measure in (
        auto,
        permutations,
        conditional,
        ranking,
        awkward_ranking,
        all_pairs,
        cells_by_genes,
    ):
        yield measure(effort)
