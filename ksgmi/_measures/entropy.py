"""Differential entropy of numbers, and Shannon entropy of labels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgesdd

from .._base.arrays import Floats, Levels, joint_levels
from .._base.entry import entry_point
from .._base.options import (
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    parse_options,
)
from .._data.dataset import Dataset, Panel, read, require_rows
from .._data.failures import refuse
from .._data.screening import complete_rows, screen
from .._data.weights import WeightedUnits
from .._estimators.totals import lowered_entropy
from .._estimators.windows import average_in_time
from .._models.rounding import find_spike, merge_noise, spread_ties
from .grids import grid_entropy
from .single import estimate_xy

if TYPE_CHECKING:
    from .._core import Table

# The range of the middle nine tenths, in standard deviations.
NORMAL_BULK = 3.29
SQUEEZED_BULK = 0.2


@entry_point
def entropy(
    x: Any,
    *,
    given: Any = None,
    groups: Any = None,
    weights: Any = None,
    k: Neighbours = 3,
    algorithm: Literal[1] = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
) -> float:
    """Estimate the entropy of a variable, in nats.

    Numbers get the differential entropy of Kozachenko and Leonenko (1987), in the units of `x`.
    Rounded values are spread over the data's resolution first. Labels get the Shannon entropy of
    their frequencies, and a mix gets H(labels) + H(numbers | labels).

    Parameters
    ----------
    x : array-like of shape (n,) or (n, d)
    given : array-like of shape (n,) or (n, d), optional
        Estimate the entropy that is left once this is known: H(x) − I(x; given), or from the
        frequencies if both are labels.
    algorithm : {1}
        There is no second algorithm for entropy.
    scale : {"normal", "standard", None}
        Entropy changes under normal scores, so neighbours are found on z-scores, or on the raw
        values with None. By default, and unlike with "standard", outliers do not set the scale.
    {options}

    Raises
    ------
    ValueError
        If the entropy is minus infinity: a column of numbers is constant, is a linear function
        of the others, or has one very common value among continuous ones.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x = np.random.default_rng(0).normal(size=10_000)
    >>> round(ksgmi.entropy(x), 1)  # the truth is ln(2 pi e) / 2 = 1.42
    1.4
    >>> ksgmi.entropy(["heads", "tails"] * 50, base=2)
    1.0
    """
    settings = parse_options(locals())
    if settings.algorithm == 2:
        raise ValueError("algorithm=2 has no published form for entropy")
    robust = settings.scale == "normal"
    # Frequencies need no neighbours, so the number of rows is checked once the kinds are known.
    dataset = read(settings._replace(k=0), x=x, given=given, groups=groups, weights=weights)
    estimate = partial(_conditional_entropy, robust=robust)
    if dataset.weights is not None and _is_all_labels(dataset):
        return settings.in_base(_weighted_shannon(screen(dataset)))
    if dataset.n_rows <= settings.k and _is_all_labels(dataset) and not dataset.table().has_gaps:
        return settings.in_base(dataset.average(estimate))
    if robust and given is None:
        settings = settings._replace(scale="standard")
    dataset = dataset._replace(settings=settings)
    require_rows(dataset, "x has")
    return settings.in_base(complete_rows(screen(dataset)).average(estimate))


def _is_all_labels(dataset: Dataset) -> bool:
    return all(len(each.labels) == each.n_columns for each in dataset.arguments)


def _conditional_entropy(dataset: Dataset, robust: bool) -> float:
    x, given = dataset.spans["x"], dataset.spans["given"]
    if not given:
        return _entropy(dataset, robust)
    if _is_all_labels(dataset):
        return _of_labels(dataset)
    settings = dataset.settings._replace(scale="standard") if robust else dataset.settings
    alone = Dataset(
        settings, dataset.arguments[:1], {"x": x, "given": range(x.stop, x.stop)}, dataset.rows
    )
    arguments = dataset.arguments[0], replace(dataset.arguments[1], argument="y")
    spans = {"x": x, "y": given, "given": range(given.stop, given.stop)}
    nats = _entropy(alone.with_prepared(x), robust) - estimate_xy(
        dataset._replace(arguments=arguments, spans=spans)
    )
    return max(nats, 0.0) if _is_all_labels(alone) else nats


def _entropy(dataset: Dataset, robust: bool) -> float:
    table = dataset.table()
    labels = dataset.arguments[0].labels
    if dataset.settings.auto_theiler and len(labels) < table.n_columns:
        return average_in_time(dataset, partial(_entropy, robust=robust))
    numbers = [column for column in range(table.n_columns) if column not in labels]
    nats = _shannon([table.levels(column) for column in labels]) if labels else 0.0
    if numbers:
        nats += _differential(dataset, table, numbers, robust)
    return nats


def _weighted_shannon(dataset: Dataset) -> float:
    """Frequencies can be weighted exactly, without draws."""
    dataset = complete_rows(dataset) if dataset.table().has_gaps else dataset
    if isinstance(units := dataset.units_of(), WeightedUnits):
        return _of_labels(dataset, units.shares)
    return dataset.average(_of_labels)


def _of_labels(dataset: Dataset, weights: Floats | None = None) -> float:
    levels = [dataset.table().levels(column) for column in range(dataset.n_columns)]
    given = levels[dataset.spans["given"].start :]
    return _shannon(levels, weights) - (_shannon(given, weights) if given else 0.0)


def _shannon(columns: Sequence[Levels], weights: Floats | None = None) -> float:
    counts = np.bincount(reduce(joint_levels, columns), weights)
    return float(counts @ np.log(counts.sum() / counts) / counts.sum())


def _differential(dataset: Dataset, table: Table, numbers: list[int], robust: bool) -> float:
    settings, d = dataset.settings, len(numbers)
    n_levels = {column: table.profile(column).n_levels for column in numbers}
    for column in numbers:
        if n_levels[column] == 1:
            raise _no_finite_entropy(f"{dataset.describe(column)} is constant")
        if table.profile(column).n_missing:
            raise _no_finite_entropy(f"{dataset.describe(column)} has gaps, taken as one value")
    if d > 1:
        _refuse_dependent(dataset, numbers)

    log_units = sum(map(table.log_unit, numbers))
    if (on_grid := _entropy_on_grid(dataset, table, numbers)) is not None:
        return on_grid + log_units
    stretches = {column: _stretch(table, column) if robust and d > 1 else 1 for column in numbers}
    if min(n_levels.values()) < table.n_rows or max(stretches.values()) > 1:
        values = np.array([table.scaled(column) for column in range(table.n_columns)])
        for column in numbers:
            if n_levels[column] < table.n_rows:
                values[column] = _unrounded(values[column], table.levels(column), column, dataset)
            values[column] *= stretches[column]
        panel = Panel([values.T], sorted(dataset.arguments[0].labels), dataset.rows)
        table = panel.prepare(settings._replace(scale=None))
        log_units += sum(table.log_unit(column) - math.log(stretches[column]) for column in numbers)

    radii, digamma_terms = table.radii(settings, settings.threads)
    if math.isnan(digamma_terms):
        refuse(dataset)
    if not radii.all():
        raise ValueError("x spans too many orders of magnitude: its smallest distances round to 0")
    if settings.norm == "max":
        log_ball = d * math.log(2)
    else:
        log_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
    nats = digamma_terms + log_ball + d * float(np.log(radii).sum()) / len(radii)
    if settings.auto_k:
        points = np.column_stack([table.scaled(column) for column in numbers])
        nats = lowered_entropy(nats, points, _classes(dataset, table), settings.theiler)
    return nats + log_units


def _classes(dataset: Dataset, table: Table) -> Levels:
    labels: list[Levels] = [table.levels(column) for column in dataset.arguments[0].labels]
    return reduce(joint_levels, labels or [np.zeros(table.n_rows, dtype=np.int32)])


def _entropy_on_grid(dataset: Dataset, table: Table, numbers: list[int]) -> float | None:
    """The entropy of the scaled values if they fill a regular grid without repeats, or None."""
    if dataset.settings.theiler or not all(
        table.is_evenly_spaced(column) or table.profile(column).n_levels == 2 for column in numbers
    ):
        return None
    columns: list[tuple[Floats, Levels]] = [
        (table.scaled(column), table.levels(column)) for column in numbers
    ]
    return grid_entropy(columns, _classes(dataset, table), dataset.settings.k)


def _stretch(table: Table, column: int) -> float:
    """What to multiply z-scores by if outliers have squeezed most of them together, or else 1."""
    bulk = table.bulk(column)
    return NORMAL_BULK / bulk if 1e-290 < bulk < SQUEEZED_BULK else 1


def _unrounded(
    scaled: NDArray[np.float64], levels: NDArray[np.int32], column: int, dataset: Dataset
) -> NDArray[np.float64]:
    raw, counts = dataset.panel([column]).blocks[0][:, 0], np.bincount(levels)
    if (spike := find_spike(counts)) is not None:
        raise _no_finite_entropy(
            f"{dataset.describe(column)} is continuous, yet {counts[spike]:,} of its "
            f"{len(raw):,} values are exactly {raw[levels == spike][0]:g}"
        )
    distinct = np.empty(len(counts))
    distinct[levels] = scaled
    if np.array_equal(raw, raw.round()):
        return spread_ties(distinct, levels, seed=column)
    merged = merge_noise(distinct)
    return spread_ties(distinct[np.diff(merged, prepend=-1) > 0], merged[levels], seed=column)


def _refuse_dependent(dataset: Dataset, columns: list[int]) -> None:
    """Raise if the rows lie in a plane to within rounding, where they have no density."""
    values = dataset.panel(columns).blocks[0]
    # A few rows nearly always show that the columns are independent.
    for rows in (values[: len(columns) + 8], values):
        magnitudes = np.maximum(np.abs(rows).max(axis=0), np.finfo(rows.dtype).tiny)
        offsets = np.divide(rows, magnitudes, dtype=np.float64)
        offsets -= offsets[0]
        rounding = 8 * np.finfo(rows.dtype).eps * math.sqrt(len(rows))
        _, extents, directions, _ = dgesdd(offsets, full_matrices=False)
        if len(rows) <= len(columns) or extents[-1] > rounding:
            return
    # A column that varies only in its last digits is thin by itself.
    shares = np.abs(directions[-1]) * np.linalg.norm(offsets, axis=0)
    if (involved := np.flatnonzero(shares > 100 * rounding)).size:
        column = dataset.describe(columns[involved[-1]])
        raise _no_finite_entropy(f"{column} is a linear function of the other columns")


def _no_finite_entropy(reason: str) -> ValueError:
    return ValueError(
        f"{reason}, so the differential entropy is minus infinity and has no finite estimate"
    )
