"""Differential entropy of numbers, and Shannon entropy of labels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ._dataset import Dataset, Panel
from ._failures import refuse
from ._options import Options, parse_options
from ._single import complete_rows

if TYPE_CHECKING:
    from ._core import Table

# The resolution at a value is the smallest gap among this many on either side.
NEARBY_GAPS = 16


def entropy(x: Any, **options: Unpack[Options]) -> float:
    """Estimate the entropy of a variable, in nats.

    Numbers get the differential entropy of Kozachenko and Leonenko (1987), in the units of `x`.
    Rounded values are spread over the data's resolution first. Labels get the Shannon entropy of
    their frequencies, and a mix gets H(labels) + H(numbers | labels).

    Parameters
    ----------
    x : array-like of shape (n,) or (n, d)
    **options
        See `ksgmi.Options`. Entropy changes under normal scores, so neighbours are found on
        z-scores, or on the raw values with `scale=None`. There is no `algorithm=2`.

    Raises
    ------
    ValueError
        If the entropy is minus infinity: a column of numbers is constant, is a linear function
        of the others, or has one very common value among continuous ones.
    """
    settings = parse_options(options)
    if settings.algorithm == 2:
        raise ValueError("algorithm=2 has no published form for entropy")
    if settings.scale == "normal":
        settings = settings._replace(scale="standard")
    dataset = Dataset(settings, x=x)
    table = complete_rows(dataset, dataset.table())
    labels = dataset.arguments[0].labels
    numbers = [column for column in range(table.n_columns) if column not in labels]
    nats = _shannon([table.levels(column) for column in labels]) if labels else 0.0
    if numbers:
        nats += _differential(dataset, table, numbers)
    dataset.warn()
    return settings.in_base(nats)


def _shannon(columns: list[NDArray[np.int32]]) -> float:
    classes: NDArray[np.integer[Any]] = columns[0]
    for levels in columns[1:]:
        classes = np.unique(classes * np.int64(len(levels)) + levels, return_inverse=True)[1]
    counts = np.bincount(classes)
    return float(counts @ np.log(len(classes) / counts) / len(classes))


def _differential(dataset: Dataset, table: Table, numbers: list[int]) -> float:
    settings, d = dataset.settings, len(numbers)
    tied = [column for column in numbers if table.profile(column)[1] < table.n_rows]
    if d - len(tied) > 1:
        _refuse_dependent(dataset, [column for column in numbers if column not in tied])
    if tied:
        panel = dataset.panel(range(dataset.n_columns))
        values = np.array(panel.blocks[0], dtype=np.float64, order="F")
        for column in tied:
            _spread_ties(values[:, column], table.levels(column), column, dataset)
        table = Panel([values], panel.labels, panel.times).prepare(settings)

    radii, digamma_terms = table.radii(settings, settings.threads)
    if math.isnan(digamma_terms):
        refuse(dataset, table)
    if settings.norm == "max":
        log_ball = d * math.log(2)
    else:
        log_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
    log_units = sum(map(table.log_unit, numbers))
    return digamma_terms + log_ball + d * float(np.log(radii).sum()) / len(radii) + log_units


def _spread_ties(
    values: NDArray[np.float64], levels: NDArray[np.int32], column: int, dataset: Dataset
) -> None:
    """Move each value of a rounded column to a random point of its rounding interval."""
    from scipy.ndimage import minimum_filter1d

    counts = np.bincount(levels)
    distinct = np.empty(len(counts))
    distinct[levels] = values
    if len(counts) == 1:
        raise _no_finite_entropy(f"{dataset.describe(column)} is constant")
    commonest = counts.argmax()
    is_continuous = len(counts) >= 20 and np.mean(counts == 1) >= 0.9
    if is_continuous and counts[commonest] >= max(len(values) / 100, 10):
        raise _no_finite_entropy(
            f"{dataset.describe(column)} is continuous, yet {counts[commonest]:,} of its "
            f"{len(values):,} values are exactly {distinct[commonest]:g}"
        )
    gaps = np.diff(distinct)
    resolution = minimum_filter1d(np.append(gaps, gaps[-1]), 2 * NEARBY_GAPS, mode="nearest")
    values -= distinct[len(distinct) // 2]  # a large offset would round the spread away
    values += resolution[levels] * np.random.default_rng(column).uniform(-0.5, 0.5, len(values))


def _refuse_dependent(dataset: Dataset, columns: list[int]) -> None:
    """Raise if continuous columns lie in a plane, where they have no density."""
    from scipy.linalg.lapack import dgeqrf

    values = dataset.panel(columns).blocks[0]
    # A few rows nearly always show that the columns are independent.
    for rows in (values[: len(columns) + 8], values):
        if len(rows) <= len(columns):
            return
        offsets = np.subtract(rows[1:], rows[0], dtype=np.float64)
        residuals = np.abs(dgeqrf(offsets)[0].diagonal())
        rounding = 16 * np.finfo(values.dtype).eps * math.sqrt(len(rows))
        dependent = residuals <= rounding * np.abs(rows).max(axis=0)
        if not dependent.any():
            return
    column = dataset.describe(columns[dependent.argmax()])
    raise _no_finite_entropy(f"{column} is a linear function of the other columns")


def _no_finite_entropy(reason: str) -> ValueError:
    return ValueError(
        f"{reason}, so the differential entropy is minus infinity and has no finite estimate"
    )
