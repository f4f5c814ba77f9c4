"""Error bars for one estimate."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Unpack

from scipy.special import stdtrit

from .._data.dataset import Dataset
from .._measures.single import complete_rows, estimate_xy
from .._runtime.options import BatchOptions, check_fraction, parse_options
from .._runtime.progress import Progress
from .permutations import Seed, parse_rng
from .subsamples import FINE, Request, draw_partitions, standard_errors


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


def confidence_interval(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    confidence_level: float = 0.95,
    rng: Seed = 0,
    **options: Unpack[BatchOptions],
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
    **options
        See `ksgmi.Options` and `ksgmi.BatchOptions`. With `theiler`, the subsamples are
        consecutive stretches, as suits a time series.

    References
    ----------
    Holmes and Nemenman (2019), Physical Review E 100, 022404.
    """
    level = check_fraction("confidence_level", confidence_level)
    generator, settings = parse_rng(rng), parse_options(options, batch=True)
    dataset = Dataset(settings, x=x, y=y, given=given)
    table = complete_rows(dataset, dataset.table())
    widths = [len(dataset.spans[name]) for name in ("x", "y", "given")]
    nats = estimate_xy(dataset, table)

    partitions = draw_partitions(dataset, FINE, generator)
    columns = range(dataset.n_columns)
    wanted = Request([list(columns)], widths, [settings.k])
    with Progress(math.prod(partitions.shape[:2]), settings.progress, "estimates") as progress:
        errors, freedom = standard_errors(
            dataset.panel(columns), wanted, partitions, settings, progress
        )
    error = float(errors.item())
    if math.isnan(error):
        raise ValueError(
            f"too few rows ({dataset.n_rows}) for an error bar: in a subsample, too many of them "
            "are alone in their class"
        )
    dataset.warn()
    estimate = settings.in_base(nats)
    margin = error * float(stdtrit(freedom.item(), (1 + level) / 2))
    return ConfidenceInterval(estimate, error, estimate - margin, estimate + margin, level)
