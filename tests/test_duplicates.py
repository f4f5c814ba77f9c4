"""Copied records count once, and rows that are equal by chance all stay."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import TIED, gaussian, with_gaps
from scipy import sparse

import ksgmi


def _orders(rng, n, d):
    quantity, price = rng.integers(1, 80, (2, n))
    return np.c_[quantity, price, quantity * price, quantity + price, quantity - price][:, :d]


NATURAL = TIED | {
    "rounded and correlated": lambda rng, n, d: gaussian(rng, n, d, 0.999).round(1),
    "rounded and all but equal": lambda rng, n, d: gaussian(rng, n, d, 0.99999).round(2),
    "skewed and correlated": lambda rng, n, d: np.exp(3 + gaussian(rng, n, d, 0.99)).round(),
    "powers of a rounded column": lambda rng, n, d: (
        gaussian(rng, n, 1).round(2) ** np.r_[1 : d + 1]
    ),
    "zero-inflated counts": lambda rng, n, d: rng.poisson(99, (n, d)) * (rng.random((n, 1)) < 0.3),
    "sparse counts": lambda rng, n, d: rng.geometric(0.02, (n, d)) * (rng.random((n, d)) < 0.1),
    "survey": lambda rng, n, d: rng.integers(1, 6, (n, 3 * d)),
    "half missing": lambda rng, n, d: with_gaps(rng, gaussian(rng, n, d).round(2), 0.5),
}


def assert_nothing_is_dropped(X):
    pair = [(0, 1)]
    assert ksgmi.mutual_info_pairs(X, pair) == ksgmi.mutual_info_pairs(X, pair, duplicates="keep")


@pytest.mark.parametrize("kind", NATURAL)
def test_natural_ties_stay(rng, kind):
    for n in (60, 100, 200, 300, 500, 1000, 3000, 20_000):
        for d in (2, 3, 5):
            assert_nothing_is_dropped(NATURAL[kind](rng, n, d))


@pytest.mark.parametrize("n", [500, 2000, 30_000])
@pytest.mark.parametrize("d", [3, 5])
def test_derived_columns_are_no_evidence_of_copying(rng, n, d):
    assert_nothing_is_dropped(_orders(rng, n, d))


COPIED = {
    "continuous": lambda rng, n: gaussian(rng, n, 2),
    "continuous and close": lambda rng, n: gaussian(rng, n, 2, 0.9999),
    "rounded": lambda rng, n: gaussian(rng, n, 6).round(2),
    "with gaps": lambda rng, n: with_gaps(rng, gaussian(rng, n, 6), 0.05),
    "with flags": lambda rng, n: np.c_[gaussian(rng, n, 3).round(3), rng.integers(0, 2, (n, 20))],
}


@pytest.mark.parametrize("n", [200, 3000])
@pytest.mark.parametrize("kind", COPIED)
def test_copied_records_count_once(rng, kind, n):
    X = COPIED[kind](rng, n)
    for copies in (X[: n // 20], X[rng.integers(0, n, n)], np.tile(X, (4, 1))):
        message = f"Dropped {len(copies)} of {n + len(copies)} rows"
        with pytest.warns(ksgmi.DataWarning, match=message) as caught:
            matrix = ksgmi.mutual_info_matrix(np.vstack([X, copies]))
        assert_array_equal(matrix, ksgmi.mutual_info_matrix(X))
        assert [warning.filename for warning in caught] == [__file__]


def test_a_shared_zero_stays_when_copies_go(rng):
    X = rng.exponential(size=(1000, 3)) * (rng.random((1000, 1)) < 0.5)
    copies = X[X[:, 0] > 0][:100]
    with pytest.warns(ksgmi.DataWarning, match="Dropped 100 of 1100 rows"):
        ksgmi.mutual_info_matrix(np.vstack([X, copies]))


def test_copies_are_found_in_zero_inflated_columns(rng):
    X = TIED["zero-inflated"](rng, 1000, 5)
    with pytest.warns(ksgmi.DataWarning, match="Dropped"):
        ksgmi.mutual_info_matrix(X[rng.integers(0, 1000, 1000)])


@pytest.mark.parametrize(
    "call",
    [
        lambda X: ksgmi.mutual_info(X[:, 0], X[:, 1], given=X[:, 2]),
        lambda X: ksgmi.mutual_info_scores(X[:, :1], X[:, 1]),
        lambda X: ksgmi.mutual_info_scores(sparse.csr_array(X[:, 1:]), X[:, 0] > 0),
        lambda X: ksgmi.mutual_info_matrix(X[:, :1], X[:, 1:]),
        lambda X: ksgmi.mutual_info_matrix(sparse.csr_array(X)),
        lambda X: ksgmi.mutual_info_pairs(X, [(2, 0)]),
        lambda X: ksgmi.top_pairs(X, 2).scores,
        ksgmi.total_correlation,
    ],
)
def test_every_function_drops_copies(rng, call):
    X = gaussian(rng, 200, 3)
    with pytest.warns(ksgmi.DataWarning, match="Dropped 50 of 250"):
        assert_array_equal(call(np.vstack([X, X[:50]])), call(X))


def test_local_terms_of_copies_are_nan(rng):
    X = gaussian(rng, 200)
    with pytest.warns(ksgmi.DataWarning):
        terms = ksgmi.local_mutual_info(*X.repeat(2, axis=0).T)
    assert_array_equal(terms[::2], ksgmi.local_mutual_info(*X.T))
    assert np.isnan(terms[1::2]).all()


def test_one_column_without_ties_proves_that_no_row_is_a_copy(rng):
    X = gaussian(rng, 200).repeat(2, axis=0)
    assert_nothing_is_dropped(np.c_[X, rng.random(400)])


def test_keep_and_drop_are_obeyed_silently(rng):
    x, y = rng.normal(size=(2, 300)).repeat(5, axis=1)
    assert ksgmi.mutual_info(x, y, duplicates="keep") == pytest.approx(np.log(300), abs=0.15)
    X = gaussian(rng, 500).round()
    first_rows = np.sort(np.unique(X, axis=0, return_index=True)[1])
    assert ksgmi.mutual_info(*X.T, duplicates="drop") == ksgmi.mutual_info(*X[first_rows].T)


def test_dropping_too_many_rows_is_explained():
    with pytest.raises(ValueError, match="without its repeated rows, the data has 2"):
        ksgmi.mutual_info([0, 1] * 10, [5, 6] * 10, duplicates="drop")


@pytest.mark.parametrize("n_records", [100, 1000])
@pytest.mark.parametrize("n_copies", [12, 60])
def test_continuous_records_count_once_however_often_they_are_copied(rng, n_records, n_copies):
    x, y = rng.normal(size=(2, n_records))
    with pytest.warns(ksgmi.DataWarning, match=f"Dropped {n_records * (n_copies - 1)} "):
        score = ksgmi.mutual_info(x.repeat(n_copies), y.repeat(n_copies))
    assert score == ksgmi.mutual_info(x, y)


@pytest.mark.parametrize("as_key", [np.asarray, lambda key: key / 10, lambda key: key.astype(str)])
def test_values_looked_up_from_a_common_key_are_no_copies(rng, as_key):
    key = rng.integers(0, 100, 5000)
    price, weight = rng.normal(size=(2, 100))[:, key]
    scores = ksgmi.mutual_info_scores({"price": price, "weight": weight}, as_key(key))
    assert scores == pytest.approx(np.log(100), abs=0.03)
