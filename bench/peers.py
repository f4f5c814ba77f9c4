"""Timers for other implementations, each on one thread.

A batch is cut to its first columns: few enough to finish soon, and enough that the cost of the
call itself vanishes among the pairs.
"""

import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import ennemi
import numpy as np
from scipy.spatial import cKDTree
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from data import Array, columns_for, count_pairs
from harness import Timer, timer

K = 3

# Rows times pairs in one run of a batch: a few tenths of a second for each peer.
PYTHON_WORK = 10**5
PARMIGENE_WORK = 5 * 10**5
MIN_PAIRS = 3


def _pairs_for(work: int, table: Array) -> int:
    return max(MIN_PAIRS, work // len(table))


def sklearn_scores(features: Array, target: Any, k: int = K) -> Timer:
    """An integer target goes to `mutual_info_classif`, any other to `mutual_info_regression`."""
    features = features[:, : _pairs_for(PYTHON_WORK, features)].copy()
    score = mutual_info_classif if target.dtype.kind == "i" else mutual_info_regression
    return timer(partial(score, features, target, n_neighbors=k, n_jobs=1), *features.shape)


def sklearn_matrix(table: Array, k: int = K) -> Timer:
    """scikit-learn has no matrix: its users score one row of it per call."""
    return sklearn_scores(table[:, 1:], table[:, 0].copy(), k)


def sklearn_pair(x: Array, y: Array) -> Timer:
    return sklearn_scores(x[:, np.newaxis], y)


def associations() -> dict[str, Callable[[Any], object]]:
    """The association matrices of a data frame, by those peers that are installed."""
    calls: dict[str, Callable[[Any], object]] = {}
    with suppress(ImportError):
        from dython import nominal

        calls["dython"] = partial(nominal.associations, compute_only=True)
    with suppress(ImportError):
        from phik import phik_matrix

        calls["phik"] = lambda frame: phik_matrix(
            frame, list(frame.select_dtypes("number")), verbose=False, njobs=1
        )
    return calls


def ennemi_matrix(table: Array) -> Timer:
    table = table[:, : columns_for(_pairs_for(PYTHON_WORK, table))].copy()
    run = partial(ennemi.pairwise_mi, table, k=K, max_threads=1)
    return timer(run, len(table), count_pairs(table.shape[1]))


def ennemi_mutual_info(x: Array, y: Array, given: Array | None = None) -> Timer:
    return timer(partial(ennemi.estimate_mi, y, x, cond=given, k=K, max_threads=1), len(x))


def _rscript(program: str, *args: object, stdin: bytes = b"") -> str:
    return subprocess.run(
        ["Rscript", "--vanilla", "-e", program, *map(str, args)],
        input=stdin,
        capture_output=True,
        check=True,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
    ).stdout.decode()


@cache
def parmigene_version() -> str | None:
    if shutil.which("Rscript") is None:
        return None
    try:
        return _rscript('cat(format(packageVersion("parmigene")))')
    except subprocess.CalledProcessError:
        return None


# R fills by column, so row-major bytes arrive with one variable per row, as knnmi.all wants.
_TIME_KNNMI_ALL = """
args <- as.integer(commandArgs(TRUE))
values <- readBin(file("stdin", "rb"), "double", args[1] * args[2])
variables <- matrix(values, nrow = args[2])
warm_up <- parmigene::knnmi.all(variables[1:2, 1:50], k = args[3])
start <- Sys.time()
scores <- parmigene::knnmi.all(variables, k = args[3])
cat(as.double(Sys.time() - start, units = "secs"))
"""


def parmigene_matrix(table: Array) -> Timer:
    """Timed inside R, so that starting R and passing the data cost it nothing."""
    table = table[:, : columns_for(_pairs_for(PARMIGENE_WORK, table))]
    n_rows, n_columns = table.shape

    def run() -> float:
        seconds = _rscript(_TIME_KNNMI_ALL, n_rows, n_columns, K, stdin=table.tobytes())
        return float(seconds) * 1e9 / (n_rows * count_pairs(n_columns))

    return run


def matrix_timers(table: Array) -> dict[str, Timer]:
    """Return a timer for every installed peer that can score all pairs of a table."""
    timers = {"parmigene": parmigene_matrix(table)} if parmigene_version() else {}
    return timers | {"scikit-learn": sklearn_matrix(table), "ennemi": ennemi_matrix(table)}


def _kth_distances(points: Array) -> Array:
    distances, _ = cKDTree(points).query(points, k=[K + 1], p=np.inf)
    return distances[:, 0]


def _total_correlation(variables: tuple[Array, ...]) -> float:
    n_rows = len(variables[0])
    radii = np.nextafter(_kth_distances(np.column_stack(variables)), 0)
    estimate = digamma(K) + (len(variables) - 1) * digamma(n_rows)
    for variable in variables:
        points = variable.reshape(n_rows, -1)
        counts = cKDTree(points).query_ball_point(points, radii, p=np.inf, return_length=True)
        estimate -= digamma(counts).mean()
    return float(estimate)


def _entropy(points: Array) -> float:
    n_rows, n_dimensions = points.shape
    mean_log_diameter = np.log(2 * _kth_distances(points)).mean()
    return float(digamma(n_rows) - digamma(K) + n_dimensions * mean_log_diameter)


def ckdtree_total_correlation(*variables: Array) -> Timer:
    """The usual SciPy recipe. Of two variables, this is their mutual information."""
    return timer(partial(_total_correlation, variables), len(variables[0]))


def ckdtree_entropy(points: Array) -> Timer:
    return timer(partial(_entropy, points), len(points))
