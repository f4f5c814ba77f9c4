"""Whether an estimate could be chance."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.arrays import Floats, Rows
from .._base.entry import entry_point
from .._base.options import (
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
from .._base.progress import Progress
from .._data.dataset import Dataset, read
from .._data.screening import complete_rows, screen
from .._measures.single import estimate_xy
from .._runner.running import Job, run
from .null import Null, settle
from .permutations import FEWEST_PERMUTATIONS, Rearrangements, Seed, check_permutations, parse_rng
from .serial import (
    SIGNIFICANT,
    NullKind,
    note_if_in_doubt,
    steps_with,
    time_order,
)


@dataclass(frozen=True, repr=False, eq=False)
class IndependenceTest:
    """The outcome of `independence_test`.

    Attributes
    ----------
    statistic : float
        The estimate of `mutual_info` with the same `k`.
    pvalue : float
        (count + 1) / (n + 1), where count of the n null estimates are at least the statistic.
    null_distribution : ndarray
        The estimates on rearranged data; fewer than `permutations` if the test ended early.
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
    null: NullKind = "auto",
    rng: Seed = 0,
    k: Neighbours = "auto",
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
        same labels and nearby numbers in `given`.
    permutations : int
        From 19 to 10,000,000. The smallest possible p-value is 1 / (permutations + 1). The test
        ends after 99, 399, ... of them once 20 have reached the statistic.
    null : {"auto", "permute", "shift"}
        "shift" is for time series: it rotates `x` against `y` and `given`, which keeps
        the autocorrelation of each. "auto" shifts where the rows have an index of times and both
        sides are autocorrelated. Elsewhere it permutes, and warns if that may mislead.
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
    settings = parse_options(locals())
    permutations, generator = check_permutations(permutations), parse_rng(rng)
    null = check_choice("null", null, "auto", "permute", "shift")
    dataset = complete_rows(screen(read(settings, x=x, y=y, given=given, groups=groups)))
    nats = estimate_xy(dataset)

    moved, fixed, condition = (dataset.spans[name] for name in ("x", "y", "given"))
    order, steps, shifts = time_order(dataset), 1.0, None
    if null == "auto" and not dataset.units:
        (steps,) = steps_with(dataset, [moved], fixed, order)
    if null == "shift" or (order is not None and steps > 1):
        shifts = _shifts(dataset.n_rows, permutations, generator)
        permutations = len(shifts)
    elif condition and _resolution(dataset, fixed) > _resolution(dataset, moved):
        moved, fixed = fixed, moved

    task = np.array([[*moved, *fixed, *condition]], dtype=np.int32)
    job = Job(task, (len(moved), len(fixed), len(condition)))
    # The models of k="auto" are too slow to fit to every draw, so the data goes without them too.
    observed = next(run(dataset, [job._replace(quick=True)])).nats if settings.auto_k else [nats]
    with Progress(permutations, settings.progress, "permutations") as bar:
        rearrange = Rearrangements(dataset, job, generator, bar, shifts, order)
        # Down to the p-values that draws can count, scores are in the order of their evidence.
        distribution = Null(np.array(observed), lambda count: (rearrange(count)[1],) * 2)
        settle([distribution], permutations)
    pvalue = float(distribution.counted_pvalues(distribution.observed)[0])
    if shifts is None and pvalue <= SIGNIFICANT:
        note_if_in_doubt(dataset, "x and y", nats, steps)
    return IndependenceTest(settings.in_base(nats), pvalue, settings.in_base(distribution.nats))


def _shifts(n_rows: int, permutations: int, rng: np.random.Generator) -> Rows:
    """Rotations, none of them twice. Short ones count too, or p would be too small."""
    if n_rows <= FEWEST_PERMUTATIONS:
        raise ValueError(
            f"null='shift' needs more than {FEWEST_PERMUTATIONS} complete rows for a p-value to "
            f"reach 0.05, but x and y have {n_rows}"
        )
    return rng.choice(n_rows - 1, min(permutations, n_rows - 1), replace=False) + 1


def _resolution(dataset: Dataset, variable: range) -> int:
    """The distinct values of a variable that is one numeric column, and otherwise 0."""
    profile = dataset.table().profile(variable[0])
    return 0 if profile.is_label or len(variable) > 1 else profile.n_levels
