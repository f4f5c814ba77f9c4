"""The estimates of one selection, each made once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats
from .._data.dataset import Dataset, as_array
from .._data.failures import noting_failures
from .._runner.running import Scored, column_jobs, join, run

type Features = Sequence[int]

# The standard deviation of a nearest-neighbour estimate under independence, times sqrt(k n).
NEIGHBOUR_NOISE = 1.23


def neighbour_evidence(nats: Floats, n_rows: ArrayLike, k: int) -> Floats:
    return np.asarray(np.square(nats.clip(min=0) / NEIGHBOUR_NOISE) * k * n_rows)


class Scorer:
    """Estimates, in nats, on the columns of a dataset's X and y.

    Attributes
    ----------
    relevance : ndarray
        Each feature's score against y; NaN if it has none.
    evidence : ndarray
        For that score, about a chi-squared of one degree if the feature is unrelated.
    n_rows, n_values : ndarray
        The rows that this score rests on, and the feature's distinct values.
    varying, constant : list of int
        The features that have a score.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._known: defaultdict[object, dict[int, float]] = defaultdict(dict)
        features = dataset.spans["X"]
        self.n_values = np.zeros(dataset.n_columns, dtype=np.intp)
        for panel in dataset.split(range(dataset.n_columns)):
            table, positions = dataset.table_for(as_array(panel))
            self.n_values[panel] = [table.profile(index).n_levels for index in positions.tolist()]

        scored = self._score_anew(features, tuple(dataset.target), (), None)
        _, self.relevance, self.n_rows, self.evidence = join(
            noting_failures(dataset, [scored], "Left out")
        )
        if not dataset.settings.auto_k:
            # Labels and small classes make an estimate as noisy as one with a single neighbour.
            self.evidence = neighbour_evidence(self.relevance, self.n_rows, 1)
        usable = np.flatnonzero(~np.isnan(self.relevance)).tolist()
        varies = [max(self.n_values[c] for c in dataset.columns_of([each])) > 1 for each in usable]
        self.varying: list[int] = [each for each, yes in zip(usable, varies, strict=True) if yes]
        self.constant = sorted(set(usable).difference(self.varying))

    def score(
        self,
        features: Features,
        *,
        against: int | None = None,
        given: Features = (),
        k: int | None = None,
    ) -> Floats:
        """The information that each feature shares with y, or with the feature `against`.

        `k` asks for the nearest-neighbour estimate alone, even under k="auto".
        """
        other = tuple(self.dataset.target) if against is None else (against,)
        term = other, tuple(sorted(given)), k if self.dataset.settings.auto_k else None
        known = self._known[term]
        if new := [feature for feature in features if feature not in known]:
            self._score_anew(new, *term)
        return np.array([known[feature] for feature in features])

    def best(self, features: Features, gains: Floats) -> tuple[int, float]:
        """The feature with the highest gain, weighted by the share of the rows that it covers."""
        coverage = np.maximum(self.n_rows[features], 1) / max(self.n_rows.max(), 1)
        merits = np.nan_to_num(np.minimum(gains * coverage, gains / coverage), nan=-np.inf)
        place = int(merits.argmax())
        return features[place], float(gains[place])

    def _score_anew(
        self, features: Features, other: Features, given: Features, k: int | None
    ) -> Scored:
        jobs = column_jobs(self.dataset, list(features), other, given)
        scored = join(run(self.dataset, (job._replace(k=k) for job in jobs)))
        self._known[other, given, k].update(zip(features, scored.nats.tolist(), strict=True))
        return scored
