"""ksgmi starts the threads that it may, and works in other programs' threads and processes."""

import multiprocessing
import os
import sysconfig
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
from isolation import isolated, on_linux, on_posix, process_status, run_python
from threadpoolctl import threadpool_limits

import ksgmi
from ksgmi import _platform
from ksgmi._base import resources

TABLE = np.random.default_rng(0).normal(size=(2000, 12))

needs_openmp = pytest.mark.skipif(not _platform.has_openmp, reason="built without OpenMP")
needs_two_cpus = pytest.mark.skipif(resources.default_threads() < 2, reason="one thread allowed")


def threads_started(table=TABLE, **options):
    """Count the new threads of a call. OpenMP keeps them for the next one."""
    before = process_status("Threads")
    ksgmi.mutual_info_matrix(table, **options)
    return process_status("Threads") - before


@on_linux
@needs_two_cpus
@isolated()
def test_threadpoolctl_is_obeyed():
    with threadpool_limits(1, user_api="openmp"):
        assert threads_started() == 0
    with threadpool_limits(2, user_api="openmp"):
        assert threads_started() == 1


@on_linux
@needs_two_cpus
@isolated(OMP_NUM_THREADS="1")
def test_omp_num_threads_is_obeyed_unless_the_call_says_otherwise():
    assert threads_started() == 0
    assert threads_started(n_threads=3) == 2


@on_linux
@needs_two_cpus
@isolated()
def test_affinity_is_obeyed_when_it_changes():
    first, second, *_ = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {first})
    assert threads_started() == 0
    os.sched_setaffinity(0, {first, second})
    assert threads_started() == 1


@on_linux
@needs_openmp
@isolated()
def test_tiny_work_starts_no_threads():
    assert threads_started(TABLE[:50, :2], n_threads=2) == 0
    assert threads_started(n_threads=2) == 1


@on_linux
@needs_openmp
@isolated(KMP_INIT_AT_FORK="TRUE")  # joblib would turn this off for LLVM's runtime
def test_parent_and_child_stay_parallel_after_fork():
    expected = ksgmi.mutual_info_matrix(TABLE, n_threads=2)
    # LLVM's runtime keeps its threads, which Python warns about.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")
    child = os.fork()
    np.testing.assert_array_equal(ksgmi.mutual_info_matrix(TABLE, n_threads=2), expected)
    assert process_status("Threads") >= 2
    if child:
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("method", [pytest.param("fork", marks=on_posix), "spawn"])
@isolated(PYTHONWARNINGS="ignore:This process")
def test_multiprocessing_pool(method):
    score = partial(ksgmi.mutual_info_matrix, n_threads=2)
    tables = np.split(TABLE, 4)
    expected = list(map(score, tables))
    with multiprocessing.get_context(method).Pool(2) as pool:
        np.testing.assert_array_equal(pool.map(score, tables), expected)


@isolated()
def test_joblib_workers_keep_to_their_share_of_the_cpus():
    tables = np.split(TABLE, 4)
    expected = list(map(ksgmi.mutual_info_matrix, tables))
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(n_jobs=2, max_nbytes=0)  # the tables arrive memory-mapped
        scores = parallel(map(joblib.delayed(ksgmi.mutual_info_matrix), tables))
        (config,) = parallel([joblib.delayed(ksgmi.show_config)("dicts")])
    np.testing.assert_array_equal(scores, expected)
    assert config["n_threads"] == 1


@pytest.mark.parametrize("n_threads", [1, 2])
def test_many_python_threads_at_once(n_threads):
    def estimates(number):
        # More sizes than the kernel caches scores for, so threads evict what others are using.
        table = TABLE[: 500 + 100 * (number % 7)]
        x, y, z = table.T[:3]
        return (
            ksgmi.mutual_info(x, y, n_threads=n_threads),
            ksgmi.mutual_info(x.round(1), y, given=z, n_threads=n_threads),
            *ksgmi.mutual_info_scores(table[:, 1:], x, n_threads=n_threads),
        )

    expected = list(map(estimates, range(7)))
    with ThreadPoolExecutor(16) as executor:
        assert list(executor.map(estimates, range(7 * 20))) == expected * 20


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_import_leaves_the_gil_disabled():
    source = "import sys, ksgmi, ksgmi.cython_api; print(sys._is_gil_enabled())"
    assert run_python(source) == (0, "False\n")
