"""Selections that a model predicts well from, where rows are few or features only work in pairs."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import most_rejections

import ksgmi
from ksgmi import select_features
from ksgmi.sklearn import MutualInfoSelector


def wide(rng, shift):
    X, y = rng.normal(size=(100, 1000)), rng.random(100) < 0.5
    X[:, :30] += shift * y[:, None]
    return X, y


def test_many_weak_columns_are_kept_and_noise_is_not(rng):
    X, y = wide(rng, 0.7)
    chosen = select_features(X, y).positions
    assert np.sum(chosen < 30) >= max(12, len(chosen) / 3)
    assert np.sum(select_features(X, y, 20).positions < 30) >= 12
    assert sum(len(select_features(*wide(rng, 0))) > 0 for _ in range(10)) <= most_rejections(10)


@pytest.mark.parametrize("relation", ["difference", "ratio"])
def test_two_near_copies_are_found_by_what_parts_them(rng, relation):
    first, change = rng.uniform(10, 1000, 3000), rng.normal(size=3000)
    second = first + 2 * change if relation == "difference" else first * np.exp(change / 200)
    X = np.c_[rng.normal(size=(3000, 8)), first, second]
    assert set(select_features(X, change + rng.normal(size=3000)).features[:2]) == {8, 9}


def test_an_xor_of_magnitudes(rng):
    X = rng.normal(size=(1000, 40))
    y = (abs(X[:, 5]) > 0.674) ^ (abs(X[:, 9]) > 0.674)
    assert set(select_features(X, y).features[:2]) == {5, 9}


def test_a_dropped_feature_names_its_stand_in(rng):
    a, b, noise, error = rng.normal(size=(4, 1000))
    table = pd.DataFrame({"a": a, "b": b, "cube": b**3, "noise": noise, "y": a + b + error})
    chosen = select_features(table, "y", alpha=0.001)
    assert chosen.redundant in ({"cube": "b"}, {"b": "cube"})
    assert not select_features(table[["a", "b", "y"]], "y", 1).redundant


def test_the_selector_takes_a_share_of_the_features(rng):
    X = rng.normal(size=(200, 10))
    for share, count in (0.35, 3), (0.01, 1), (1.0, 10):
        assert MutualInfoSelector(share).fit_transform(X, X[:, 0]).shape == (200, count)
    with pytest.raises(ValueError, match=r"must be in \(0, 1\], not 1.5"):
        MutualInfoSelector(1.5).fit(X, X[:, 0])


def test_any_number_of_features_can_be_asked_for(rng):
    X = rng.normal(size=(100, 3))
    assert len(select_features(X, X[:, 0], 10**30)) == 3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_selector_stored_by_the_second_release_opens_whole(rng):
    selector = pickle.loads((Path(__file__).parent / "selector-0.2.0.pickle").read_bytes())
    X = rng.normal(size=(300, 4))
    np.testing.assert_array_equal(selector.transform(X), X[:, [1, 2]])
    assert (selector.null, selector.selection_.redundant) == ("permute", {})
    assert selector.fit(X, X[:, 3]).get_support(indices=True)[-1] == 3


def test_a_new_pickle_names_only_public_modules(rng):
    X = rng.normal(size=(100, 3))
    stored = pickle.dumps(MutualInfoSelector().fit(X, X[:, 0]))
    words = {str(argument) for _, argument, _ in pickletools.genops(stored)}
    assert {word for word in words if word.startswith("ksgmi")} == {"ksgmi", "ksgmi.sklearn"}
    assert isinstance(pickle.loads(stored).selection_, ksgmi.FeatureSelection)
