"""Work sent to an executor goes in small tiles, and comes back the same to the last bit."""

import multiprocessing
import os
import pickle
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import dask
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import gaussian, mixed
from scipy import sparse

import ksgmi
from ksgmi._runner import executors, planning, running

TILE_SIDE = 4


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(planning, "MOST_TASKS", TILE_SIDE**2 // planning.REMOTE_FACTOR)


def assert_same_as_local(executor, rng):
    X = pd.DataFrame(mixed(rng, 120))
    for call in (
        lambda **options: ksgmi.mutual_info_matrix(X, **options),
        lambda **options: ksgmi.mutual_info_matrix(X, X[["flag"]], base=2, scale=None, **options),
        lambda **options: ksgmi.mutual_info_matrix(X.iloc[:, :5], given=X["label"], **options),
        lambda **options: ksgmi.mutual_info_scores(X, X["rounded"], algorithm=2, **options),
        lambda **options: ksgmi.mutual_info_pairs(X, [(7, 0), (2, 2)], theiler=3, **options),
        lambda **options: ksgmi.top_pairs(X, 5, **options).to_frame(),
        lambda **options: ksgmi.mutual_info_matrix(sparse.csr_array(X.iloc[:, :5]), **options),
    ):
        assert_array_equal(call(executor=executor), call())


def test_thread_pool(rng):
    with ThreadPoolExecutor(3) as pool:
        assert_same_as_local(pool, rng)


def test_process_pool(rng):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same_as_local(pool, rng)


def test_copies_and_bad_columns_are_judged_on_the_whole_table(rng):
    X = np.c_[gaussian(rng, 100, 9), np.full(100, np.nan)].repeat(2, axis=0)
    message = "Dropped 100 of 200 rows .* column 9 of X is all missing"
    with pytest.warns(ksgmi.DataWarning, match=message):
        expected = ksgmi.mutual_info_matrix(X, theiler=3)
    with ThreadPoolExecutor(2) as pool, pytest.warns(ksgmi.DataWarning, match=message):
        assert_array_equal(ksgmi.mutual_info_matrix(X, theiler=3, executor=pool), expected)


class LazyFuture(Future):
    """Does its work only when asked for the result."""

    def __init__(self, function, arguments):
        super().__init__()
        self.function, self.arguments = function, arguments

    def result(self, timeout=None):
        self.set_result(None)
        return self.function(*self.arguments)


class LazyExecutor(Executor):
    def __init__(self):
        self.futures, self.most_in_flight = [], 0

    def submit(self, function, *arguments):
        self.futures.append(LazyFuture(function, arguments))
        in_flight = sum(not future.done() for future in self.futures)
        self.most_in_flight = max(self.most_in_flight, in_flight)
        return self.futures[-1]


@pytest.mark.parametrize(("budget", "expected"), [(1, 16), (2**29, 256)])
@pytest.mark.parametrize("function", [ksgmi.mutual_info_matrix, ksgmi.top_pairs])
def test_few_tiles_are_in_flight_and_each_has_only_its_columns(
    rng, function, budget, expected, monkeypatch
):
    monkeypatch.setattr(executors, "BYTES_IN_FLIGHT", budget)
    executor = LazyExecutor()
    function(gaussian(rng, 10, 100), 3 if function is ksgmi.top_pairs else None, executor=executor)
    assert len(executor.futures) > 200
    assert executor.most_in_flight == expected
    for future in executor.futures:
        _, (panel, _) = future.arguments
        assert sum(block.shape[1] for block in panel.blocks) <= 2 * TILE_SIDE


def test_a_failing_tile_raises_and_cancels_the_rest(rng, monkeypatch):
    def run_out_of_memory(*arguments):
        raise MemoryError

    monkeypatch.setattr(running, "_score_panel", run_out_of_memory)
    executor = LazyExecutor()
    with pytest.raises(MemoryError):
        ksgmi.top_pairs(gaussian(rng, 10, 40), 3, executor=executor)
    assert all(future.cancelled() for future in executor.futures[1:])


def test_bad_values_are_refused_before_anything_is_sent(rng):
    X, executor = gaussian(rng, 10, 40), LazyExecutor()
    X[3, 39] = np.inf
    with pytest.raises(ValueError, match="column 39 of X holds an infinite value"):
        ksgmi.mutual_info_matrix(X, scale=None, executor=executor)
    assert not executor.futures


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # Even without a dashboard the scheduler serves HTTP, by default on every interface.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_dask(client, rng):
    assert_same_as_local(client.get_executor(), rng)


@pytest.mark.parametrize("shape", [(30_000, 120), (50, 200)])
def test_each_worker_gets_several_tiles_of_modest_size(rng, shape, monkeypatch):
    monkeypatch.undo()  # tiles of the usual size
    monkeypatch.setattr(
        executors, "_call_on_copies", lambda _, job: (np.zeros(len(job[1].tasks)), None, None)
    )
    executor = LazyExecutor()
    ksgmi.top_pairs(rng.random(shape), 1, executor=executor)
    assert len(executor.futures) >= 10
    assert max(len(pickle.dumps(future.arguments)) for future in executor.futures) < 10**7


def test_a_dask_client_is_told_how_to_become_an_executor(client, rng):
    with pytest.raises(TypeError, match=r"pass client\.get_executor\(\)"):
        ksgmi.top_pairs(gaussian(rng, 10), 1, executor=client)


def test_a_dask_worker_that_dies_mid_job_changes_nothing(client, rng, tmp_path):
    tombstone, remote = tmp_path / "died", client.get_executor()

    def die_once_then(function, *arguments):
        if not tombstone.exists():
            tombstone.touch()
            os._exit(1)
        return function(*arguments)

    class FatalOnTenthTile(Executor):
        n_submitted = 0

        def submit(self, *call):
            self.n_submitted += 1
            return remote.submit(*([die_once_then] if self.n_submitted == 10 else []), *call)

    X = gaussian(rng, 50, 30)
    # The scheduler would otherwise spend 30 s asking the dead worker for its results.
    with dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
        matrix = ksgmi.mutual_info_matrix(X, executor=FatalOnTenthTile())
    client.wait_for_workers(2)  # closing a cluster while a worker restarts can hang
    assert tombstone.exists()
    assert_array_equal(matrix, ksgmi.mutual_info_matrix(X))
