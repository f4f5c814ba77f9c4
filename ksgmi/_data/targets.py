"""The target of a ranking or a selection."""

from typing import Any

import numpy as np

from .._base.options import Settings
from .._input.marking import mark
from .dataset import Dataset, as_array, read

# A target of whole numbers with more values than this is a quantity, not a class code.
MOST_CLASSES = 20


def read_features(settings: Settings, X: Any, y: Any, **data: Any) -> Dataset:
    """Read a table and its target. A row without a target is left out under every policy."""
    dataset = read(settings, X=X, y=y, **data)
    return dataset._replace(target=dataset.spans["y"])


def holds_classes(dataset: Dataset) -> bool:
    """Whether y is labels, or one column of a few whole numbers that repeat."""
    target = dataset.arguments[1]
    if len(target.labels) == target.n_columns or target.n_columns > 1:
        return len(target.labels) == target.n_columns
    values = np.unique(target.values(slice(None), False))
    values = values[~np.isnan(values)]
    # A few rows of a quantity have few values too, but do not repeat them.
    is_few = len(values) <= min(MOST_CLASSES, target.n_rows // 2)
    return is_few and bool((values == values.round()).all())


def with_classes(dataset: Dataset) -> Dataset:
    """A dataset, not yet screened, with its y taken as labels."""
    features, target, *others = dataset.arguments
    return dataset._replace(arguments=(features, mark(target, None), *others))


def with_target(dataset: Dataset) -> Dataset:
    """A screened dataset without the rows that lack a target."""
    table, positions = dataset.table_for(as_array(dataset.target))
    if all(table.profile(position).n_present == table.n_rows for position in positions.tolist()):
        return dataset
    return dataset.with_rows(np.all([table.levels(each) >= 0 for each in positions], axis=0))
