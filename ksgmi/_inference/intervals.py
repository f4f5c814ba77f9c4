"""Error bars for one estimate."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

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
    check_fraction,
    parse_options,
)
from .._runtime.progress import Progress
from .._runtime.runner import Job
from .permutations import Seed, parse_rng
from .subsamples import FINE, draw_partitions, standard_errors


@dataclass(frozen=True, repr=False)
class ConfidenceInterval:
    """The outcome of `confidence_interval`.

    Attributes
    ----------
    estimate : float
        The estimate of `mutual_info`.
    standard_error : float
    low, high : float
        The ends of the interval. Like the estimate, they can be negative.
    confidence_level : float
    """

    estimate: float
    standard_error: float
    low: float
    high: float
    confidence_level: float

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
    confidence_level: float = 0.95,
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

    The interval measures variance and not bias. It is centred on the estimate, and misses the
    truth more often where the estimator is biased: with many dimensions or very strong dependence.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, d)
    given : array-like of shape (n,) or (n, d), optional
    confidence_level : float, default 0.95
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
    dataset = complete_rows(screen(read(settings, x=x, y=y, given=given, groups=groups)))
    nats = estimate_xy(dataset)

    partitions = draw_partitions(dataset, FINE, generator)
    widths = [len(dataset.spans[name]) for name in ("x", "y", "given")]
    job = Job(np.arange(dataset.n_columns, dtype=np.int32)[None], widths)
    with Progress(math.prod(partitions.shape[:2]), settings.progress, "estimates") as bar:
        errors, freedom = standard_errors(dataset, job, partitions, bar)
    error = float(errors.item())
    if math.isnan(error):
        raise ValueError(
            f"too few rows ({dataset.n_rows}) for an error bar: in a subsample, too many of them "
            "are alone in their class"
        )
    estimate = settings.in_base(nats)
    margin = error * float(stdtrit(freedom.item(), (1 + level) / 2))
    return ConfidenceInterval(estimate, error, estimate - margin, estimate + margin, level)
