"""The estimates of one selection, each made once."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.failures import noting_failures
from .._runtime.runner import Scored, column_jobs, join, run

if TYPE_CHECKING:
    from .._core import Table

Floats: TypeAlias = NDArray[np.float64]
Features: TypeAlias = Sequence[int]

# Many neighbours blur fine structure, but find weak dependence in a fraction of the rows.
MOST_NEIGHBOURS = 80
ROWS_PER_NEIGHBOUR = 20


class Pick(NamedTuple):
    feature: int
    gain: float
    criterion: str


class Scorer:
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

        features = dataset.spans["X"]
        is_constant = np.zeros(len(features), dtype=bool)
        for panel in dataset.split(features):
            table, positions = self.table_of(panel)
            is_constant[panel] = [table.profile(index).n_levels == 1 for index in positions]

        self.k = dataset.settings.k
        scored = self._score_anew(features, self.target, (), self.k)
        _, self.relevance, n_rows, _ = join(noting_failures(dataset, [scored], "Left out"))
        most_rows = max(int(n_rows.max()), 1)
        self._coverage = np.maximum(n_rows, 1) / most_rows
        self.wide_k = max(self.k, min(most_rows // ROWS_PER_NEIGHBOUR, MOST_NEIGHBOURS))
        self.noise = 3 / math.sqrt(most_rows * self.wide_k)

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
            self._score_anew(new, other, given, k)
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
        table, positions = self.dataset.table_for(np.array(columns, dtype=np.int32))
        return table, positions.tolist()

    def _score_anew(self, features: Features, other: Features, given: Features, k: int) -> Scored:
        jobs = column_jobs(self.dataset, list(features), other, given)
        scored = join(run(self.dataset, (job._replace(k=k) for job in jobs)))
        self._known[other, given, k].update(zip(features, scored.nats.tolist(), strict=True))
        return scored
