"""The one timing rule that ksgmi and its peers share, and the measuring of memory."""

import multiprocessing
import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter, process_time
from unittest import mock

Timer = Callable[[], float]
"""Does some work once and returns the nanoseconds it took per row and pair."""

# A run this long is not distorted by a cold start, so it need not be repeated.
LONG_RUN_SECONDS = 1.0


def timer(call: Callable[[], object], n_rows: int, n_pairs: int = 1) -> Timer:
    def run() -> float:
        start = perf_counter()
        call()
        return (perf_counter() - start) * 1e9 / (n_rows * n_pairs)

    return run


def cpu_timed[Value](function: Callable[..., Value], *args: object) -> tuple[Value, float]:
    """What a call returns, and the CPU seconds that it took."""
    start = process_time()
    return function(*args), process_time() - start


@dataclass
class _Contender:
    timer: Timer
    timings: list[float] = field(default_factory=list)
    seconds_spent: float = 0.0

    def run(self) -> None:
        start = perf_counter()
        self.timings.append(self.timer())
        self.seconds_spent += perf_counter() - start

    def is_done(self, budget: float) -> bool:
        is_warm = len(self.timings) > 1 or self.seconds_spent > LONG_RUN_SECONDS
        return is_warm and self.seconds_spent > budget


@dataclass(frozen=True)
class Effort:
    """How long each timing may take, and whether the large sizes run."""

    budget_seconds: float
    quick: bool

    def sizes(self, *sizes: int, quick_limit: int = 10**4) -> list[int]:
        """Return the sizes to run: all, or on a quick run the small ones (at least one)."""
        if not self.quick:
            return list(sizes)
        return [size for size in sizes if size <= quick_limit] or [min(sizes)]

    def race[Key](self, timers: Mapping[Key, Timer]) -> dict[Key, float]:
        """Repeat each timer until its budget is spent, and return each one's best timing.

        The timers take turns, so that a slow spell of the machine falls on all of them.
        """
        contenders = {name: _Contender(timer) for name, timer in timers.items()}
        while running := [c for c in contenders.values() if not c.is_done(self.budget_seconds)]:
            min(running, key=lambda contender: contender.seconds_spent).run()
        return {name: min(contender.timings) for name, contender in contenders.items()}


FULL = Effort(budget_seconds=0.5, quick=False)
QUICK = Effort(budget_seconds=0.1, quick=True)


def in_fresh_process[Value](
    function: Callable[..., Value], *args: object, **environment: str
) -> Value:
    """Call a module-level function in a new interpreter, with extra environment variables."""
    spawn = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, environment), ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(function, *args).result()


def peak_resident_bytes() -> int:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024
