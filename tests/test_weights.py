"""Weights give the information in the reweighted population, and tests keep their level."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import ksgmi

CALLS = {
    "mutual_info": lambda X, **o: ksgmi.mutual_info(X[:, 0], X[:, 1], given=X[:, 2], **o),
    "local": lambda X, **o: np.nanmean(ksgmi.local_mutual_info(X[:, 0], X[:, 1], **o)),
    "entropy": ksgmi.entropy,
    "total_correlation": ksgmi.total_correlation,
    "o_information": ksgmi.o_information,
    "partial": lambda X, **o: ksgmi.partial_information(*X.T, **o),
    "interactions": lambda X, **o: ksgmi.interaction_matrix(X[:, 1:], X[:, 0], **o),
    "scores": lambda X, **o: ksgmi.mutual_info_scores(X[:, 1:], X[:, 0], **o),
    "vectors": lambda X, **o: ksgmi.rank_features({"a": X[:, 1:], "b": X[:, 2]}, X[:, 0], **o),
    "matrix": ksgmi.mutual_info_matrix,
    "associations": ksgmi.association_matrix,
    "pairs": lambda X, **o: ksgmi.mutual_info_pairs(X, [(0, 1)], **o),
    "top_pairs": lambda X, **o: ksgmi.top_pairs(X, 2, **o),
    "test": lambda X, **o: ksgmi.independence_test(X[:, 0], X[:, 1], **o),
    "local test": lambda X, **o: ksgmi.independence_test(*X.T[:2], given=X[:, 2], k=3, **o),
    "interval": lambda X, **o: ksgmi.confidence_interval(X[:, 0], X[:, 1], **o),
    "rank_features": lambda X, **o: ksgmi.rank_features(X[:, 1:], X[:, 0], **o),
    "rank_pairs": ksgmi.rank_pairs,
    "k_stability": lambda X, **o: ksgmi.k_stability(X[:, 1:], X[:, 0], **o),
    "select_features": lambda X, **o: ksgmi.select_features(X[:, 1:], X[:, 0], **o),
}


def survey(rng, n, p=2, link=0.0):
    """Rows are sampled six times as often where the first two columns have a positive sum."""
    X = rng.normal(size=(3 * n, p))
    X[:, 1] = link * X[:, 0] + np.sqrt(1 - link**2) * X[:, 1]
    chance = np.where(X[:, 0] + X[:, 1] > 0, 0.6, 0.1)
    kept = rng.random(3 * n) < chance
    return X[kept], 1 / chance[kept]


def heavy_tails(rng, n):
    """Independent columns whose outer rows are undersampled, and so weigh the most."""
    X = rng.normal(size=(3 * n, 2))
    chance = np.where(abs(X).min(axis=1) > 0.8, 0.1, 0.4)
    kept = rng.random(3 * n) < chance
    return X[kept], 1 / chance[kept]


def assert_level(pvalues):
    assert np.count_nonzero(np.less_equal(pvalues, 0.05)) <= stats.binom.isf(
        1e-4, len(pvalues), 0.05
    )


@pytest.mark.parametrize("name", CALLS)
def test_equal_weights_change_nothing_nor_does_their_scale(rng, name):
    X, weights = survey(rng, 300, 3, 0.6)

    def bits(**options):
        return pickle.dumps(CALLS[name](X, **options))

    assert bits(weights=np.full(len(X), 0.3)) == bits()
    assert bits(weights=weights) == bits(weights=weights * 2.0**70) != bits()


def test_a_zero_drops_the_row_whatever_it_holds(rng):
    X, weights = survey(rng, 500, link=0.6)
    X[:50], weights[:50] = np.nan, 0
    for each in weights, np.sign(weights):
        expected = ksgmi.mutual_info(*X[50:].T, weights=each[50:])
        assert ksgmi.mutual_info(*X.T, weights=each, nan_policy="raise") == expected
    assert np.isnan(ksgmi.local_mutual_info(*X.T, weights=weights)[:50]).all()


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("link", [0, 0.6])
def test_estimates_are_those_of_the_population(rng, link, k):
    X, weights = survey(rng, 5000, link=link)
    interval = ksgmi.confidence_interval(*X.T, weights=weights, k=k)
    margin = 4.5 * interval.standard_error + 0.002
    assert interval.estimate == pytest.approx(-np.log1p(-(link**2)) / 2, abs=margin)
    assert interval.standard_error < 0.03
    terms = ksgmi.local_mutual_info(*X.T, weights=weights, k=k)
    assert np.average(terms, weights=weights) == pytest.approx(interval.estimate, abs=margin)


def test_the_entropy_of_labels_has_exactly_weighted_frequencies():
    assert ksgmi.entropy(["a", "b", "b"], weights=[2, 1, 1], base=2) == pytest.approx(1)
    assert ksgmi.entropy(["a", "b", "c"], weights=[1, 1, 0], base=2) == pytest.approx(1)
    left = ksgmi.entropy(list("abab"), given=list("uuvv"), weights=[3, 1, 1, 3])
    assert left == pytest.approx(stats.entropy([3, 1]))


@pytest.mark.parametrize("design", [survey, heavy_tails])
@pytest.mark.parametrize("k", [3, "auto"])
def test_tests_keep_their_level(rng, design, k):
    test = partial(ksgmi.independence_test, k=k, permutations=99, rng=rng)
    samples = (design(rng, 300) for _ in range(100))
    assert_level([test(*X.T, weights=weights).pvalue for X, weights in samples])


def test_a_ranking_has_the_power_of_more_than_one_draw(rng):
    y, weights = rng.normal(size=1000), rng.lognormal(0, 0.8, 1000)
    n_effective = weights.sum() ** 2 / (weights @ weights)
    X = rng.normal(size=(1000, 400))
    X[:, :100] += np.sqrt(12 / n_effective) * y[:, None]
    ranking = ksgmi.rank_features(X, y, weights=weights)
    pvalues = ranking.pvalues[ranking.features.argsort()]
    assert np.mean(pvalues[:100] <= 0.05) > 0.5  # 0.93 for the best test of a line
    assert_level(pvalues[100:])


def test_selection_is_for_the_population(rng):
    X, weights = survey(rng, 2000, 12)
    y = X[:, 1] + 0.5 * X[:, 2] + 0.4 * X[:, 3] ** 2
    features = np.delete(X, 1, axis=1)
    assert 0 in ksgmi.select_features(features, y).features
    assert set(ksgmi.select_features(features, y, 2, weights=weights).features) == {1, 2}


def test_a_unit_counts_for_the_mean_weight_of_its_rows(rng):
    X, weights = survey(rng, 3000)
    unit = np.arange(len(X)).repeat(rng.integers(1, 6, len(X)))
    rows = X[unit] + rng.normal(scale=0.01, size=(len(unit), 2))
    ranking = ksgmi.rank_features(rows[:, :1], rows[:, 1], groups=unit, weights=weights[unit])
    assert ranking.n_samples[0] == int(weights.sum() / weights.max() + 1e-6)
    assert ranking.pvalues[0] > 1e-4


def test_found_units_and_copies_take_weights_too(rng):
    X, weights = survey(rng, 2000)
    copies, each = X.repeat(3, axis=0), weights.repeat(3)
    with pytest.warns(ksgmi.DataWarning, match="Dropped"):
        assert ksgmi.mutual_info(*copies.T, weights=each) == ksgmi.mutual_info(
            *X.T, weights=weights
        )
    with pytest.warns(ksgmi.DataWarning, match="after a join"):
        matrix = ksgmi.mutual_info_matrix(
            np.c_[copies, rng.normal(size=len(each))], weights=each, k="auto"
        )
    assert abs(matrix[0, 1:]).max() < 0.02


def test_dated_rows_are_still_rotated(rng):
    walks = pd.DataFrame(
        rng.normal(size=(400, 2)).cumsum(axis=0), pd.date_range("2020", periods=400)
    )
    walks, recency = (
        walks.sample(frac=1, random_state=0),
        pd.Series(np.linspace(1, 3, 400), walks.index),
    )
    assert ksgmi.independence_test(walks[0], walks[1], weights=recency).null == "shift"
    assert ksgmi.rank_features(walks[[0]], walks[1], weights=recency).null == "shift"
    assert ksgmi.confidence_interval(walks[0], walks[1], weights=recency).null == "shift"


def test_weights_are_named_or_aligned_and_reach_an_executor(rng):
    X, weights = survey(rng, 300, 3)
    table = pd.DataFrame(X, columns=list("abc"))
    expected = ksgmi.mutual_info_matrix(X, weights=weights)
    assert_array_equal(ksgmi.mutual_info_matrix(table.assign(w=weights), weights="w"), expected)
    assert_array_equal(ksgmi.mutual_info_matrix(table, weights=pd.Series(weights)[::-1]), expected)
    with ThreadPoolExecutor(1) as pool:
        assert_array_equal(ksgmi.mutual_info_matrix(X, weights=weights, executor=pool), expected)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1] * 99 + [-1], "position 99 is -1"),
        ([1] * 99 + [np.inf], "position 99 is inf"),
        ([1] * 99 + [None], "position 99 is nan"),
        ([0] * 100, "weights are all zero"),
        ([0] * 98 + [1, 1], "whose weights are zero, the data has 2"),
        ([1] * 99, "weights has 99"),
        (np.ones((100, 2)), "weights must be one column"),
        (["a", "b"] * 50, "weights must be numbers"),
        ([0] * 94 + [1] * 5 + [1000], "weights are so unequal"),
    ],
)
def test_bad_weights_are_named(rng, weights, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ksgmi.mutual_info(*rng.normal(size=(2, 100)), weights=weights)


def test_very_unequal_weights_get_a_warning(rng):
    with pytest.warns(ksgmi.DataWarning, match="holds only 20 of the 1,000 rows"):
        ksgmi.mutual_info(*rng.normal(size=(2, 1000)), weights=[1] * 999 + [50])
    with pytest.warns(ksgmi.DataWarning, match="largest were capped"):
        ranking = ksgmi.rank_features(*rng.normal(size=(2, 1000)), weights=[1] * 998 + [1e9, 1e30])
    assert ranking.n_samples.tolist() == [20]


@pytest.mark.parametrize("function", [ksgmi.transfer_entropy, ksgmi.lagged_mutual_info])
def test_time_series_refuse_weights(rng, function):
    with pytest.raises(TypeError, match="takes no weights"):
        function(*rng.normal(size=(2, 100)), weights=np.ones(100))
