"""Very wide tables: `top_pairs` in bounded memory, and Dask against local threads."""

import sys
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import data
import ksgmi
from harness import Effort, in_fresh_process, peak_resident_bytes
from report import Table, at_most

DASK_ROWS = 1000
DASK_SECONDS = 30


def run(effort: Effort) -> Iterator[Table]:
    if sys.platform == "linux":
        yield _wide_table(2000 if effort.quick else 20_000)
    else:
        print("\nSkipped top_pairs: peak memory is read from Linux's /proc.")
    if ksgmi.show_config(mode="dicts")["n_threads"] < 2:
        print("\nSkipped Dask: only one thread is available.")
    else:
        yield _dask_against_threads(DASK_SECONDS / 10 if effort.quick else DASK_SECONDS)


def _wide_table(n_columns: int) -> Table:
    seconds, megabytes = in_fresh_process(_top_pairs_cost, n_columns)
    table = Table("The best 1,000 pairs, on all threads; the peak is that of the whole process:")
    table.add(
        {
            "N": 200,
            "columns": n_columns,
            "pairs": data.count_pairs(n_columns),
            "seconds": seconds,
            "peak memory": at_most(500, megabytes, unit=" MB"),
        }
    )
    return table


def _top_pairs_cost(n_columns: int) -> tuple[float, float]:
    seconds = _seconds_for_top_pairs(data.gaussian(200, n_columns))
    return seconds, peak_resident_bytes() / 1e6


def _dask_against_threads(seconds: float) -> Table:
    from distributed import Client, LocalCluster

    trial = data.gaussian(DASK_ROWS, 200)
    pairs_per_second = data.count_pairs(200) / _seconds_for_top_pairs(trial, n_threads=2)
    features = data.gaussian(DASK_ROWS, data.columns_for(int(seconds * pairs_per_second)))
    threads = _seconds_for_top_pairs(features, n_threads=2)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # or it listens everywhere
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(ksgmi.show_config, "dicts")  # has each worker import ksgmi
        workers = _seconds_for_top_pairs(features, executor=client.get_executor())

    table = Table("Seconds for `top_pairs` on two threads, and on two one-thread Dask workers:")
    table.add(
        {
            "N": DASK_ROWS,
            "columns": features.shape[1],
            "threads": threads,
            "Dask": workers,
            "cost": at_most(1.25, workers / threads),
        }
    )
    return table


def _seconds_for_top_pairs(features: data.Array, **options: Any) -> float:
    start = perf_counter()
    ksgmi.top_pairs(features, 1000, progress=False, **options)
    return perf_counter() - start
