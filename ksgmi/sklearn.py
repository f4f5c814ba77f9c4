"""Drop-in scoring functions and a feature selector for scikit-learn.

These follow scikit-learn's conventions where they differ from ksgmi's: its parameter names, rows
matched by position, and scores that are never negative or NaN.
"""

from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ._base.options import Settings
from ._input.marking import Marked

try:
    from joblib import effective_n_jobs  # type: ignore[import-untyped]
    from sklearn.base import BaseEstimator  # type: ignore[import-untyped]
    from sklearn.feature_selection import SelectorMixin  # type: ignore[import-untyped]
    from sklearn.utils import validation  # type: ignore[import-untyped]
except ModuleNotFoundError as error:
    raise ImportError("ksgmi.sklearn needs scikit-learn: pip install scikit-learn") from error

from scipy.sparse import issparse
from scipy.special import entr

from ._base.entry import entry_point
from ._base.options import (
    NanPolicy,
    Neighbours,
    Scale,
    check_choice,
    check_integer,
    parse_options,
)
from ._data.results import positions_of
from ._data.screening import screen
from ._data.targets import holds_classes, read_features, with_classes
from ._inference.serial import NullKind
from ._input import categorical
from ._input.imported import is_instance
from ._measures.scoring import score_features
from ._selection.forward import Method, check_count, select

if TYPE_CHECKING:
    from ._core import Table

__all__ = ["MutualInfoSelector", "mutual_info_classif", "mutual_info_regression"]

UNSCORED = "Scored as 0"


@entry_point
def mutual_info_regression(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: Neighbours = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    scale: Scale = "normal",
    sample_weight: Any = None,
) -> NDArray[np.float64]:
    """Score each feature against a numeric target, as scikit-learn's function of this name does.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        May also hold text, categories and missing values.
    y : array-like of shape (n_samples,)
    discrete_features : "auto", bool, boolean mask, positions or column names, default "auto"
        The columns whose numbers are unordered labels. Text, boolean and categorical columns
        always are. Counts and other tied numbers need no marking.
    n_neighbors : int or "auto", default 3
        `k`; "auto" finds far weaker dependence.
    copy, random_state
        Have no effect: X is never changed, and the scores are not random.
    n_jobs : int, optional
        The number of threads; -1 means all. By default, as `n_threads` in `ksgmi.Options`.
    scale : {"normal", "standard", None}, default "normal"
        See `ksgmi.Options`. "standard" reproduces scikit-learn, so it also keeps repeated rows,
        takes sparse features for labels, and scores labels against labels by their frequencies.
    sample_weight : array-like of shape (n_samples,), optional
        `weights` in `ksgmi.Options`.

    Returns
    -------
    ndarray of shape (n_features,)
        In nats. Negative estimates become 0, as do columns that cannot be scored; a
        `ksgmi.DataWarning` names those.

    Examples
    --------
    >>> import numpy as np
    >>> from ksgmi.sklearn import mutual_info_regression
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> int(mutual_info_regression(X, X[:, 2] ** 2).argmax())
    2
    """
    _check_unused(copy, random_state)
    return _scores(X, _by_position(y), discrete_features, n_neighbors, n_jobs, scale, sample_weight)


@entry_point
def mutual_info_classif(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: Neighbours = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    scale: Scale = "normal",
    sample_weight: Any = None,
) -> NDArray[np.float64]:
    """Score each feature against class labels, as scikit-learn's function of this name does.

    The parameters and the result are those of `mutual_info_regression`.

    Examples
    --------
    >>> import numpy as np
    >>> from ksgmi.sklearn import mutual_info_classif
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> mutual_info_classif(X, X[:, 2] > 0).round(1)
    array([0. , 0. , 0.7, 0. ])
    """
    _check_unused(copy, random_state)
    y = _by_position(y)
    if _has_fractions(y):
        raise ValueError(
            "Unknown label type: continuous. y holds fractions, not classes; "
            "use mutual_info_regression"
        )
    return _scores(X, categorical(y), discrete_features, n_neighbors, n_jobs, scale, sample_weight)


class MutualInfoSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the features that `ksgmi.select_features` chooses.

    Parameters
    ----------
    n_features_to_select : int, float or "auto", default "auto"
        A number of features, or a share of them up to 1.0. "auto" stops by tests.
    method : {"cmi", "cmim", "jmi", "mrmr", "mi"}, default "cmi"
    alpha : float, default 0.05
        The level of the test that stops "auto".
    min_features_to_select : int, default 1
        "auto" keeps at least so many, because the next step of a pipeline needs a column.
    null : {"auto", "permute", "shift"}, default "auto"
        Whether the rows are a time series, as for `ksgmi.select_features`.
    n_neighbors : int or "auto", default "auto"
        `k` in `ksgmi.Options`.
    discrete_target : "auto" or bool, default "auto"
        Whether numbers in y are classes. "auto" says so of at most 20 distinct whole numbers.
    nan_policy, duplicates
        See `ksgmi.Options`.
    random_state : int, RandomState, Generator or None, default 0
        Seeds the permutation tests.
    discrete_features, scale, n_jobs
        See `mutual_info_regression`.

    Attributes
    ----------
    selection_ : ksgmi.FeatureSelection
        The order of the features, their gains, and why the search stopped.
    scores_ : ndarray of shape (n_features_in_,)
        Each feature's mutual information with y, on its own; 0 if it is negative or has none.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set only if X has column names that are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from ksgmi.sklearn import MutualInfoSelector
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> MutualInfoSelector().fit(X, X[:, 1] + X[:, 3] ** 2).get_support(indices=True)
    array([1, 3])
    """

    # What is routed to a splitter or to another step comes here only after set_fit_request.
    __metadata_request__fit: ClassVar = {"groups": False, "sample_weight": False}

    def __init__(
        self,
        n_features_to_select: int | float | Literal["auto"] = "auto",
        *,
        method: Method = "cmi",
        alpha: float = 0.05,
        min_features_to_select: int = 1,
        null: NullKind = "auto",
        n_neighbors: Neighbours = "auto",
        discrete_features: Any = "auto",
        discrete_target: bool | Literal["auto"] = "auto",
        scale: Scale = "normal",
        nan_policy: NanPolicy = "category",
        duplicates: Literal["auto", "keep", "drop"] = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.method = method
        self.alpha = alpha
        self.null = null
        self.min_features_to_select = min_features_to_select
        self.nan_policy = nan_policy
        self.n_neighbors = n_neighbors
        self.discrete_features = discrete_features
        self.discrete_target = discrete_target
        self.scale = scale
        self.duplicates = duplicates
        self.random_state = random_state
        self.n_jobs = n_jobs

    @entry_point
    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Choose among the columns of X, which may hold labels and missing values.

        `groups` and `sample_weight` are `groups` and `weights` in `ksgmi.Options`. With metadata
        routing on, ask for them with `set_fit_request(groups=True, sample_weight=True)`.
        """
        fewest = check_integer("min_features_to_select", self.min_features_to_select, 0)
        settings = _settings(
            self.n_neighbors,
            self.n_jobs,
            scale=self.scale,
            nan_policy=self.nan_policy,
            duplicates=self.duplicates,
        )
        discrete = check_choice("discrete_target", self.discrete_target, "auto", True, False)
        # A data frame goes through as it is: conversion would lose the types of its columns.
        if not hasattr(X, "columns"):
            X = validation.check_array(
                X, accept_sparse=True, dtype=None, ensure_all_finite=False, ensure_min_samples=2
            )
        X, y = validation.validate_data(self, X, _by_position(y), skip_check_array=True)
        count = _count(self.n_features_to_select, self.n_features_in_)
        X = _mark_discrete(X, self.discrete_features)
        dataset = read_features(
            settings, X, y, groups=_by_position(groups), weights=_by_position(sample_weight)
        )
        if holds_classes(dataset) if discrete == "auto" else discrete:
            dataset = with_classes(dataset)
        self.selection_, scores = select(
            dataset, count, self.method, self.alpha, self.null, self.random_state, fewest
        )
        self.scores_ = np.zeros(self.n_features_in_)  # 0 for the columns that an argument names
        features = positions_of(dataset.arguments[0], np.arange(len(scores)))
        self.scores_[features] = np.fmax(scores, 0.0)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "min_features_to_select" not in state:  # stored by 0.1.0, whose behaviour it keeps
            state = {**state, "min_features_to_select": 0, "nan_policy": "omit"}
            if "selection_" in state:  # only the chosen features' scores were kept
                state["scores_"] = np.full(state["n_features_in_"], np.nan)
                state["scores_"][state["selection_"].positions] = state["selection_"].scores.clip(0)
        super().__setstate__({"null": "permute", **state})  # as all before 0.3.0 took their rows

    def _get_support_mask(self) -> NDArray[np.bool_]:
        validation.check_is_fitted(self, "selection_")
        return np.isin(np.arange(self.n_features_in_), self.selection_.positions)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _count(wanted: object, n_features: int) -> int | None:
    """A float is a share of the features, as in scikit-learn's own selectors."""
    if not isinstance(wanted, float | np.floating):
        return check_count("n_features_to_select", wanted)
    if not 0 < wanted <= 1:
        raise ValueError(f"a float n_features_to_select must be in (0, 1], not {wanted}")
    return max(int(n_features * wanted), 1)


