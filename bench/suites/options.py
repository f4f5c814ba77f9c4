"""A matrix under other estimator options."""

from collections.abc import Iterator

import data
import ours
import peers
from harness import Effort
from report import Table, at_least

COLUMNS_BY_ROWS = {10**3: 64, 10**4: 32, 10**5: 16}
CASES = [
    # algorithm, k, target
    (2, 3, 60),
    (1, 10, 30),
    (1, 100, 10),
]


def run(effort: Effort) -> Iterator[Table]:
    table = Table("scikit-learn runs its only algorithm, the first, with the same k:")
    for algorithm, k, target in CASES:
        for n_rows in effort.sizes(*COLUMNS_BY_ROWS):
            columns = data.gaussian(n_rows, COLUMNS_BY_ROWS[n_rows])
            ns = effort.race(
                {
                    "ksgmi": ours.matrix(columns, algorithm=algorithm, k=k),
                    "scikit-learn": peers.sklearn_matrix(columns, k),
                }
            )
            speedup = at_least(target, ns["scikit-learn"] / ns["ksgmi"])
            table.add({"algorithm": algorithm, "k": k, "N": n_rows, **ns, "speed-up": speedup})
    yield table
