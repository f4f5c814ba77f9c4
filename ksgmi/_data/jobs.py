"""What is asked of an estimator, and what it answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Levels, Rows, Tasks

type Seeds = NDArray[np.uint64]


class Job(NamedTuple):
    """Estimates of one shape. Each task, followed by the `shared` columns, is one estimate.

    A table's vector variable counts as one column here, its first.
    """

    tasks: Tasks
    widths: Sequence[int]
    """The number of columns of each variable, and then of the condition."""
    shared: Sequence[int] = ()
    seeds: Seeds | None = None
    """For each task, how to shuffle its first variable."""
    source_rows: Levels | None = None
    """For each task, the row from which each row takes its first variable."""
    rows: Rows | None = None
    """A subsample of the dataset's rows, in increasing order."""
    k: int | None = None
    """In place of the dataset's."""
    quick: bool = False
    """Under k="auto", whether to score as for a rearrangement, without the model views."""

    @classmethod
    def of(cls, *variables: Sequence[int], quick: bool = False) -> Job:
        """One estimate, from the columns of each variable and then those of the condition."""
        task = [column for variable in variables for column in variable]
        return cls(np.array([task], dtype=np.int32), tuple(map(len, variables)), quick=quick)

    @property
    def is_rearranged(self) -> bool:
        return self.seeds is not None or self.source_rows is not None

    @property
    def wants_models(self) -> bool:
        return not self.quick and not self.is_rearranged

    def full_tasks(self) -> Tasks:
        if not self.shared:
            return self.tasks
        tasks = np.empty((len(self.tasks), sum(self.widths)), dtype=np.int32)
        tasks[:, : self.tasks.shape[1]] = self.tasks
        tasks[:, self.tasks.shape[1] :] = self.shared
        return tasks

    def part(self, tasks: slice | NDArray[np.bool_] | Rows) -> Job:
        seeds = None if self.seeds is None else self.seeds[tasks]
        source_rows = None if self.source_rows is None else self.source_rows[tasks]
        return self._replace(tasks=self.tasks[tasks], seeds=seeds, source_rows=source_rows)


class Estimates(NamedTuple):
    """An entry for each task of a job."""

    nats: Floats
    n_rows: NDArray[np.int32]
    """How many rows each estimate used."""
    evidence: Floats
    """What tests compare: under k="auto" about a chi-squared of one degree, and else the nats."""

    @classmethod
    def empty(cls, count: int) -> Estimates:
        return cls(np.empty(count), np.empty(count, dtype=np.int32), np.empty(count))

    def put(self, places: NDArray[np.bool_] | Rows, part: Sequence[NDArray[Any]]) -> None:
        self.nats[places], self.n_rows[places], self.evidence[places] = part


class Scored(NamedTuple):
    """A job's tasks, and its `Estimates`."""

    tasks: Tasks
    nats: Floats
    n_rows: NDArray[np.int32]
    evidence: Floats
