"""Scores for every cell of a grid, with p-values that are corrected over all of it."""

__lazy_modules__ = ["scipy.sparse"]

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array, vstack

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
    parse_options,
)
from .._base.progress import Progress
from .._base.randomness import Seed, check_permutations, parse_rng
from .._data.dataset import Dataset, read, require_rows
from .._data.results import TableReport, labelled, pandas_names
from .._data.screening import screen
from .._data.units import mean_of_draws
from .._input import Columns
from .._input.grids import as_grid, axes_of, is_text
from .._input.xarray_data import Field
from .._measures.scoring import score_features
from .._models.neighbourhoods import Groups
from .clusters import cluster_test, excesses, neighbours
from .rearrangements import NullName
from .serial import SIGNIFICANT, NullKind, check_null
from .subjects import Subject, statistics

# A panel has up to so many cells, and up to so many numbers in their rows or their draws.
PANEL_CELLS, PANEL_NUMBERS = 128, 2**21


@dataclass(frozen=True, repr=False, eq=False)
class InformationMap(TableReport):
    """Maps in the shape of the data without its rows. As a table, it lists the clusters.

    Attributes
    ----------
    scores : ndarray, DataArray or Series
        NaN for an empty cell.
    pvalues : ndarray, DataArray or Series
        That of each cell's cluster: how often unrelated data have so heavy a cluster anywhere. It
        is 1 outside the clusters, and NaN for an empty cell.
    clusters : ndarray, DataArray or Series
        Each cell's cluster, significant or not, numbered from 1 for the heaviest; or else 0.
    null : {"permute", "shift"}
        "shift" if the target was rotated against the cells, as a time series.
    """

    scores: Any
    pvalues: Any
    clusters: Any
    null: NullName

    HEADINGS: ClassVar = {"scores": "score", "pvalues": "pvalue", "clusters": "cluster"}

    def __len__(self) -> int:
        return int(np.count_nonzero(np.unique(self.clusters)))

    def __getitem__(self, positions: Any) -> InformationMap:
        """A slice of the maps, which keeps the p-values of the whole."""
        scores, pvalues, clusters = (getattr(self, name)[positions] for name in self.HEADINGS)
        return InformationMap(scores, pvalues, clusters, self.null)

    def _columns(self) -> dict[str, Any]:
        scores, pvalues, clusters = map(np.ravel, (self.scores, self.pvalues, self.clusters))
        peaks, axes = _peaks(scores, clusters), axes_of(self.scores)
        places = np.unravel_index(peaks, self.scores.shape)
        return {
            "cluster": clusters[peaks],
            "n_cells": np.bincount(clusters)[clusters[peaks]],
            "pvalue": pvalues[peaks],
            "peak_score": scores[peaks],
            **{f"peak_{name}": axes[name][at] for name, at in zip(axes, places, strict=True)},
        }

    def _remarks(self) -> list[str]:
        return [f"null: {self.null}"]


