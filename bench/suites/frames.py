"""Tables as they are loaded, against clean arrays."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import data
import ours
from harness import Effort
from report import Table, at_most

COLUMNS_BY_ROWS = {
    "scores": {100: 20_000, 10**3: 100, 10**5: 50},
    "matrix": {10**3: 100, 10**4: 32},
}


def run(effort: Effort) -> Iterator[Table]:
    yield _compare(effort, "DataFrame", _as_frame, target=1.2)
    yield _compare(effort, "5% missing", lambda t: data.with_missing_cells(t, 0.05), target=3)
    yield _text(effort)


def _as_frame(table: data.Array) -> pd.DataFrame:
    return pd.DataFrame(table).add_prefix("column ")


def _text(effort: Effort) -> Table:
    table = Table("A wide frame of text:")
    numbers, y = data.split(data.gaussian(200, 20_001), 20_000, 1)
    genotypes = np.array(["AA", "AB", "BB"])[np.digitize(numbers, [-0.5, 0.5])]
    frames = {"numbers": _as_frame(numbers), "text": _as_frame(genotypes)}
    ns = effort.race({name: ours.scores(frame, y) for name, frame in frames.items()})
    table.add({"N": 200, "columns": 20_000, **ns, "cost": at_most(5, ns["text"] / ns["numbers"])})
    return table


def _compare(
    effort: Effort, form: str, convert: Callable[[data.Array], Any], target: float
) -> Table:
    table = Table(f"{form}:")
    for work, columns_by_rows in COLUMNS_BY_ROWS.items():
        for n_rows in effort.sizes(*columns_by_rows):
            n_columns = columns_by_rows[n_rows]
            array, y = data.split(data.gaussian(n_rows, n_columns + 1), n_columns, 1)
            ns = effort.race(
                {
                    name: ours.scores(features, y) if work == "scores" else ours.matrix(features)
                    for name, features in [("clean array", array), (form, convert(array))]
                }
            )
            cost = at_most(target, ns[form] / ns["clean array"])
            table.add({"work": work, "N": n_rows, "columns": n_columns, **ns, "cost": cost})
    return table
