"""Tied numbers and labels: exact where rows are copies, and unbiased everywhere."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import TIED, classes, gaussian, gaussian_information
from scipy import stats

import ksgmi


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
    for width in (2, 3) if "algorithm" not in options else (2,):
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


def test_rows_alone_in_their_class_are_left_out(rng):
    x, y = gaussian(rng, 200).T
    label = classes(y, 3)
    label[:4] = list("wxyz")
    terms = ksgmi.local_mutual_info(x, label)
    assert np.isnan(terms[:4]).all()
    assert np.array_equal(terms[4:], ksgmi.local_mutual_info(x[4:], label[4:]))


def test_ties_in_every_column_of_a_large_vector_keep_the_tree_shallow(rng):
    """A tree that split ties unevenly would be as deep as the sample is long."""
    x = np.zeros((50_000, 2))
    x[::1000] = rng.normal(size=(50, 2))
    assert ksgmi.mutual_info(x, rng.normal(size=50_000)) == pytest.approx(0, abs=0.01)
