"""The estimates of one selection, each made once."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.failures import Failures, require_usable
from .._runtime.runner import Estimates, Tasks, ordered_map, pack, score_packed

if TYPE_CHECKING:
    from .._core import Table

Floats: TypeAlias = NDArray[np.float64]
Features: TypeAlias = Sequence[int]

# Many neighbours blur fine structure, but find weak dependence in a fraction of the rows.
MOST_NEIGHBOURS = 80
ROWS_PER_NEIGHBOUR = 20
# A sparse table larger than this is made dense anew for every batch of estimates.
MOST_RESIDENT_CELLS = 2**24


class Pick(NamedTuple):
    feature: int
    gain: float
    criterion: str


class Terms:
    """Estimates, in nats, on the columns of a dataset's X and y.

    Attributes
    ----------
    relevance : ndarray
        Each column's score against y; NaN if it has none.
    varying, constant : list of int
        The columns that have a score.
    wide_k : int
        The number of neighbours for weak dependence.
    noise : float
        About three standard deviations of an estimate with `wide_k` on independent columns.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.target = tuple(dataset.spans["y"])
        self._known: defaultdict[object, dict[int, float]] = defaultdict(dict)
        self._table: Table | None = None

        features = dataset.spans["X"]
        is_sparse = dataset.arguments[0].sparse
        if is_sparse and dataset.n_rows * len(features) > MOST_RESIDENT_CELLS:
            target = dataset.table(dataset.spans["y"])
            tables: Iterable[Table] = map(dataset.table, dataset.split(features))
        else:
            table, target = dataset.tables(features, dataset.spans["y"])
            self._table, tables = table + target, [table]
        require_usable(dataset, dataset.spans["y"], target)
        is_constant = np.array(
            [table.profile(index)[1] == 1 for table in tables for index in range(table.n_columns)]
        )

        self.k = dataset.settings.k
        self.relevance, n_rows = self._estimate(features, self.target, (), self.k)
        most_rows = max(int(n_rows.max()), 1)
        self._coverage = np.maximum(n_rows, 1) / most_rows
        self.wide_k = max(self.k, min(most_rows // ROWS_PER_NEIGHBOUR, MOST_NEIGHBOURS))
        self.noise = 3 / math.sqrt(most_rows * self.wide_k)

        failures = Failures(dataset)
        failures.add(np.array(features, dtype=np.int32)[:, None], self.relevance)
        failures.note()
        usable = ~np.isnan(self.relevance)
        self.varying: list[int] = np.flatnonzero(usable & ~is_constant).tolist()
        self.constant: list[int] = np.flatnonzero(usable & is_constant).tolist()

    def score(
        self,
        features: Features,
        *,
        against: int | None = None,
        given: Features = (),
        k: int | None = None,
    ) -> Floats:
        """The information that each feature shares with y, or with the feature `against`."""
        other = self.target if against is None else (against,)
        given, k = tuple(sorted(given)), k or self.k
        known = self._known[other, given, k]
        if new := [feature for feature in features if feature not in known]:
            self._estimate(new, other, given, k)
        return np.array([known[feature] for feature in features])

    def merit(self, features: Features, gains: Floats) -> Floats:
        """What gains are compared by: a feature says nothing about the rows that it leaves out."""
        coverage = self._coverage[features]
        discounted = np.minimum(gains * coverage, gains / coverage)
        return np.where(np.isnan(gains), -np.inf, discounted)

    def best(self, features: Features, gains: Floats) -> tuple[int, float]:
        """The feature with the highest merit, and its gain."""
        place = int(self.merit(features, gains).argmax())
        return features[place], float(gains[place])

    def table_of(self, columns: Features) -> tuple[Table, list[int]]:
        """A table that holds some columns, and their positions in it."""
        if self._table is not None:
            return self._table, list(columns)
        selection = sorted(columns)
        return self.dataset.table(selection), [selection.index(column) for column in columns]

    def _estimate(self, features: Features, other: Features, given: Features, k: int) -> Estimates:
        tasks = np.tile(np.array([0, *other, *given], dtype=np.int32), (len(features), 1))
        tasks[:, 0] = features
        nats, n_rows = self._run(tasks, (1, len(other), len(given)), k)
        self._known[other, given, k].update(zip(features, nats.tolist(), strict=True))
        return nats, n_rows

    def _run(self, tasks: Tasks, widths: Sequence[int], k: int) -> Estimates:
        dataset, settings = self.dataset, self.dataset.settings._replace(k=k)
        if self._table is not None and settings.executor is None:
            return self._table.estimate_batch(tasks, widths, settings, settings.threads)
        parts = (tasks[part[0] : part[-1] + 1] for part in dataset.split(range(len(tasks))))
        jobs = (pack(dataset, part) for part in parts)
        results = ordered_map(partial(score_packed, widths), jobs, settings)
        nats, n_rows = map(np.concatenate, zip(*results, strict=True))
        return nats, n_rows
