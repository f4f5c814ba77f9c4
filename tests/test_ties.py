"""Tied numbers and labels: exact where rows are copies, and unbiased everywhere."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import TIED, classes, gaussian, gaussian_information, with_gaps
from scipy import stats
from scipy.special import digamma

import ksgmi
from ksgmi._base import backend
from ksgmi._base.options import Settings


def shannon(*columns):
    return stats.entropy(pd.DataFrame(dict(enumerate(columns))).value_counts())


def plug_in(x, y):
    return shannon(x) + shannon(y) - shannon(x, y)


def assert_mean_is(truth, scores, allowance=0.005):
    scores = np.ravel(scores)
    assert abs(scores.mean() - truth) < 4 * stats.sem(scores) + allowance


@pytest.mark.usefixtures("variant")
@pytest.mark.parametrize("scale", ["normal", "standard", None])
@pytest.mark.parametrize("options", [{}, {"algorithm": 2}, {"k": 1}, {"theiler": 3}], ids=str)
@pytest.mark.parametrize("kind", ["binary", "zero-inflated", "first rounded", "rounded to 0.1"])
def test_rows_with_k_copies_follow_the_counting_formula(rng, kind, options, scale):
    X = TIED[kind](rng, 100, 3)[rng.integers(0, 100, 300)]
    for width in (2, 3):
        x, y, z = np.split(X[:, :width], [1, 2], axis=1)
        given = z if z.size else None
        joint = oracle.distances(X[:, :width], theiler=options.get("theiler", 0))
        copied = (joint == 0).sum(axis=1) >= options.get("k", 3)
        terms = ksgmi.local_mutual_info(
            x, y, given=given, duplicates="keep", scale=scale, **options
        )
        expected = oracle.local_mutual_info(x, y, given, scale=scale, **options)
        assert copied.any()
        assert_allclose(terms[copied], expected[copied], rtol=0, atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"algorithm": 2}, {"scale": "standard"}], ids=str)
@pytest.mark.parametrize("kind", TIED)
def test_independent_tied_columns_score_zero(rng, kind, options):
    X, Y = (np.column_stack([TIED[kind](rng, 1000, 2)[:, 0] for _ in range(30)]) for _ in "XY")
    pairs = [(i, 30 + i) for i in range(30)]
    assert_mean_is(0, ksgmi.mutual_info_pairs(np.hstack([X, Y]), pairs, **options))


@pytest.mark.parametrize("kind", ["rounded to 0.1", "counts", "zero-inflated"])
def test_tied_columns_are_independent_given_a_tied_condition(rng, kind):
    def score():
        x, y, z = (TIED[kind](rng, 1000, 1) for _ in range(3))
        return ksgmi.mutual_info(x, y, given=z)

    assert_mean_is(0, [score() for _ in range(20)])


def test_sorted_rows_do_not_line_up_with_the_dither(rng):
    scores = [
        ksgmi.mutual_info(np.sort(rng.normal(size=1000)), rng.integers(0, 3, 1000))
        for _ in range(20)
    ]
    assert_mean_is(0, scores)


@pytest.mark.parametrize("step", [0.01, 0.1, 1])
def test_rounded_gaussians(rng, step):
    def rounded(n):
        return (gaussian(rng, n, 2, 0.8) / step).round().T

    truth = plug_in(*rounded(500_000)) if step > 0.01 else gaussian_information(0.8)
    assert_mean_is(truth, [ksgmi.mutual_info(*rounded(2000)) for _ in range(20)], allowance=0.01)


@pytest.mark.parametrize("correlation", [0, 0.9, 0.999])
def test_fine_ties_score_as_the_unrounded_values_do(rng, correlation):
    def loss():
        x, y = gaussian(rng, 2000, 2, correlation).T
        rounded = ksgmi.mutual_info(x.round(2), y.round(2), duplicates="keep")
        return ksgmi.mutual_info(x, y) - rounded

    assert_mean_is(0, [loss() for _ in range(20)])


def test_fine_ties_are_counted_where_values_often_agree_exactly(rng):
    x, other = rng.integers(0, 300, (2, 10_000))
    y = np.where(rng.random(10_000) < 0.4, x, other)
    terms = ksgmi.local_mutual_info(x, y, duplicates="keep")
    table = pd.DataFrame({"x": x, "y": y})
    m, mx, my = (table.groupby(by)["x"].transform("size") for by in (["x", "y"], "x", "y"))
    counted = digamma(m) + digamma(10_000) - digamma(mx) - digamma(my)
    assert_allclose(terms[m > 3], counted[m > 3], rtol=0, atol=1e-12)
    for copy in (x, -x):
        assert ksgmi.mutual_info(x, copy, duplicates="keep") == pytest.approx(shannon(x), abs=0.02)


def test_shared_zeros_carry_their_entropy(rng):
    x, y = rng.exponential(size=(2, 10_000)) * (np.arange(10_000) % 4 == 0)
    assert ksgmi.mutual_info(x, y) == pytest.approx(stats.entropy([1, 3]), abs=0.02)


@pytest.mark.parametrize("as_variable", [np.asarray, ksgmi.categorical])
def test_dense_tables_match_their_frequencies(rng, as_variable):
    x, y = gaussian(rng, 20_000, 2, 0.8).round().clip(-1, 1).T
    assert ksgmi.mutual_info(as_variable(x), y) == pytest.approx(plug_in(x, y), abs=1e-3)


@pytest.mark.parametrize("n_levels", [2, 20, 200, 700])
@pytest.mark.parametrize("skew", [0, 1])
def test_independent_labels_score_zero_with_any_number_of_levels(rng, n_levels, skew):
    weights = np.arange(1.0, n_levels + 1) ** -skew
    X = rng.choice(n_levels, (2000, 40), p=weights / weights.sum())
    pairs = np.arange(40).reshape(-1, 2)
    assert_mean_is(0, ksgmi.mutual_info_pairs(ksgmi.categorical(X), pairs))


@pytest.mark.parametrize("n_levels", [3, 30])
def test_independent_labels_have_no_total_correlation(rng, n_levels):
    def score():
        labels = rng.integers(0, n_levels, (2000, 3))
        return ksgmi.total_correlation(
            ksgmi.categorical(np.c_[labels, rng.random(2000)], [0, 1, 2])
        )

    assert_mean_is(0, [score() for _ in range(20)])


def test_total_correlation_of_labels_matches_their_frequencies(rng):
    columns = [classes(column, 3) for column in gaussian(rng, 20_000, 3).T]
    expected = sum(map(shannon, columns)) - shannon(*columns)
    assert ksgmi.total_correlation(np.column_stack(columns)) == pytest.approx(expected, abs=2e-3)


def test_the_inputs_of_xor_inform_only_together(rng):
    X = rng.random((4000, 2)) < 0.5
    y = X[:, 0] ^ X[:, 1]
    assert_allclose(ksgmi.mutual_info_scores(X, y), 0, atol=0.002)
    assert ksgmi.mutual_info(X, y, base=2) == pytest.approx(1, abs=0.002)
    assert ksgmi.mutual_info(X[:, 0], y, given=X[:, 1], base=2) == pytest.approx(1, abs=0.002)


def test_labels_seen_once_are_pooled_but_left_out_under_standard_scores(rng):
    x, y = gaussian(rng, 200).T
    label, pooled = (np.char.add("class ", classes(y, 3)) for _ in range(2))
    label[:4], pooled[:4] = list("wxyz"), "w"
    assert np.array_equal(ksgmi.local_mutual_info(x, label), ksgmi.local_mutual_info(x, pooled))
    terms = ksgmi.local_mutual_info(x, label, scale="standard")
    assert np.isnan(terms[:4]).all()
    assert np.array_equal(terms[4:], ksgmi.local_mutual_info(x[4:], label[4:], scale="standard"))


def test_a_near_identifier_says_nothing_and_hides_nothing(rng):
    x, y = gaussian(rng, 1000, 2, 0.8).T
    ids = np.arange(1000).astype(str)
    ids[y.argsort()[:6]] = ids[y.argsort()[6:12]]  # the few repeats are very telling
    assert ksgmi.mutual_info(ids, y) == pytest.approx(0, abs=0.06)
    assert ksgmi.mutual_info(ids, classes(y, 2)) == pytest.approx(0, abs=0.02)
    both = ksgmi.mutual_info({"id": ids, "x": x}, y)
    assert both == pytest.approx(ksgmi.mutual_info(x, y), abs=0.06)


def test_rows_alone_in_a_variable_within_the_condition_count_as_zero(rng):
    z = np.arange(600) // 30
    x = np.where(np.arange(600) % 30 < 10, np.arange(600) % 30, 30 + np.arange(600) % 2)
    terms = ksgmi.local_mutual_info(x.astype(str), x + rng.random(600), given=z.astype(str))
    assert (terms[x < 30] == 0).all()
    assert terms[x >= 30].mean() > 0.5


@pytest.mark.parametrize(("size", "k"), [(3, 3), (4, 3), (8, 10)])
def test_dependence_shows_within_subjects_of_few_rows(rng, size, k):
    subject = (np.arange(1200) // size).astype(str)

    def score(coupling):
        x, noise = rng.normal(size=(2, 1200)) + 5 * rng.normal(size=1200 // size).repeat(size)
        return ksgmi.mutual_info(x, coupling * x + noise, given=subject, k=k, scale=None)

    assert_mean_is(0, [score(0) for _ in range(40)], allowance=0)
    x, noise = rng.normal(size=(2, 1200))
    assert ksgmi.mutual_info(x, x + 0.1 * noise, given=subject, k=k) > 0.35


@pytest.mark.parametrize("shape", [(40, 200), (20, 10), (100, 100)])
def test_independent_wide_vectors_score_zero(rng, shape):
    x, y, z = rng.normal(size=(3, 60, *shape))
    assert_mean_is(0, list(map(ksgmi.mutual_info, x, y, strict=True)))
    assert_mean_is(
        0, [ksgmi.mutual_info(a[:, 0], b[:, 0], given=c) for a, b, c in zip(x, y, z, strict=True)]
    )
    assert ksgmi.mutual_info(x[0], y[0]) == ksgmi.mutual_info(-x[0], y[0])


@pytest.mark.parametrize("scale", ["standard", None])
@pytest.mark.parametrize(
    "values",
    [np.arange(100), 10**15 + 7 * np.arange(100), np.linspace(0, 1, 100), np.arange(150) * 3 // 2],
    ids=["ranks", "large integers", "fractions", "alternating steps"],
)
def test_independent_evenly_spaced_columns_score_zero(rng, values, scale):
    X = np.column_stack([rng.permutation(values) for _ in range(400)])
    assert_mean_is(0, ksgmi.mutual_info_pairs(X, np.arange(400).reshape(-1, 2), scale=scale), 0)


@pytest.mark.parametrize("scale", ["normal", "standard", None])
def test_a_gap_as_a_value_adds_its_own_information(rng, scale):
    def scores():
        x, y = gaussian(rng, 2000, 2, 0.8).T
        gap = rng.random(2000) < 0.3
        x, y = np.where(gap, np.nan, x), y + 20 * gap
        return [
            ksgmi.mutual_info(each, y, nan_policy="category", scale=scale)
            for each in (x, x.round(2), 0 * x, ksgmi.categorical(x))
        ]

    numbers, rounded, constant, identifier = np.transpose([scores() for _ in range(8)])
    of_gaps = stats.entropy([0.3, 0.7])
    assert_mean_is(of_gaps + 0.7 * gaussian_information(0.8), [numbers, rounded], 0.02)
    assert_mean_is(of_gaps, [constant, identifier], 0.01)


def test_a_gap_as_a_value_is_not_infinity_and_a_column_of_gaps_stays_missing():
    x = np.tile([np.inf, np.nan], 100)
    score = ksgmi.mutual_info(x, np.isnan(x), nan_policy="category")
    assert score == pytest.approx(np.log(2), abs=0.01)
    with pytest.raises(ValueError, match="all missing"):
        ksgmi.mutual_info(np.full(200, np.nan), np.isnan(x), nan_policy="category")


@pytest.mark.parametrize("scale", ["normal", "standard", None])
@pytest.mark.parametrize("gaps_as_values", [(), range(7)])
def test_taking_rows_equals_building_a_table_of_them(rng, scale, gaps_as_values):
    X = gaussian(rng, 400, 7)
    X[:, 1:4], X[:, 4] = X[:, 1:4].round(1), rng.permutation(400)
    X[:, [0, 2, 3]] = with_gaps(rng, X[:, [0, 2, 3]])
    X[:3, 5], X[3:, 6] = np.nan, np.nan
    X[0, 0] = np.inf if scale == "normal" else 0
    pairs = np.argwhere(np.tri(7))
    whole = backend.core.Table([X], [3], scale, 1, None, gaps_as_values)
    for rows in (np.arange(0, 400, 2), np.arange(2, 300), np.arange(3, 400)):
        taken = whole.take(rows)
        built = backend.core.Table([X[rows]], [3], scale, 1, rows, gaps_as_values)
        assert list(map(taken.profile, range(7))) == list(map(built.profile, range(7)))
        for settings in (Settings(), Settings(theiler=4)):
            scores = (each.estimate_batch(pairs, (1, 1, 0), settings, 1) for each in (taken, built))
            np.testing.assert_array_equal(*scores)


def test_ties_in_every_column_of_a_large_vector_keep_the_tree_shallow(rng):
    """A tree that split ties unevenly would be as deep as the sample is long."""
    x = np.zeros((50_000, 2))
    x[::1000] = rng.normal(size=(50, 2))
    assert ksgmi.mutual_info(x, rng.normal(size=50_000)) == pytest.approx(0, abs=0.01)
