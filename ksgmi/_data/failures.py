"""Explaining why an estimate could not be made."""

from collections.abc import Iterable, Iterator
from typing import NoReturn

import numpy as np

from .._base.messages import MOST_LISTED, listing, note
from .dataset import Ascending, Dataset, as_array
from .jobs import Scored


def faults(dataset: Dataset, selection: Ascending) -> dict[int, str]:
    """A sentence for each of some columns that nothing can be scored with."""
    k, found = dataset.settings.k, {}
    table, indices = dataset.table_for(as_array(selection))
    for index, column in zip(indices.tolist(), selection, strict=True):
        profile = table.profile(index)
        n_present = profile.n_present
        if n_present > k and not (profile.is_label and profile.n_levels == n_present):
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


def require_usable(dataset: Dataset, selection: Ascending) -> None:
    """Raise for the first of some columns that nothing can be scored with."""
    if selection:
        for sentence in faults(dataset, selection).values():
            raise ValueError(sentence)


def refuse(dataset: Dataset) -> NoReturn:
    """Raise for a failed estimate on all of a dataset's columns."""
    require_usable(dataset, range(dataset.n_columns))
    names = " and ".join(columns.argument for columns in dataset.arguments)
    raise ValueError(f"{names}: {_too_few_rows(dataset)}")


def noting_failures(
    dataset: Dataset, results: Iterable[Scored], outcome: str = "Scored as NaN"
) -> Iterator[Scored]:
    """Pass on a batch's results, and then note why some are NaN and what their `outcome` is."""
    examined: set[int] = set()
    causes: dict[int, str] = {}
    examples: list[str] = []
    n_unexplained = 0
    for scored in results:
        if (failed := np.isnan(scored.nats)).any():
            tasks = scored.tasks[failed]
            new = sorted(set(np.unique(tasks).tolist()) - examined)
            examined.update(new)
            found: dict[int, str] = {}
            for selection in dataset.split(sorted(dataset.columns_of(new))):
                found |= faults(dataset, selection)
            causes |= {v: found[c] for v in new for c in dataset.columns_of([v]) if c in found}
            unexplained = tasks[~np.isin(tasks, list(causes)).any(axis=1)]
            n_unexplained += len(unexplained)
            for task in unexplained[: MOST_LISTED - len(examples)].tolist():
                examples.append(" with ".join(map(dataset.describe, task)))
        yield scored
    if causes:
        note(f"{outcome}: {listing([causes[column] for column in sorted(causes)])}.")
    if examples:
        note(f"{outcome} because {_too_few_rows(dataset)}: {listing(examples, n_unexplained)}.")


def _too_few_rows(dataset: Dataset) -> str:
    k, theiler = dataset.settings.k, dataset.settings.theiler
    window = f" and theiler={theiler}" if theiler else ""
    units = " (as a key is, with one row per unit)" if dataset.has_groups else ""
    return (
        f"too few rows are left for k={k}{window} without those that have a missing value "
        f"or are alone in their class{units}"
    )
