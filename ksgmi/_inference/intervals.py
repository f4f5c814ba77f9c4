"""Error bars for one estimate."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from .._base.arrays import Rows
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    check_fraction,
    parse_options,
)
from .._base.progress import Progress
from .._base.randomness import Seed, parse_rng
from .._data.dataset import Dataset, read
from .._data.jobs import Job
from .._data.screening import complete_rows, screen
from .._measures.single import estimate_xy
from .rearrangements import NullName
from .serial import NullKind, Timeline, check_null
from .subsamples import FINE, FOR_MODELS, draw_partitions, standard_errors

# Above this many nats, a small sample's ceiling starts to hold the estimate down.
STRONG = 1.0


@dataclass(frozen=True, repr=False)
class ConfidenceInterval:
    """The outcome of `confidence_interval`.

    Attributes
    ----------
    estimate : float
        The estimate of `mutual_info`.
    standard_error : float
    low, high : float
        The ends of the interval. Like the estimate, they can be negative. `high` is infinite
        where the dependence is too strong for this many rows to measure.
    confidence_level : float
    null : {"permute", "shift"}
        "shift" if the rows were taken for an autocorrelated time series.
    """

    estimate: float
    standard_error: float
    low: float
    high: float
    confidence_level: float
    null: NullName = "permute"

    def __repr__(self) -> str:
        return (
            f"ConfidenceInterval(estimate={self.estimate:.4f}, "
            f"standard_error={self.standard_error:.4f}, low={self.low:.4f}, high={self.high:.4f}, "
            f"confidence_level={self.confidence_level:g})"
        )


@entry_point
def confidence_interval(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    confidence_level: float = 0.95,
    null: NullKind = "auto",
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
) -> ConfidenceInterval:
    """Estimate mutual information with an error bar, from disjoint subsamples.

    The interval measures variance and not bias, so it misses the truth more often with many
    dimensions. It is centred on the estimate, unless that is over 1 nat or `k="auto"`.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, d)
    given : array-like of shape (n,) or (n, d), optional
    confidence_level : float, default 0.95
    null : {"auto", "permute", "shift"}
        Whether the rows are a time series, as for `independence_test`. Autocorrelated ones get
        `theiler="auto"`, unless a window is set, and subsamples that are consecutive stretches.
    rng : int, numpy.random.Generator or None, default 0
    theiler : int or "auto"
        With a window the subsamples are consecutive stretches, as suits a time series.
    {options}

    References
    ----------
    Holmes and Nemenman (2019), Physical Review E 100, 022404.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> interval = ksgmi.confidence_interval(x, x + noise)
    >>> interval.low < 0.3466 < interval.high  # the truth is ln(2) / 2
    True
    """
    level = check_fraction("confidence_level", confidence_level)
    generator, settings = parse_rng(rng), parse_options(locals())
    screened = screen(read(settings, x=x, y=y, given=given, groups=groups, weights=weights))
    dataset = complete_rows(screened)
    timeline = Timeline(dataset, "shift" if settings.auto_theiler else check_null(null))
    variables = dataset.spans["x"], dataset.spans["y"]
    if (steps := timeline.steps(*variables).max()) > 1:
        settings = settings._replace(auto_theiler=not settings.theiler)
        screened = dataset = timeline.in_order()._replace(settings=settings)
    precision = FOR_MODELS if _has_models(dataset) else FINE
    partitions = draw_partitions(dataset, dataset.units_of(), precision, generator, steps)
    has_views = settings.auto_k and not _has_models(dataset)
    total = math.prod(partitions.shape[:3]) * (1 + has_views)
    with Progress(total, settings.progress, "estimates") as bar:
        nats, error, low, high = _interval(screened, dataset, partitions, level, bar)
        if has_views:
            # Its views may miss dependence but not invent it, so only the upper end is in doubt.
            fixed = settings._replace(auto_k=False)
            screened, dataset = (each._replace(settings=fixed) for each in (screened, dataset))
            high = max(high, _interval(screened, dataset, partitions, level, bar)[-1])
    if low > 0:
        timeline.note_doubts([variables], [nats])
    estimate, error, low, high = map(settings.in_base, (nats, error, low, high))
    return ConfidenceInterval(
        estimate, error, low, high, level, "shift" if steps > 1 else "permute"
    )


def _has_models(dataset: Dataset) -> bool:
    return dataset.settings.auto_k and any(len(span) > 1 for span in dataset.spans.values())


def _interval(
    screened: Dataset, complete: Dataset, partitions: Rows, level: float, progress: Progress
) -> tuple[float, float, float, float]:
    """The estimate, its standard error and the ends of its interval, in nats."""
    nats = estimate_xy(screened)
    widths = [len(complete.spans[name]) for name in ("x", "y", "given")]
    job = Job(np.arange(complete.n_columns, dtype=np.int32)[None], widths)
    errors = standard_errors(complete, job, partitions, progress)
    error = float(errors.standard_error.item())
    if math.isnan(error):
        raise ValueError(
            f"too few rows ({complete.n_rows}) for an error bar: in a subsample, too many of them "
            "are alone in their class"
        )
    margin = error * float(stdtrit(errors.freedom.item(), (1 + level) / 2))
    n_parts, growth = partitions.shape[1], nats - errors.part_nats.item()
    high = nats + margin
    if growth > math.log(n_parts) / 4 + (0 if nats > STRONG else 2 * error):
        high = math.inf  # at its ceiling the estimate grows as log(n), whatever the truth
    elif _has_models(complete):
        high += max(growth, 0) / (math.sqrt(n_parts) - 1)  # a model's loss falls as 1 / √n or so
    elif nats > STRONG:
        high += max(growth, 0) / (n_parts - 1)  # short of it, the bias falls as 1 / n
    return nats, error, nats - margin, high
