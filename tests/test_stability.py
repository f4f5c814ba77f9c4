import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ksgmi


def graded(rng, n_noise, n_rows=1000):
    """Four features of falling strength, and then noise."""
    target, features = rng.normal(size=n_rows), rng.normal(size=(n_rows, 4 + n_noise))
    features[:, :4] += np.outer(target, [8, 4, 2, 1])
    return features, target


def test_the_report_holds_the_scores_for_each_k(rng):
    features, target = graded(rng, 2)
    frame = pd.DataFrame(features, columns=list("abcdef"))
    report = ksgmi.k_stability(frame, target, [10, 3, 5], base=2)
    assert report.ks == (3, 5, 10)
    assert report.features.tolist() == list("abcdef")
    for k, scores in zip(report.ks, report.scores.T, strict=True):
        np.testing.assert_array_equal(scores, ksgmi.mutual_info_scores(frame, target, k=k, base=2))
    assert report.to_frame()["spread_k5"].tolist() == report.spread[:, 1].tolist()
    assert "Verdict: stable" in repr(report)


def test_the_spread_is_the_scatter_of_a_score(rng):
    report = ksgmi.k_stability(rng.normal(size=(600, 400)), rng.normal(size=600))
    np.testing.assert_allclose(report.spread.mean(axis=0), report.scores.std(axis=0), rtol=0.15)
    assert report.verdict == "no signal"


def test_noise_columns_that_swap_places_leave_the_verdict_stable(rng):
    report = ksgmi.k_stability(*graded(rng, 200))
    assert report.spearman == pytest.approx(stats.spearmanr(report.scores).statistic)
    assert report.spearman < 0.7
    assert report.above_noise[:4].all()
    assert report.above_noise[4:].sum() <= 1
    assert report.verdict == "stable"


@pytest.mark.parametrize("n_noise", [0, 50])
def test_fine_structure_that_a_large_k_misses_is_unreliable(n_noise, rng):
    target = rng.random(1000)
    fine = np.sin(np.outer(target, [40, 50, 60])) + rng.normal(scale=0.01, size=(1000, 3))
    smooth = target[:, None] + rng.normal(size=(1000, 3)) * [0.2, 0.25, 0.3]
    features = np.hstack([fine, smooth, rng.normal(size=(1000, n_noise))])
    assert ksgmi.k_stability(features, target, (2, 50)).verdict == "unreliable"


def test_a_bad_column_is_reported_once_and_left_out_of_the_verdict(rng):
    features, target = graded(rng, 1)
    features[:, 4] = np.nan
    with pytest.warns(ksgmi.DataWarning) as caught:
        report = ksgmi.k_stability(features, target)
    assert [str(each.message).count("all missing") for each in caught] == [1]
    assert (report.spearman, report.verdict) == (pytest.approx(1), "stable")


@pytest.mark.parametrize(
    ("n_rows", "k"), [(100, 3), (1000, 3), (1001, 5), (10**4, 8), (50_000, 10)]
)
def test_the_suggested_k_grows_with_the_rows(n_rows, k, rng):
    assert ksgmi.k_stability(*rng.normal(size=(2, n_rows))).suggested_k == k


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "k=10 needs at least 40 complete rows"),
        ({"ks": 3}, TypeError, "ks must list"),
        ({"ks": range(1, 10**9)}, ValueError, "at most 1,000"),
        ({"ks": [3, 3]}, ValueError, "two different values"),
        ({"ks": [0, 3]}, ValueError, "each of ks must be at least 1, not 0"),
        ({"k": 3}, TypeError, "unexpected keyword argument 'k'"),
    ],
)
def test_refusals(options, error, message, rng):
    with pytest.raises(error, match=message):
        ksgmi.k_stability(*graded(rng, 0, 30), **options)


@pytest.mark.parametrize("density", [0.005, 0.03])
def test_sparse_noise_is_no_signal_but_a_sparse_cause_is(rng, density):
    tables = rng.normal(size=(8, 1000, 15)) * (rng.random((8, 1000, 15)) < density)
    verdicts = [ksgmi.k_stability(X, rng.normal(size=1000)).verdict for X in tables]
    assert verdicts.count("no signal") >= 7
    y = rng.normal(size=1000)
    report = ksgmi.k_stability(np.c_[tables[0], np.where(y > 2, y, 0)], y)
    assert np.flatnonzero(report.above_noise).tolist() == [15]


def test_looked_up_features_have_the_spread_of_their_units(rng):
    key = rng.integers(0, 200, 3000)
    X = np.c_[rng.normal(size=(200, 3))[key], rng.normal(size=3000)]
    with pytest.warns(ksgmi.DataWarning, match="200 units"):
        report = ksgmi.k_stability(X, rng.normal(size=200)[key] + rng.normal(size=3000) / 10)
    assert report.verdict == "no signal"
    assert (report.spread[:3] > 2 * report.spread[3]).all()
