"""One pair of variables per call, where no sort is shared and fixed costs count in full."""

from collections.abc import Iterator

import data
import ours
import peers
from harness import Effort
from report import Table, at_least, times

TARGET_BY_ROWS = {100: 30, 10**3: 40, 10**4: 40, 10**5: 40, 10**6: 40}


def run(effort: Effort) -> Iterator[Table]:
    table = Table("Time and speed-up:")
    for n_rows in effort.sizes(*TARGET_BY_ROWS):
        x, y = data.split(data.gaussian(n_rows, 2), 1, 1)
        ns = effort.race(
            {
                "ksgmi": ours.mutual_info(x, y),
                "scikit-learn": peers.sklearn_pair(x, y),
                "ennemi": peers.ennemi_mutual_info(x, y),
            }
        )
        speedups = {
            "over scikit-learn": at_least(TARGET_BY_ROWS[n_rows], ns["scikit-learn"] / ns["ksgmi"]),
            "over ennemi": times(ns["ennemi"] / ns["ksgmi"]),
        }
        table.add({"N": n_rows, **ns, **speedups})
    yield table
