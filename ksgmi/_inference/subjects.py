"""The statistics of a map's cells under shared rearrangements, for one subject or a population."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._base.arrays import Floats, Rows
from .._data.dataset import Ascending, Dataset, as_array, require_rows
from .._data.jobs import Job, Seeds
from .._data.units import mean_of_draws
from .._estimators.cells import Target
from .._models.basis import Singles
from .._models.variable import Variable, complete_rows_of
from .rearrangements import Draws, Rearrangement, Rotation, WeightedDraws
from .serial import NullKind, Timeline

DRAWS_AT_ONCE = 128
# Up to so many numbers in all, the rearranged targets are kept from one panel of cells to the next.
KEPT_NUMBERS = 2**25
# So many cells are asked whether the rows change slowly.
PROBED_CELLS = 256


class Subject:
    """Rows that are rearranged among themselves. Without `subjects` those are all the rows."""

    def __init__(
        self,
        dataset: Dataset,
        timeline: Timeline,
        rotation: Rotation | None,
        permutations: int,
        rng: np.random.Generator,
    ) -> None:
        self.dataset, self.timeline = dataset, timeline
        cells, y, given = (dataset.spans[each] for each in ("X", "y", "given"))
        # These are the views of k="auto", whichever k the scores have.
        views = dataset._replace(settings=dataset.settings._replace(auto_k=True))
        draws = Draws.of(views, Job.of(cells, y, given), rng, rotation=rotation)
        self.rearrangement = draws.rearrangement
        turns = np.arange(int(min(permutations, self.rearrangement.count)))
        self.keys, self.samples = self.rearrangement.keys(turns, rng), list[Sample]()
        table, positions = dataset.table_for(as_array(dataset.shared))
        variables = [each.tolist() for each in np.split(positions, [len(y)])]
        # No rearrangement keeps how samples by weight overlap, so the test takes one of them.
        for sample in draws.samples[: 1 if isinstance(draws, WeightedDraws) else None]:
            rows = np.arange(dataset.n_rows) if sample is None else sample
            target = Target(*(Variable.read(table, each, rows) for each in variables))
            if not target.is_empty:
                self.samples.append(Sample(target, rows, self.rearrangement, self.keys))

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        null: NullKind,
        permutations: int,
        rng: np.random.Generator,
        is_alone: bool,
    ) -> Subject:
        """On the rows that have y and the condition, rotated if they are a slow series."""
        table, positions = dataset.table_for(as_array(dataset.shared))
        if len(complete := complete_rows_of(table, positions.tolist())) < dataset.n_rows:
            dataset = dataset.with_rows(complete)
            require_rows(dataset, "without those that miss y or given, the data has")
        timeline, cells, rotation = Timeline(dataset, null), dataset.spans["X"], None
        steps = timeline.steps(cells[:: len(cells) // PROBED_CELLS + 1], dataset.spans["y"])
        if (order := timeline.order) is not None and timeline.rotates(steps.max()):
            # Subjects' rotations combine, so there are enough even if each one's repeat.
            rotation = (
                Rotation.distinct(order, permutations, rng)
                if is_alone
                else Rotation(order, rng.integers(len(order), size=permutations))
            )
        return cls(dataset, timeline, rotation, permutations, rng)

    def changes(self, rng: np.random.Generator) -> Subject | None:
        """A rotated series after `Timeline.prewhitened`, under the same rotations; if it can be.

        Slow series have few independent rows. Their changes have many, but miss some relations.
        """
        dataset, spans = self.dataset, self.dataset.spans
        if self.rearrangement.name != "shift" or len(dataset.shared) > 1 or dataset.units:
            return None
        changes = self.timeline.prewhitened(spans["X"], spans["y"][0])
        shifts = self.keys.astype(np.intp)
        shifts -= shifts > changes.n_rows // 2  # these go backward, around one row less
        rotation = Rotation(np.arange(changes.n_rows), shifts)
        subject = Subject(changes, self.timeline, rotation, len(shifts), rng)
        return subject if subject.samples else None

    def evidence(self, cells: Ascending) -> Floats:
        """Of shape (cells, 1 + draws), as the mean over the samples of the rows."""
        (values,) = self.dataset.panel(cells).blocks
        found = [each.evidence(values) for each in self.samples]
        return mean_of_draws(found) if len(found) > 1 else found[0]


class Sample:
    """A target on some independent rows, and its rearrangements."""

    def __init__(
        self, target: Target, rows: Rows, rearrangement: Rearrangement, keys: Seeds
    ) -> None:
        self._target, self._rows = target, rows
        self._rearrangement, self._keys = rearrangement, keys
        self._kept: list[Singles] | None = None
        self.size = target.functions.size * len(keys)

    def keep_draws(self) -> None:
        self._kept = list(self._moved())

    def _moved(self) -> Iterator[Singles]:
        job, strata = Job.of([0])._replace(rows=self._rows), self._target.condition.strata
        for start in range(0, len(self._keys), DRAWS_AT_ONCE):
            keys = self._keys[start : start + DRAWS_AT_ONCE]
            sources = self._rearrangement.apply(job, keys).source_rows
            if sources is None:
                sources = np.array([strata.shuffled(key) for key in keys])
            yield self._target.moved(sources.astype(np.intp, copy=False))

    def evidence(self, values: np.ndarray) -> Floats:
        """NaN for a cell that has nothing to tell."""
        target = self._target
        cells = target.cells(values[self._rows].astype(np.float64, copy=False))
        drawn = (target.rearranged(cells, moved) for moved in self._kept or self._moved())
        evidence = np.hstack([target.observed(cells), *drawn])
        evidence[~cells.functions[0].any(axis=1)] = np.nan
        return evidence


def statistics(subjects: Sequence[Subject], panels: Sequence[Ascending]) -> Iterator[Floats]:
    """For each panel of cells, a single subject's evidence, or else a t statistic across them."""
    samples = [sample for subject in subjects for sample in subject.samples]
    if sum(sample.size for sample in samples) <= KEPT_NUMBERS:
        for sample in samples:
            sample.keep_draws()
    for cells in panels:
        yield _across(subjects, cells) if len(subjects) > 1 else subjects[0].evidence(cells)


def _across(subjects: Sequence[Subject], cells: Ascending) -> Floats:
    """The t statistic of each subject's evidence less its null mean (Combrisson and others 2022).

    Evidence has no sign, so opposite responses agree. One strong subject gives a t of about 1.
    """
    total, squares = np.zeros((2, len(cells), 1 + len(subjects[0].keys)))
    count = np.zeros((len(cells), 1))
    for subject in subjects:
        effect = subject.evidence(cells)
        effect -= effect.mean(axis=1, keepdims=True)
        is_present = ~np.isnan(effect[:, 0])
        effect[~is_present] = 0
        count[is_present] += 1
        total += effect
        squares += effect**2
    count[count < 2] = np.nan
    variances = (squares - total**2 / count) / (count - 1)
    return np.asarray(total / np.sqrt(count * variances.clip(1e-12)))
