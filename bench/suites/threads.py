"""Two threads against one, on an idle machine and on a busy one."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from time import perf_counter

import data
import ksgmi
import ours
from harness import Effort, Timer
from report import Cell, Table, at_least, at_most

N_BUSY_PROCESSES = 10


def run(effort: Effort) -> Iterator[Table]:
    table = Table("Time and speed-up:")
    for n_rows, n_columns in [(10**3, 100), (10**4, 64)]:
        work = partial(ours.matrix, data.gaussian(n_rows, n_columns))
        table.add({"work": "matrix", "N": n_rows, **scaling(effort, work, target=1.8)})
    for n_rows in effort.sizes(10**4, 10**5):
        work = partial(ours.scores, *data.split(data.gaussian(n_rows, 101), 100, 1))
        table.add({"work": "scores", "N": n_rows, **scaling(effort, work, target=1.8)})
    for n_rows in effort.sizes(10**5, 600_000, 10**6):
        work = partial(ours.mutual_info, *data.split(data.gaussian(n_rows, 2), 1, 1))
        table.add({"work": "one pair", "N": n_rows, **scaling(effort, work, target=1.5)})
    yield table
    yield _beside_busy_processes(effort)


def _beside_busy_processes(effort: Effort) -> Table:
    """Stalls are the point here, so this takes the mean time and not the best."""
    x, y, z = data.split(data.gaussian(20_000, 3), 1, 1, 1)
    features, target = data.split(data.gaussian(2000, 41), 40, 1)
    calls = {
        "one pair": partial(ksgmi.mutual_info, x, y),
        "with a condition": partial(ksgmi.mutual_info, x, y, given=z),
        "selection": partial(ksgmi.select_features, features, target, 3),
    }
    table = Table(f"Beside {N_BUSY_PROCESSES} busy processes, the default against one thread:")
    with ExitStack() as stack:
        for _ in range(N_BUSY_PROCESSES):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        for name, call in calls.items():
            one, default = (
                _mean_seconds(partial(call, n_threads=n_threads), 10 * effort.budget_seconds)
                for n_threads in (1, None)
            )
            table.add({"work": name, "time": at_most(1.25, default / one)})
    return table


def _mean_seconds(call: Callable[[], object], budget: float) -> float:
    start, count = perf_counter(), 0
    while perf_counter() - start < budget:
        call()
        count += 1
    return (perf_counter() - start) / count


def scaling(effort: Effort, make_timer: Callable[..., Timer], target: float) -> dict[str, Cell]:
    """Time `make_timer(n_threads=...)` on one thread and on two."""
    if ksgmi.show_config(mode="dicts")["n_threads"] < 2:
        return {"speed-up": "skipped: only one thread is available"}
    ns = effort.race({"1 thread": make_timer(n_threads=1), "2 threads": make_timer(n_threads=2)})
    return {**ns, "speed-up": at_least(target, ns["1 thread"] / ns["2 threads"])}
