"""The 40 tasks of benchmark-mi (Czyż and others 2023), which export_tasks.py must first write."""

import os
from collections.abc import Iterator
from pathlib import Path
from time import process_time

import numpy as np

import ksgmi
from harness import Effort
from report import Cell, Result, Table, at_most

FOLDER = Path(os.environ.get("KSGMI_TASKS", "build/tasks"))
TARGET_ERRORS = {10_000: 0.04, 1000: 0.08}
TARGET_SECONDS = 30
PEERS = ("CCA", "MINE")


def run(effort: Effort) -> Iterator[Table]:
    tasks = {path.stem: dict(np.load(path)) for path in sorted(FOLDER.glob("*.npz"))}
    if not tasks:
        raise FileNotFoundError(
            f"no tasks in {FOLDER}; see bench/export_tasks.py, or set KSGMI_TASKS"
        )
    truths = np.array([task["truth"] for task in tasks.values()])
    summary = Table("Errors in nats, and CPU seconds for all the tasks:")
    for n_rows in effort.sizes(*TARGET_ERRORS, quick_limit=1000):
        results = {
            f"k={k}": [_estimate(task, n_rows, k) for task in tasks.values()] for k in (3, "auto")
        }
        is_whole = n_rows == max(TARGET_ERRORS)
        if is_whole:
            results |= {peer: [task[peer] for task in tasks.values()] for peer in PEERS}
            details = Table(f"Estimates from {n_rows:,} rows:")
            for index, name in enumerate(tasks):
                estimates = {method: float(each[index][0]) for method, each in results.items()}
                details.add({"task": name, "truth": float(truths[index]), **estimates})
            yield details
        for method, each in results.items():
            estimates, seconds = np.transpose(each)
            error = float(np.abs(estimates - truths).mean())
            row: dict[str, Cell] = {
                "N": n_rows,
                "method": method,
                "mean absolute error": f"{error:.3f}",
                "most above the truth": f"{(estimates - truths).max():.3f}",
                "seconds": float(seconds.sum()),
            }
            if method == "k=auto":
                target = TARGET_ERRORS[n_rows]
                row["mean absolute error"] = Result(f"{error:.3f}", f"≤ {target}", error <= target)
                if is_whole:
                    row["seconds"] = at_most(TARGET_SECONDS, seconds.sum(), unit="")
            summary.add(row)
    yield summary


def _estimate(task: dict[str, np.ndarray], n_rows: int, k: int | str) -> tuple[float, float]:
    start = process_time()
    nats = ksgmi.mutual_info(task["x"][:n_rows], task["y"][:n_rows], k=k, n_threads=1)
    return nats, process_time() - start
