"""How long Ctrl-C can take: the longest spell, in CPU seconds, between two runs of a handler."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import ksgmi
from harness import Effort
from report import Table, at_most

TICK_SECONDS = 0.01
CUT_OFF_SECONDS = 12
# The function, the shapes of its arguments, and its options.
CALLS: dict[str, tuple[Callable[..., object], list[tuple[int, ...]], dict[str, Any]]] = {
    "matrix of 3,000 columns by 1,000 rows": (ksgmi.mutual_info_matrix, [(1000, 3000)], {}),
    "one pair of 10⁶ rows, `k=100_000`": (ksgmi.mutual_info, [(10**6,)] * 2, {"k": 10**5}),
    "two 20-dimensional variables of 10⁶ rows": (ksgmi.mutual_info, [(10**6, 20)] * 2, {}),
    "one pair of 3×10⁶ rows, `theiler=1_000_000`": (
        ksgmi.mutual_info,
        [(3 * 10**6,)] * 2,
        {"theiler": 10**6},
    ),
    "one pair of 10⁷ rows": (ksgmi.mutual_info, [(10**7,)] * 2, {}),
    "one pair of 3×10⁷ rows": (ksgmi.mutual_info, [(3 * 10**7,)] * 2, {}),
    'the same with ties and `scale="standard"`': (
        ksgmi.mutual_info,
        [(3 * 10**7,)] * 2,
        {"scale": "standard"},
    ),
}


def run(effort: Effort) -> Iterator[Table]:
    cut_off = 1 if effort.quick else CUT_OFF_SECONDS
    table = Table(f"With a signal every {TICK_SECONDS} s, for up to {cut_off} s:")
    rng = np.random.default_rng(0)
    for name, (function, shapes, options) in CALLS.items():
        if not effort.quick or shapes[0][0] <= 10**6:
            arrays = [rng.normal(size=shape) for shape in shapes]
            if "ties" in name:
                arrays = [array.round(3) for array in arrays]
            delay = _longest_delay(partial(function, *arrays, n_threads=1, **options), cut_off)
            table.add({"call": name, "longest delay": at_most(1, delay, " s")})
    yield table


def _longest_delay(call: Callable[[], object], cut_off: float) -> float:
    moments = [time.process_time()]

    def note_moment(*_: object) -> None:
        moments.append(time.process_time())
        if moments[-1] - moments[0] > cut_off:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGPROF, note_moment)
    signal.setitimer(signal.ITIMER_PROF, TICK_SECONDS, TICK_SECONDS)
    try:
        with suppress(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    return float(np.diff([*moments, time.process_time()]).max())
