"""k="auto" on pairs finds weak dependence, measures strong dependence, and invents none."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import TIED, classes, gaussian, gaussian_information, mixed, with_gaps
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit

import ksgmi


def auto(x, y, **options):
    return ksgmi.mutual_info(x, y, k="auto", **options)


def test_gaussian_data_scores_the_formula_on_its_normal_scores(rng, variant):
    x, y = gaussian(rng, 2000, correlation=0.6).T
    r = np.corrcoef(stats.norm.ppf((stats.rankdata([x, y], axis=1) - 0.5) / 2000))[0, 1]
    assert auto(x, y) == pytest.approx(gaussian_information(r), abs=0.005)


@pytest.mark.parametrize("correlation", [0, 0.2, 0.6])
def test_the_error_is_well_below_that_of_three_neighbours(rng, correlation):
    pairs = [gaussian(rng, 1000, correlation=correlation).T for _ in range(60)]
    errors = [[ksgmi.mutual_info(*pair, k=k) for pair in pairs] for k in (3, "auto")]
    plain, combined = np.std(errors, axis=1)
    assert combined < 0.85 * plain
    assert np.mean(errors[1]) == pytest.approx(gaussian_information(correlation), abs=0.015)


def test_fine_structure_gets_the_nearest_neighbour_estimate(rng):
    angles = rng.uniform(0, 2 * np.pi, 2000)
    x, y = np.array([np.cos(angles), np.sin(angles)]) + rng.normal(scale=0.2, size=(2, 2000))
    assert auto(x, y) == pytest.approx(ksgmi.mutual_info(x, y), abs=0.02)


UNRELATED = TIED | {
    "rare": lambda rng, n, d: rng.random((n, d)) < 0.005,
    "many labels": lambda rng, n, d: rng.integers(n // 5, size=(n, d)).astype(str),
    "few labels": lambda rng, n, d: rng.geometric(0.4, size=(n, d)).astype(str),
    "gaps": lambda rng, n, d: with_gaps(rng, rng.normal(size=(n, d)), 0.3),
}


@pytest.mark.parametrize("kind", UNRELATED)
@pytest.mark.parametrize("nan_policy", ["omit", "category"])
def test_unrelated_columns_score_near_zero(rng, kind, nan_policy):
    X = rng.permuted(UNRELATED[kind](rng, 1000, 20), axis=0)
    matrix = ksgmi.mutual_info_matrix(X, k="auto", nan_policy=nan_policy, duplicates="keep")
    scores = matrix[np.triu_indices(20, 1)]
    assert abs(scores.mean()) < 0.005
    assert np.quantile(scores, 0.98) < 0.02


@pytest.mark.parametrize("share", [0.5, 0.1, 0.01])
def test_a_copy_of_a_class_scores_its_entropy_and_no_more(share):
    flag = np.arange(2000) < share * 2000
    assert auto(flag, flag) == pytest.approx(stats.entropy([share, 1 - share]), abs=0.002)


def test_a_pair_has_one_value_everywhere(rng, variant):
    X = mixed(rng, 400)
    matrix = ksgmi.mutual_info_matrix(X, k="auto", n_threads=3)
    assert_array_equal(matrix, [[auto(X[a], X[b]) for b in X] for a in X])
    with ThreadPoolExecutor(2) as executor:
        assert_array_equal(ksgmi.mutual_info_matrix(X, k="auto", executor=executor), matrix)
    terms = ksgmi.local_mutual_info(X["smooth"], X["gappy"], k="auto")
    assert np.nanmean(terms) == pytest.approx(matrix[0, 5])


def test_a_copy_is_an_exact_function_unless_it_has_ties(rng):
    x = rng.normal(size=1000)
    few_ties = np.r_[x[:5], x[:-5]]
    assert auto(x, x) == auto(few_ties, few_ties) == 20
    assert auto(x.round(1), x.round(1)) == pytest.approx(ksgmi.entropy(x) - np.log(0.1), abs=0.15)


def test_monotone_maps_and_the_names_of_labels_change_nothing(rng):
    x, y, z = gaussian(rng, 400, 3).T
    assert auto(np.exp(x), y**3) == auto(x, y)
    assert auto(np.exp(x), y, given=np.exp(z)) == pytest.approx(auto(x, y, given=z), abs=0.02)
    codes = classes(x, 4).astype(int)
    assert auto(np.array(list("dacb"))[codes], y) == auto(np.array(list("abcd"))[codes], y)


def test_small_classes_do_not_follow_a_sorted_target(rng):
    X, y = rng.integers(200, size=(500, 30)).astype(str), np.sort(rng.normal(size=500))
    for given in (None, rng.normal(size=500)):
        assert ksgmi.mutual_info_scores(X, y, given=given, k="auto").mean() < 0.005
    assert not len(ksgmi.select_features(X, y))


def test_a_window_keeps_slow_series_from_looking_related(rng):
    pairs = [lfilter([1], [1, -0.95], rng.normal(size=(2, 2000))) for _ in range(20)]
    assert abs(np.mean([auto(*pair, theiler=40) for pair in pairs])) < 0.01


WEAK = {
    "trend": lambda x, e: (x, 0.2 * x + e),
    "square": lambda x, e: (x, 0.15 * x**2 + e),
    "spread": lambda x, e: (x, e * np.exp(0.17 * x)),
    "wave": lambda x, e: (x, 0.55 * np.sin(8 * x) + e),
    "classes": lambda x, e: (x, 0.27 * x + e > 0),
    "labels": lambda x, e: (classes(np.sin(5 * x), 5), 0.35 * np.sin(5 * x) + e),
    "zeros": lambda x, e: (np.maximum(x - 0.5, 0), np.maximum(0.3 * x + e - 0.5, 0)),
}


def rejections(draw, count):
    tests = (ksgmi.independence_test(**draw(), permutations=39) for _ in range(count))
    return np.mean([test.pvalue <= 0.05 for test in tests])


@pytest.mark.parametrize("shape", WEAK)
def test_weak_dependence_is_found(rng, shape):
    def draw():
        return dict(zip("xy", WEAK[shape](*rng.normal(size=(2, 500))), strict=True))

    assert rejections(draw, 30) >= 0.75


@pytest.mark.parametrize(
    "effect",
    [
        lambda a, z: 0.2 * a,
        lambda a, z: 0.16 * a**2,
        lambda a, z: 0.25 * a * z,
        lambda a, z: np.sin(12 * a),
    ],
)
def test_weak_dependence_is_found_given_a_condition(rng, effect):
    def draw():
        z, a, b = rng.normal(size=(3, 700))
        return {"x": a, "y": np.sin(2 * z) + effect(a, z) + b, "given": z}

    assert rejections(draw, 15) >= 0.7


@pytest.mark.parametrize(
    "follow",
    [
        lambda rng, z: np.sin(2 * z) + 0.3 * rng.normal(size=len(z)),
        lambda rng, z: np.exp(z / 2) * rng.normal(size=len(z)),
        lambda rng, z: rng.random(len(z)) < expit(2 * z),
    ],
    ids=["curve", "spread", "classes"],
)
def test_a_shared_cause_of_three_columns_is_not_taken_for_dependence(rng, follow):
    def draw():
        z = rng.normal(size=(1000, 3))
        return {"x": follow(rng, z.sum(axis=1)), "y": follow(rng, z.sum(axis=1)), "given": z}

    assert rejections(draw, 12) <= 0.25


@pytest.mark.parametrize("correlation", [0, 0.3, 0.9])
def test_conditional_scores_are_accurate_in_every_function(rng, correlation):
    z = rng.normal(size=(2000, 2))
    X = with_gaps(rng, gaussian(rng, 2000, correlation=correlation) + z.sum(axis=1)[:, None], 0.02)
    score = auto(*X.T, given=z)
    assert score == pytest.approx(gaussian_information(correlation), abs=0.01 + correlation / 15)
    assert_allclose(ksgmi.mutual_info_matrix(X, given=z, k="auto")[0, 1], score)
    assert_allclose(auto(X[:, 1], X[:, 0], given=z), score)


def test_what_the_condition_determines_tells_nothing(rng):
    z, y = gaussian(rng, 500).T
    assert abs(auto(z, y, given=z)) < 0.01
    assert abs(auto(z**2, np.exp(z), given=z)) < 0.03
    assert auto(np.ones(500), y, given=z) == 0


def test_plain_noise_ends_a_test_early(rng):
    x, y = rng.normal(size=(2, 300))
    noise, signal = (ksgmi.independence_test(x, each) for each in (y, x + y))
    assert (len(noise.null_distribution), len(signal.null_distribution)) == (99, 19)
    assert signal.pvalue == 0.001
    assert noise.statistic == auto(x, y)
    assert noise.pvalue == (np.sum(noise.null_distribution >= noise.statistic) + 1) / 100
