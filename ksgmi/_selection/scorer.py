"""The estimates and tests of one selection, each made once."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from .._base.arrays import Floats
from .._base.options import Settings
from .._data.dataset import Dataset, as_array
from .._data.jobs import Scored
from .._estimators.neighbours import neighbour_noise
from .._inference.null import SMALLEST_PVALUE
from .._inference.serial import NullKind, Timeline
from .._inference.significance import significance
from .._measures.scoring import score, score_pairs
from .._runner.planning import column_jobs
from .._runner.running import join

type Features = Sequence[int]

SCREENED_CELLS, FEWEST_SCREENED = 2**24, 500
PERMUTATIONS = 199
# The sum of the views' weights, by which noise reaches some evidence more often than a chi-squared.
VIEWS_WEIGHT = 3
# No permutations are needed for evidence that is this far below, or above, what is clear.
PLAINLY_LESS, PLAINLY_MORE = 6, 25
# A continuous function that is not monotone, such as a square, loses up to this many nats.
FOLD = 1.0
ALL_BUT = 0.98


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

    def __init__(self, dataset: Dataset, null: NullKind, rng: np.random.Generator) -> None:
        self.dataset, self.timeline, self.rng = dataset, Timeline(dataset, null), rng
        self._known: defaultdict[object, dict[int, tuple[float, int, float]]] = defaultdict(dict)
        self.n_values = np.zeros(dataset.n_columns, dtype=np.intp)
        for panel in dataset.split(range(dataset.n_columns)):
            table, positions = dataset.table_for(as_array(panel))
            self.n_values[panel] = [table.profile(index).n_levels for index in positions.tolist()]
        jobs = column_jobs(dataset, dataset.spans["X"], dataset.target)
        results = score_pairs(dataset, jobs, len(dataset.spans["X"]), "Left out")
        _, self.relevance, self.n_rows, self.evidence = join(results)
        if not dataset.settings.auto_k:
            # Labels and small classes make an estimate as noisy as one with a single neighbour.
            self.evidence = (self.relevance.clip(0) / neighbour_noise(self.n_rows.clip(1))) ** 2 / 3
        usable = np.flatnonzero(~np.isnan(self.relevance)).tolist()
        varies = [max(self.n_values[c] for c in dataset.columns_of([each])) > 1 for each in usable]
        self.varying: list[int] = [each for each, yes in zip(usable, varies, strict=True) if yes]
        self.constant = sorted(set(usable).difference(self.varying))

    @property
    def held(self) -> list[int]:
        """The features for a screen: all that vary, or of a very large table the best alone."""
        most = max(SCREENED_CELLS // self.dataset.n_rows, FEWEST_SCREENED)
        order = np.argsort(-self.relevance[self.varying], kind="stable")
        return sorted(self.varying[place] for place in order[:most])

    @cached_property
    def steps(self) -> Floats:
        """For each feature, the rows that are worth one."""
        return self.timeline.steps(self.dataset.spans["X"], self.dataset.target)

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
        if against is None and not given and k is None:
            return self.relevance[list(features)]
        settings = self.dataset.settings
        if k is not None:
            settings = settings._replace(k=k, auto_k=False, auto_theiler=False)
        other = self.dataset.target if against is None else [against]
        return np.array([nats for nats, _, _ in self._scored(settings, features, other, given)])

    def links(self, features: Features, other: int) -> Floats:
        """What each of some features, in ascending order, shares with another, without models."""
        jobs = column_jobs(self.dataset, list(features), [other])
        return score(self.dataset, (job._replace(quick=True) for job in jobs)).nats

    def best(self, features: Features, gains: Floats) -> tuple[int, float]:
        """The feature with the highest gain, weighted by the share of the rows that it covers."""
        coverage = np.maximum(self.n_rows[features], 1) / max(int(self.n_rows.max()), 1)
        merits = np.nan_to_num(np.minimum(gains * coverage, gains / coverage), nan=-np.inf)
        place = int(merits.argmax())
        return features[place], float(gains[place])

    def test(self, feature: int, given: Features, in_time: bool = False) -> Scored:
        """A feature against y under k="auto", whatever the dataset's k."""
        settings, target = self._for_tests(in_time), self.dataset.target
        nats, n_rows, evidence = map(
            np.array, zip(*self._scored(settings, [feature], target, given), strict=True)
        )
        return Scored(np.array([[feature]], dtype=np.int32), nats, n_rows, evidence)

    def pvalue(self, feature: int, given: Features, level: float) -> float:
        """That a feature adds nothing: only roughly, if it is far from some `level`."""
        clear = -2 * math.log(level)
        is_serial = self.timeline.is_forced or self.steps[feature] > 1
        # Given a condition it is the residuals' autocorrelation that counts, as under this window.
        in_time = bool(is_serial and given)
        scored = self.test(feature, given, in_time)
        evidence = float(np.nan_to_num(scored.evidence[0]).clip(0))
        steps = 1 if in_time else self.steps[feature]
        # Standardized products have light tails, unless they are a series or rest on a few rows.
        is_regular = bool(given) and not is_serial
        if is_regular or not clear - PLAINLY_LESS < evidence < (clear + PLAINLY_MORE) * steps:
            return float(np.clip(VIEWS_WEIGHT * chdtrc(1, evidence / steps), SMALLEST_PVALUE, 1))
        dataset = self.dataset._replace(settings=self._for_tests(in_time))
        found = significance(dataset, scored, sorted(given), self.timeline, PERMUTATIONS, self.rng)
        return float(found.pvalues[0])

    def is_determined(self, feature: int, link: float) -> bool:
        """Whether a `link` tells about as much of a feature as that does itself."""
        (itself,) = self.score([feature], against=feature, k=self.dataset.settings.k)
        is_continuous = 2 * self.n_values[feature] > self.n_rows[feature]
        return bool(link >= (itself - FOLD if is_continuous else itself * ALL_BUT))

    def _for_tests(self, in_time: bool) -> Settings:
        settings = self.dataset.settings
        has_window = settings.auto_theiler or (in_time and not settings.theiler)
        return settings._replace(auto_k=True, algorithm=1, auto_theiler=has_window)

    def _scored(
        self, settings: Settings, features: Features, other: Features, given: Features
    ) -> list[tuple[float, int, float]]:
        """The nats, rows and evidence of each feature."""
        known = self._known[settings, tuple(other), tuple(sorted(given))]
        if new := sorted({feature for feature in features if feature not in known}):
            dataset = self.dataset._replace(settings=settings)
            _, *fields = score(dataset, column_jobs(dataset, new, other, sorted(given)))
            known.update(zip(new, zip(*fields, strict=True), strict=True))
        return [known[feature] for feature in features]
