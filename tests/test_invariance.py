"""What must not change a score, not even in its last bit."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import TIED, classes, gaussian, mixed

import ksgmi
from ksgmi._data import dataset
from ksgmi._runner import planning

OPTIONS = [
    {},
    {"algorithm": 2, "k": 5},
    {"scale": "standard", "base": 2},
    {"scale": None, "k": 60},
    {"theiler": 2},
]
all_options = pytest.mark.parametrize("options", OPTIONS, ids=str)


def assert_four_functions_agree(X, **options):
    options["duplicates"] = "keep"
    matrix = ksgmi.mutual_info_matrix(X, **options)
    names = list(X)
    assert_array_equal(matrix, matrix.T)
    assert_array_equal(ksgmi.mutual_info_matrix(X, X, **options), matrix)
    for i, j in combinations_with_replacement(range(len(X)), 2):
        x, y = X[names[i]], X[names[j]]
        assert ksgmi.mutual_info(x, y, **options) == matrix[i, j], (names[i], names[j])
        assert ksgmi.mutual_info(y, x, **options) == matrix[i, j], (names[j], names[i])
    for j, name in enumerate(names):
        assert_array_equal(ksgmi.mutual_info_scores(X, X[name], **options), matrix[j])
        pairs = [(name, other) for other in reversed(names)]
        assert_array_equal(ksgmi.mutual_info_pairs(X, pairs, **options), matrix[j, ::-1])


@all_options
def test_a_pair_scores_the_same_in_every_function_and_order(rng, options):
    assert_four_functions_agree(mixed(rng, 300), **options)


@pytest.mark.parametrize("condition", [["smooth"], ["label"], ["gappy", "rounded", "flag"]])
def test_a_condition_means_the_same_in_every_function(rng, condition):
    columns = mixed(rng, 200)
    assert_four_functions_agree(mixed(rng, 200), given={name: columns[name] for name in condition})


def test_a_vector_target_is_one_variable(rng):
    X, y = mixed(rng, 200), gaussian(rng, 200, 3)
    expected = [ksgmi.mutual_info(x, y) for x in X.values()]
    assert_array_equal(ksgmi.mutual_info_scores(X, y), expected)


def test_total_correlation_of_two_columns_is_their_mutual_information(rng):
    for x, y in combinations_with_replacement(mixed(rng, 200).values(), 2):
        assert ksgmi.total_correlation({"x": x, "y": y}) == ksgmi.mutual_info(x, y)


@all_options
def test_column_position(rng, options):
    frame = pd.DataFrame(mixed(rng, 300))
    shuffled = ksgmi.mutual_info_matrix(frame[rng.permutation(frame.columns)], **options)
    expected = ksgmi.mutual_info_matrix(frame, **options)
    assert_array_equal(shuffled.loc[frame.columns, frame.columns], expected)


@all_options
def test_compiled_variant(rng, options, variant, monkeypatch):
    X = mixed(rng, 700)
    matrix = ksgmi.mutual_info_matrix(X, **options)
    monkeypatch.undo()  # back to the default variant
    assert_array_equal(matrix, ksgmi.mutual_info_matrix(X, **options))


@pytest.mark.parametrize(
    "call",
    [
        lambda X, **options: ksgmi.mutual_info(X["smooth"], X["skewed"], **options),
        lambda X, **options: ksgmi.mutual_info(X["rounded"], X["zero_inflated"], **options),
        lambda X, **options: ksgmi.mutual_info(X["gappy"], X["skewed"], scale=None, **options),
        lambda X, **options: ksgmi.local_mutual_info(
            X["smooth"], X["label"], given=X["gappy"], **options
        ),
        lambda X, **options: ksgmi.entropy(np.c_[X["smooth"], X["rounded"]], **options),
        lambda X, **options: ksgmi.total_correlation({n: X[n][:3000] for n in X}, **options),
        lambda X, **options: ksgmi.mutual_info_scores(X, X["smooth"], **options),
        lambda X, **options: ksgmi.mutual_info_matrix({n: X[n][:3000] for n in X}, **options),
    ],
)
def test_thread_count(rng, call):
    X = mixed(rng, 40_000)
    expected = call(X, n_threads=1)
    for n_threads in (2, 3):
        assert_array_equal(call(X, n_threads=n_threads), expected)


@pytest.mark.parametrize(
    "call",
    [
        ksgmi.mutual_info_matrix,
        lambda X: ksgmi.mutual_info_matrix(X.iloc[:, :7], X.iloc[:, 5:], given=X.iloc[:, 0]),
        lambda X: ksgmi.mutual_info_scores(X, X.iloc[:, 1]),
        lambda X: ksgmi.mutual_info_pairs(X, [(i, 23 - i) for i in range(24)]),
    ],
)
def test_size_of_jobs_and_panels(rng, call, monkeypatch):
    X = pd.concat([pd.DataFrame(mixed(rng, 100)).add_suffix(str(i)) for i in range(3)], axis=1)
    expected = call(X)
    monkeypatch.setattr(planning, "MOST_TASKS", 5)
    monkeypatch.setattr(dataset, "PANEL_CELLS", 1)
    assert_array_equal(call(X), expected)


@pytest.mark.parametrize("options", OPTIONS[:-1], ids=str)
def test_row_order_without_ties(rng, options):
    X = pd.DataFrame(mixed(rng, 600))[["smooth", "skewed", "gappy", "label"]]
    shuffled = X.sample(frac=1, random_state=0)
    assert_array_equal(*(ksgmi.mutual_info_matrix(each, **options) for each in (X, shuffled)))


@pytest.mark.parametrize("shape", [gaussian, TIED["rounded to 0.1"], TIED["zero-inflated"]])
@pytest.mark.parametrize("increasing", [np.exp, lambda v: 1e300 * v, lambda v: v**3 * 1e-200])
def test_increasing_maps(rng, shape, increasing):
    x, y, z = shape(rng, 500, 3).T
    assert ksgmi.mutual_info(increasing(x), y) == ksgmi.mutual_info(x, y)
    assert ksgmi.mutual_info(x, y, given=increasing(z)) == ksgmi.mutual_info(x, y, given=z)


@pytest.mark.parametrize("n", [500, 501])
def test_decreasing_maps_without_ties(rng, n):
    x, y, z = gaussian(rng, n, 3).T
    assert ksgmi.mutual_info(np.exp(-x), y) == ksgmi.mutual_info(x, y)
    assert ksgmi.mutual_info(x, -y, given=-z) == ksgmi.mutual_info(x, y, given=z)


def test_units_under_the_standard_scale(rng):
    x, y = gaussian(rng, 500).T
    expected = ksgmi.mutual_info(x, y, scale="standard")
    assert ksgmi.mutual_info(1e-300 * x, 5 - 1e300 * y, scale="standard") == expected


@all_options
@pytest.mark.parametrize("n_classes", [3, 100])
def test_renamed_labels(rng, n_classes, options):
    X = mixed(rng, 400)
    codes = rng.integers(0, n_classes, 400)
    renamed = rng.permutation(n_classes)[codes].astype(str)
    expected = ksgmi.mutual_info_scores(X, ksgmi.categorical(codes), **options)
    assert_array_equal(ksgmi.mutual_info_scores(X, renamed, **options), expected)


@all_options
@pytest.mark.parametrize("constant", [0.0, -7, "same", True])
def test_a_constant_scores_exactly_zero(rng, constant, options):
    X, y = mixed(rng, 200), np.full(200, constant)
    assert not ksgmi.mutual_info_scores(X, y, **options).any()
    assert ksgmi.mutual_info(y, y, **options) == 0


@pytest.mark.parametrize("algorithm", [1, 2])
def test_a_constant_or_copied_column_in_a_vector(rng, algorithm):
    y = rng.normal(size=300)
    for name, x in mixed(rng, 300).items():
        padded = {"constant": np.ones(300), "x": x, "copy": x, "word": np.full(300, "a")}
        expected = ksgmi.mutual_info(x, y, algorithm=algorithm)
        assert ksgmi.mutual_info(padded, y, algorithm=algorithm) == expected, name


def test_a_constant_condition(rng):
    X = mixed(rng, 300)
    assert_array_equal(ksgmi.mutual_info_matrix(X, given=np.ones(300)), ksgmi.mutual_info_matrix(X))


def test_the_base_only_divides(rng):
    x, y = gaussian(rng, 200).T
    for call in (
        lambda **base: ksgmi.mutual_info(x, y, **base),
        lambda **base: ksgmi.local_mutual_info(x, classes(y, 2), **base),
        lambda **base: ksgmi.total_correlation(np.c_[x, y], **base),
        lambda **base: ksgmi.entropy(x, **base),
        lambda **base: ksgmi.top_pairs(np.c_[x, y], 1, **base).scores,
    ):
        assert_allclose(call(base=2), call() / np.log(2), rtol=1e-15)
