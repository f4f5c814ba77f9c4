"""Drop-in scoring functions and a feature selector for scikit-learn.

These follow scikit-learn's conventions where they differ from ksgmi's: its parameter names, rows
matched by position, and scores that are never negative or NaN.
"""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

try:
    from joblib import effective_n_jobs  # type: ignore[import-untyped]
    from sklearn.base import BaseEstimator  # type: ignore[import-untyped]
    from sklearn.feature_selection import SelectorMixin  # type: ignore[import-untyped]
    from sklearn.utils import validation  # type: ignore[import-untyped]
except ModuleNotFoundError as error:
    raise ImportError("ksgmi.sklearn needs scikit-learn: pip install scikit-learn") from error

from scipy.sparse import issparse
from scipy.special import entr

from ._data.screening import screen
from ._data.targets import read_features
from ._input import categorical
from ._input.imported import is_instance
from ._measures.batch import score_features
from ._runtime.entry import entry_point
from ._runtime.options import Scale, check_choice, check_integer, parse_options
from ._selection.forward import Method, check_count, select_features

if TYPE_CHECKING:
    from ._core import Table

__all__ = ["MutualInfoSelector", "mutual_info_classif", "mutual_info_regression"]

# A target of whole numbers with more values than this is a quantity, not a class code.
MOST_CLASSES = 20
UNSCORED = "Scored as 0"


