"""Mistakes get an error that names the argument and what was received."""

import numpy as np
import pandas as pd
import pytest

import ksgmi

X = np.random.default_rng(0).normal(size=(20, 3))
x, y, z = X.T

SINGLE = {
    "mutual_info": lambda **options: ksgmi.mutual_info(x, y, **options),
    "local_mutual_info": lambda **options: ksgmi.local_mutual_info(x, y, **options),
    "total_correlation": lambda **options: ksgmi.total_correlation(X, **options),
    "entropy": lambda **options: ksgmi.entropy(X, **options),
}
BATCH = {
    "scores": lambda **options: ksgmi.mutual_info_scores(X, y, **options),
    "matrix": lambda **options: ksgmi.mutual_info_matrix(X, **options),
    "pairs": lambda **options: ksgmi.mutual_info_pairs(X, [(0, 1)], **options),
    "top_pairs": lambda **options: ksgmi.top_pairs(X, 1, **options).scores,
}
FUNCTIONS = SINGLE | BATCH


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k": 0}, ValueError, "k must be at least 1, not 0"),
        ({"k": 3.0}, TypeError, "k must be an integer, not 3.0"),
        ({"k": True}, TypeError, "k must be an integer, not True"),
        ({"k": 20}, ValueError, "k=20 needs more than 20 rows, but [xX] has 20"),
        ({"k": 10**30}, ValueError, "needs more than 10+ rows"),
        ({"algorithm": 3}, ValueError, "algorithm must be 1 or 2, not 3"),
        ({"algorithm": True}, ValueError, "algorithm must be 1 or 2, not True"),
        ({"scale": "rank"}, ValueError, "scale must be 'normal', 'standard' or None, not 'rank'"),
        ({"norm": 2}, ValueError, "norm must be 'max' or 'euclidean', not 2"),
        ({"nan_policy": "propagate"}, ValueError, "nan_policy must be .*, not 'propagate'"),
        ({"duplicates": False}, ValueError, "duplicates must be .*, not False"),
        ({"theiler": -1}, ValueError, "theiler must be at least 0, not -1"),
        ({"theiler": 9}, ValueError, "k=3 with theiler=9 needs more than 21 rows"),
        ({"base": 1}, ValueError, "base must be finite and greater than 1, not 1"),
        ({"base": np.nan}, ValueError, "base must be finite and greater than 1, not nan"),
        ({"base": "e"}, TypeError, "base must be a number, not 'e'"),
        ({"n_threads": -1}, ValueError, "n_threads must be at least 1, not -1"),
        ({"n_neighbors": 3}, TypeError, "unexpected keyword argument 'n_neighbors'"),
    ],
)
def test_bad_options(options, error, message):
    for function in FUNCTIONS.values():
        with pytest.raises(error, match=message):
            function(**options)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_numpy_scalars_are_good_options(name):
    options = {"k": np.uint8(4), "scale": np.str_("standard"), "base": np.float32(2)}
    expected = FUNCTIONS[name](k=4, scale="standard", base=2)
    assert np.array_equal(FUNCTIONS[name](algorithm=np.int64(1), **options), expected)


@pytest.mark.parametrize("name", BATCH)
def test_bad_batch_options(name):
    with pytest.raises(ValueError, match="progress must be None, True or False, not 'yes'"):
        BATCH[name](progress="yes")
    with pytest.raises(TypeError, match=r"executor must be a concurrent\.futures\.Executor, not 4"):
        BATCH[name](executor=4)


@pytest.mark.parametrize("name", SINGLE)
def test_single_estimates_take_no_executor(name):
    with pytest.raises(TypeError, match="unexpected keyword argument 'executor'"):
        SINGLE[name](executor=None)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ksgmi.mutual_info(x, y[1:]), ValueError, "x has 20 rows but y has 19"),
        (lambda: ksgmi.mutual_info(x, y, given=X.T), ValueError, "x has 20 rows but given has 3"),
        (lambda: ksgmi.mutual_info_matrix(X, X[:5]), ValueError, "X has 20 rows but Y has 5"),
        (lambda: ksgmi.mutual_info([], []), ValueError, r"x is empty \(shape \(0,\)\)"),
        (lambda: ksgmi.mutual_info_scores(X[:, :0], y), ValueError, "X is empty"),
        (lambda: ksgmi.mutual_info(x, y * 1j), TypeError, "y holds complex numbers"),
        (lambda: ksgmi.mutual_info(x, None), TypeError, "y must be an array.* not None"),
        (lambda: ksgmi.mutual_info(X[None], y), ValueError, r"x has shape \(1, 20, 3\)"),
        (lambda: ksgmi.entropy(x, algorithm=2), ValueError, "no published form for entropy"),
        (lambda: ksgmi.entropy([*x, np.inf]), ValueError, "x holds an infinite value"),
        (lambda: ksgmi.total_correlation(np.ones((5, 10_001))), ValueError, "10,001 columns"),
        (lambda: ksgmi.top_pairs(X, 0), ValueError, "n must be at least 1, not 0"),
        (lambda: ksgmi.top_pairs(x, 1), ValueError, "X must have at least 2 columns"),
        (lambda: ksgmi.to_correlation("high"), TypeError, "mi must hold real numbers"),
        (lambda: ksgmi.show_config("json"), ValueError, "mode must be .* not 'json'"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("pairs", "error", "message"),
    [
        ("ab", TypeError, "pairs must list pairs of columns, not 'ab'"),
        (None, TypeError, "pairs must list pairs of columns, not None"),
        ((0, 1), ValueError, "pairs must list pairs of columns, but it holds 0"),
        ([(0, 1, 2)], ValueError, r"but it holds \(0, 1, 2\)"),
        ([(0, 3)], ValueError, "pairs holds 3, but X has no such column among its 3"),
        (np.array([[-4, 0]]), ValueError, "pairs holds -4, but X has no such column"),
        (np.array([[2**32, 0]]), ValueError, "pairs holds 4294967296, but X has no such column"),
        (np.array([[0.5, 1]]), ValueError, "pairs holds 0.5, but X has no such column"),
        ([("a", 1)], ValueError, "pairs holds 'a', but X has no such column"),
        ([(True, False)], ValueError, "pairs holds True, but X has no such column"),
    ],
)
def test_bad_pairs(pairs, error, message):
    with pytest.raises(error, match=message):
        ksgmi.mutual_info_pairs(X, pairs)


def test_a_repeated_name_picks_no_column():
    with pytest.raises(ValueError, match="pairs holds 'a', but X has 2 columns of that name"):
        ksgmi.mutual_info_pairs(pd.DataFrame(X, columns=list("aab")), [("a", "b")])


@pytest.mark.parametrize("scale", ["standard", None])
def test_a_fill_value_that_would_underflow_the_squares_is_refused(rng, scale):
    x, y = rng.normal(size=(2, 50, 2))
    x[0, 1] = 1e308
    with pytest.raises(ValueError, match="orders of magnitude"):
        ksgmi.mutual_info(x, y, norm="euclidean", scale=scale)
    assert np.isfinite(ksgmi.mutual_info(x, y, norm="euclidean"))
