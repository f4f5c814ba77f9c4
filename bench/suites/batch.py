"""All pairs of a table's columns, as a matrix and as a list of pairs."""

from collections.abc import Iterator

import data
import ours
import peers
from harness import Effort
from report import Cell, Table, at_least, times

COLUMNS_BY_ROWS = {100: 200, 10**3: 100, 10**4: 64, 10**5: 46}
TARGETS = {"parmigene": 15, "scikit-learn": 100}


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
            ratios = {peer: _judge(peer, ns[peer] / ns[function]) for peer in rivals}
            speedups.add({"N": n_rows, "function": function, **ratios})
    yield timings
    yield speedups


def _judge(peer: str, ratio: float) -> Cell:
    return at_least(TARGETS[peer], ratio) if peer in TARGETS else times(ratio)
