"""Partial information, O-information and the interaction matrix."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from itertools import combinations

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian, mixed, with_gaps
from scipy import stats

import ksgmi


def assert_mean_is(truth, estimates, bias=0.01):
    assert (abs(np.mean(estimates, axis=0) - truth) < 5 * stats.sem(estimates) + bias).all()


def gaussian_o_information(covariance):
    count, whole = len(covariance), np.linalg.slogdet(covariance)[1]
    others = np.log(np.linalg.inv(covariance).diagonal()) + whole
    return ((count - 2) * whole + np.log(covariance.diagonal()).sum() - others.sum()) / 2


@pytest.mark.parametrize(
    ("gate", "bits"),
    [
        (np.logical_xor, [0, 0, 0, 1, 1]),
        (np.logical_and, [0.3113, 0, 0, 0.5, 0.8113]),
        (lambda a, _: a, [0, 1, 0, 0, 1]),
        (lambda _, b: b, [0, 0, 1, 0, 1]),
    ],
)
def test_parts_of_gates(rng, gate, bits):
    a, b = rng.permuted(np.tile([0, 1, 2, 3], 500)) >> np.c_[:2] & 1 > 0
    assert_allclose(astuple(ksgmi.partial_information(a, b, gate(a, b), base=2)), bits, atol=0.005)


@pytest.mark.parametrize("k", [3, "auto"])
def test_parts_of_a_gaussian_sum(rng, k):
    found = [
        astuple(ksgmi.partial_information(a, b, 2 * a + b + noise, k=k))
        for a, b, noise in rng.normal(size=(10, 3, 1000))
    ]
    of_b, of_a, total = np.log([6 / 5, 6 / 2, 6]) / 2
    assert_mean_is([of_b, of_a - of_b, 0, total - of_a, total], found, bias=0.02)


@pytest.mark.parametrize("options", [{}, {"algorithm": 2, "k": 5}, {"theiler": 3}], ids=str)
def test_parts_are_estimates_on_the_same_rows(rng, options):
    table = gaussian(rng, 200, 5)
    table[-20:, 2] = np.nan
    a, b, y, z = np.split(table, [2, 3, 4], axis=1)
    parts = ksgmi.partial_information(a, b, y, given=z, **options)
    of_a, of_b, total = (
        ksgmi.mutual_info(x[:-20], y[:-20], given=z[:-20], **options) for x in (a, b, table[:, :3])
    )
    assert parts.redundancy + parts.unique_a == pytest.approx(of_a)
    assert parts.redundancy + parts.unique_b == pytest.approx(of_b)
    assert sum(astuple(parts)[:4]) == pytest.approx(total) == parts.total
    assert min(parts.unique_a, parts.unique_b) == 0


def test_repeated_rows_of_a_unit_count_once(rng):
    X, unit = gaussian(rng, 150, 3), np.arange(150).repeat(3)
    for function in (
        lambda X, **options: astuple(ksgmi.partial_information(*X.T, **options)),
        lambda X, **options: ksgmi.interaction_matrix(X[:, :2], X[:, 2], **options),
        ksgmi.o_information,
    ):
        assert_allclose(function(X[unit], groups=unit), function(X))


@pytest.mark.parametrize("scale", ["normal", None])
@pytest.mark.parametrize(("m", "k", "theiler"), [(3, 1, 0), (4, 3, 5), (9, 20, 0)])
def test_o_information_equals_the_oracle(rng, m, k, theiler, scale):
    X, options = gaussian(rng, 120, m), {"k": k, "theiler": theiler, "scale": scale}
    expected = pytest.approx(oracle.o_information(X, **options), abs=1e-11)
    assert ksgmi.o_information(X, **options) == expected
    assert ksgmi.o_information(X, norm="euclidean", **options) == expected


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("shared", [0, 1, -0.25])
def test_o_information_of_gaussians(rng, shared, k):
    covariance = np.eye(3) + shared
    tables = rng.multivariate_normal(np.zeros(3), covariance, (8, 600))
    found = [ksgmi.o_information(X, k=k) for X in tables]
    assert_mean_is(gaussian_o_information(covariance), found, bias=0.02)


def test_o_information_of_copies_and_of_parity(rng):
    a, b, c = rng.permuted(np.tile(np.arange(8), 250)) >> np.c_[:3] & 1 > 0
    options = {"base": 2, "duplicates": "keep"}
    assert ksgmi.o_information(np.c_[a, a, ~a, a], **options) == pytest.approx(2, abs=0.01)
    assert ksgmi.o_information(np.c_[a, b, c, a ^ b ^ c], **options) == pytest.approx(-2, abs=0.01)


@pytest.mark.parametrize("options", [{}, {"base": 2, "algorithm": 2}, {"k": "auto"}], ids=str)
@pytest.mark.filterwarnings("ignore::ksgmi.DataWarning")
def test_an_interaction_is_synergy_less_redundancy(rng, options):
    table = mixed(rng, 200)
    y, z = table.pop("smooth"), table.pop("flag")
    X = {name: table[name] for name in ("rounded", "gappy", "label")}
    X["block"] = with_gaps(rng, np.c_[table["skewed"], y + rng.normal(size=200)])
    matrix = ksgmi.interaction_matrix(X, y, given=z, duplicates="keep", **options)
    assert_array_equal(matrix, matrix.T)
    assert np.isnan(matrix.diagonal()).all()
    for (i, a), (j, b) in combinations(enumerate(X.values()), 2):
        parts = ksgmi.partial_information(a, b, y, given=z, duplicates="keep", **options)
        assert matrix[i, j] == pytest.approx(parts.synergy - parts.redundancy, abs=1e-9)


def test_the_matrix_finds_a_product_and_a_near_copy_by_name(rng):
    table = pd.DataFrame(rng.normal(size=(1000, 7)), columns=list("abcdefy"))
    table["d"] = table.c + 0.3 * table.d
    table["y"] = table.a * table.b + table.c + table.y / 2
    matrix = ksgmi.interaction_matrix(table, "y", given="f")
    assert list(matrix.index) == list(matrix.columns) == list("abcde")
    assert (matrix.stack().idxmax(), matrix.stack().idxmin()) == (("a", "b"), ("c", "d"))


def test_threads_executors_and_out_change_nothing(rng, capsys):
    X, y = np.split(with_gaps(rng, gaussian(rng, 100, 21), 0.002), [20], axis=1)
    expected, out = ksgmi.interaction_matrix(X, y, n_threads=1), np.zeros((20, 20))
    assert ksgmi.interaction_matrix(X, y, n_threads=3, out=out, progress=True) is out
    assert "190" in capsys.readouterr().err
    assert_array_equal(out, expected)
    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(ksgmi.interaction_matrix(X, y, executor=pool), expected)


def test_an_empty_column_is_nan_and_a_constant_one_adds_nothing(rng):
    X, y = np.split(gaussian(rng, 100, 4), [3], axis=1)
    X[:, 1:] = np.nan, 1
    with pytest.warns(ksgmi.DataWarning, match="all missing"):
        matrix = ksgmi.interaction_matrix(X, y)
    assert np.isnan(matrix[1]).all()
    assert matrix[0, 2] == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: ksgmi.o_information(X[:, :2]), "three or more columns, but X has 2"),
        (lambda X: ksgmi.o_information(X.reshape(25, 3, 2)), "vector variables"),
        (lambda X: ksgmi.o_information(X * [1, 1, np.nan]), "all missing"),
        (lambda X: ksgmi.partial_information(X[:, 0], X[1:, 1], X[:, 2]), "but b has 49"),
        (lambda X: ksgmi.partial_information(*(X * [np.nan, 1, 1]).T), "a is all missing"),
        (lambda X: ksgmi.interaction_matrix(X[:, :1], X[:, 2]), "two or more columns"),
        (lambda X: ksgmi.interaction_matrix(X, X[:, 2] * np.nan), "y is all missing"),
        (lambda X: ksgmi.interaction_matrix(X, X[:, 2], out=np.empty((2, 2))), "out must have"),
    ],
)
def test_bad_input_is_named(rng, call, message):
    with pytest.raises(ValueError, match=message):
        call(gaussian(rng, 50, 3))
