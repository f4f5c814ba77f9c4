"""How much a ranking of features depends on k."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .._results import TableReport

Verdict = Literal["stable", "borderline", "unreliable"]


@dataclass(frozen=True, repr=False, eq=False)
class KStability(TableReport):
    """The scores of some features for several k, in the order of the table's columns.

    Attributes
    ----------
    features : ndarray of shape (p,)
        The columns' names, or their positions if they have none.
    ks : tuple of int
        In increasing order.
    scores : ndarray of shape (p, len(ks))
    spread : ndarray of shape (p, len(ks))
        The standard error of each score, from disjoint subsamples.
    spearman : float
        The rank correlation of the scores at the smallest and the largest k.
    verdict : {"stable", "borderline", "unreliable"}
    suggested_k : int
        A rule of thumb for this number of rows.
    """

    features: NDArray[Any]
    ks: tuple[int, ...]
    scores: NDArray[np.float64]
    spread: NDArray[np.float64]
    spearman: float
    verdict: Verdict
    suggested_k: int

    HEADINGS: ClassVar = {"features": "feature"}
