"""How a candidate is tied to the features that are already chosen."""

import numpy as np

from .._data.dataset import Dataset
from .scorer import Features, Scorer

# In nats; a correlation of 0.93.
NEAR_COPY = 1.0
# A continuous function that is not monotone, such as a square, loses up to this many nats.
FOLD = 1.0
ALL_BUT = 0.98
# Residuals below this share of a column's spread are put down to rounding.
ROUNDING = 1e-3


def near_copies(scorer: Scorer, feature: int, chosen: Features) -> list[int]:
    """The chosen features that nearly determine a feature, and are not much coarser than it."""
    links, values = (
        scorer.score(chosen, against=feature, k=scorer.dataset.settings.k),
        scorer.n_values,
    )
    return [
        other
        for other, link in zip(chosen, links, strict=True)
        if link > NEAR_COPY and 2 * values[other] > values[feature]
    ]


def is_function(scorer: Scorer, feature: int, chosen: Features) -> bool:
    """Whether one of the chosen features tells about as much of a feature as it does itself."""
    k = scorer.dataset.settings.k
    itself, *links = scorer.score([feature, *chosen], against=feature, k=k)
    is_continuous = 2 * scorer.n_values[feature] > scorer.n_rows[feature]
    return bool(np.fmax.reduce(links) >= (itself - FOLD if is_continuous else itself * ALL_BUT))


def is_combination(dataset: Dataset, feature: int, chosen: Features) -> bool:
    """Whether a feature is a linear function of the chosen ones, as a total is of its parts.

    It then adds nothing, though its functions may fit the target better than theirs do.
    """
    if len(dataset.columns_of([feature])) > 1:
        return False
    columns = sorted(dataset.columns_of([feature, *chosen]))
    values = np.hstack(dataset.panel(columns).blocks, dtype=np.float64)
    values = values[np.isfinite(values).all(axis=1)]
    if not chosen or len(values) <= 2 * len(columns):
        return False
    values /= np.abs(values).max(axis=0).clip(min=np.finfo(float).tiny)
    values -= values.mean(axis=0)
    place = columns.index(feature)
    column, others = values[:, place], np.delete(values, place, axis=1)
    residuals = column - others @ np.linalg.lstsq(others, column)[0]
    # A spread that neither a fill value nor a majority of zeros can distort.
    spread = np.ptp(np.percentile(np.unique(column), [25, 50]))
    return bool(np.abs(residuals).max() < ROUNDING * spread)
