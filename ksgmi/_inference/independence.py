"""Whether an estimate could be chance."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from .._base.arrays import Floats
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Settings,
    Window,
    parse_options,
)
from .._base.progress import Progress
from .._base.randomness import Seed, check_permutations, parse_rng
from .._data.dataset import Dataset, read
from .._data.jobs import Estimates, Job, Scored
from .._data.screening import complete_rows, screen
from .._measures.scoring import score
from .._measures.single import estimate_xy
from .null import EVIDENCE_DECAY, Null, counted_pvalue
from .rearrangements import Draws, NullName, Rotation
from .serial import SIGNIFICANT, NullKind, Timeline, check_null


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
    null : {"permute", "shift", "exchange"}
        How the data was rearranged: by permuting rows, rotating them, or exchanging trials.
    """

    statistic: float
    pvalue: float
    null_distribution: Floats
    null: NullName = "permute"

    def __repr__(self) -> str:
        return (
            f"IndependenceTest(statistic={self.statistic:.4f}, pvalue={self.pvalue:.4g}, "
            f"null={self.null!r}, null_distribution=<{len(self.null_distribution):,} values>)"
        )


@entry_point
def independence_test(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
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
        ends after 99, 399, ... of them once 20 have reached the statistic. Under k="auto" it ends
        after 19, with that smallest p-value, if the statistic is far beyond them.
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
    dataset = complete_rows(
        screen(read(settings, x=x, y=y, given=given, groups=groups, weights=weights))
    )
    timeline, nats = Timeline(dataset, check_null(null)), estimate_xy(dataset)
    moved, fixed, condition = (dataset.spans[name] for name in ("x", "y", "given"))
    steps, rotation = timeline.steps(moved, fixed).max(), None
    if timeline.order is not None and timeline.rotates(steps):
        rotation = Rotation.distinct(timeline.order, permutations, generator)
    elif condition and _resolution(dataset, fixed) > _resolution(dataset, moved):
        moved, fixed = fixed, moved

    job = Job.of(moved, fixed, condition, quick=True)
    tested = score(dataset, [job])
    with Progress(permutations, settings.progress, "permutations") as bar:
        draws = Draws.of(dataset, job, generator, bar, rotation)
        test = outcome_of(settings, nats, tested, draws, permutations, steps)
    if test.pvalue <= SIGNIFICANT:
        timeline.note_doubts([(moved, fixed)], [nats])
    return test


def outcome_of(
    settings: Settings,
    nats: float,
    tested: Scored | Estimates,
    draws: Draws,
    permutations: int,
    steps: float = 1,
) -> IndependenceTest:
    """Compare the `tested` score with draws. In a time series, `steps` rows are worth one.

    The model views are too slow for every draw, so that score goes without them too.
    """
    decay = EVIDENCE_DECAY * steps * settings.auto_k
    # Down to the p-values that draws can count, scores are in the order of their evidence.
    null = Null(tested.nats, lambda count: (draws(count)[1],) * 2, decay, draws.rearrangement.count)
    pvalue = counted_pvalue(null, tested.evidence[0], permutations)
    return IndependenceTest(
        settings.in_base(nats), pvalue, settings.in_base(null.nats), draws.rearrangement.name
    )


def _resolution(dataset: Dataset, variable: range) -> int:
    """The distinct values of a variable that is one numeric column, and otherwise 0."""
    profile = dataset.table().profile(variable[0])
    return 0 if profile.is_label or len(variable) > 1 else profile.n_levels
