"""Missing values, infinities, and columns that cannot be scored."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from samples import classes, gaussian, mixed, with_gaps

import ksgmi


@pytest.mark.parametrize("scale", ["normal", "standard", None])
@pytest.mark.parametrize("decimals", [1, 20])
def test_rows_are_left_out_pair_by_pair(rng, variant, scale, decimals):
    X = with_gaps(rng, gaussian(rng, 700, 5).round(decimals), np.linspace(0, 0.6, 5))
    matrix = ksgmi.mutual_info_matrix(X, scale=scale)
    for i, j in np.ndindex(5, 5):
        x, y = X[~np.isnan(X[:, [i, j]]).any(axis=1)].T[[i, j]]
        assert matrix[i, j] == ksgmi.mutual_info(x, y, scale=scale)


def test_vectors_and_conditions_need_whole_rows(rng):
    X = with_gaps(rng, gaussian(rng, 300, 4))
    complete = ~np.isnan(X).any(axis=1)
    terms, expected = (
        ksgmi.local_mutual_info(table[:, :2], table[:, 2], given=table[:, 3])
        for table in (X, X[complete])
    )
    assert_array_equal(np.isnan(terms), ~complete)
    assert_array_equal(terms[complete], expected)
    assert ksgmi.total_correlation(X) == ksgmi.total_correlation(X[complete])


def nones(values, missing):
    return [None if gone else value for value, gone in zip(values.tolist(), missing, strict=True)]


@pytest.mark.parametrize(
    "container",
    [
        lambda values, missing: np.ma.array(values, mask=missing),
        nones,
        lambda values, missing: pd.Series(values, dtype="Int64").mask(missing),
        lambda values, missing: pd.Series(values, dtype="int64[pyarrow]").mask(missing),
        lambda values, missing: pd.Series(values.astype("M8[s]")).mask(missing),
        lambda values, missing: pd.Series(values.astype("m8[ms]")).mask(missing),
        lambda values, missing: pl.Series(nones(values, missing)),
        lambda values, missing: pa.array(values, mask=missing),
    ],
)
def test_every_kind_of_gap_is_left_out(rng, container):
    x, missing = rng.permutation(200), rng.random(200) < 0.3
    y = rng.normal(x, 50)
    assert ksgmi.mutual_info(container(x, missing), y) == ksgmi.mutual_info(
        x[~missing], y[~missing]
    )


def test_a_missing_label_is_no_class(rng):
    x, y = gaussian(rng, 200).T
    label, missing = classes(y, 3), x > 1
    expected = ksgmi.mutual_info(x[~missing], label[~missing])
    assert ksgmi.mutual_info(x, nones(label, missing)) == expected


CALLS = {
    "x": lambda bad, good, **options: ksgmi.mutual_info(bad, good, **options),
    "given": lambda bad, good, **options: ksgmi.mutual_info(good, good, given=bad, **options),
    "y": lambda bad, good, **options: ksgmi.mutual_info_scores(good, bad, **options),
    "column 1 of X": lambda bad, good, **options: ksgmi.top_pairs(np.c_[good, bad], 1, **options),
    "Y": lambda bad, good, **options: ksgmi.mutual_info_matrix(good, bad, **options),
}


@pytest.mark.parametrize("name", CALLS)
def test_missing_values_can_be_refused(rng, name):
    bad, good = gaussian(rng, 50).T
    bad[:2] = np.nan
    with pytest.raises(ValueError, match=f"^{name} has missing values .* 2 of 50 rows"):
        CALLS[name](bad, good, nan_policy="raise")


def test_infinities_are_the_extreme_ranks(rng):
    x, y = gaussian(rng, 200).T
    infinite = np.select([x == x.max(), x == x.min()], [np.inf, -np.inf], x)
    assert ksgmi.mutual_info(infinite, y) == ksgmi.mutual_info(x, y)
    assert ksgmi.mutual_info(np.where(x > 1, np.inf, x), y) == ksgmi.mutual_info(x.clip(max=1), y)


@pytest.mark.parametrize("scale", ["standard", None])
@pytest.mark.parametrize("name", CALLS)
def test_other_scales_refuse_infinities(rng, name, scale):
    bad, good = gaussian(rng, 50).T
    bad[7] = -np.inf
    with pytest.raises(ValueError, match=f"^{name} holds an infinite value"):
        CALLS[name](bad, good, scale=scale)


N = 100
BAD = {
    "empty": (np.full(N, np.nan), "is all missing"),
    "rare": (np.r_[1.0, 2, 3, np.full(N - 3, np.nan)], r"has too few rows .*\(3\) for k=3"),
    "id": (np.char.add("row", np.arange(N).astype(str)), "is an identifier"),
    "comma": ([f"{i % 7},5" for i in range(N)], r"holds numbers written as text \('0,5'\)"),
    "unknown": (["?", *(f"{i % 7}.5" for i in range(N - 1))], r"holds numbers .* among '\?'"),
    "complex": (np.arange(N) * 1j, "holds complex numbers"),
}
BAD_COLUMNS = {name: values for name, (values, _) in BAD.items()}


def assert_one_warning_names_all(caught):
    (warning,) = caught
    assert warning.filename == __file__
    for name, (_, cause) in BAD.items():
        assert len(re.findall(f"'{name}' of X {cause}", str(warning.message))) == 1


def test_bad_columns_do_not_sink_the_scores(rng):
    good, y = mixed(rng, N), rng.normal(size=N)
    with pytest.warns(ksgmi.DataWarning) as caught:
        scores = ksgmi.mutual_info_scores(pd.DataFrame(BAD_COLUMNS | good), y)
    assert_one_warning_names_all(caught)
    assert scores[list(BAD)].isna().all()
    assert_array_equal(scores[list(good)], ksgmi.mutual_info_scores(good, y))


def test_bad_columns_do_not_sink_the_matrix(rng):
    good = mixed(rng, N)
    with pytest.warns(ksgmi.DataWarning) as caught:
        matrix = ksgmi.mutual_info_matrix(pd.DataFrame(good | BAD_COLUMNS))
    assert_one_warning_names_all(caught)
    assert matrix[list(BAD)].isna().all(axis=None)
    assert_array_equal(matrix.loc[list(good), list(good)], ksgmi.mutual_info_matrix(good))


def test_top_pairs_skips_bad_columns(rng):
    with pytest.warns(ksgmi.DataWarning) as caught:
        top = ksgmi.top_pairs(BAD_COLUMNS | {"a": rng.random(N), "b": rng.random(N)}, 5)
    assert_one_warning_names_all(caught)
    assert (top.first.tolist(), top.second.tolist()) == (["a"], ["b"])


def test_bad_columns_outside_the_listed_pairs_are_not_mentioned(rng):
    X = BAD_COLUMNS | {"a": rng.integers(0, 9, N), "b": rng.integers(0, 9, N)}
    assert ksgmi.mutual_info_pairs(X, [("a", "b")]) == ksgmi.mutual_info(X["a"], X["b"])


@pytest.mark.parametrize("name", BAD)
def test_a_single_estimate_or_a_target_raises(rng, name):
    (bad, cause), good = BAD[name], rng.normal(size=N)
    for argument, call in [
        ("y", lambda: ksgmi.mutual_info(good, bad)),
        ("x", lambda: ksgmi.local_mutual_info(bad, good)),
        ("x", lambda: ksgmi.entropy(bad)),
        ("'bad' of X", lambda: ksgmi.total_correlation({"good": good, "bad": bad})),
        ("y", lambda: ksgmi.mutual_info_scores(good, bad)),
        ("given", lambda: ksgmi.mutual_info_matrix(good, given=bad)),
    ]:
        with pytest.raises((ValueError, TypeError), match=f"{argument} {cause}"):
            call()


def test_columns_that_never_overlap(rng):
    X = pd.DataFrame(gaussian(rng, N, 3), columns=["early", "late", "always"])
    X.loc[50:, "early"] = X.loc[:49, "late"] = np.nan
    with pytest.warns(ksgmi.DataWarning, match="too few rows .* 'early' of X with column 'late'"):
        matrix = ksgmi.mutual_info_matrix(X)
    assert np.argwhere(matrix.isna()).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match="x and y: too few rows are left for k=3"):
        ksgmi.mutual_info(X["early"], X["late"])


def test_copies_and_many_bad_columns_share_one_short_warning(rng):
    X = np.c_[gaussian(rng, N), np.full((N, 500), np.nan)].repeat(2, axis=0)
    with pytest.warns(ksgmi.DataWarning, match="Dropped 100 .* and 480 more") as caught:
        ksgmi.mutual_info_matrix(X)
    assert len(caught) == 1


@pytest.mark.parametrize("call", [ksgmi.mutual_info_matrix, ksgmi.rank_pairs])
@pytest.mark.parametrize("n", [500, 10_000])
def test_gaps_that_another_column_explains_are_told(rng, call, n):
    count, (a, b, c) = rng.integers(3, size=n), rng.normal(size=(3, n))
    X = {
        "quality": np.where(count > 0, a, np.nan),
        "fireplaces": count,
        "random gaps": np.where(rng.random(n) < 0.3, np.nan, b),
        "income": c,
        "declared": np.where(c + rng.normal(size=n) > 1.5, np.nan, c + b / 10),
    }
    with pytest.warns(ksgmi.DataWarning, match=r"gaps tell more .*: column 'quality' of X\.$"):
        call(X)
    call(X, nan_policy="category")


def test_random_gaps_are_not_told(rng):
    X = np.where(
        rng.random((300, 100)) < rng.random(100) ** 3 / 2, np.nan, rng.poisson(1, (300, 100))
    )
    ksgmi.mutual_info_matrix(X)
