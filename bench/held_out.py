"""How well models predict new rows from the default selection, against its rivals."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom
from sklearn import datasets, ensemble
from sklearn.feature_selection import f_classif, f_regression
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from data import Array
from harness import Effort
from ksgmi.sklearn import MutualInfoSelector
from report import Result, Table

N_SPLITS, N_TEST_ROWS = 3, 1000
# The F test and mRMR keep this many columns, or half of them if that is fewer.
MOST_KEPT = 20
BORUTA_ROUNDS, BORUTA_TREES = 15, 50
CLEARLY_WORSE = 0.03

type Columns = NDArray[np.intp]
type Split = tuple[Array, Array, Array, Array]
"""X and y to fit on, and to score on. A y of integers holds classes."""


def is_classes(y: Array) -> bool:
    return y.dtype.kind == "i"


def f_scores(X: Array, y: Array) -> Array:
    return np.nan_to_num((f_classif if is_classes(y) else f_regression)(X, y)[0])


def n_kept(X: Array) -> int:
    return min(MOST_KEPT, X.shape[1] // 2)


def mrmr(X: Array, y: Array) -> Columns:
    """The F statistic over the mean absolute correlation with the chosen columns."""
    relevance, standard = f_scores(X, y), StandardScaler().fit_transform(X)
    chosen, redundancy = [relevance.argmax()], np.full(X.shape[1], 1e-9)
    while len(chosen) < n_kept(X):
        redundancy += abs(standard[:, chosen[-1]] @ standard)
        redundancy[chosen] = np.inf
        chosen.append((relevance / redundancy).argmax())
    return np.array(chosen)


def boruta(X: Array, y: Array) -> Columns:
    """Drop the columns that beat the best shuffled copy significantly less than half the time."""
    forest = ensemble.RandomForestClassifier if is_classes(y) else ensemble.RandomForestRegressor
    rng, kept, hits = np.random.default_rng(0), np.arange(X.shape[1]), np.zeros(X.shape[1])
    for turn in range(1, BORUTA_ROUNDS + 1):
        shadows = rng.permuted(X[:, np.resize(kept, max(len(kept), 5))], axis=0)
        model = forest(BORUTA_TREES, max_depth=5, max_features="sqrt", random_state=turn)
        importances = model.fit(np.hstack([X[:, kept], shadows]), y).feature_importances_
        hits[kept] += importances[: len(kept)] > importances[len(kept) :].max()
        # The best column stays in any case, as a model needs one.
        kept = kept[(binom.cdf(hits[kept], turn, 0.5) > 0.05) | (hits[kept] == hits.max())]
    return kept


SELECTORS: dict[str, Callable[[Array, Array], Columns]] = {
    "ksgmi": lambda X, y: MutualInfoSelector(n_jobs=1).fit(X, y).get_support(indices=True),
    "all columns": lambda X, y: np.arange(X.shape[1]),
    "F test": lambda X, y: np.argsort(-f_scores(X, y))[: n_kept(X)],
    "mRMR": mrmr,
    "Boruta": boruta,
}


def weak_columns(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X, y = rng.normal(size=(n, 2000)), rng.integers(2, size=n)
    X[:, :30] += 0.6 * y[:, None]
    return X, y


def blocks(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """Each factor is measured by ten noisy columns, and the target is a sum of five factors."""
    factors = rng.normal(size=(n, 50))
    X = factors.repeat(10, axis=1) + rng.normal(scale=0.7, size=(n, 500))
    return X, factors[:, :5].sum(axis=1) + rng.normal(size=n)


def friedman(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    return datasets.make_friedman1(n, 300, noise=1, random_state=rng.integers(2**32))


def simulated(make: Callable[..., tuple[Array, Array]], n_rows: int) -> Iterator[Split]:
    for rng in np.random.default_rng(0).spawn(N_SPLITS):
        yield *make(rng, n_rows), *make(rng, N_TEST_ROWS)


def folds(X: Array, y: Array) -> Iterator[Split]:
    for train, test in KFold(N_SPLITS, shuffle=True, random_state=0).split(X):
        yield X[train], y[train], X[test], y[test]


def cases() -> dict[str, Iterator[Split]]:
    digits, digit = datasets.load_digits(return_X_y=True)
    return {
        "30 weak columns, 100 × 2,000": simulated(weak_columns, 100),
        "correlated blocks, 150 × 500": simulated(blocks, 150),
        "Friedman #1, 200 × 300": simulated(friedman, 200),
        "breast cancer, 569 × 30": folds(*datasets.load_breast_cancer(return_X_y=True)),
        "diabetes, 442 × 10": folds(*datasets.load_diabetes(return_X_y=True)),
        "wine, 178 × 13": folds(*datasets.load_wine(return_X_y=True)),
        "odd digits, 1,797 × 64": folds(digits, digit % 2),
    }


def outcome(select: Callable[[Array, Array], Columns], split: Split) -> list[float]:
    """The held-out scores of a boosted and a linear model, and the number of columns kept."""
    X, y, new, truth = split
    if is_classes(y):
        boosted, linear = ensemble.HistGradientBoostingClassifier, LogisticRegression(max_iter=500)
    else:
        boosted, linear = ensemble.HistGradientBoostingRegressor, RidgeCV(np.logspace(-1, 3, 9))
    models = (
        boosted(max_iter=60, max_depth=4, min_samples_leaf=10, max_bins=32),
        make_pipeline(StandardScaler(), linear),
    )
    score, kept = get_scorer("roc_auc_ovr" if is_classes(y) else "r2"), select(X, y)
    return [*(score(model.fit(X[:, kept], y), new[:, kept], truth) for model in models), len(kept)]


def compare_selections(effort: Effort) -> list[Table]:
    caption = f"Held-out AUC or R² over {N_SPLITS} splits, with the columns kept, for a {{}} model:"
    tables = [Table(caption.format(model)) for model in ("boosted", "linear")]
    for name, splits in list(cases().items())[:: 3 if effort.quick else 1]:
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            outcomes = [[outcome(each, split) for each in SELECTORS.values()] for split in splits]
        *by_model, counts = np.mean(outcomes, axis=0).T
        for table, scores in zip(tables, by_model, strict=True):
            cells = (f"{score:.3f} ({n:,.0f})" for score, n in zip(scores, counts, strict=True))
            lead = scores[0] - scores[1:].max()
            result = Result(f"{lead:+.3f}", f"≥ -{CLEARLY_WORSE}", lead >= -CLEARLY_WORSE)
            table.add({"table": name, **dict(zip(SELECTORS, cells, strict=True)), "lead": result})
    return tables
