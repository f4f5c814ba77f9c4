"""Two threads against one."""

from collections.abc import Callable, Iterator
from functools import partial

import data
import ksgmi
import ours
from harness import Effort, Timer
from report import Cell, Table, at_least


def run(effort: Effort) -> Iterator[Table]:
    table = Table("Time and speed-up:")
    for n_rows, n_columns in [(10**3, 100), (10**4, 64)]:
        work = partial(ours.matrix, data.gaussian(n_rows, n_columns))
        table.add({"work": "matrix", "N": n_rows, **scaling(effort, work, target=1.8)})
    for n_rows in effort.sizes(10**4, 10**5):
        work = partial(ours.scores, *data.split(data.gaussian(n_rows, 101), 100, 1))
        table.add({"work": "scores", "N": n_rows, **scaling(effort, work, target=1.8)})
    for n_rows in effort.sizes(10**5, 10**6):
        work = partial(ours.mutual_info, *data.split(data.gaussian(n_rows, 2), 1, 1))
        table.add({"work": "one pair", "N": n_rows, **scaling(effort, work, target=1.5)})
    yield table


def scaling(effort: Effort, make_timer: Callable[..., Timer], target: float) -> dict[str, Cell]:
    """Time `make_timer(n_threads=...)` on one thread and on two."""
    if ksgmi.show_config(mode="dicts")["n_threads"] < 2:
        return {"speed-up": "skipped: only one thread is available"}
    ns = effort.race({"1 thread": make_timer(n_threads=1), "2 threads": make_timer(n_threads=2)})
    return {**ns, "speed-up": at_least(target, ns["1 thread"] / ns["2 threads"])}
