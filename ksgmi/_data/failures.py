"""Explaining why an estimate could not be made."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NoReturn

import numpy as np
from numpy.typing import NDArray

from .dataset import Ascending, Dataset
from .messages import MOST_LISTED, listing

if TYPE_CHECKING:
    from .._core import Table


def faults(dataset: Dataset, selection: Ascending, table: Table) -> dict[int, str]:
    """A sentence for each of a table's columns that nothing can be scored with."""
    k, found = dataset.settings.k, {}
    for index, column in enumerate(selection):
        n_present, n_levels, is_label, _ = table.profile(index)
        if n_present > k and not (is_label and n_levels == n_present):
            continue
        columns, position = dataset.locate(column)
        if position in columns.problems:
            cause = columns.problems[position]
        elif not n_present:
            cause = "is all missing"
        elif n_present <= k:
            cause = f"has too few rows that are not missing ({n_present}) for k={k}"
        else:
            cause = "is an identifier: no label in it is repeated"
        found[column] = f"{columns.describe(position)} {cause}"
    return found


def require_usable(dataset: Dataset, selection: Ascending, table: Table) -> None:
    """Raise for the first of a table's columns that nothing can be scored with."""
    for sentence in faults(dataset, selection, table).values():
        raise ValueError(sentence)


def refuse(dataset: Dataset, table: Table) -> NoReturn:
    """Raise for a failed estimate on all of a dataset's columns."""
    require_usable(dataset, range(dataset.n_columns), table)
    names = " and ".join(columns.argument for columns in dataset.arguments)
    raise ValueError(f"{names}: {_too_few_rows(dataset)}")


def _too_few_rows(dataset: Dataset) -> str:
    k, theiler = dataset.settings.k, dataset.settings.theiler
    window = f" and theiler={theiler}" if theiler else ""
    return (
        f"too few rows are left for k={k}{window} without those that have a missing value "
        "or are alone in their class"
    )


class Failures:
    """The estimates of a batch that came out as NaN, gathered into one note."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._examined: set[int] = set()
        self._faults: dict[int, str] = {}
        self._examples: list[str] = []
        self._n_unexplained = 0

    def add(self, tasks: NDArray[np.int32], scores: NDArray[np.float64]) -> None:
        """Take in the scores of some tasks, each a row of the columns that vary in the batch."""
        failed = np.isnan(scores)
        if not failed.any():
            return
        tasks = tasks[failed]
        self._examine(np.unique(tasks).tolist())
        unexplained = tasks[~np.isin(tasks, list(self._faults)).any(axis=1)]
        self._n_unexplained += len(unexplained)
        for task in unexplained[: MOST_LISTED - len(self._examples)].tolist():
            self._examples.append(" with ".join(map(self._dataset.describe, task)))

    def note(self) -> None:
        """Add what was found to the dataset's notes."""
        dataset = self._dataset
        if self._faults:
            causes = listing([self._faults[column] for column in sorted(self._faults)])
            dataset.notes.append(f"{dataset.fate}: {causes}.")
        if self._examples:
            examples = listing(self._examples, self._n_unexplained)
            dataset.notes.append(f"{dataset.fate} because {_too_few_rows(dataset)}: {examples}.")

    def _examine(self, columns: Iterable[int]) -> None:
        new = [column for column in columns if column not in self._examined]
        self._examined.update(new)
        for selection in self._dataset.split(new):
            self._faults |= faults(self._dataset, selection, self._dataset.table(selection))
