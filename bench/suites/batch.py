"""All pairs of a table's columns, as a matrix and as a list of pairs."""

from collections.abc import Iterator

import data
import ours
import peers
from harness import Effort
from report import Cell, Table, at_least, times

COLUMNS_BY_ROWS = {150: 200, 1300: 100, 23_000: 56, 10**5: 46}
PARMIGENE_TARGETS = {150: 45, 1300: 60, 23_000: 80, 10**5: 15}
SKLEARN_TARGET = 100


def run(effort: Effort) -> Iterator[Table]:
    timings = Table("Time:")
    speedups = Table("Speed-up over each peer:")
    for n_rows in effort.sizes(*COLUMNS_BY_ROWS):
        table = data.gaussian(n_rows, COLUMNS_BY_ROWS[n_rows])
        functions = {"matrix": ours.matrix(table), "pairs": ours.pairs(table)}
        rivals = peers.matrix_timers(table)
        ns = effort.race(functions | rivals)

        timings.add({"N": n_rows, "pair count": data.count_pairs(table.shape[1]), **ns})
        for function in functions:
            ratios = {peer: _judge(peer, n_rows, ns[peer] / ns[function]) for peer in rivals}
            speedups.add({"N": n_rows, "function": function, **ratios})
    yield timings
    yield speedups


def _judge(peer: str, n_rows: int, ratio: float) -> Cell:
    targets = {"parmigene": PARMIGENE_TARGETS[n_rows], "scikit-learn": SKLEARN_TARGET}
    return at_least(targets[peer], ratio) if peer in targets else times(ratio)
