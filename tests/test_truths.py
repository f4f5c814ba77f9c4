"""Default estimates against analytic values and against other libraries."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import classes, gaussian, gaussian_information
from scipy import integrate, stats

import ksgmi

N = 10_000


def near(truth):
    return pytest.approx(truth, abs=0.03)


def log_determinant(d):
    """Of the covariance of `gaussian(rng, n, d)`."""
    return np.linalg.slogdet((np.eye(d) + 1) / 2).logabsdet


@pytest.mark.parametrize("algorithm", [1, 2])
@pytest.mark.parametrize("correlation", [0, 0.3, 0.9, 0.99])
def test_gaussian_pairs(rng, correlation, algorithm):
    estimate = ksgmi.mutual_info(*gaussian(rng, N, 2, correlation).T, algorithm=algorithm)
    assert estimate == near(gaussian_information(correlation))


@pytest.mark.parametrize("options", [{}, {"algorithm": 2}, {"norm": "euclidean"}])
def test_gaussian_vectors(rng, options):
    x, y = np.split(gaussian(rng, N, 4), 2, axis=1)
    assert ksgmi.mutual_info(x, y, **options) == near(log_determinant(2) - log_determinant(4) / 2)


@pytest.mark.parametrize("algorithm", [1, 2])
def test_gaussian_total_correlation(rng, algorithm):
    estimate = ksgmi.total_correlation(gaussian(rng, N, 3), algorithm=algorithm)
    assert estimate == near(-log_determinant(3) / 2)


def test_gaussian_conditions(rng):
    x, y, z = gaussian(rng, N, 3).T
    assert ksgmi.mutual_info(x, y, given=z) == near(gaussian_information(1 / 3))


@pytest.mark.parametrize("as_given", [np.asarray, np.exp, lambda z: z.astype(str)])
def test_a_confounder_explains_everything(rng, as_given):
    z = rng.integers(0, 5, N)
    x, y = z + rng.normal(size=(2, N))
    assert ksgmi.mutual_info(x, y) > 0.2
    assert ksgmi.mutual_info(x, y, given=as_given(z)) == near(0)


def test_uniform_plus_uniform_noise(rng):
    x, noise = rng.random((2, N))
    assert ksgmi.mutual_info(x, x + noise / 2) == near(1 / 4 + np.log(2))


@pytest.mark.parametrize("as_class", [np.asarray, ksgmi.categorical, lambda c: c == 1])
def test_two_gaussian_classes(rng, as_class):
    def minus_p_log_p(x):
        return -(p := stats.norm.pdf(x, [0, 2]).mean()) * np.log(p)

    truth = integrate.quad(minus_p_log_p, -10, 12)[0] - stats.norm.entropy()
    label = rng.integers(0, 2, N)
    assert ksgmi.mutual_info(rng.normal(2 * label), as_class(label)) == near(truth)


def test_a_theiler_window_removes_the_dependence_faked_by_slow_series(rng):
    x, y = (np.convolve(noise, np.hanning(41), "valid") for noise in rng.normal(size=(2, N)))
    slow_x, slow_y = (np.interp(np.arange(0, 2000, 0.2), np.arange(len(v)), v) for v in (x, y))
    assert ksgmi.mutual_info(slow_x, slow_y) > 0.5
    assert ksgmi.mutual_info(slow_x, slow_y, theiler=100) < 0.1


def test_estimates_are_not_clipped_at_zero(rng):
    assert ksgmi.mutual_info_matrix(rng.normal(size=(100, 10))).min() < 0


def test_the_ceiling_is_near_the_log_of_rows_per_neighbour(rng):
    x = rng.normal(size=1000)
    assert ksgmi.mutual_info(x, x, k=10) == pytest.approx(np.log(1000 / 10), abs=0.1)


def test_to_correlation_recovers_a_gaussian_correlation():
    correlations = np.array([0, 1e-3, 0.5, 0.999])
    nats = gaussian_information(correlations)
    assert_allclose(ksgmi.to_correlation(nats), correlations)
    assert_allclose(ksgmi.to_correlation(nats / np.log(2), base=2), correlations)
    assert_allclose(ksgmi.to_correlation([-0.1, np.nan, np.inf, 1e308]), [0, np.nan, 1, 1])
    assert type(ksgmi.to_correlation(0.5)) is float


@pytest.mark.parametrize("k", [1, 3, 10])
def test_scores_equal_scikit_learn(rng, k):
    from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

    table = gaussian(rng, 600, 5, 0.7)
    X, y, label = table[:, 1:], table[:, 0], classes(table[:, 0], 3)
    for target, theirs in [(y, mutual_info_regression), (label, mutual_info_classif)]:
        expected = theirs(X, target, n_neighbors=k, random_state=0)
        ours = ksgmi.mutual_info_scores(X, target, k=k, scale="standard")
        assert_allclose(ours, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("d", [1, 3])
def test_conditions_equal_ennemi(rng, d):
    import ennemi

    table = gaussian(rng, 600, 2 + d)
    x, y, z = table[:, 0], table[:, 1], table[:, 2:]
    expected = ennemi.estimate_mi(y, x, cond=z, max_threads=1).item()
    assert ksgmi.mutual_info(x, y, given=z, scale="standard") == pytest.approx(expected, abs=1e-4)
