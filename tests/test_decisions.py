"""Tests, rankings and selections on tables with gaps, units, conditions and rows in time."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes, with_gaps
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit

import ksgmi
from ksgmi._inference import pairs
from ksgmi.sklearn import MutualInfoSelector, mutual_info_classif


def discoveries(ranking):
    return sorted(ranking.features[ranking.qvalues <= 0.05])


def weak_features(rng):
    X = rng.normal(size=(1000, 20))
    return X, rng.random(1000) < expit(0.45 * X[:, :8].sum(axis=1))


def test_weak_features_are_ranked_and_selected(rng):
    X, y = weak_features(rng)
    for found in (discoveries(ksgmi.rank_features(X, y)), ksgmi.select_features(X, y).features):
        assert set(range(8)) <= set(found)
        assert len(found) <= 9


@pytest.mark.parametrize("method", ["cmi", "mrmr"])
def test_a_larger_alpha_only_goes_further(rng, method):
    X = rng.normal(size=(400, 12))
    y = X @ 0.7 ** np.arange(12) + 2 * rng.normal(size=400)
    runs = [
        ksgmi.select_features(X, y, alpha=alpha, method=method).features.tolist()
        for alpha in (1e-6, 0.01, 0.3, 0.9)
    ]
    assert all(run == runs[-1][: len(run)] for run in runs)
    assert sorted(map(len, runs)) == list(map(len, runs))
    assert len(runs[0]) < len(runs[-1])


def test_fine_structure_is_selected_and_functions_of_it_are_not(rng):
    X = rng.uniform(-1, 1, (2000, 8))
    y = np.sin(25 * X[:, 0]) + X[:, 1] + rng.normal(scale=0.3, size=2000)
    assert sorted(ksgmi.select_features(np.c_[X, X[:, 0] ** 2], y, alpha=0.001).features) == [0, 1]


@pytest.mark.parametrize("k", [3, "auto"])
def test_given_features_stay_and_are_not_repeated(rng, k):
    kept, other, noise, error = rng.normal(size=(4, 600))
    X, y = np.c_[kept + noise / 3, other, rng.normal(size=600)], 2 * kept + other + error / 2
    assert discoveries(ksgmi.rank_features(X, y, given=kept, k=k, permutations=99)) == [1]
    assert ksgmi.select_features(X, y, given=kept, k=k, alpha=0.001).features.tolist() == [1]


def test_explained_is_the_share_of_a_class_target_or_of_a_variance(rng):
    rare, x = (rng.random(2000) < 0.03).astype(int), rng.normal(size=2000)
    assert ksgmi.rank_features(np.c_[rare, x], rare).explained == pytest.approx([1, 0], abs=0.02)
    ranking = ksgmi.rank_features(x, x + rng.normal(size=2000), base=2)
    assert ranking.explained == pytest.approx([0.5], abs=0.04)


def test_gaps_that_reveal_the_target_count_or_are_told(rng):
    y = rng.random(1000) < 0.5
    X = np.c_[y + rng.normal(size=1000), np.where(y, rng.normal(size=1000), np.nan)]
    assert ksgmi.rank_features(X, y).scores[0] == pytest.approx(np.log(2), abs=0.01)
    assert ksgmi.select_features(X, y).features.tolist() == [1]
    assert mutual_info_classif(X, y)[1] == pytest.approx(np.log(2), abs=0.01)
    with pytest.warns(ksgmi.DataWarning, match="gaps tell more .*: column 1 of X"):
        ksgmi.mutual_info_scores(X, y)


def test_rows_without_a_target_are_left_out(rng):
    X, y = rng.normal(size=(500, 2)), rng.normal(size=500)
    y[X[:, 0] > 0] = np.nan
    assert not discoveries(ksgmi.rank_features(X, y))
    assert not len(ksgmi.select_features(X, y))


def test_subjects_do_not_make_noise_significant(rng):
    subject = rng.integers(60, size=1200)
    found = []
    for _ in range(10):
        table = rng.normal(size=(60, 6))[subject] + rng.normal(scale=0.3, size=(1200, 6))
        X, y = table[:, 1:], table[:, 0]
        test = ksgmi.independence_test(X[:, 0], y, groups=subject, permutations=19)
        ranked = discoveries(ksgmi.rank_features(X, y, groups=subject, permutations=99))
        found.append(
            [test.pvalue <= 0.05, ranked, len(ksgmi.select_features(X, y, groups=subject))]
        )
    assert all(sum(map(bool, each)) <= 2 for each in zip(*found, strict=True))
    assert ksgmi.select_features(X, y + 2 * X[:, 3], groups=subject).features[0] == 3
    assert ksgmi.independence_test(X[:, 3], y + X[:, 3], groups=subject).pvalue < 0.01


def slow_series(rng, n_columns, phi=0.9):
    values = lfilter([1], [1, -phi], rng.normal(size=(700, n_columns)), axis=0)[100:]
    return pd.DataFrame(values, index=pd.date_range("1970", periods=600, freq="MS"))


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_time_index_keeps_autocorrelation_in_the_null(rng, shuffled):
    frame = slow_series(rng, 61)
    frame[60] += 2 * frame[0]
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    X, y = frame.iloc[:, :60], frame[60]
    assert len(discoveries(ksgmi.rank_features(X, y, null="permute"))) > 10
    found = discoveries(ksgmi.rank_features(X, y))
    assert found[0] == 0
    assert len(found) <= 2
    links = ksgmi.rank_pairs(frame)
    assert (links.first[0], links.second[0]) == (0, 60)
    assert len(links) <= 3


def test_series_without_times_are_told_and_sorted_tables_are_not(rng):
    X = slow_series(rng, 12, 0.98).to_numpy()
    for call in (lambda: ksgmi.rank_features(X[:, 1:], X[:, 0]), lambda: ksgmi.rank_pairs(X)):
        with pytest.warns(ksgmi.DataWarning, match="null='shift'"):
            call()
    key = np.sort(rng.normal(size=600))
    x, y = 0.7 * key + rng.normal(size=(2, 600))
    assert all(ksgmi.independence_test(x, other).pvalue < 0.01 for other in (y, key))


def linked_table(rng, n_rows=300):
    """Columns 2i and 2i + 1 are related, for i below 10."""
    X = rng.normal(size=(n_rows, 60))
    X[:, 1:20:2] += 0.6 * X[:, 0:20:2]
    X[:, 20:30], X[:, 30:40] = X[:, 20:30].round(), X[:, 30:40] > 1.5
    X[:, 40:45] = with_gaps(rng, X[:, 40:45], 0.3)
    return X


def test_rank_pairs_finds_the_links_at_its_false_discovery_rate(rng):
    runs = [ksgmi.rank_pairs(linked_table(rng), alpha=0.1, rng=rng) for _ in range(20)]
    is_true = [
        (run.first < 20) & (run.first % 2 == 0) & (run.second == run.first + 1) for run in runs
    ]
    assert min(each.sum() for each in is_true) == 10
    assert 0.02 < np.mean([1 - each.mean() for each in is_true]) < 0.14


def test_rank_pairs_agrees_with_the_matrix_and_with_scipy_in_any_memory(rng, monkeypatch):
    X = linked_table(rng)[:, :30] + rng.normal(scale=0.5, size=(300, 1))
    found = ksgmi.rank_pairs(X, base=2)
    assert 50 < len(found) < 435
    matrix = ksgmi.mutual_info_matrix(X, k="auto", base=2)
    assert_array_equal(found.scores, matrix[found.first, found.second])
    padded = np.pad(found.pvalues, (0, 435 - len(found)), constant_values=1)
    assert_allclose(found.qvalues, stats.false_discovery_control(padded)[: len(found)])
    monkeypatch.setattr(pairs, "FIRST_CAPACITY", 4)
    assert ksgmi.rank_pairs(X, base=2).to_frame().equals(found.to_frame())


def test_rank_pairs_given_a_common_cause(rng):
    z = rng.normal(size=(400, 1))
    X = z + rng.normal(size=(400, 6))
    X[:, 5] += X[:, 2] / 2
    found = ksgmi.rank_pairs(X, given=z, alpha=0.01)
    assert (found.first.tolist(), found.second.tolist()) == ([2], [5])


def test_the_selector_and_the_function_take_integer_classes_alike(rng):
    X = rng.normal(size=(500, 6))
    y = np.array([2, 0, 3, 1])[classes(X[:, 1] + X[:, 4] + rng.normal(size=500), 4).astype(int)]
    selector = MutualInfoSelector().fit(X, y)
    for target in (y, y.astype(str)):
        assert_array_equal(ksgmi.select_features(X, target).gains, selector.selection_.gains)
    scores = ksgmi.mutual_info_scores(X, y.astype(str), k="auto")
    assert_array_equal(selector.scores_, scores.clip(0))


def test_the_selector_keeps_a_feature_and_takes_names(rng):
    X, y = pd.DataFrame(rng.integers(9, size=(300, 3)), columns=list("abc")), rng.normal(size=300)
    assert MutualInfoSelector().fit_transform(X, y).shape == (300, 1)
    assert not MutualInfoSelector(min_features_to_select=0).fit(X, y).get_support().any()
    by_name, by_place = (MutualInfoSelector(discrete_features=[b]).fit(X, y) for b in ("b", 1))
    assert_array_equal(by_name.scores_, by_place.scores_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_selector_stored_by_the_first_release_opens_whole(rng):
    selector = pickle.loads((Path(__file__).parent / "selector-0.1.0.pickle").read_bytes())
    X = rng.normal(size=(300, 4))
    assert_array_equal(selector.transform(X), X[:, [1, 2]])
    assert np.isnan(selector.scores_).tolist() == [True, False, False, True]
    assert "Stopped" in repr(selector.selection_)
    assert repr(selector).startswith("MutualInfoSelector(alpha=0.01")
    assert selector.fit(X, X[:, 3]).get_support(indices=True).tolist() == [3]


def test_too_many_permutations_are_refused_at_once(rng):
    for function in (ksgmi.independence_test, ksgmi.rank_features):
        with pytest.raises(ValueError, match="at most 10,000,000"):
            function(*rng.normal(size=(2, 50)), permutations=10**12)
