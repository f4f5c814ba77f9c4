"""Whether an estimate could be chance."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._data.arrays import Floats
from .._data.dataset import read
from .._data.screening import complete_rows, screen
from .._measures.single import estimate_xy
from .._runtime.entry import entry_point
from .._runtime.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    check_choice,
    parse_options,
)
from .._runtime.progress import Progress
from .._runtime.runner import Job, join, run
from .permutations import (
    FEWEST_PERMUTATIONS,
    LocalPermutations,
    ResidualPermutations,
    Seed,
    check_permutations,
    count_reaching,
    draw_seeds,
    parse_rng,
)

if TYPE_CHECKING:
    from .._core import Table

# This bounds the memory for row maps, and keeps a progress bar moving.
MAPPED_ROWS_PER_JOB = 2**21


@dataclass(frozen=True, repr=False, eq=False)
class IndependenceTest:
    """The outcome of `independence_test`.

    Attributes
    ----------
    statistic : float
        The estimate of `mutual_info`.
    pvalue : float
        (count + 1) / (n + 1), where count of the n null estimates are at least the statistic.
    null_distribution : ndarray
        The estimates on rearranged data.
    """

    statistic: float
    pvalue: float
    null_distribution: Floats

    def __repr__(self) -> str:
        return (
            f"IndependenceTest(statistic={self.statistic:.4f}, pvalue={self.pvalue:.4g}, "
            f"null_distribution=<{len(self.null_distribution):,} values>)"
        )


@entry_point
def independence_test(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    permutations: int = 999,
    null: Literal["permute", "shift"] = "permute",
    rng: Seed = 0,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> IndependenceTest:
    """Test whether two variables are independent, by their mutual information.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, d)
    given : array-like of shape (n,) or (n, d), optional
        Test for independence once this is known. Rows are then permuted only among those with the
        same labels and nearby numbers in `given` (after Runge 2018).
    permutations : int, default 999
        At least 19. The smallest possible p-value is 1 / (permutations + 1).
    null : {"permute", "shift"}, default "permute"
        "shift" is for time series: it rotates `x` against `y` and `given`, which keeps the
        autocorrelation of each. There are only n - 1 rotations, and none is used twice.
    rng : int, numpy.random.Generator or None, default 0
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> ksgmi.independence_test(x, x**2 + noise).pvalue
    0.001
    """
    permutations = check_permutations(permutations)
    null = check_choice("null", null, "permute", "shift")
    generator, settings = parse_rng(rng), parse_options(locals())
    dataset = complete_rows(screen(read(settings, x=x, y=y, given=given, groups=groups)))
    table = dataset.table()
    moved, fixed, condition = (dataset.spans[name] for name in ("x", "y", "given"))
    nats = estimate_xy(dataset)

    draw = None
    if null == "shift":
        permutations = min(permutations, table.n_rows - 1)
        draw = _rotations(table.n_rows, permutations, generator)
    elif condition:
        if _resolution(table, fixed) > _resolution(table, moved):
            moved, fixed = fixed, moved
        has_numbers = not all(table.profile(column).is_label for column in condition)
        has_residuals = has_numbers and _resolution(table, moved) > 0
        scheme = ResidualPermutations if has_residuals else LocalPermutations
        draw = scheme(table, condition, generator, [*moved, *fixed]).draw

    widths = len(moved), len(fixed), len(condition)
    size = max(MAPPED_ROWS_PER_JOB // dataset.n_rows, 2) * settings.threads

    def make_job(start: int) -> Job:
        count = min(size, permutations - start)
        job = Job(np.tile(np.array([*moved, *fixed, *condition], np.int32), (count, 1)), widths)
        if draw is None:
            return job._replace(seeds=draw_seeds(generator, count))
        return job._replace(source_rows=draw(count))

    with Progress(permutations, settings.progress, "permutations") as bar:
        jobs = map(make_job, range(0, permutations, size))
        estimates = settings.in_base(join(run(dataset, jobs, bar)).nats)
    statistic = settings.in_base(nats)
    pvalue = (count_reaching(np.sort(estimates), statistic) + 1) / (permutations + 1)
    return IndependenceTest(statistic, float(pvalue), estimates)


def _rotations(n_rows: int, total: int, rng: np.random.Generator) -> Callable[[int], NDArray[Any]]:
    """A function that draws the next rotations. Short ones count too, or p would be too small."""
    if total < FEWEST_PERMUTATIONS:
        raise ValueError(
            f"null='shift' needs more than {FEWEST_PERMUTATIONS} complete rows for a p-value to "
            f"reach 0.05, but x and y have {n_rows}"
        )
    shifts = iter(rng.choice(n_rows - 1, total, replace=False) + 1)
    twice = np.tile(np.arange(n_rows, dtype=np.int32), 2)
    rotations = np.lib.stride_tricks.sliding_window_view(twice, n_rows)
    return lambda count: rotations[np.fromiter(shifts, np.intp, count)]


def _resolution(table: Table, variable: range) -> int:
    """The distinct values of a variable that is one numeric column, and otherwise 0."""
    profile = table.profile(variable[0])
    return 0 if profile.is_label or len(variable) > 1 else profile.n_levels
