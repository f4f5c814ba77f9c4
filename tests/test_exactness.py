"""On data without ties, every compiled kernel equals the brute-force oracle."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from samples import TIE_FREE, classes, gaussian

import ksgmi

pytestmark = pytest.mark.usefixtures("variant")

every_scale = pytest.mark.parametrize("scale", ["normal", "standard", None])
both_algorithms = pytest.mark.parametrize("algorithm", [1, 2])
both_norms = pytest.mark.parametrize("norm", ["max", "euclidean"])


def assert_exact(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-12)


def assert_matches_oracle(x, y, **options):
    expected = oracle.local_mutual_info(x, y, **options)
    assert_exact(ksgmi.local_mutual_info(x, y, **options), expected)
    assert_exact(ksgmi.mutual_info(x, y, **options), expected.mean())


@every_scale
@both_algorithms
def test_every_k_of_small_samples(rng, scale, algorithm):
    for n in (2, 3, 4, 9, 17, 66):
        x, y = gaussian(rng, n).T
        for k in range(1, n):
            assert_matches_oracle(x, y, k=k, scale=scale, algorithm=algorithm)


@every_scale
@both_algorithms
@pytest.mark.parametrize(("n", "k"), [(255, 254), (300, 100), (513, 49), (1025, 3)])
def test_larger_samples(rng, n, k, scale, algorithm):
    assert_matches_oracle(*gaussian(rng, n).T, k=k, scale=scale, algorithm=algorithm)


@every_scale
@pytest.mark.parametrize("shape", TIE_FREE)
def test_shapes(rng, shape, scale):
    x, y = TIE_FREE[shape](rng, 250, 2).T
    assert_matches_oracle(x, y, scale=scale)
    assert_matches_oracle(x, y, scale=scale, k=10, algorithm=2)


@both_algorithms
@both_norms
def test_vectors_of_1_to_20_dimensions(rng, algorithm, norm):
    for d in range(1, 21):
        x, y = np.split(gaussian(rng, 90, d + rng.integers(1, 21)), [d], axis=1)
        assert_matches_oracle(x, y, algorithm=algorithm, norm=norm, scale="standard")
        assert_matches_oracle(x, y, algorithm=algorithm, norm=norm, scale=None, k=d)


@every_scale
@both_algorithms
@pytest.mark.parametrize("k", [1, 16, 49, 149])
def test_vectors_with_any_k(rng, k, scale, algorithm):
    x, y = np.split(gaussian(rng, 150, 5), [2], axis=1)
    assert_matches_oracle(x, y, k=k, scale=scale, algorithm=algorithm)


@both_algorithms
@both_norms
@pytest.mark.parametrize("widths", [(1, 1, 1), (1, 1, 3), (2, 1, 1), (3, 4, 2), (1, 20, 20)])
def test_conditions(rng, widths, norm, algorithm):
    x, y, z = np.split(gaussian(rng, 130, sum(widths)), np.cumsum(widths[:2]), axis=1)
    for k, scale in [(1, None), (3, "normal"), (60, "standard"), (129, None)]:
        assert_matches_oracle(x, y, given=z, k=k, norm=norm, scale=scale, algorithm=algorithm)


@both_algorithms
@pytest.mark.parametrize("k", [1, 3, 6])
def test_conditions_of_small_classes(rng, k, algorithm):
    subject = np.repeat(np.arange(40), rng.integers(2, 10, 40)).astype(str)
    x, y, z = gaussian(rng, len(subject), 3).T
    assert_matches_oracle(x, y, given=subject, k=k, algorithm=algorithm)
    assert_matches_oracle(x, y, given={"subject": subject, "z": z}, k=k, algorithm=algorithm)


@pytest.mark.parametrize("theiler", [1, 7, 50])
@pytest.mark.parametrize("d", [1, 3])
def test_theiler_window(rng, theiler, d):
    x, y, z = np.split(gaussian(rng, 160, 3 * d).cumsum(axis=0), 3, axis=1)
    for options in ({}, {"algorithm": 2}, {"given": z}, {"norm": "euclidean"}, {"k": 59}):
        assert_matches_oracle(x, y, theiler=theiler, **options)
    assert_matches_oracle(x, y, theiler=theiler, given=z, algorithm=2)
    assert_matches_oracle(x, classes(rng.random(160), 3), theiler=theiler)


@pytest.mark.parametrize("theiler", [70, 320])
def test_wide_theiler_windows(rng, theiler):
    x, y, z, other = gaussian(rng, 800, 4).cumsum(axis=0).T
    assert_matches_oracle(x, y, theiler=theiler, algorithm=2)
    assert_matches_oracle(x, y, given=np.c_[z, other], theiler=theiler)
    assert_matches_oracle(x, y, given=z, theiler=theiler, algorithm=2)
    assert_matches_oracle(x, y, given={"z": z, "a": classes(rng.random(800), 2)}, theiler=theiler)
    assert_matches_oracle(x, classes(rng.random(800), 3), theiler=theiler)
    assert_matches_oracle(x, y, given=classes(rng.random(800), 3), theiler=theiler)


@pytest.mark.parametrize("theiler", [4, 70])
def test_theiler_window_counts_steps_across_missing_rows(rng, theiler):
    x, y = gaussian(rng, 300).cumsum(axis=0).T
    times = np.flatnonzero(rng.random(300) < 0.7)
    gappy = np.full_like(x, np.nan)
    gappy[times] = x[times]
    expected = oracle.mutual_info(x[times], y[times], theiler=theiler, times=times)
    assert_exact(ksgmi.mutual_info(gappy, y, theiler=theiler), expected)


@every_scale
@both_algorithms
@pytest.mark.parametrize(("n_classes", "k"), [(2, 3), (2, 70), (7, 1), (60, 3), (100, 5)])
def test_labels_against_numbers(rng, n_classes, k, scale, algorithm):
    table = gaussian(rng, 200, 4)
    label = classes(table[:, 0], n_classes)
    assert_matches_oracle(table[:, 1], label, k=k, scale=scale, algorithm=algorithm)
    assert_matches_oracle(label, table[:, 1:], k=k, scale=scale, algorithm=algorithm)


@pytest.mark.parametrize("n_classes", [2, 12, 60])
def test_labels_against_labels(rng, n_classes):
    x, y = (classes(column, n_classes) for column in gaussian(rng, 180).T)
    assert_matches_oracle(x, y)


@both_norms
def test_labels_and_numbers_mix_in_every_argument(rng, norm):
    def kinds():
        a, b, c = gaussian(rng, 140, 3).T
        return [a, classes(a, 2), {"label": classes(a, 2), "b": b, "c": c}]

    for x in kinds():
        for y in kinds():
            assert_matches_oracle(x, y, norm=norm, algorithm=2)
            for z in kinds():
                assert_matches_oracle(x, y, given=z, norm=norm)
                assert_matches_oracle(x, y, given=z, norm=norm, algorithm=2)


@every_scale
@both_algorithms
def test_total_correlation(rng, scale, algorithm):
    for m, k, theiler in [(2, 3, 0), (3, 1, 0), (5, 50, 0), (4, 3, 5), (20, 3, 0)]:
        X = gaussian(rng, 120, m)
        options = {"k": k, "scale": scale, "algorithm": algorithm, "theiler": theiler}
        assert_exact(ksgmi.total_correlation(X, **options), oracle.total_correlation(X, **options))


@both_algorithms
def test_total_correlation_with_a_label(rng, algorithm):
    a, b, c = gaussian(rng, 150, 3).T
    X = {"a": a, "label": classes(b, 3), "c": c}
    expected = oracle.total_correlation(X, algorithm=algorithm)
    assert_exact(ksgmi.total_correlation(X, algorithm=algorithm), expected)


@both_norms
@pytest.mark.parametrize("scale", ["standard", None])
def test_entropy(rng, scale, norm):
    for d, k, theiler in [(1, 1, 0), (1, 119, 0), (1, 3, 4), (2, 3, 0), (3, 50, 2), (20, 3, 0)]:
        x = gaussian(rng, 120, d)
        options = {"k": k, "scale": scale, "norm": norm, "theiler": theiler}
        assert_exact(ksgmi.entropy(x, **options), oracle.entropy(x, **options))
