"""Ctrl-C stops a call promptly and leaves nothing behind.

Delays are in CPU time, which a busy machine does not stretch.
"""

import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest
from isolation import isolated, on_linux, on_posix, process_status, run_python

import ksgmi

pytestmark = [on_posix, pytest.mark.parametrize("n_threads", [1, 2])]

# Each runs for several seconds, given the shapes of its arguments.
LONG_CALLS = {
    "batch": (ksgmi.mutual_info_matrix, [(1000, 2000)], {}),
    "top pairs": (ksgmi.top_pairs, [(1000, 2000)], {"n": 5}),
    "high dimensions": (ksgmi.mutual_info, [(60_000, 20), (60_000, 20)], {}),
    "entropy": (ksgmi.entropy, [(80_000, 30)], {}),
    "large k": (ksgmi.mutual_info, [200_000, 200_000], {"k": 50_000}),
    "large k, vectors": (ksgmi.mutual_info, [(100_000, 2), 100_000], {"k": 30_000}),
    "Theiler window": (ksgmi.mutual_info, [300_000, 300_000], {"theiler": 100_000, "k": 500}),
    "permutations": (  # only a dependent pair needs them all
        lambda x, noise, **options: ksgmi.independence_test(x, x + noise, **options),
        [20_000, 20_000],
        {"permutations": 99_999, "k": 3},
    ),
}


@contextmanager
def alarm(handler, seconds, repeat=0):
    """Signal this process once it has used some more CPU time."""
    previous = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, seconds, repeat)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def ctrl_c_after(seconds):
    return alarm(signal.default_int_handler, seconds)


@pytest.mark.uninstrumented
@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_long_call_stops_within_a_second(name, n_threads, rng):
    function, shapes, options = LONG_CALLS[name]
    arrays = [rng.random(shape) for shape in shapes]
    due = time.process_time() + 0.3
    with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.3):
        function(*arrays, n_threads=n_threads, **options)
    assert time.process_time() - due < 1


@pytest.mark.uninstrumented
def test_every_stage_of_a_huge_pair_listens(n_threads, rng):
    x, y = rng.random((2, 5_000_000))
    heard = [time.process_time()]
    with alarm(lambda *_: heard.append(time.process_time()), 0.01, repeat=0.01):
        ksgmi.mutual_info(x, y, n_threads=n_threads)
    assert np.diff(heard).max() < min(1, (heard[-1] - heard[0]) / 2)


@on_linux
@isolated(MALLOC_ARENA_MAX="1", ASAN_OPTIONS="detect_leaks=0:quarantine_size_mb=0")
def test_interrupted_calls_leak_nothing_and_spoil_nothing(n_threads):
    x, y, z = np.random.default_rng(0).random((3, 200_000))

    def estimate():
        return ksgmi.mutual_info(x, y.round(4), given=z, n_threads=n_threads)

    start = time.process_time()
    expected = estimate()
    duration, kib_before = time.process_time() - start, process_status("VmSize")
    for share in np.linspace(0.05, 0.9, 10):
        with pytest.raises(KeyboardInterrupt), ctrl_c_after(share * duration):  # noqa: PT012
            while True:
                estimate()
    assert estimate() == expected
    assert process_status("VmSize") - kib_before < 64 * 1024


def test_sigint_ends_a_program_with_the_usual_traceback(n_threads):
    status, output = run_python(f"""
import os, signal, threading
import numpy as np, ksgmi

signal.signal(signal.SIGINT, signal.default_int_handler)
x, y = np.random.default_rng(0).random((2, 100_000, 20))
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
ksgmi.mutual_info(x, y, n_threads={n_threads})
""")
    assert status == -signal.SIGINT
    assert output.count("Traceback") == 1
    assert output.endswith("KeyboardInterrupt\n")
