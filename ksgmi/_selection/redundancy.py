"""How a candidate is tied to the features that are already chosen."""

from __future__ import annotations

import numpy as np

from .terms import Features, Scorer

MOST_RELATED = 5
# In nats; a correlation of 0.93.
NEAR_COPY = 1.0
# Residuals below this share of a column's spread are put down to rounding.
ROUNDING = 1e-3


def related(terms: Scorer, feature: int, chosen: Features) -> list[int]:
    """The chosen features that a feature depends on, alone or given the others found."""
    found: list[int] = []
    while len(found) < MOST_RELATED:
        others = [other for other in chosen if other not in found]
        links = terms.score(others, against=feature, given=found, k=terms.wide_k)
        strong = [others[place] for place in np.argsort(-links) if links[place] > terms.noise]
        if not strong:
            break
        found += strong
    return found[:MOST_RELATED]


def near_copies(terms: Scorer, feature: int, chosen: Features) -> list[int]:
    links = terms.score(chosen, against=feature)
    return [other for other, link in zip(chosen, links, strict=True) if link > NEAR_COPY]


def is_combination(terms: Scorer, feature: int, chosen: Features) -> bool:
    """Whether a feature is a linear function of the chosen ones, as a total is of its parts.

    It then adds nothing, but a permutation test can say otherwise: neighbours in several
    dimensions are far apart, and the extra coordinate brings closer ones.
    """
    columns = sorted([feature, *chosen])
    values = np.hstack(terms.dataset.panel(columns).blocks, dtype=np.float64)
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
