"""Scores do not depend on what holds the data, and results carry its names."""

import io
import re
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from samples import classes, gaussian, mixed, with_gaps
from scipy import sparse

import ksgmi
from ksgmi._data import dataset
from ksgmi._runner import planning


@pytest.fixture
def X(rng):
    """Small integers, which every real dtype holds."""
    return (20 * gaussian(rng, 150, 4) + 60).clip(0, 127).round()


@pytest.mark.parametrize("scale", ["normal", "standard", None])
@pytest.mark.parametrize("byte_order", "<>")
def test_every_real_dtype(X, byte_order, scale):
    expected = ksgmi.mutual_info_matrix(X, scale=scale)
    for code in np.typecodes["AllInteger"] + np.typecodes["Float"]:
        converted = X.astype(np.dtype(code).newbyteorder(byte_order))
        assert_array_equal(ksgmi.mutual_info_matrix(converted, scale=scale), expected, code)


def unaligned(X):
    copy = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    copy[:] = X
    return copy


CONTAINERS = {
    "by column": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "negative strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "objects": lambda X: X.astype(object),
    "list": np.ndarray.tolist,
    "masked": np.ma.array,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda X: pd.DataFrame(X).astype("Int16"),
    "pandas arrow": lambda X: pd.DataFrame(X).astype("double[pyarrow]"),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 60)),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "pyarrow": lambda X: pa.table(list(X.T), names=list("abcd")),
    "csr": sparse.csr_array,
    "coo": sparse.coo_matrix,
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_layout_and_container(rng, X, name):
    y = rng.normal(X[:, 0])
    for call in (
        ksgmi.mutual_info_matrix,
        ksgmi.entropy,
        ksgmi.total_correlation,
        lambda X: ksgmi.mutual_info_scores(X, y),
        lambda X: ksgmi.mutual_info_pairs(X, [(3, 0)]),
        lambda X: ksgmi.mutual_info(y, y**2, given=X),
    ):
        result = call(CONTAINERS[name](X))
        assert_array_equal(result, call(X))
        assert isinstance(result, float | np.ndarray) or name.startswith("pandas")


def test_a_memory_map_and_a_broadcast_column(X, tmp_path):
    np.save(tmp_path / "X.npy", X)
    matrix = ksgmi.mutual_info_matrix(np.load(tmp_path / "X.npy", mmap_mode="r"))
    assert_array_equal(matrix, ksgmi.mutual_info_matrix(X))
    assert ksgmi.mutual_info(np.broadcast_to(1.0, len(X)), X) == 0


def test_the_input_is_left_unchanged(rng):
    X = np.asfortranarray(with_gaps(rng, gaussian(rng, 200, 3).round(1)))
    original = X.copy()
    ksgmi.entropy(X)
    ksgmi.mutual_info_matrix(X, scale="standard")
    assert_array_equal(X, original)


def test_pandas_in_gives_labelled_pandas_out(rng):
    columns = mixed(rng, 100)
    frame = pd.DataFrame(columns, index=rng.permutation(100))
    y, names = columns["smooth"], frame.columns
    matrix = pd.DataFrame(ksgmi.mutual_info_matrix(columns), names, names)

    assert_frame_equal(ksgmi.mutual_info_matrix(frame), matrix)
    assert_frame_equal(ksgmi.mutual_info_matrix(frame, frame[["flag"]]), matrix[["flag"]])
    assert_frame_equal(ksgmi.mutual_info_matrix(frame["flag"], frame), matrix.loc[["flag"]])
    assert_series_equal(ksgmi.mutual_info_scores(frame, y), matrix["smooth"].rename(None))
    assert_frame_equal(ksgmi.to_correlation(matrix), matrix.map(ksgmi.to_correlation))
    assert ksgmi.mutual_info_pairs(frame, [("flag", 1)]).to_dict() == {
        ("flag", "skewed"): matrix.loc["flag", "skewed"]
    }
    assert ksgmi.mutual_info_scores(ksgmi.categorical(frame, "flag"), y).index.equals(names)