@entry_point
def mutual_info_map(
    data: Any,
    y: Any,
    *,
    subjects: Any = None,
    adjacency: Any = None,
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
) -> InformationMap:
    """Score every cell of a grid against a target, and find the clusters that are more than noise.

    The chance of any p-value at or below 0.05 in unrelated data is 5%, however many cells there
    are. A cluster's p-value says that the target shows in it, but not in which of its cells.

    Parameters
    ----------
    data : array or xarray.DataArray of shape (n, ...), or table
        Numbers, such as trials by channels by times. A DataArray's rows are along the dimension
        that it shares with `y`. A table is a grid of one dimension.
    y : array-like of shape (n,) or (n, d), or names
        The target. Any argument on the rows can name columns of a table, or coordinates of a
        DataArray.
    subjects : array-like of shape (n,), or names, optional
        Each row's subject, for an inference about their population. The scores are then the means
        of the subjects' own.
    adjacency : sparse or dense matrix, optional
        Non-zero where two places are neighbours: either along the one dimension that is as long,
        such as the channels, or among all the cells in C order. By default neighbours are along
        the grid, except along a dimension with text coordinates.
    given : array-like of shape (n,) or (n, d), or names, optional
        Score what each cell adds to these.
    permutations : int, default 999
        At least 19. A series of n steps has only n − 1 rotations.
    null : {"auto", "permute", "shift"}
        As for `rank_features`.
    rng : int, numpy.random.Generator or None, default 0
    {options}

    Returns
    -------
    InformationMap
        Its scores are those of `mutual_info_scores` with the same options. The p-values rest on the
        smooth views of `k="auto"`, whatever `k` is.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> rng = np.random.default_rng(0)
    >>> data, y = rng.normal(size=(200, 4, 50)), rng.normal(size=200)
    >>> data[:, 1, 20:30] += y[:, None] ** 2 / 2
    >>> found = ksgmi.mutual_info_map(data, y)
    >>> float(found.pvalues[1, 25]), int(found.clusters[1, 25])
    (0.001, 1)
    """
    settings, null = parse_options(locals()), check_null(null)
    permutations, generator = check_permutations(permutations), parse_rng(rng)
    field, named = as_grid(
        data, y=y, given=given, groups=groups, weights=weights, subjects=subjects
    )
    dataset = read(settings, X=field.table if field else data, **named)
    if dataset.further is not None:
        raise ValueError("data holds vector variables, but a map has one number in each cell")
    graph = _graph(field, dataset.arguments[0], adjacency)

    parts = _screened_by_subject(dataset)
    scores = [score_features(each).nats for each in parts]
    everyone = [Subject.of(each, null, permutations, generator, subjects is None) for each in parts]
    tested, nats = [each for each in everyone if each.samples], mean_of_draws(scores)
    if subjects is not None and len(tested) < 2:
        raise ValueError(
            f"subjects needs two or more within which y varies, but has {len(tested)}; if each has "
            "one value of y, pass them as groups"
        )
    clusters, pvalues = _test(tested, graph, generator)
    pvalues[np.isnan(nats)] = np.nan
    # The first subject stands for the others, in the cells that it has.
    peaks = _peaks(scores[0], clusters * ((pvalues <= SIGNIFICANT) & ~np.isnan(scores[0])))
    pairs = [([each], dataset.spans["y"]) for each in peaks.tolist()]
    everyone[0].timeline.note_doubts(pairs, scores[0][peaks].tolist())

    label: Any = field.map if field else partial(labelled, index=pandas_names(dataset.arguments[0]))
    is_shifted = any(each.rearrangement.name == "shift" for each in tested)
    return InformationMap(
        label(settings.in_base(nats)),
        label(pvalues),
        label(clusters),
        "shift" if is_shifted else "permute",
    )


def _graph(field: Field | None, table: Columns, adjacency: Any) -> csr_array:
    if field is None:
        return neighbours([table.n_variables], [is_text(table.names)], adjacency)
    axes, cells = axes_of(field.occupied).values(), np.flatnonzero(field.occupied)
    return neighbours(field.occupied.shape, list(map(is_text, axes)), adjacency)[cells][:, cells]


def _screened_by_subject(dataset: Dataset) -> list[Dataset]:
    if dataset.subjects is None:
        return [screen(dataset, reuse=False)]
    rows, sizes, _ = Groups.of(dataset.subjects)
    parts = []
    for own in np.split(rows, sizes.cumsum()[:-1]):
        try:
            require_rows(part := dataset.with_rows(own), "it has")
            parts.append(screen(part, reuse=False))
        except ValueError as error:
            raise ValueError(f"subjects: for that of row {own[0]}, {error}") from None
    return parts


def _test(
    subjects: list[Subject], graph: csr_array, rng: np.random.Generator
) -> tuple[Rows, Floats]:
    if not subjects:  # the target is constant, or the condition determines it
        return np.zeros(graph.shape[0], dtype=np.intp), np.ones(graph.shape[0])
    dataset = subjects[0].dataset
    # A cell of a slow series counts by its values or by its changes, whichever stand out more.
    changes = subjects[0].changes(rng) if len(subjects) == 1 else None
    forms = [subjects] if changes is None else [subjects, [changes]]
    longest = max(max(len(each.keys), each.dataset.n_rows) for each in subjects)
    cells, size = dataset.spans["X"], min(PANEL_NUMBERS // longest + 1, PANEL_CELLS)
    panels, parts = [cells[start : start + size] for start in cells[::size]], []
    with Progress(len(cells), dataset.settings.progress, "cells") as bar:
        for found in zip(*(statistics(each, panels) for each in forms), strict=True):
            parts.append(reduce(csr_array.maximum, map(excesses, found)))
            bar.advance(len(found[0]))
    return cluster_test(csr_array(vstack(parts)), graph)


def _peaks(scores: Floats, clusters: Rows) -> Rows:
    """The cell with the highest score in each cluster."""
    order = np.argsort(-scores, kind="stable")
    numbers, firsts = np.unique(clusters[order], return_index=True)
    return order[firsts[numbers > 0]]
