"""`select_features` and its report."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats, Rows
from .._base.entry import entry_point
from .._base.messages import note_about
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
from .._base.randomness import Seed, parse_rng
from .._data.dataset import Dataset
from .._data.results import TableReport, names_of, positions_of
from .._data.screening import screen
from .._data.targets import holds_classes, read_features, with_classes, with_target
from .._data.totals import with_shared_total
from .._inference.rearrangements import NullName
from .._inference.serial import NullKind, check_null
from .pairwise import CRITERIA
from .scorer import Scorer
from .search import LEVEL, Search

type Method = Literal["cmi", "cmim", "jmi", "mrmr", "mi"]


@dataclass(frozen=True, repr=False, eq=False)
class FeatureSelection(TableReport):
    """Features in the order they were chosen.

    Attributes
    ----------
    features : ndarray
        The columns' names, or their positions if they have none.
    gains : ndarray
        What each feature adds to the earlier ones: under "cmi" its `mutual_info` with y given
        those, and otherwise the method's criterion. NaN if too few rows are left.
    scores : ndarray
        Each feature's mutual information with y, on its own.
    criteria : ndarray of str
        The name of that criterion: the method, or under "cmi" also "pair" or "regression".
    positions : ndarray
        The columns' positions in X.
    stop_reason : str
        Why no more features were chosen.
    null : {"permute", "shift"}
        "shift" if the tests allowed for autocorrelation.
    redundant : dict
        For each feature that is related to y but was dropped, the chosen one that stands in for it.
    """

    features: NDArray[Any]
    gains: NDArray[np.float64]
    scores: NDArray[np.float64]
    criteria: NDArray[np.str_]
    positions: NDArray[np.intp]
    stop_reason: str
    null: NullName = "permute"
    redundant: dict[Any, Any] = field(default_factory=dict)

    # Pickles name the class by this, which outlasts any move within the package.
    __module__ = "ksgmi"
    HEADINGS: ClassVar = {
        "features": "feature",
        "gains": "gain",
        "scores": "score",
        "criteria": "criterion",
    }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({"redundant": {}, **state})  # stored before 0.3.0, it has none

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
    weights: Any = None,
    method: Method = "cmi",
    alpha: float = 0.05,
    null: NullKind = "auto",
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
        How many features to choose; fewer come back if fewer can be scored. "auto" takes those
        that add significantly, and related ones of which too few rows cannot show that they do not.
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
    null : {"auto", "permute", "shift"}
        Whether the rows are a time series, as for `rank_features`.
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
    dataset = read_features(settings, X, y, given=given, groups=groups, weights=weights)
    dataset = with_classes(dataset) if holds_classes(dataset) else dataset
    return select(dataset, check_count("n", n), method, alpha, null, rng)[0]


def select(
    dataset: Dataset,
    count: int | None,
    method: str,
    alpha: float,
    null: NullKind,
    rng: Seed,
    fewest: int = 0,
) -> tuple[FeatureSelection, Floats]:
    """A selection from a dataset that is not yet screened, and every feature's score alone."""
    method = check_choice("method", method, "cmi", *CRITERIA)
    alpha, generator, settings = check_fraction("alpha", alpha), parse_rng(rng), dataset.settings
    if dataset.spans["given"] and count and method != "cmi":
        raise ValueError(f"given needs method='cmi' or n='auto', but has method={method!r}")
    if method == "cmi" or not count:  # the others take no condition
        dataset = with_shared_total(dataset)
    scorer = Scorer(with_target(screen(dataset)), check_null(null), generator)
    chosen: list[tuple[int, float, str]] = []
    with Progress(count, settings.progress, "features") as bar:
        for step in _steps(scorer, count, method, alpha, fewest):
            chosen.append(step)
            bar.advance(1)
            if len(chosen) == count:
                break

    if len(chosen) == count:
        stop_reason = f"reached n={count}"
    elif len(chosen) == len(scorer.varying) + len(scorer.constant):
        stop_reason = "no usable features are left"
    else:
        stop_reason = f"no further gain is significant at alpha={alpha:g}"
    positions = np.array([feature for feature, _, _ in chosen], dtype=np.intp)
    scores, names = settings.in_base(scorer.relevance), partial(names_of, dataset.arguments[0])
    dropped, kept = names(_stand_ins(scorer, positions.tolist())).tolist()
    selection = FeatureSelection(
        features=names(positions),
        gains=settings.in_base(np.array([gain for _, gain, _ in chosen], dtype=np.float64)),
        scores=scores[positions],
        criteria=np.array([criterion for _, _, criterion in chosen], dtype=np.str_),
        positions=positions_of(dataset.arguments[0], positions),
        stop_reason=stop_reason,
        null="shift" if scorer.timeline.rotates(scorer.steps.max()) else "permute",
        redundant=dict(zip(dropped, kept, strict=True)),
    )
    return selection, scores


def _steps(
    scorer: Scorer, count: int | None, method: str, alpha: float, fewest: int
) -> Iterator[tuple[int, float, str]]:
    """Features, gains and criteria: all, or with no count those that are significant."""
    criterion = CRITERIA[method](scorer) if method in CRITERIA else None
    if criterion is not None and count is not None:
        candidates = list(scorer.varying)
        while candidates:
            feature, gain = criterion.best(candidates)
            yield feature, gain, method
            candidates.remove(feature)
            criterion.chosen.append(feature)
    else:
        search = Search(scorer, criterion)
        for pick in search.picks():
            if count is None and len(search.chosen) >= fewest and not pick.pvalue <= alpha:
                break
            yield pick.feature, search.gain(pick), pick.criterion
        if count is None:
            _note_doubts(scorer, search)
            count = fewest
        count -= len(search.chosen)
    # Constants score exactly 0, which would beat useful features whose estimates are below 0.
    yield from ((feature, 0.0, method) for feature in scorer.constant[: max(count, 0)])


def _note_doubts(scorer: Scorer, search: Search) -> None:
    dataset, chosen = scorer.dataset, search.chosen
    pairs = [([feature], dataset.target) for feature in chosen]
    scorer.timeline.note_doubts(pairs, scorer.relevance[chosen].tolist())
    for feature in search.unproved():
        note_about(
            "Left out only because series that drift so slowly often agree by chance. A "
            "forecast may still gain from them, and null='permute' ignores the drift",
            dataset.describe(feature),
        )


def _stand_ins(scorer: Scorer, chosen: list[int]) -> Rows:
    """A row of the related features that were dropped, and one of their stand-ins."""
    clear = 2 * math.log(max(len(scorer.varying), 1) / LEVEL)
    is_related = scorer.evidence / scorer.steps > clear
    dropped = sorted({each for each in scorer.varying if is_related[each]}.difference(chosen))
    if not dropped or not chosen:
        return np.empty((2, 0), dtype=np.intp)
    links = np.nan_to_num([scorer.links(dropped, each) for each in chosen])
    # A stand-in shares with a feature a good part of what the target does.
    stands = links.max(axis=0) > scorer.relevance[dropped] / 2
    return np.array([dropped, np.take(chosen, links.argmax(axis=0))])[:, stands]


def check_count(name: str, value: object) -> int | None:
    """A number of features to choose, or None for "auto"."""
    if not isinstance(value, str):
        return check_integer(name, value, 1)
    if value != "auto":
        raise ValueError(f"{name} must be a positive integer or 'auto', not {value!r}")
    return None
