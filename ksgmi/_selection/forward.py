"""`select_features` and its report."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._base.entry import entry_point
from .._base.options import (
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
from .._base.progress import Progress
from .._data.dataset import Dataset
from .._data.results import TableReport, names_of, positions_of
from .._data.screening import screen
from .._data.targets import holds_classes, read_features, with_classes, with_target
from .._data.totals import with_shared_total
from .._inference.permutations import Seed, parse_rng
from .pairwise import CRITERIA
from .scorer import Scorer
from .search import Pick, Search

type Method = Literal["cmi", "cmim", "jmi", "mrmr", "mi"]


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
        The name of that criterion: the method, or under "cmi" also "pair" or "regression".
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

    def _remarks(self) -> list[str]:
        return [f"Stopped: {self.stop_reason}."]


@entry_point
def select_features(
    X: Any,
    y: Any,
    n: int | Literal["auto"] = "auto",
    *,
    given: Any = None,
    groups: Any = None,
    method: Method = "cmi",
    alpha: float = 0.05,
    rng: Seed = 0,
    k: Neighbours = "auto",
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "category",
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
        The target, as one variable. At most 20 repeated whole numbers are classes. Rows without a
        target are left out, under `nan_policy="category"` too.
    n : int or "auto", default "auto"
        How many features to choose; fewer come back if fewer can be scored. "auto" stops when
        no feature adds significantly.
    given : array-like of shape (rows,) or (rows, d), optional
        Features that stay in any case. The others are chosen for what they add to these.
    method : {"cmi", "cmim", "jmi", "mrmr", "mi"}, default "cmi"
        What a candidate x is judged by, with s ranging over the chosen features:

        - "cmi": I(x; y | all s). It also finds pairs that only matter together.
        - "cmim": min I(x; y | s).
        - "jmi": mean I(x; y | s).
        - "mrmr": I(x; y) − mean I(x; s), the fastest that allows for redundancy.
        - "mi": I(x; y), the plain top n.
    alpha : float, default 0.05
        The level of the tests that let "auto" take a further feature.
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
    settings = parse_options(locals())
    dataset = read_features(settings, X, y, given=given, groups=groups)
    dataset = with_classes(dataset) if holds_classes(dataset) else dataset
    return select(dataset, check_count("n", n), method, alpha, rng)[0]


def select(
    dataset: Dataset, count: int | None, method: str, alpha: float, rng: Seed, fewest: int = 0
) -> tuple[FeatureSelection, Floats]:
    """A selection from a dataset that is not yet screened, and every feature's score alone."""
    method = check_choice("method", method, "cmi", *CRITERIA)
    alpha, generator, settings = check_fraction("alpha", alpha), parse_rng(rng), dataset.settings
    if settings.algorithm == 2 and method not in ("mi", "mrmr"):
        raise ValueError(
            f"algorithm=2 is not available with conditions, which method={method!r} needs; "
            "use algorithm=1"
        )
    if dataset.spans["given"] and count and method != "cmi":
        raise ValueError(f"given needs method='cmi' or n='auto', but has method={method!r}")
    if method == "cmi" or not count:  # the others take no condition
        dataset = with_shared_total(dataset)
    scorer = Scorer(with_target(screen(dataset)))
    chosen: list[Pick] = []
    with Progress(count, settings.progress, "features") as bar:
        for pick in pick_features(scorer, count, method, alpha, generator, fewest):
            chosen.append(pick)
            bar.advance(1)

    if len(chosen) == count:
        stop_reason = f"reached n={count}"
    elif len(chosen) == len(scorer.varying) + len(scorer.constant):
        stop_reason = "no usable features are left"
    else:
        stop_reason = f"no further gain is significant at alpha={alpha:g}"
    positions = np.array([pick.feature for pick in chosen], dtype=np.intp)
    gains = np.array([pick.gain for pick in chosen], dtype=np.float64)
    if method == "cmi" and settings.auto_k and scorer.dataset.arguments[1].labels:
        gains = _within_entropy(gains, scorer)
    scores = settings.in_base(scorer.relevance)
    selection = FeatureSelection(
        features=names_of(dataset.arguments[0], positions),
        gains=settings.in_base(gains),
        scores=scores[positions],
        criteria=np.array([pick.criterion for pick in chosen], dtype=np.str_),
        positions=positions_of(dataset.arguments[0], positions),
        stop_reason=stop_reason,
    )
    return selection, scores


def _within_entropy(gains: Floats, scorer: Scorer) -> Floats:
    """Once classes are all but told apart, a regression's gains are only its own misfit."""
    target = scorer.dataset.target
    entropy = scorer.score([target[0]], against=target[0])[0] if len(target) == 1 else np.inf
    left = entropy - (gains.cumsum() - gains)
    return np.asarray(np.fmin(gains, left.clip(min=0)))


def pick_features(
    scorer: Scorer,
    count: int | None,
    method: str,
    alpha: float,
    rng: np.random.Generator,
    fewest: int = 0,
) -> Iterator[Pick]:
    """So many features, or with no count those before the first that is not significant."""
    criterion = CRITERIA[method](scorer) if method in CRITERIA else None
    picks = Search(scorer, criterion, count is None, rng).picks()
    # Constants score exactly 0, which would beat useful features whose estimates are below 0.
    constants = (Pick(feature, 0.0, method) for feature in scorer.constant)
    for j, pick in enumerate(islice(chain(picks, constants), count), 1):
        if count is None and j > fewest and not pick.pvalue <= alpha:
            return
        yield pick


def check_count(name: str, value: object) -> int | None:
    """A number of features to choose, or None for "auto"."""
    if not isinstance(value, str):
        return check_integer(name, value, 1)
    if value != "auto":
        raise ValueError(f"{name} must be a positive integer or 'auto', not {value!r}")
    return None
