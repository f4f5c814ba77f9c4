"""Arguments can name columns of the table, which are then not features."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import ksgmi
from ksgmi.sklearn import MutualInfoSelector


@pytest.fixture
def data(rng):
    a, b, c, noise = rng.normal(size=(4, 300))
    return {"a": a, "y": a + c + noise, "shop": rng.integers(100, size=300), "c": c, "b": b}


def only(data, *names):
    return {name: data[name] for name in names}


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_names_stand_for_their_columns(data, container):
    table = container(data)
    named = ksgmi.mutual_info_scores(table, "y", given=["c"], groups="shop")
    expected = ksgmi.mutual_info_scores(
        only(data, "a", "b"), data["y"], given=data["c"], groups=data["shop"]
    )
    assert_array_equal(named, expected)
    assert container is not pd.DataFrame or list(named.index) == ["a", "b"]


@pytest.mark.parametrize(
    "call",
    [
        ksgmi.mutual_info_matrix,
        ksgmi.total_correlation,
        lambda X, groups: ksgmi.mutual_info_pairs(X, [("a", "b")], groups=groups),
        lambda X, groups: ksgmi.top_pairs(X, 2, groups=groups),
        lambda X, groups: ksgmi.rank_pairs(X, groups=groups),
        lambda X, groups: ksgmi.rank_features(X, "y", groups=groups),
        lambda X, groups: ksgmi.select_features(X, "y", groups=groups),
        lambda X, groups: ksgmi.k_stability(X, "y", groups=groups),
        lambda X, groups: ksgmi.mutual_info(X, "y", groups=groups),
    ],
)
def test_every_function_on_a_table_takes_names(data, call):
    rest = only(data, "a", "y", "c", "b")
    assert repr(call(data, groups="shop")) == repr(call(rest, groups=data["shop"]))


def test_series_take_names(data):
    data["shop"] = np.arange(300) // 100
    assert_array_equal(
        ksgmi.lagged_scores(data, "y", [0, 1], groups="shop"),
        ksgmi.lagged_scores(only(data, "a", "c", "b"), data["y"], [0, 1], groups=data["shop"]),
    )


def test_marks_apply_from_the_table_and_from_the_name(data):
    data["shop"] %= 5
    table, shop = only(data, "a", "shop", "b"), ksgmi.categorical(data["shop"])
    expected = ksgmi.mutual_info_scores(only(data, "a", "b"), shop)
    assert_array_equal(ksgmi.mutual_info_scores(ksgmi.categorical(table, 1), "shop"), expected)
    assert_array_equal(ksgmi.mutual_info_scores(table, ksgmi.categorical("shop")), expected)


def test_positions_are_those_of_the_table_as_passed(data):
    selection = ksgmi.select_features(data, "y", 2)
    assert [list(data)[position] for position in selection.positions] == list(selection.features)
    pair = ksgmi.mutual_info(data["a"], data["b"], given=data["y"])
    assert ksgmi.mutual_info_pairs(data, np.array([[0, 4]]), given="y") == pair


def test_the_selector_keeps_no_named_column(data):
    selector = MutualInfoSelector(2).fit(pd.DataFrame(data), "y", groups="shop")
    assert list(selector.get_feature_names_out()) == ["a", "c"]
    assert list(selector.scores_[:4] > 0) == [True, False, False, True]


@pytest.mark.parametrize("names", [range(4), pd.MultiIndex.from_product([["a", "b"], ["c", "d"]])])
def test_names_need_not_be_text(rng, names):
    frame = pd.DataFrame(rng.normal(size=(100, 4)), columns=names)
    assert_array_equal(
        ksgmi.mutual_info_scores(frame, names[0], given=frame.columns[2:]),
        ksgmi.mutual_info_scores(frame.iloc[:, [1]], frame.iloc[:, 0], given=frame.iloc[:, 2:]),
    )


def test_vector_variables_and_a_second_table_can_be_named(rng):
    a, b, c = rng.normal(size=(3, 200, 2))
    scores = ksgmi.mutual_info_scores({"a": a, "b": a + b, "c": c}, "b")
    assert_array_equal(scores, ksgmi.mutual_info_scores({"a": a, "c": c}, a + b))
    matrix = ksgmi.mutual_info_matrix({"a": a}, {"b": b, "c": c}, given="b")
    assert matrix == ksgmi.mutual_info(a, c, given=b)


def test_labels_that_are_also_names_stay_data(rng):
    X, y = {"a": rng.normal(size=50), "b": rng.normal(size=50)}, ["a", "b"] * 25
    assert len(ksgmi.mutual_info_scores(X, y)) == 2


def test_bad_names_are_refused(data):
    with pytest.raises(ValueError, match=r"given names 'shops', but X has no such .* 'shop'"):
        ksgmi.mutual_info_scores(data, "y", given=["c", "shops"])
    with pytest.raises(ValueError, match="y names 'y', but X has no column names"):
        ksgmi.mutual_info_scores(np.c_[data["a"], data["b"]], "y")
    with pytest.raises(ValueError, match="X has 2 columns of that name"):
        ksgmi.mutual_info_scores(pd.DataFrame(data)[["a", "y", "y"]], "y")
    with pytest.raises(ValueError, match="X has no column besides"):
        ksgmi.mutual_info_scores(only(data, "y"), "y")
