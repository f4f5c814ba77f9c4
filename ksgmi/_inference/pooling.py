"""Null distributions for many tasks, shared by those whose columns are of the same kinds."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._base.arrays import Floats, Rows, Tasks, has_only_chance_ties
from .._base.progress import Progress
from .._data.dataset import Ascending, Dataset
from .._data.jobs import Job
from .null import EVIDENCE_DECAY, FEWEST_DRAWS, Null
from .rearrangements import Draws, Rotation
from .serial import Timeline

if TYPE_CHECKING:
    from .._core import Profile

# A pool's null is drawn from this many of its members.
REPRESENTATIVES = 64
# Shorter rotations leave related series related.
SHORTEST_SHIFT = 1 / 10
# Numbers of rows that differ from a column's commonest value.
RARE, VERY_RARE = 32, 6


def kinds_of(dataset: Dataset, variables: Ascending, *, exact: bool) -> Rows:
    """Number variables so that those with about the same null are equal; with `exact`, the same.

    The evidence of k="auto" depends little on ties, so for it rough kinds are enough.
    """
    keys: list[Hashable] = []
    describe = _exact_kind if exact else _rough_kind
    for panel in dataset.split(variables):
        columns = np.array(dataset.columns_of(panel), dtype=np.int32)
        table, positions = dataset.table_for(columns)
        profiles = (table.profile(position) for position in positions.tolist())
        for variable in panel:
            kinds = [describe(next(profiles), table.n_rows) for _ in dataset.columns_of([variable])]
            # A vector's null depends on how its columns relate, and other scales keep a shape.
            is_unique = exact and (len(kinds) > 1 or dataset.settings.scale != "normal")
            keys.append(variable if is_unique else (*kinds, dataset.units_of([variable])))
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _exact_kind(profile: Profile, n_rows: int) -> Hashable:
    # Up to √n ties move a null by a hundredth of its spread or less.
    return profile.n_present if has_only_chance_ties(profile) else profile


def _rough_kind(profile: Profile, n_rows: int) -> Hashable:
    n_unusual = profile.n_present - profile.largest_level
    if n_unusual < RARE:  # whatever the values are, the rows that have them set the null
        values = -1 - (n_unusual < VERY_RARE)
    elif profile.is_label:
        values = ((profile.n_levels - 1).bit_length() + 2) // 2
    else:
        values = 1 if profile.n_levels <= 2 else 2 if profile.n_levels <= 8 else 0
    is_sparse = values == 0 and 2 * n_unusual < profile.n_present
    return values, is_sparse, round(2 * math.log2(max(profile.n_present, 1) / n_rows))


def pooled_null(
    dataset: Dataset,
    job: Job,
    observed: Floats,
    rng: np.random.Generator,
    progress: Progress | None = None,
    timeline: Timeline | None = None,
    steps: float = 1,
) -> Null:
    """The null that a job's tasks share. In a time series, `steps` rows are worth one."""
    rotates = timeline is not None and timeline.rotates(steps)
    if dataset.settings.auto_k and dataset.settings.auto_theiler:
        steps = 1  # the evidence has allowed for them
    decay = EVIDENCE_DECAY * steps if dataset.settings.auto_k else 0.0
    tasks: Tasks = rng.permutation(job.tasks)
    if timeline is None or timeline.order is None or not rotates:
        if job.widths[-1] and len(observed) == len(tasks):
            # The fine view is drawn only for a task that it decides, and such a task is related.
            tasks = job.tasks[observed.argsort(kind="stable")[: (len(tasks) + 1) // 2]]
        job = job._replace(tasks=tasks[:REPRESENTATIVES])
        return Null(observed, Draws.of(dataset, job, rng, progress), decay)
    # Rotations by nearly the same number of steps are one draw, and not several.
    n_rows, shortest = dataset.n_rows, math.ceil(SHORTEST_SHIFT * dataset.n_rows)
    count = max(min(round(len(tasks) * n_rows / steps), 10**6), FEWEST_DRAWS)
    shifts = rng.integers(shortest, n_rows - shortest, count, endpoint=True)
    draws = Draws.of(
        dataset, job._replace(tasks=tasks), rng, progress, Rotation(timeline.order, shifts)
    )
    return Null(observed, draws, decay, count)


def members_by_key(*keys: Sequence[int] | Rows) -> list[Rows]:
    """The positions that agree in all the keys, one array for each combination."""
    _, pools = np.unique(np.column_stack(keys), axis=0, return_inverse=True)
    return np.split(pools.argsort(kind="stable"), np.bincount(pools).cumsum()[:-1])


def octaves(steps: Floats) -> Rows:
    """Tasks about as persistent get the same number, and only those with no persistence get 0."""
    return np.asarray(np.ceil(2 * np.log2(steps)), dtype=np.intp)
