"""`select_features` and its report."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import read
from .._data.results import TableReport, names_of
from .._data.screening import screen
from .._inference.permutations import Seed, parse_rng
from .._runtime.entry import entry_point
from .._runtime.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Window,
    check_choice,
    check_fraction,
    check_integer,
    parse_options,
)
from .._runtime.progress import Progress
from .conditional import N_SEARCHES, ConditionalSearch
from .pairwise import CRITERIA
from .stopping import StoppingTest
from .terms import Pick, Scorer

Method = Literal["cmi", "cmim", "jmi", "mrmr", "mi"]


@dataclass(frozen=True, repr=False, eq=False)
class FeatureSelection(TableReport):
    """Features in the order they were chosen.

    Attributes
    ----------
    features : ndarray
        The columns' names, or their positions if they have none.
    gains : ndarray
        The value of the criterion that each feature was chosen by; NaN if too few rows are left.
    scores : ndarray
        Each feature's mutual information with y, on its own.
    criteria : ndarray of str
        The name of that criterion: the method, or under "cmi" also "pair" or "related".
    positions : ndarray
        The columns' positions in X.
    stop_reason : str
        Why no more features were chosen.
    """

    features: NDArray[Any]
    gains: NDArray[np.float64]
    scores: NDArray[np.float64]
    criteria: NDArray[np.str_]
    positions: NDArray[np.intp]
    stop_reason: str

    HEADINGS: ClassVar = {
        "features": "feature",
        "gains": "gain",
        "scores": "score",
        "criteria": "criterion",
    }

    def __repr__(self) -> str:
        return f"{super().__repr__()}\nStopped: {self.stop_reason}."


@entry_point
def select_features(
    X: Any,
    y: Any,
    n: int | Literal["auto"] = "auto",
    *,
    groups: Any = None,
    method: Method = "cmi",
    alpha: float = 0.01,
    rng: Seed = 0,
    k: Neighbours = 3,
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = 0,
    base: float = math.e,
    n_threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> FeatureSelection:
    """Choose features one at a time, each for what it adds to those before it.

    Parameters
    ----------
    X : array-like of shape (rows, p)
        Columns of numbers or labels. One that cannot be scored is never chosen, and a
        `DataWarning` says why.
    y : array-like of shape (rows,) or (rows, d)
        The target, as one variable.
    n : int or "auto", default "auto"
        How many features to choose; fewer come back if fewer can be scored. "auto" stops when
        no feature adds more than the best of that many noise columns would.
    method : {"cmi", "cmim", "jmi", "mrmr", "mi"}, default "cmi"
        What a candidate x is judged by, with s ranging over the chosen features:

        - "cmi": I(x; y | all s). Where that fades into noise, I(x; y | the s that x depends on),
          with more neighbours. It also finds pairs that only matter together.
        - "cmim": min I(x; y | s).
        - "jmi": mean I(x; y | s).
        - "mrmr": I(x; y) − mean I(x; s), the fastest that allows for redundancy.
        - "mi": I(x; y), the plain top n.
    alpha : float, default 0.01
        About the chance that "auto" takes a further feature when none has anything to add.
    rng : int, numpy.random.Generator or None, default 0
        Seeds the permutation tests.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> a, b, noise, error = np.random.default_rng(0).normal(size=(4, 1000))
    >>> table = {"noise": noise, "a": a, "twice a": 2 * a, "b": b}
    >>> ksgmi.select_features(table, 2 * a + b + error / 2).features.tolist()
    ['a', 'b']
    """
    count = check_count("n", n)
    method = check_choice("method", method, "cmi", *CRITERIA)
    alpha, generator = check_fraction("alpha", alpha), parse_rng(rng)
    settings = parse_options(locals())
    if settings.algorithm == 2 and not (method == "mi" or (method == "mrmr" and count)):
        raise ValueError(
            f"algorithm=2 is not available with conditions, which method={method!r} with "
            f"n={n!r} needs; use algorithm=1"
        )

    dataset = screen(read(settings, X=X, y=y, groups=groups))
    chosen: list[Pick] = []
    with Progress(count or len(dataset.spans["X"]), settings.progress, "features") as bar:
        terms = Scorer(dataset)
        test = StoppingTest(terms, alpha / N_SEARCHES, generator)
        if method == "cmi":
            picks = ConditionalSearch(terms, test, stops=count is None).picks()
        else:
            picks = CRITERIA[method](terms).picks(None if count else test)
        # Constants score exactly 0, which would beat useful features whose estimates are below 0.
        last_resort = (Pick(feature, 0.0, method) for feature in terms.constant if count)
        for pick in islice(chain(picks, last_resort), count):
            chosen.append(pick)
            bar.advance(1)

    if len(chosen) == count:
        stop_reason = f"reached n={count}"
    elif len(chosen) == len(terms.varying) + len(terms.constant):
        stop_reason = "no usable features are left"
    else:
        stop_reason = f"no further gain is significant at alpha={alpha:g}"
    positions = np.array([pick.feature for pick in chosen], dtype=np.intp)
    return FeatureSelection(
        features=names_of(dataset.arguments[0], positions),
        gains=settings.in_base(np.array([pick.gain for pick in chosen], dtype=np.float64)),
        scores=settings.in_base(terms.relevance[positions]),
        criteria=np.array([pick.criterion for pick in chosen], dtype=np.str_),
        positions=positions,
        stop_reason=stop_reason,
    )


def check_count(name: str, value: object) -> int | None:
    """A number of features to choose, or None for "auto"."""
    if not isinstance(value, str):
        return check_integer(name, value, 1)
    if value != "auto":
        raise ValueError(f"{name} must be a positive integer or 'auto', not {value!r}")
    return None