def _scores(
    X: Any,
    y: Any,
    discrete_features: Any,
    n_neighbors: Neighbours,
    n_jobs: int | None,
    scale: Scale,
    sample_weight: Any,
) -> NDArray[np.float64]:
    reproduces = scale == "standard"
    settings = _settings(
        n_neighbors,
        n_jobs,
        scale=scale,
        nan_policy="category",
        duplicates="keep" if reproduces else "auto",
        progress=False,
    )
    if isinstance(y, Marked):
        # No row can have more neighbours than the rest of its class, so fewer rows are no error.
        settings = settings._replace(k=min(settings.k, max(_shape(X)[0] - 1, 1)))
    X = _mark_discrete(X, discrete_features, by_default=reproduces and issparse(X))
    dataset = read_features(settings, X, y, weights=_by_position(sample_weight))
    dataset = screen(dataset, reuse=False)
    features, target = dataset.arguments
    if reproduces and not dataset.units and target.labels and target.n_columns == 1:
        scores: NDArray[np.float64] = np.full(features.n_columns, np.nan)
        for columns in dataset.split(sorted(features.labels)):
            scores[columns] = _plug_in_scores(dataset.table([*columns, features.n_columns]))
        if rest := np.flatnonzero(np.isnan(scores)).tolist():
            scores[rest] = score_features(dataset, rest, UNSCORED).nats
    else:
        scores = score_features(dataset, outcome=UNSCORED).nats
    return np.fmax(scores, 0.0)


def _settings(n_neighbors: Neighbours, n_jobs: int | None, **options: Any) -> Settings:
    k = check_count("n_neighbors", n_neighbors) or "auto"
    return parse_options({"k": k, "n_threads": _thread_count(n_jobs), **options})


def _plug_in_scores(table: Table) -> list[float]:
    """H(x) + H(y) − H(x, y) from frequencies, for each column against the last."""

    def entropy(codes: NDArray[Any]) -> float:
        return float(entr(np.unique(codes, return_counts=True)[1] / len(codes)).sum())

    scores, target = [], table.levels(table.n_columns - 1).astype(np.int64)
    for feature in map(table.levels, range(table.n_columns - 1)):
        complete = (feature >= 0) & (target >= 0)
        x, y = feature[complete], target[complete]
        scores.append(entropy(x) + entropy(y) - entropy(x + y * table.n_rows) if len(x) else np.nan)
    return scores


def _shape(X: Any) -> tuple[int, ...]:
    shape = X.shape if hasattr(X, "shape") else np.asarray(X, dtype=object).shape
    if len(shape) != 2:
        raise ValueError(f"X must be a 2D array, (n_samples, n_features), not of shape {shape}")
    return tuple(shape)


def _mark_discrete(X: Any, discrete_features: Any, by_default: bool = False) -> Any:
    n_features = _shape(X)[1]
    if isinstance(discrete_features, str) and discrete_features == "auto":
        discrete_features = by_default
    if isinstance(discrete_features, bool | np.bool_):
        return categorical(X) if discrete_features else X
    # A mask, because `categorical` would take positions for names in a frame with integer names.
    mask, picked = np.zeros(n_features, dtype=bool), np.asarray(discrete_features)
    if picked.ndim and picked.size and all(isinstance(each, str) for each in picked.flat):
        return categorical(X, picked.tolist())
    try:
        mask[picked if picked.size else []] = True
    except IndexError:
        raise ValueError(
            "discrete_features must be 'auto', a bool, or a mask, names or positions for the "
            f"{n_features} columns of X, not {discrete_features!r}"
        ) from None
    return categorical(X, mask)


def _by_position(y: Any) -> Any:
    """A column without a pandas index, which ksgmi would align with that of X."""
    if is_instance(y, "pandas", "Series"):
        return y.to_numpy() if isinstance(y.dtype, np.dtype) else y.array
    return y.to_numpy() if is_instance(y, "pandas", "DataFrame") else y


def _has_fractions(y: Any) -> bool:
    values = np.asarray(y)
    return values.dtype.kind == "f" and bool((np.modf(values)[0] ** 2 > 0).any())


def _thread_count(n_jobs: Any) -> int | None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a non-zero integer or None, not {n_jobs!r}")
    return None if n_jobs is None else int(effective_n_jobs(n_jobs))


def _check_unused(copy: object, random_state: object) -> None:
    check_choice("copy", copy, True, False)
    if not isinstance(random_state, Integral | np.random.RandomState | np.random.Generator | None):
        raise ValueError(
            f"random_state must be an integer, a generator or None, not {random_state!r}"
        )