def test_pandas_arguments_are_aligned_to_the_first(rng):
    x, y, z = (pd.Series(column, np.arange(100) * 3) for column in gaussian(rng, 100, 3).T)
    terms = ksgmi.local_mutual_info(x, y[::-1], given=z.sample(frac=1, random_state=0))
    expected = ksgmi.local_mutual_info(x.to_numpy(), y.to_numpy(), given=z.to_numpy())
    assert_series_equal(terms, pd.Series(expected, x.index))


@pytest.mark.parametrize(
    "pairs",
    [
        [("a", "c"), ("c", "b")],
        [[0, -1], ["c", 1]],
        np.array([[0, 2], [-1, 1]], np.int8),
        np.array([["a", "c"], ["c", "b"]]),
        pd.DataFrame({"first": ["a", "c"], "second": ["c", "b"]}),
        pd.MultiIndex.from_tuples([("a", "c"), ("c", "b")]),
        {"a": "c", "c": "b"}.items(),
    ],
)
def test_ways_to_list_pairs(rng, pairs):
    X = dict(zip("abc", gaussian(rng, 50, 3).T, strict=True))
    expected = [ksgmi.mutual_info(X["a"], X["c"]), ksgmi.mutual_info(X["c"], X["b"])]
    assert ksgmi.mutual_info_pairs(X, pairs).tolist() == expected


def test_an_integer_in_pairs_is_a_name_before_it_is_a_position(X):
    frame = pd.DataFrame(X, columns=[3, 2, 1, 0])
    for pairs in ([(0, 1)], np.array([[0, 1]])):
        assert ksgmi.mutual_info_pairs(frame, pairs).item() == ksgmi.mutual_info(X[:, 3], X[:, 2])


def test_no_pairs_give_no_scores(X):
    assert ksgmi.mutual_info_pairs(X, []).shape == (0,)
    assert ksgmi.mutual_info_pairs(pd.DataFrame(X), np.empty((0, 2), int)).empty


def test_a_field_study_scores_straight_from_its_csv_file(rng):
    body = gaussian(rng, 300, 4, 0.8)
    text = pd.DataFrame(
        {
            "species": np.char.add("Species ", classes(body[:, 0], 3)),
            "region": "Anvers",
            "nest": [f"N{i // 2}A" for i in range(300)],
            "laid": pd.to_datetime(rng.integers(14_000, 14_030, 300), unit="D"),
            "bill (mm)": with_gaps(rng, (44 + 5 * body[:, 1]).round(1)),
            "mass (g)": pd.array(with_gaps(rng, 25 * (160 + 30 * body[:, 2]).round()), "Int64"),
            "sex": rng.choice(np.array(["MALE", "FEMALE", None]), 300),
            "comments": np.where(rng.random(300) < 0.1, "Not enough blood, again.", None),
        }
    ).to_csv(index=False, na_rep="NA")
    by_pandas = pd.read_csv(io.StringIO(text))
    by_polars = pl.read_csv(io.StringIO(text), null_values="NA")

    scores = ksgmi.mutual_info_scores(by_pandas.drop(columns="species"), by_pandas["species"])
    assert set(scores.index[scores > 0.25]) == {"bill (mm)", "mass (g)"}
    assert_array_equal(ksgmi.mutual_info_scores(by_polars[:, 1:], by_polars["species"]), scores)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: ksgmi.mutual_info_scores(X, np.arange(X.shape[0]) % 2),
        lambda X: ksgmi.mutual_info_pairs(X, np.arange(X.shape[1]).reshape(-1, 2)),
        lambda X: ksgmi.mutual_info_matrix(X, X[:, :2]),
        lambda X: ksgmi.top_pairs(X[:, :60], 5).scores,
    ],
)
def test_sparse_matrices_are_never_dense_all_at_once(rng, call, monkeypatch):
    X = sparse.random_array((2000, 400), density=0.02, format="csr", random_state=rng)
    expected = call(X.toarray())
    for module in (dataset, planning):
        monkeypatch.setattr(module, "PANEL_CELLS", 8000)
    monkeypatch.setattr("ksgmi._data.copies.SEARCHED_CELLS", 8 * 8000)  # eight panels, as usual
    tracemalloc.start()
    try:
        assert_array_equal(call(X), expected)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 2000 * 400 / 3


