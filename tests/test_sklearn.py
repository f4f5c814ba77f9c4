"""The drop-in scoring functions and the selector."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, feature_selection
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import ksgmi
from ksgmi.sklearn import MutualInfoSelector, mutual_info_classif, mutual_info_regression

rng = np.random.default_rng(0)
X = rng.normal(size=(500, 6))
NUMBERS = 2 * X[:, 1] + X[:, 4] + rng.normal(scale=0.2, size=500)
CLASSES = np.digitize(NUMBERS, [-1, 1])
CODES = np.digitize(X, [-1, 0, 1])

both = pytest.mark.parametrize(
    ("score", "y"),
    [(mutual_info_regression, NUMBERS), (mutual_info_classif, CLASSES)],
    ids=["regression", "classif"],
)


def original(score):
    return getattr(feature_selection, score.__name__)


@both
def test_signature_extends_the_original(score, y):
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert parameters(score)[:-2] == parameters(original(score))


@both
@pytest.mark.parametrize(
    ("features", "options"),
    [
        (X, {}),
        (X, {"n_neighbors": 7, "n_jobs": 1, "copy": True}),
        (X.tolist(), {"discrete_features": False}),
        (CODES, {"discrete_features": True}),
        (np.c_[X, CODES[:, 1]], {"discrete_features": [-1]}),
        (np.c_[CODES[:, 1], X], {"discrete_features": np.arange(7) == 0}),
        (pd.DataFrame({1: CODES[:, 1], 0: X[:, 4]}), {"discrete_features": [0]}),
        (scipy.sparse.csr_matrix(CODES), {}),
    ],
)
def test_standard_scale_reproduces_the_original(score, y, features, options):
    expected = original(score)(features, y, random_state=0, **options)
    assert_allclose(score(features, y, scale="standard", **options), expected, atol=1e-9)


@both
def test_default_is_the_clipped_score(score, y):
    expected = ksgmi.mutual_info_scores(X, y if y is NUMBERS else ksgmi.categorical(y))
    assert expected.min() < 0
    assert_array_equal(score(X, y, random_state=1, n_jobs=-1), np.maximum(expected, 0))


@both
def test_select_k_best(score, y):
    assert feature_selection.SelectKBest(score, k=2).fit(X, y).get_support(True).tolist() == [1, 4]


@both
def test_pandas_rows_are_matched_by_position(score, y):
    scores = score(pd.DataFrame(X), pd.Series(y, index=np.arange(500)[::-1]))
    assert type(scores) is np.ndarray
    assert_array_equal(scores, score(X, y))


@both
def test_columns_that_cannot_be_scored_get_zero(score, y):
    frame = pd.DataFrame({"id": [f"r{i}" for i in range(500)], "empty": np.nan, "x": X[:, 1]})
    with pytest.warns(ksgmi.DataWarning, match="Scored as 0: column 'id'"):
        scores = score(frame.assign(x=frame["x"].mask(X[:, 0] > 1)), y)
    assert scores[:2].tolist() == [0, 0]
    assert scores[2] > 0.3


def test_standard_scale_warns_only_of_columns_that_get_zero():
    frame = pd.DataFrame({"x": X[:, 1], "id": np.arange(500), "empty": np.nan, "z": X[:, 4]})
    with pytest.warns(ksgmi.DataWarning, match="0: column 'empty' of X is all missing.$"):
        scores = mutual_info_classif(frame, CLASSES, discrete_features=[1, 2], scale="standard")
    expected = feature_selection.mutual_info_classif(
        frame.fillna(0), CLASSES, discrete_features=[1, 2], random_state=0
    )
    assert_allclose(scores, expected, atol=1e-9)


@both
def test_sparse_measurements_are_numbers(score, y):
    dense = np.maximum(X, 0)
    assert_array_equal(score(scipy.sparse.csr_array(dense), y), score(dense, y))


def test_classes_may_be_text_and_rows_few():
    text = pd.Series(np.array(["a", "b", "c"])[CLASSES], dtype="category")
    assert_array_equal(mutual_info_classif(X, text), mutual_info_classif(X, CLASSES))
    assert mutual_info_classif(X[:4], [0, 0, 1, 1], n_neighbors=5).shape == (6,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": NUMBERS}, "Unknown label type: continuous"),
        ({"X": X[:, 0]}, r"X must be a 2D array.*\(500,\)"),
        ({"n_neighbors": 0}, "n_neighbors must be at least 1, not 0"),
        ({"discrete_features": "all"}, "discrete_features must be .* not 'all'"),
        ({"discrete_features": [6]}, r"6 columns of X, not \[6\]"),
        ({"discrete_features": [True, False]}, "discrete_features must be"),
        ({"n_jobs": 0}, "n_jobs must be a non-zero integer or None, not 0"),
        ({"random_state": "seed"}, "random_state must be"),
        ({"scale": "rank"}, "scale must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        mutual_info_classif(**{"X": X, "y": CLASSES} | arguments)


NOT_FREQUENCIES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows are copies, not weights"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore:No features were selected", "ignore::ksgmi.DataWarning")
@parametrize_with_checks(
    [MutualInfoSelector(), MutualInfoSelector(1, method="mrmr")],
    expected_failed_checks=lambda _: NOT_FREQUENCIES,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("y", [NUMBERS, CLASSES, CLASSES.astype(str), (100 * NUMBERS).round()])
def test_selector_keeps_the_useful_columns(y):
    selector = pickle.loads(pickle.dumps(MutualInfoSelector().fit(X, y)))
    assert_array_equal(selector.transform(X), X[:, [1, 4]])
    assert selector.selection_.features.tolist() == [1, 4]


def test_class_codes_have_no_order():
    first, second = (
        MutualInfoSelector(3).fit(X, y).selection_.gains for y in (CLASSES, (CLASSES + 1) % 3)
    )
    assert_array_equal(first, second)


@pytest.mark.parametrize("library", [pd, pl])
def test_selector_keeps_names_and_types(library):
    frame = library.DataFrame(
        {
            "noise": X[:, 0],
            "grade": np.array(list("wxyz"))[CODES[:, 1]],
            "day": np.datetime64("2020-01-01", "ms") + CODES[:, 2].astype("m8[D]"),
            "size": np.where(X[:, 5] > 1.5, np.nan, X[:, 4]),
        }
    )
    selector = MutualInfoSelector(2).fit(frame, NUMBERS)
    assert selector.get_feature_names_out().tolist() == ["grade", "size"]
    assert selector.transform(frame).shape == (500, 2)
    kept = selector.set_output(transform=library.__name__).transform(frame)
    assert isinstance(kept, library.DataFrame)
    assert list(kept.columns) == ["grade", "size"]
    assert kept["grade"].equals(frame["grade"])


@config_context(enable_metadata_routing=True)
def test_groups_are_routed_to_the_selector_only_on_request():
    def validate(selector):
        pipeline, params = make_pipeline(selector, Ridge()), {"groups": np.arange(500) % 4}
        return cross_validate(
            pipeline, X, NUMBERS, cv=GroupKFold(2), params=params, error_score="raise"
        )

    assert validate(MutualInfoSelector(1))["test_score"].min() > 0.7
    with pytest.raises(ValueError, match="groups names 2"):
        validate(MutualInfoSelector(1).set_fit_request(groups=True))


@config_context(enable_metadata_routing=True)
def test_weights_are_routed_to_the_selector_only_on_request():
    weights = np.where(np.arange(500) < 150, 1, 0.01)
    y = np.where(weights == 1, X[:, 0], X[:, 1])

    def chosen(selector):
        pipeline = make_pipeline(selector, Ridge().set_fit_request(sample_weight=True))
        return pipeline.fit(X, y, sample_weight=weights)[0].get_support(indices=True).tolist()

    assert chosen(MutualInfoSelector(1)) == [1]
    assert chosen(MutualInfoSelector(1).set_fit_request(sample_weight=True)) == [0]


@pytest.mark.parametrize("scale", ["normal", "standard"])
def test_scores_take_sample_weight_by_position(scale):
    weights = pd.Series(np.linspace(1, 4, 500), index=np.arange(500)[::-1])
    options = {"weights": weights.to_numpy(), "scale": scale}
    for score, y in (mutual_info_regression, NUMBERS), (mutual_info_classif, NUMBERS > 0):
        assert_array_equal(
            score(pd.DataFrame(X), y, sample_weight=weights, scale=scale),
            ksgmi.mutual_info_scores(X, y, **options).clip(0),
        )


def test_grid_search_on_two_processes():
    pipeline = Pipeline([("select", MutualInfoSelector()), ("knn", KNeighborsClassifier())])
    grid = {"select__n_features_to_select": [1, 2, 6]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2).fit(X, CLASSES)
    assert search.best_params_ == {"select__n_features_to_select": 2}
