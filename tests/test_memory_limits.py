"""A call that does not fit raises an error; it never crashes or gives a wrong value."""

from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest
from isolation import isolated, on_linux, process_status

import ksgmi

CALLS = {
    "pair": lambda X, **options: ksgmi.mutual_info(X[:, 0], X[:, 1], **options),
    "condition": lambda X, **options: ksgmi.mutual_info(X[:, 0], X[:, 1], given=X[:, 2], **options),
    "batch": ksgmi.mutual_info_matrix,
}

with_libgomp = pytest.mark.skipif(
    not ksgmi.show_config("dicts")["compiler"].startswith("gcc"),
    reason="LLVM's OpenMP runtime crashes when an allocation of its own fails",
)


@contextmanager
def address_space(kib):
    """What `ulimit -v` sets."""
    import resource  # Windows has none

    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (kib * 1024, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


@on_linux
@pytest.mark.uninstrumented
@pytest.mark.parametrize("n_threads", [1, pytest.param(4, marks=with_libgomp)])
@pytest.mark.parametrize("name", CALLS)
@isolated()
def test_every_limit_gives_memory_error_or_the_right_value(name, n_threads):
    X = np.random.default_rng(0).normal(size=(150_000, 3))
    X[:, 1] = X[:, 1].round(3)
    X[::50, 2] = np.nan
    in_use = process_status("VmSize")
    for limit in count(in_use, 1024):
        try:
            with address_space(limit):
                value = CALLS[name](X, n_threads=n_threads)
            break
        except MemoryError:
            pass
    assert limit > in_use + 4096
    np.testing.assert_array_equal(value, CALLS[name](X, n_threads=1))


@on_linux
@pytest.mark.uninstrumented
@isolated()
def test_a_call_makes_do_with_the_threads_that_can_start():
    X = np.random.default_rng(0).normal(size=(500, 40))
    expected = ksgmi.mutual_info_matrix(X, n_threads=1)
    in_use = process_status("VmSize")
    for headroom_mib in range(6, 60, 6):  # a thread's stack takes 8
        with address_space(in_use + 1024 * headroom_mib):
            scores = ksgmi.mutual_info_matrix(X, n_threads=8)
        np.testing.assert_array_equal(scores, expected)


@pytest.mark.parametrize("n_rows", [2**31 - 1, 2**32 + 100])
def test_more_rows_than_the_kernel_can_number_are_refused(n_rows):
    column = np.broadcast_to(0.0, n_rows)
    with pytest.raises(ValueError, match=f"x has {n_rows:,} rows; at most 2,147,418,112"):
        ksgmi.mutual_info(column, column)
