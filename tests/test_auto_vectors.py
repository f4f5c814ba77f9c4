"""k="auto" on vectors and on very strong pairs, against known values."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import special, stats
from threadpoolctl import threadpool_info, threadpool_limits

import ksgmi
from ksgmi._base.backend import core

auto = partial(ksgmi.mutual_info, k="auto")
NORMAL_ENTROPY = math.log(2 * math.pi * math.e) / 2


def gaussian_information(*correlations):
    return -np.log1p(-np.square(correlations)).sum() / 2


def correlated(rng, n, d, *correlations):
    """Two vectors of d columns, of which the first few are correlated in pairs."""
    r = np.pad(correlations, (0, d - len(correlations)))
    x, noise = rng.normal(size=(2, n, d))
    return x, r * x + np.sqrt(1 - r**2) * noise


def information_in_noise(signal, noise):
    """I(x; f(x) + noise), from a fine histogram of many values of f(x)."""
    from scipy.ndimage import gaussian_filter1d

    step = noise / 10
    edges = np.arange(signal.min() - 8 * noise, signal.max() + 8 * noise, step)
    masses = gaussian_filter1d(np.histogram(signal, edges)[0] / len(signal), 10)
    return special.entr(masses).sum() + math.log(step / noise) - NORMAL_ENTROPY


def rotated(rng, x):
    return x @ stats.ortho_group.rvs(x.shape[1], random_state=rng) if x.shape[1] > 1 else x


@pytest.mark.parametrize("rotate", [False, True])
def test_a_few_directions_among_many(rng, rotate):
    x, y = correlated(rng, 2000, 20, 0.9, 0.6)
    if rotate:
        x, y = rotated(rng, x), rotated(rng, y)
    truth = gaussian_information(0.9, 0.6)
    assert auto(np.exp(x), y) == pytest.approx(truth, abs=0.1)
    assert ksgmi.mutual_info(x, y) < truth / 3


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:, 0] * x[:, 1],
        lambda x: abs(x[:, :3].sum(axis=1)),
        lambda x: np.sin(3 * x[:, 2]),
    ],
    ids=["product", "folded sum", "sine"],
)
def test_curves_of_a_few_columns(rng, function):
    truth = information_in_noise(function(rng.normal(size=(200_000, 3))), 0.3)
    x = rng.normal(size=(2000, 12))
    assert auto(x, function(x) + 0.3 * rng.normal(size=2000)) == pytest.approx(truth, abs=0.1)


def test_a_shared_scale(rng):
    d, freedom = 4, 3
    x, y = rng.normal(size=(2, 3000, d)) / np.sqrt(rng.chisquare(freedom, (3000, 1)))
    entropies = [
        stats.multivariate_t(np.zeros(width), df=freedom).entropy() for width in (d, 2 * d)
    ]
    assert auto(x, y) == pytest.approx(2 * entropies[0] - entropies[1], abs=0.05)


def test_redundant_columns_count_once(rng):
    x, y = rng.normal(size=(1000, 1)) + rng.normal(size=(2, 1000, 15))
    assert auto(x, y) == pytest.approx(gaussian_information(15 / 16), abs=0.15)


def test_shared_clusters_hold_no_more_than_their_entropy(rng):
    cluster = rng.integers(4, size=1000)
    x, y = 100 * rng.normal(size=(2, 4, 6))[:, cluster] + rng.normal(size=(2, 1000, 6))
    assert auto(x, y) == pytest.approx(math.log(4), abs=0.08)


@pytest.mark.parametrize("as_labels", [ksgmi.categorical, np.asarray])
def test_an_embedding_against_its_classes(rng, as_labels):
    means = 1.5 * rng.normal(size=(5, 2))
    classes = rng.integers(5, size=3000)
    x = rng.normal(size=(3000, 100))
    x[:, :2] += means[classes]
    logs = -((x[:, None, :2] - means) ** 2).sum(axis=2) / 2
    truth = math.log(5) - special.entr(special.softmax(logs, axis=1)).sum(axis=1).mean()
    assert auto(rotated(rng, x), as_labels(classes)) == pytest.approx(truth, abs=0.08)


def test_labels_ties_and_gaps_within_a_vector(rng):
    pd = pytest.importorskip("pandas")
    n = 1000
    x = pd.DataFrame(rng.poisson(2, (n, 6)).astype(float))
    x["kind"] = rng.choice(["a", "b", "c"], n)
    signal = x[0] + 3 * (x["kind"] == "b")
    y = signal + rng.normal(size=n)
    x[1] = x[1].mask(rng.random(n) < 0.2)
    truth = information_in_noise(signal.to_numpy(), 1)
    assert (nats := auto(x, y)) == pytest.approx(truth, abs=0.1)
    assert nats == auto(x.replace({"a": "z"}).dropna(), y[x[1].notna()])


def test_a_gap_as_a_value_informs(rng):
    x, y = rng.normal(size=(1000, 8)), rng.integers(2, size=1000)
    x[y == 1, 3] = np.nan
    assert auto(x, y, nan_policy="category") == pytest.approx(math.log(2), abs=0.02)


@pytest.mark.parametrize(("d", "noise"), [(1, 1e-5), (3, 1e-3), (4, 0.05)])
def test_lines_far_above_the_ceiling(rng, d, noise):
    x, error = rng.normal(size=(2, 1500, d))
    truth = d * math.log1p(noise**-2) / 2
    assert auto(x, rotated(rng, x + noise * error)) == pytest.approx(truth, abs=0.25)


def test_tight_bits_are_not_taken_for_tight_lines(rng):
    bits = rng.integers(2, size=(500, 9))
    x, y = (rotated(rng, bits + 1e-4 * rng.normal(size=bits.shape)) for _ in range(2))
    assert 3 < auto(x, y) < 9 * math.log(2) + 0.2


def test_a_fine_curve_has_one_value_in_every_function(rng):
    x = rng.random(3000)
    y = np.sin(63 * x) + 0.1 * rng.normal(size=3000)
    truth = information_in_noise(np.sin(63 * rng.random(200_000)), 0.1)
    assert ksgmi.mutual_info(x, y) < truth - 0.3
    assert (nats := auto(x, y)) == pytest.approx(truth, abs=0.06)
    table = np.column_stack([y, rng.random(3000), x])
    assert ksgmi.mutual_info_matrix(table, k="auto")[0, 2] == nats
    assert ksgmi.mutual_info_scores(table[:, :2], x, k="auto")[0] == nats
    assert ksgmi.total_correlation(table[:, ::2], k="auto") == nats


def test_a_curve_with_two_branches_gains_from_stretched_neighbourhoods(rng):
    y = rng.random(2000)
    x = rng.choice([-1, 1], 2000) * np.sin(40 * y) + 0.05 * rng.normal(size=2000)
    truth = information_in_noise(np.sin(rng.uniform(0, 2 * np.pi, 200_000)), 0.05) - math.log(2)
    assert ksgmi.mutual_info(x, y) + 0.1 < auto(x, y) < truth + 0.1


def test_evenly_spaced_values_add_no_information(rng):
    x = np.linspace(0, 1, 3000)
    truth = -math.log(1e-4) - NORMAL_ENTROPY
    assert auto(x, x + 1e-4 * rng.normal(size=3000)) == pytest.approx(truth, abs=0.07)


def test_whole_numbers_without_ties_are_not_infinitely_precise(rng):
    x = rng.choice(10**6, 1000, replace=False)
    assert auto(x, x + rng.integers(10, size=1000)) == pytest.approx(math.log(10**5), abs=0.2)


def test_exact_functions_share_one_score(rng):
    x = rng.normal(size=500)
    heavy = np.exp(20 * x)
    assert auto(x, x) == auto(x, 1 - 3 * x) == auto(heavy, heavy) == auto(x, x**3) == 20


def test_the_interval_allows_for_what_the_models_lose(rng):
    x, y = correlated(rng, 480, 4, 0.8)
    interval = ksgmi.confidence_interval(x, y, k="auto")
    assert interval.low < gaussian_information(0.8) < interval.high < interval.low + 0.4
    assert interval.high - interval.estimate > interval.estimate - interval.low


def test_a_copy_of_whole_numbers_holds_their_entropy(rng):
    x = rng.integers(20, size=2000)
    assert auto(x, x) == pytest.approx(math.log(20), abs=0.01)


INDEPENDENT = {
    "curves": lambda rng, n: np.sin(rng.normal(size=(n, 1)) * [1, 2, 3]),
    "clusters": lambda rng, n: 5 * np.eye(6)[rng.integers(6, size=n)] + rng.normal(size=(n, 6)),
    "heavy tails": lambda rng, n: rng.normal(size=(n, 4)) / rng.normal(size=(n, 1)),
    "rare counts": lambda rng, n: rng.poisson(rng.gamma(0.2, size=(n, 1)), (n, 10)),
    "wider than long": lambda rng, n: rng.normal(size=(n, 150)),
}


@pytest.mark.parametrize("draw", INDEPENDENT.values(), ids=INDEPENDENT)
def test_no_dependence_is_invented(rng, draw):
    estimates = [auto(draw(rng, 100), draw(rng, 100), duplicates="keep") for _ in range(8)]
    assert abs(np.mean(estimates)) < 0.02


def test_independent_slow_series_score_little_under_a_window(rng):
    from scipy.signal import lfilter

    x, y = lfilter([1], [1, -0.97], rng.normal(size=(2, 2000, 4)), axis=1)
    assert auto(x, y, theiler=100) < 0.05 < ksgmi.mutual_info(x, y)


@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize("is_label", [False, True])
def test_a_condition_that_moves_and_scales_both_vectors(rng, correlation, is_label):
    x, y = correlated(rng, 1500, 5, correlation)
    z = rng.integers(-2, 3, (1500, 1)) if is_label else rng.normal(size=(1500, 2))
    x, y = (each * np.exp(z[:, :1] / 3) + 2 * z[:, -1:] for each in (x, y))
    nats = auto(x, y, given=ksgmi.categorical(z) if is_label else z)
    assert nats == pytest.approx(gaussian_information(correlation), abs=0.02 + correlation / 10)


def test_it_is_symmetric_and_repeats_on_any_number_of_threads(rng):
    x, y = correlated(rng, 600, 7, 0.8, 0.5)
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        nats = auto(x, y, n_threads=2)
        assert threadpool_info() == before
    with threadpool_limits(1, "blas"):
        assert auto(y, x, n_threads=1) == pytest.approx(nats, abs=1e-6)
    assert auto(y, x) == (nats := auto(x, y))
    assert ksgmi.mutual_info_scores(np.stack([x, x[::-1]], axis=1), y, k="auto")[0] == nats
    assert ksgmi.independence_test(x, y, permutations=19).statistic == nats


@pytest.mark.parametrize(
    "function",
    [lambda x: x[:, 0], lambda x: x[:, 0] ** 2 / 1.4, lambda x: x[:, 0] * x[:, 1]],
    ids=["line", "square", "product"],
)
def test_the_test_finds_weak_dependence_in_one_of_many_columns(rng, function):
    x = rng.normal(size=(400, 20))
    y = function(x) + 2.5 * rng.normal(size=400)
    assert ksgmi.independence_test(x, y, permutations=99).pvalue == 0.01


def test_the_test_holds_its_level(rng):
    draw = INDEPENDENT["heavy tails"]
    tests = [
        ksgmi.independence_test(draw(rng, 40), draw(rng, 40), permutations=19) for _ in range(40)
    ]
    pvalues = np.array([test.pvalue for test in tests])
    assert stats.kstest(pvalues - rng.random(40) / 20, "uniform").pvalue > 0.01


@pytest.mark.parametrize(("d", "noise"), [(4, 1e-4), (12, 1)])
def test_entropy_and_total_correlation_of_collinear_columns(rng, d, noise):
    x = rng.normal(size=(1500, 1)) + noise * rng.normal(size=(1500, d))
    entropy = d * NORMAL_ENTROPY + np.linalg.slogdet(1 + noise**2 * np.eye(d))[1] / 2
    total = d * (NORMAL_ENTROPY + math.log1p(noise**2) / 2) - entropy
    assert ksgmi.entropy(x, k="auto") == pytest.approx(entropy, abs=0.2)
    assert ksgmi.total_correlation(x, k="auto") == pytest.approx(total, abs=0.2)
    assert ksgmi.total_correlation(x) < total - 0.3


def test_independent_columns_have_no_total_correlation(rng):
    x = rng.exponential(size=(500, 8))
    assert abs(ksgmi.total_correlation(x, k="auto")) < 0.02
    assert ksgmi.entropy(x, k="auto") == pytest.approx(8, abs=0.4)


def test_a_table_remembers_its_values(rng):
    a, b = rng.normal(size=(2, 20, 2))
    table = core.Table([a], [], "normal", 1) + core.Table([b], [], "normal", 1)
    part = table.take([1, 4, 7, 9]).take([0, 2])
    np.testing.assert_array_equal([part.values(i) for i in range(4)], np.c_[a, b][[1, 7]].T)


def test_a_curve_too_fine_for_stretched_neighbours_is_still_fitted(rng):
    x = rng.random(5000)
    y = np.sin(630 * x) + 0.05 * rng.normal(size=5000)
    truth = information_in_noise(np.sin(630 * rng.random(200_000)), 0.05)
    assert ksgmi.mutual_info(x, y) < 0.8
    assert truth - 0.5 < ksgmi.mutual_info(x, y, k="auto") < truth


@pytest.mark.parametrize("X", [np.ones((50, 3)), np.array([["a"], ["b"]] * 25)])
def test_a_total_correlation_of_nothing_is_a_float(X):
    assert repr(ksgmi.total_correlation(X, k="auto")) == "0.0"
