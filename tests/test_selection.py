"""Forward feature selection."""

import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification, make_friedman1

import ksgmi
from ksgmi import mutual_info, select_features
from ksgmi._selection import scorer

METHODS = ["cmi", "cmim", "jmi", "mrmr", "mi"]


def additive(n_rows=800, n_columns=8, seed=0):
    """Columns 0, 1 and 2 matter, in that order."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, :3] @ [3, 2, 1.3] + rng.normal(scale=0.3, size=n_rows)


def naive_gain(method, x, y, chosen):
    if method == "mi" or not chosen:
        return mutual_info(x, y)
    if method == "cmi":
        return mutual_info(x, y, given=np.column_stack(chosen))
    if method == "mrmr":
        return mutual_info(x, y) - np.mean([mutual_info(x, s) for s in chosen])
    return {"cmim": min, "jmi": np.mean}[method]([mutual_info(x, y, given=s) for s in chosen])


@pytest.mark.parametrize("method", METHODS)
def test_matches_the_naive_loop(method):
    X, y = additive()
    chosen, gains = [], []
    for _ in range(3 if method == "cmi" else 8):
        rest = [j for j in range(8) if j not in chosen]
        step = [naive_gain(method, X[:, j], y, [X[:, s] for s in chosen]) for j in rest]
        chosen.append(rest[np.argmax(step)])
        gains.append(max(step))
    result = select_features(X, y, len(chosen), method=method, k=3)
    assert result.features.tolist() == chosen
    assert_allclose(result.gains, gains, atol=1e-9)
    assert_allclose(result.scores, ksgmi.mutual_info_scores(X, y)[chosen], atol=1e-9)
    assert result.stop_reason == f"reached n={len(chosen)}"


@pytest.mark.parametrize("n", ["auto", 8])
@pytest.mark.parametrize("method", METHODS)
def test_no_term_is_estimated_twice(method, n, monkeypatch):
    counts, column_jobs = Counter(), scorer.column_jobs

    def counting_jobs(dataset, features, other, given=()):
        if given:
            counts.update((feature, dataset.settings, *other, *given) for feature in features)
        return column_jobs(dataset, features, other, given)

    monkeypatch.setattr(scorer, "column_jobs", counting_jobs)
    select_features(*additive(300), n, method=method)
    assert set(counts.values()) <= {1}


@pytest.mark.parametrize(("seed", "blur"), [(0, 0.01), (1, 0.05)])
def test_friedman_inputs_are_found_once_each(seed, blur):
    inputs, y = make_friedman1(3000, 35, noise=1, random_state=seed)
    copies = inputs[:, :5] + np.random.default_rng(seed).normal(scale=blur, size=(3000, 5))
    result = select_features(np.hstack([inputs, copies]), y)
    assert sorted(result.features % 35) == [0, 1, 2, 3, 4]
    assert "significant" in result.stop_reason


NOISE = {
    "numbers": lambda rng, shape: rng.normal(size=shape),
    "binary": lambda rng, shape: rng.random(shape) < 0.5,
    "rare": lambda rng, shape: (rng.random(shape) < 0.04).astype(int),
    "labels": lambda rng, shape: ksgmi.categorical(rng.integers(30, size=shape)),
}


@pytest.mark.parametrize("kind", NOISE)
def test_nothing_is_chosen_from_noise(kind):
    rng = np.random.default_rng(0)
    runs = [select_features(NOISE[kind](rng, (300, 20)), NOISE[kind](rng, 300)) for _ in range(20)]
    assert sum(len(run) > 0 for run in runs) <= 2


@pytest.mark.parametrize("method", METHODS)
def test_auto_skips_copies_except_in_plain_top_n(method):
    X, y = additive(2000)
    chosen = select_features(np.c_[X, np.exp(X[:, 0])], y, method=method).features
    assert sorted(chosen) == ([0, 1, 2, 8] if method == "mi" else [0, 1, 2])


def test_linear_combinations_of_the_chosen_add_nothing():
    X, y = make_classification(
        2000, 15, n_informative=5, n_redundant=5, shuffle=False, random_state=0
    )
    chosen = select_features(X, y, alpha=0.01).features
    assert 4 <= len(chosen) == np.linalg.matrix_rank(X[:, chosen])  # the fifth adds only 0.02
    assert chosen.max() < 10


def test_near_copies_are_both_kept_if_their_difference_matters():
    rng = np.random.default_rng(0)
    bid, spread, noise = rng.normal(size=(3, 2000))
    result = select_features(np.c_[noise, bid, bid + 0.2 * spread], bid + spread)
    assert sorted(result.features) == [1, 2]


def test_many_features_stay_good_where_full_conditioning_fades():
    rng = np.random.default_rng(0)
    useful, noise = rng.normal(size=(2, 1500, 20))
    X = np.hstack([useful, useful + rng.normal(scale=0.05, size=useful.shape), noise])
    result = select_features(X, useful.sum(axis=1), 20)
    assert len(set(result.features[result.features < 40] % 20)) >= 19


@pytest.mark.parametrize("n", ["auto", 2])
@pytest.mark.parametrize("convert", [np.asarray, lambda X: X > 0], ids=["numbers", "labels"])
def test_xor_is_found_though_neither_input_tells_anything(convert, n):
    X = np.random.default_rng(0).normal(size=(600, 20))
    result = select_features(convert(X), (X[:, 3] > 0) ^ (X[:, 7] > 0), n, alpha=0.01)
    assert sorted(result.features) == [3, 7]
    assert result.gains[0] < 0.05 < 0.3 < result.gains[1]


def messy_frame():
    rng = np.random.default_rng(0)
    size, noise, error = rng.normal(size=(3, 600))
    shop = rng.integers(3, size=600)
    columns = {
        "constant": np.ones(600),
        "id": [f"row {row}" for row in range(600)],
        "empty": np.full(600, np.nan),
        "noise": noise.round(1),
        "shop": np.array(["north", "east", "west"])[shop].tolist(),
        "size": np.where(rng.random(600) < 0.1, np.nan, size),
    }
    return columns, 3 * shop + size + 0.3 * error


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
@pytest.mark.parametrize("method", METHODS)
def test_labels_gaps_and_bad_columns(frame, method):
    columns, y = messy_frame()
    with pytest.warns(ksgmi.DataWarning, match="'id' of X is an identifier") as caught:
        result = select_features(frame(columns), y, 10, method=method)
    assert len(caught) == 1
    assert set(result.features[:2]) == {"shop", "size"}
    assert result.features[2:].tolist() == ["noise", "constant"]
    assert result.positions[2:].tolist() == [3, 0]
    assert result.stop_reason == "no usable features are left"


@pytest.mark.parametrize("method", ["cmi", "cmim", "jmi", "mrmr"])
def test_a_column_of_few_rows_does_not_win_on_them(method):
    X, y = additive()
    rare = np.where(np.arange(len(y)) < 30, y, np.nan)
    assert select_features(np.c_[X, rare], y, 2, method=method).features.tolist() == [0, 1]


def test_copied_rows_do_not_make_noise_significant():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(400, 6))[rng.integers(400, size=600)]
    with pytest.warns(ksgmi.DataWarning, match="duplicates"):
        assert len(select_features(table[:, 1:], table[:, 0])) == 0


@pytest.mark.parametrize("method", METHODS)
def test_a_single_column(method):
    X, y = additive()
    assert select_features(X[:, 0], y, method=method).features.tolist() == [0]


def test_vector_target():
    X, _ = additive()
    assert sorted(select_features(X, np.c_[X[:, 4] ** 2, X[:, 6]]).features) == [4, 6]


@pytest.mark.parametrize("n", ["auto", 5])
def test_result_does_not_depend_on_how_the_work_is_done(n):
    X, y = additive(400)
    X[X < 0] = 0
    expected = select_features(X, y, n, n_threads=1)
    with ThreadPoolExecutor(2) as executor:
        results = [select_features(X, y, n, executor=executor), select_features(X, y, n)]
    results.append(select_features(scipy.sparse.csr_array(X), y, n))
    for result in results:
        assert_array_equal(result.features, expected.features)
        assert_array_equal(result.gains, expected.gains)


def test_base_changes_the_unit_only():
    nats, bits = (select_features(*additive(), base=base) for base in (math.e, 2))
    assert_allclose(bits.gains * math.log(2), nats.gains)
    assert_allclose(bits.scores * math.log(2), nats.scores)


def test_report(capsys):
    X, y = additive()
    result = select_features(pd.DataFrame(X, columns=list("abcdefgh")), y, 2, progress=True)
    assert "features" in capsys.readouterr().err
    assert result.to_frame().columns.tolist() == ["feature", "gain", "score", "criterion"]
    assert repr(result).splitlines()[1].startswith("a ")
    assert repr(pickle.loads(pickle.dumps(result))).endswith("Stopped: reached n=2.")


def test_a_constant_target_chooses_nothing():
    result = select_features(additive()[0], np.zeros(800))
    assert result.to_frame().empty
    assert "Stopped" in repr(result)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n": 0}, ValueError, "n must be at least 1, not 0"),
        ({"n": 2.5}, TypeError, "n must be an integer, not 2.5"),
        ({"n": "all"}, ValueError, "n must be a positive integer or 'auto', not 'all'"),
        ({"method": "MRMR"}, ValueError, "method must be .* not 'MRMR'"),
        ({"alpha": 1}, ValueError, "alpha must be between 0 and 1, not 1"),
        ({"rng": "seed"}, TypeError, "rng must be"),
        ({"k": 800}, ValueError, "k=800 needs more than 800 rows"),
        ({"neighbours": 3}, TypeError, "unexpected keyword argument 'neighbours'"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        select_features(*additive(), **options)


def test_unusable_target():
    with pytest.raises(ValueError, match="y is all missing"):
        select_features(additive()[0], np.full(800, np.nan))