@entry_point
def mutual_info_regression(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    scale: Scale = "normal",
) -> NDArray[np.float64]:
    """Score each feature against a numeric target, as scikit-learn's function of this name does.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        May also hold text, categories and missing values.
    y : array-like of shape (n_samples,)
    discrete_features : "auto", bool, boolean mask or array of positions, default "auto"
        The columns whose numbers are unordered labels. Text, boolean and categorical columns
        always are. Counts and other tied numbers need no marking.
    n_neighbors : int, default 3
    copy, random_state
        Have no effect: X is never changed, and the scores are not random.
    n_jobs : int, optional
        The number of threads; -1 means all. By default, as `n_threads` in `ksgmi.Options`.
    scale : {"normal", "standard", None}, default "normal"
        See `ksgmi.Options`. "standard" reproduces scikit-learn, so it also keeps repeated rows,
        takes sparse features for labels, and scores labels against labels by their frequencies.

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
    return _scores(X, _by_position(y), discrete_features, n_neighbors, n_jobs, scale)


@entry_point
def mutual_info_classif(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    scale: Scale = "normal",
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
    # No row can have more neighbours than the rest of its class, so fewer rows are no error.
    k = min(check_integer("n_neighbors", n_neighbors, 1), max(_shape(X)[0] - 1, 1))
    return _scores(X, categorical(y), discrete_features, k, n_jobs, scale)


class MutualInfoSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the features that `ksgmi.select_features` chooses.

    Parameters
    ----------
    n_features_to_select : int or "auto", default "auto"
        "auto" stops when no feature adds significant information, and may keep none.
    method : {"cmi", "cmim", "jmi", "mrmr", "mi"}, default "cmi"
    alpha : float, default 0.01
        The level of the test that stops "auto".
    discrete_target : "auto" or bool, default "auto"
        Whether numbers in y are classes. "auto" says so of at most 20 distinct whole numbers.
    duplicates : {"auto", "keep", "drop"}, default "auto"
        See `ksgmi.Options`.
    random_state : int, RandomState, Generator or None, default 0
        Seeds the permutation tests.
    discrete_features, n_neighbors, scale, n_jobs
        See `mutual_info_regression`.

    Attributes
    ----------
    selection_ : ksgmi.FeatureSelection
        The order of the features, their gains, and why the search stopped.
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

    def __init__(
        self,
        n_features_to_select: int | Literal["auto"] = "auto",
        *,
        method: Method = "cmi",
        alpha: float = 0.01,
        n_neighbors: int = 3,
        discrete_features: Any = "auto",
        discrete_target: bool | Literal["auto"] = "auto",
        scale: Scale = "normal",
        duplicates: Literal["auto", "keep", "drop"] = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.method = method
        self.alpha = alpha
        self.n_neighbors = n_neighbors
        self.discrete_features = discrete_features
        self.discrete_target = discrete_target
        self.scale = scale
        self.duplicates = duplicates
        self.random_state = random_state
        self.n_jobs = n_jobs

    @entry_point
    def fit(self, X: Any, y: Any) -> Self:
        """Choose among the columns of X, which may hold labels and missing values."""
        check_count("n_features_to_select", self.n_features_to_select)
        k = check_integer("n_neighbors", self.n_neighbors, 1)
        discrete = check_choice("discrete_target", self.discrete_target, "auto", True, False)
        # A data frame goes through as it is: conversion would lose the types of its columns.
        if not hasattr(X, "columns"):
            X = validation.check_array(
                X, accept_sparse=True, dtype=None, ensure_all_finite=False, ensure_min_samples=2
            )
        X, y = validation.validate_data(self, X, _by_position(y), skip_check_array=True)
        self.selection_ = select_features(
            _mark_discrete(X, self.discrete_features),
            categorical(y) if (_is_class_code(y) if discrete == "auto" else discrete) else y,
            self.n_features_to_select,
            method=self.method,
            alpha=self.alpha,
            rng=self.random_state,
            k=k,
            scale=self.scale,
            duplicates=self.duplicates,
            n_threads=_thread_count(self.n_jobs),
        )
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        validation.check_is_fitted(self, "selection_")
        return np.isin(np.arange(self.n_features_in_), self.selection_.positions)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _scores(
    X: Any, y: Any, discrete_features: Any, n_neighbors: int, n_jobs: int | None, scale: Scale
) -> NDArray[np.float64]:
    k = check_integer("n_neighbors", n_neighbors, 1)
    settings = parse_options({"k": k, "scale": scale, "n_threads": _thread_count(n_jobs)})
    reproduces = scale == "standard"
    dataset = read_features(
        settings._replace(
            duplicates="keep" if reproduces else "auto", nan_policy="category", progress=False
        ),
        X=_mark_discrete(X, discrete_features, by_default=reproduces and issparse(X)),
        y=y,
    )
    dataset = screen(dataset, reuse=False)
    features, target = dataset.arguments
    if reproduces and target.labels and target.n_columns == 1:
        scores: NDArray[np.float64] = np.full(features.n_columns, np.nan)
        for columns in dataset.split(sorted(features.labels)):
            scores[columns] = _plug_in_scores(dataset.table([*columns, features.n_columns]))
        if rest := np.flatnonzero(np.isnan(scores)).tolist():
            scores[rest] = score_features(dataset, rest, UNSCORED).nats
    else:
        scores = score_features(dataset, outcome=UNSCORED).nats
    return np.fmax(scores, 0.0)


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
    try:
        mask[picked if picked.size else []] = True
    except IndexError:
        raise ValueError(
            "discrete_features must be 'auto', a bool, or a mask or positions for the "
            f"{n_features} columns of X, not {discrete_features!r}"
        ) from None
    return categorical(X, mask)


def _by_position(y: Any) -> Any:
    """The target without a pandas index, which ksgmi would align with that of X."""
    if is_instance(y, "pandas", "Series"):
        return y.to_numpy() if isinstance(y.dtype, np.dtype) else y.array
    return y.to_numpy() if is_instance(y, "pandas", "DataFrame") else y


def _has_fractions(y: Any) -> bool:
    values = np.asarray(y)
    return values.dtype.kind == "f" and bool((np.modf(values)[0] ** 2 > 0).any())


def _is_class_code(y: Any) -> bool:
    values = np.asarray(y)
    is_whole = values.dtype.kind in "fiu" and not _has_fractions(values)
    # A few rows of a quantity have few values too, but do not repeat them.
    return is_whole and len(np.unique(values)) <= min(MOST_CLASSES, values.size // 2)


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
