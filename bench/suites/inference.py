"""What significance costs, against the estimates that it is made of and against tigramite."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

import data
import ksgmi
import ours
from data import Array
from harness import Effort, Timer, timer
from peers import K
from report import Table, at_least, at_most


def permutations(effort: Effort) -> Table:
    table = Table("`independence_test` against `mutual_info_pairs` on as many pairs:")
    for n_rows in effort.sizes(200, 10**3, 10**4, 10**5):
        columns = data.gaussian(n_rows, 46 if n_rows <= 10**4 else 15, correlation=0)
        count = data.count_pairs(columns.shape[1])
        x, y = data.split(columns, 1, 1)
        ns = effort.race(
            {
                "test": ours.call(ksgmi.independence_test, x, y, permutations=count, n_pairs=count),
                "pairs": ours.pairs(columns),
            }
        )
        cost = at_most(1.3, ns["test"] / ns["pairs"])
        table.add({"N": n_rows, "permutations": count, **ns, "cost": cost})
    return table


def tigramite_test(x: Array, y: Array, given: Array, count: int) -> Timer:
    from tigramite.independence_tests.cmiknn import CMIknn

    test = CMIknn(knn=K, sig_samples=count, workers=1, seed=0)
    run = partial(test.run_test_raw, x[:, None], y[:, None], given.reshape(len(x), -1))
    run()  # numba compiles on the first call
    return timer(run, len(x), count)


def conditional(effort: Effort) -> Table:
    count = 99
    table = Table(f"The conditional test against tigramite's CMIknn, {count} permutations each:")
    has_peer = find_spec("tigramite") is not None and find_spec("numba") is not None
    if not has_peer:
        table.caption += " (tigramite is skipped: it needs `pip install tigramite numba`)"
    for n_rows in effort.sizes(500, 2000, quick_limit=500):
        for width in (1, 3):
            x, y, given = data.split(data.gaussian(n_rows, 2 + width), 1, 1, width)
            timers = {
                "ksgmi": ours.call(
                    ksgmi.independence_test, x, y, given=given, permutations=count, n_pairs=count
                )
            }
            if has_peer:
                timers["tigramite"] = tigramite_test(x, y, given, count)
            ns = effort.race(timers)
            speedup = {"speed-up": at_least(15, ns["tigramite"] / ns["ksgmi"])} if has_peer else {}
            table.add({"N": n_rows, "columns given": width, **ns, **speedup})
    return table


def ranking(effort: Effort) -> Table:
    n_columns = 5000
    table = Table(f"`rank_features` against `mutual_info_scores`, on {n_columns:,} columns:")
    for n_rows in effort.sizes(500, 5000, quick_limit=500):
        for n_related in (0, 1, 50):
            columns = data.gaussian(n_rows, n_columns + 1, correlation=0)
            features, target = data.split(columns, n_columns, 1)
            features[:, :n_related] += target[:, np.newaxis]
            ns = effort.race(
                {
                    "ranking": ours.call(ksgmi.rank_features, features, target, n_pairs=n_columns),
                    "scores": ours.scores(features, target),
                }
            )
            cost = at_most(5, ns["ranking"] / ns["scores"])
            table.add({"N": n_rows, "related columns": n_related, **ns, "cost": cost})
    return table


def run(effort: Effort) -> Iterator[Table]:
    for measure in (permutations, conditional, ranking):
        yield measure(effort)