@pytest.mark.parametrize("with_labels", [False, True])
def test_frame_stored_column_by_column(with_labels):
    rng = np.random.default_rng(0)
    a, b, c, y = rng.normal(size=(4, 200))
    columns = {"a": np.where(b > 1, np.nan, a + y), "b": (9 * b).astype(int), "c": c.astype("f4")}
    if with_labels:
        columns |= {"flag": y > 0, "text": np.where(a > y, "up", "down")}
    frame = pd.DataFrame(index=range(200))
    for name, values in columns.items():
        frame.insert(0, name, values)  # so that the order of storage is not that of the columns
    expected = [ksgmi.mutual_info(columns[name], y) for name in frame]
    assert ksgmi.mutual_info_scores(frame, y).tolist() == pytest.approx(expected)


def test_xarray_is_aligned_and_gives_arrays(rng):
    X = gaussian(rng, 100, 3)
    array = xr.DataArray(X, {"time": np.arange(100), "site": list("abc")})
    scores = ksgmi.mutual_info_scores(array.T, array[::-1, 0])
    assert_array_equal(scores, ksgmi.mutual_info_scores(X, X[:, 0]), strict=True)
    assert type(scores) is type(ksgmi.local_mutual_info(array[:, 0], array[:, 1])) is np.ndarray


def test_labels_score_alike_whether_read_together_or_alone(rng):
    table = {name: rng.choice(["a", "b", "c", "d"], 200) for name in "uvw"}
    y = rng.normal(table["u"] == "a")
    scores = ksgmi.mutual_info_scores(pd.DataFrame(table), y)
    assert scores.tolist() == pytest.approx([ksgmi.mutual_info(x, y) for x in table.values()])


def test_doubtful_columns_share_one_warning(rng):
    X = {
        "answer": rng.choice(["Yes", "yes", "No"], 200),
        "job": rng.choice(["clerk", "?"], 200),
        "depth": np.where(rng.random(200) < 0.1, -999, rng.normal(size=200)),
    }
    expected = r"'answer' .*'[Yy]es'.*'job' .*'\?'.*-999 in column 'depth' of X"
    with pytest.warns(ksgmi.DataWarning, match=expected) as caught:
        assert np.isfinite(ksgmi.mutual_info_scores(X, rng.normal(size=200))).all()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.arange(50) / 10, [-999]),
        (np.arange(50) / 10, [-200]),
        (np.arange(50) * 5000, [-999]),
        (np.arange(50, dtype="f4"), [999.9]),
        (np.arange(50), [1e20]),
        (np.arange(1, 6), [99, 98]),
        (np.arange(2), [-9]),
    ],
)
def test_codes_for_missing_values_are_pointed_out(rng, values, codes):
    x = np.r_[rng.choice(values, 300), np.repeat(codes, 10)]
    with pytest.warns(ksgmi.DataWarning, match=re.escape(f"{codes[0]:g} in x")):
        ksgmi.mutual_info(x, rng.normal(size=len(x)))


def test_ordinary_repeated_extremes_are_no_codes(rng):
    z, is_zero = rng.normal(size=1000), rng.random(1000) < 0.5
    inflated = np.where(is_zero, 0, 100 + z)
    columns = [
        inflated,
        (inflated - inflated.mean()) / inflated.std(),
        (95 + 5 * z).round().clip(0, 99),
        99 * is_zero,
        np.where(is_zero, -1, rng.integers(0, 400, 1000)),
        rng.choice([1, 10, 100, 1000], 1000),
        np.exp(2 * z).round(),
    ]
    assert np.isfinite(ksgmi.mutual_info_scores(np.column_stack(columns), z)).all()
