"""Every column of a table against one target."""

from collections.abc import Iterator

import numpy as np

import data
import ours
import peers
from harness import Effort
from report import Table, at_least

N_FEATURES = 50
LABELS = np.array(["low", "middle", "high"])


def run(effort: Effort) -> Iterator[Table]:
    table = Table(f"{N_FEATURES} features; scikit-learn gets labels as integers, its fastest form:")
    for n_rows in effort.sizes(10**3, 10**4, 10**5):
        features, numbers = data.split(data.gaussian(n_rows, N_FEATURES + 1), N_FEATURES, 1)
        classes = data.classes(numbers, len(LABELS))
        for kind, our_target, their_target in [
            ("numeric", numbers, numbers),
            ("integer classes", classes, classes),
            ("text labels", LABELS[classes], classes),
        ]:
            ns = effort.race(
                {
                    "ksgmi": ours.scores(features, our_target),
                    "scikit-learn": peers.sklearn_scores(features, their_target),
                }
            )
            speedup = at_least(60, ns["scikit-learn"] / ns["ksgmi"])
            table.add({"N": n_rows, "target": kind, **ns, "speed-up": speedup})
    yield table
