"""Awkward data, against Gaussian data of the same size under the same `scale`."""

from collections.abc import Callable, Iterator
from functools import partial

import data
import ours
from harness import Effort, Timer
from report import Cell, Table, at_most

N_MATRIX_COLUMNS = 20
SHAPES = {
    "Gaussian": data.gaussian,
    "heavy-tailed": data.heavy_tailed,
    "rounded to 0.1": data.rounded,
    "rounded to 0.01": partial(data.rounded, decimals=2),
    "zero-inflated": data.zero_inflated,
    "binary": data.binary,
    "sorted": data.presorted,
    "nearly functional": data.nearly_functional,
    "ring": data.ring,
}
CASES = [(shape, "normal") for shape in SHAPES] + [
    (shape, scale) for scale in ("standard", None) for shape in ("Gaussian", "heavy-tailed")
]


def run(effort: Effort) -> Iterator[Table]:
    yield _compare(effort, "One pair", _pair, effort.sizes(10**3, 10**4, 10**5, 10**6))
    yield _compare(effort, f"A matrix of {N_MATRIX_COLUMNS} columns", _matrix, [10**4])


def _pair(shape: str, scale: str | None, n_rows: int) -> Timer:
    return ours.mutual_info(*data.split(SHAPES[shape](n_rows, 2), 1, 1), scale=scale)


def _matrix(shape: str, scale: str | None, n_rows: int) -> Timer:
    return ours.matrix(SHAPES[shape](n_rows, N_MATRIX_COLUMNS), scale=scale)


def _compare(
    effort: Effort, work: str, make_timer: Callable[[str, str | None, int], Timer], sizes: list[int]
) -> Table:
    ns = effort.race({(*case, n): make_timer(*case, n) for case in CASES for n in sizes})

    def cell(shape: str, scale: str | None, n_rows: int) -> Cell:
        gaussian = ns["Gaussian", scale, n_rows]
        return gaussian if shape == "Gaussian" else at_most(3, ns[shape, scale, n_rows] / gaussian)

    table = Table(f"{work}: the time for Gaussian data, and the others as multiples of it:")
    for shape, scale in CASES:
        cells = {f"N = {n_rows:,}": cell(shape, scale, n_rows) for n_rows in sizes}
        table.add({"data": shape, "scale": str(scale), **cells})
    return table
