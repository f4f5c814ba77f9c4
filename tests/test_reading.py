"""Every kind of input becomes the right floats, labels and problems."""

import datetime as dt
import enum
import itertools
import subprocess
import sys
import tracemalloc
import zoneinfo
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ksgmi._input import categorical, read

ALL = slice(None)
NAN = np.nan
TABLE = np.array([[1.0, 0.0, 5.0], [0.0, 2.0, 6.0], [3.0, 4.0, 0.0], [7.0, 0.0, 8.0]])
BIG = 2**62
Answer = enum.Enum("Answer", "YES NO")


def one(data):
    return read(X=data)[0]


def floats(data, ordinal=False):
    values = one(data).values(ALL, ordinal)
    assert values.dtype in (np.float64, np.float32)
    assert values.flags.aligned
    return values


def same_label(codes):
    codes = np.ravel(codes)
    return codes[:, None] == codes


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class ArrayLike:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def by_name(array):
    return dict(zip("abc", array.T, strict=True))


CONTAINERS = {
    "lists": np.ndarray.tolist,
    "tuple of arrays": tuple,
    "Fortran order": np.asfortranarray,
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": unaligned,
    "float16": lambda a: a.astype("f2"),
    "longdouble": lambda a: a.astype("g"),
    "uint8": lambda a: a.astype("u1"),
    "object": lambda a: a.astype(object),
    "matrix": lambda a: a.view(np.matrix),
    "masked": np.ma.array,
    "records": lambda a: np.rec.fromarrays(a.T, formats="f8,i2,f4"),
    "__array__": ArrayLike,
    "dict": by_name,
    "pandas": pd.DataFrame,
    "pandas mixed": lambda a: pd.DataFrame(a).astype({0: object, 1: "int64", 2: "Float32"}),
    "pandas Arrow": lambda a: pd.DataFrame(a).astype("int32[pyarrow]"),
    "pandas sparse": lambda a: pd.DataFrame(a).astype(pd.SparseDtype(float, 0)),
    "pandas repeated names": lambda a: pd.DataFrame(a, columns=list("aab"), dtype=object),
    "pandas big-endian": lambda a: pd.DataFrame(a.astype(">f8")),
    "polars": lambda a: pl.DataFrame(by_name(a)).cast({"a": pl.UInt64, "b": pl.Int64}),
    "polars decimal": lambda a: pl.DataFrame(by_name(a)).cast({"b": pl.Decimal(9, 2)}),
    "pyarrow repeated names": lambda a: pa.table(list(a.T), names=list("aab")),
    "record batch": lambda a: pa.record_batch(by_name(a)),
    "polars patterns as names": lambda a: pl.DataFrame(a, ["^a$", "*", "a"], orient="row"),
    "xarray": xr.DataArray,
    "dask": da.from_array,
    "csr": sparse.csr_array,
    "coo": sparse.coo_matrix,
    "dok": sparse.dok_array,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_give_the_same_numbers(container):
    columns = one(CONTAINERS[container](TABLE))
    assert (columns.n_rows, columns.n_columns, columns.ndim) == (4, 3, 2)
    assert not columns.labels
    assert not columns.problems
    for selection in (ALL, slice(1, 2), slice(0, 0), np.array([2, 0, 2])):
        values = columns.values(selection, False)
        assert values.dtype in (np.float64, np.float32)
        assert values.flags.aligned
        assert_array_equal(values, TABLE[:, selection])


@pytest.mark.parametrize(
    "container", [lambda r: r, list, pd.Index, pd.array, pl.Series, pa.array, sparse.coo_array]
)
def test_single_columns(container):
    columns = one(container(range(3)))
    assert (columns.ndim, columns.index, columns.describe(0)) == (1, None, "X")
    assert_array_equal(columns.values(ALL, False), [[0], [1], [2]])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_are_not_copied(dtype, tmp_path):
    array = np.memmap(tmp_path / "table", dtype, "w+", shape=(5, 4))
    frame = pd.DataFrame(array, copy=False)
    for data in (array, np.asarray(array)[::-1], frame, frame[1], categorical(array)):
        assert np.shares_memory(one(data).values(slice(0, 2), False), array)


@pytest.mark.parametrize(
    "data",
    [
        [1, None, 3],
        [1, pd.NA, 3.0],
        [Decimal(1), Decimal("NaN"), Decimal(3)],
        list(np.ma.array([1, 2, 3], mask=[0, 1, 0])),
        [dt.timedelta(seconds=1), pd.NaT, pd.Timedelta(seconds=3)],
        [dt.time(0, 0, 1), None, dt.time(0, 0, 3)],
        np.ma.array([1, BIG, 3], mask=[0, 1, 0]),
        np.ma.array([(1,), (2,), (3,)], mask=[(0,), (1,), (0,)], dtype=[("a", "i4")]),
        np.array([100, "NaT", 300], ">m8[10ms]"),
        pd.Series([1, None, 3], dtype="Int8"),
        pd.Series([1, None, 3], dtype="float[pyarrow]"),
        pd.DataFrame({"a": [1, None, 3]}, dtype="UInt64"),
        pd.DataFrame({"a": [1, None, 3]}, dtype="int64[pyarrow]"),
        pd.Series(pd.to_datetime([1, None, 3], unit="s", utc=True)).dt.tz_convert("Asia/Tokyo"),
        pd.to_datetime([1, None, 3], unit="s").to_period("s"),
        pl.Series([1, None, 3]),
        pl.DataFrame({"a": [1, None, 3]}),
        pl.Series([1000, None, 3000]).cast(pl.Datetime("ms", "Asia/Tokyo")),
        pa.chunked_array([[1], [None, 3]]),
        pa.table({"a": [1, None, 3]}),
        pa.array([1, None, 3], pa.duration("s")),
        pa.array([1, None, 3], pa.time32("s")),
        ["1970-01-01 00:00:01", " ", "1970-01-01T09:00:03+09:00"],
        da.from_array(np.ma.array([1, 9, 3], mask=[0, 1, 0])),
        pa.array([1, None, 3], pa.timestamp("s", "Asia/Tokyo")),
    ],
)
def test_missing_values_become_nan_and_times_seconds(data):
    assert_array_equal(floats(data), [[1], [NAN], [3]])
    assert not one(data).labels


@pytest.mark.parametrize("data", [[None, None], pl.Series([None, None], dtype=str), pa.nulls(2)])
def test_a_column_of_nothing_is_all_nan(data):
    assert np.isnan(floats(data)).all()


def test_dates_count_real_time():
    months = np.array(["2023-02", "2023-03"], "M8[M]")
    days = [dt.date(2023, 2, 1), dt.date(2023, 3, 1)]
    for dates in (months, days, pl.Series(days), pa.array(days)):
        assert np.ptp(floats(dates)) == 28 * 86_400
    zones = [dt.timezone(dt.timedelta(hours=hours)) for hours in (0, 2)]
    assert np.ptp(floats([dt.datetime(2023, 1, 1, tzinfo=zone) for zone in zones])) == 7200


def test_the_repeated_autumn_hour_is_two_hours():
    night = dt.datetime(2023, 10, 29, 2, 30, tzinfo=zoneinfo.ZoneInfo("Europe/Berlin"))
    assert np.nanmax(floats([night, None, night.replace(fold=1)]) - night.timestamp()) == 3600


def test_a_far_off_date_does_not_wrap_around():
    values = floats([pd.Timestamp(1), dt.datetime(9999, 12, 31)])
    assert np.diff(values[:, 0]) == (dt.date(9999, 12, 31) - dt.date(1970, 1, 1)).total_seconds()


def test_infinities_are_kept():
    for data in ([-np.inf, 0.5, np.inf], [Decimal("-inf"), Decimal("0.5"), Decimal("inf")]):
        assert_array_equal(floats(data, ordinal=True).ravel(), [-np.inf, 0.5, np.inf])


@pytest.mark.parametrize(
    "data",
    [
        ["b", "a", None, "b"],
        [True, False, None, True],
        [Answer.YES, Answer.NO, NAN, Answer.YES],
        np.ma.array(["b", "a", "a", "b"], mask=[0, 0, 1, 0]),
        np.ma.array([b"\xff", b"a", b"a", b"\xff"], mask=[0, 0, 1, 0]),
        np.array(["b", "a", None, "b"], np.dtypes.StringDType(na_object=None)),
        pd.Series(["b", "a", None, "b"]),
        pd.Series(["b", "a", pd.NA, "b"], dtype=object),
        pd.Series(["b", "a", None, "b"], dtype=pd.ArrowDtype(pa.string())),
        pd.Series([True, False, None, True], dtype="boolean"),
        pd.DataFrame({"a": [True, False, None, True]}, dtype="boolean"),
        pd.DataFrame({"a": [True, False, None, True]}, dtype="bool[pyarrow]"),
        pd.Categorical([1.5, 2.5, None, 1.5]),
        pd.Categorical(["1.5", "2.5", None, "1.5"], ordered=True),
        pl.Series(["b", "a", None, "b"]),
        pl.Series(["1.5", "a", None, "1.5"], dtype=pl.Categorical),
        pl.Series(["b", "a", None, "b"], dtype=pl.Enum(["a", "b", "c"])),
        pl.DataFrame({"a": [True, False, None, True]}),
        pa.array([True, False, None, True]),
        pa.array(["b", "a", None, "b"], pa.string_view()),
        pa.array([1.5, 2.5, None, 1.5]).dictionary_encode(),
        pa.array([b"\xff", b"\xfe", None, b"\xff"]).dictionary_encode(),
        pa.DictionaryArray.from_arrays(pa.array([0, 1, 2, 3], "uint8"), ["b", "a", None, "b"]),
        pa.chunked_array([pa.array(c).dictionary_encode() for c in (["b", "a"], [None, "b"])]),
        pl.Series("^a$", ["b", "a", None, "b"]),
        ["b ", "a", "", "\N{NO-BREAK SPACE}b"],
        np.array([b"b ", b"a", b" ", b"b"]),
        pd.Series(["b", "a", "\t", " b"], dtype="category"),
        pl.Series(["b", "a", " ", " b"]),
        ["10", "-2", None, "10"],
        categorical([7, 8, None, 7]),
        categorical(["1.5", "?", None, "1.5"]),
        categorical(pd.Series([(1, 2), (2, 1), None, (1, 2)])),
    ],
)
def test_labels(data):
    assert one(data).labels == {0}
    assert not one(data).problems
    assert_array_equal(same_label(floats(data)), same_label([0, 1, NAN, 0]))


@pytest.mark.parametrize("dtype", ["U", ">U30", "S"])
def test_string_arrays_keep_every_label_apart(dtype):
    codes = np.random.default_rng(0).integers(0, 300, 1000)
    text = codes.astype(str).astype(dtype)[::2]
    assert_array_equal(same_label(floats(text)), same_label(codes[::2]))


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(
    "text",
    [
        ["1,5", "2,5"],
        ["12.5", "?", "n/a", "-"],
        ["12", "?"],
        ["1e3", "2e3"],
        ["12%", "7 %"],
        ["$1,200", "($30)"],
        ["1.200,50 €", "3\N{NO-BREAK SPACE}400,10 €"],
        ["\N{MINUS SIGN}4", "5"],
        ["0.5", "0.7", "<LOD"],
        [" 12", " 7"],
        [f"{mass} kg" for mass in range(30)],
    ],
)
def test_numbers_written_as_text_are_a_problem(text, container):
    columns = one(container(text))
    assert repr(text[0]) in columns.problems[0]
    assert "ksgmi.categorical" in columns.problems[0]
    assert not columns.labels
    assert np.isnan(columns.values(ALL, True)).all()


@pytest.mark.parametrize(
    "text",
    [
        ["a", "b", "1"],
        ["36 months", "60 months"],
        [f"N{i}A" for i in range(30)],
        ["10-19", "20-29"],
        ["1.2.3", "1.10.0"],
        ["2024-01-31", "?"],
    ],
)
def test_text_with_digits_can_be_labels(text):
    assert one(text).labels == {0}


@pytest.mark.parametrize(
    ("text", "is_label"),
    [
        (["0", "1", "2", "3+"], True),
        (["0.5", "1", "2 or more"], True),
        (["1", " 2", "3", ""], True),
        (["1,5", "2,5"], False),
        (["1.5", "2.5", "?"], False),
        ([*map(str, range(30)), " "], False),
        ([*map(str, range(30)), "30+"], False),
    ],
)
def test_a_few_repeated_numbers_and_words_are_labels(text, is_label):
    columns = one(text * 10)
    assert (bool(columns.labels), bool(columns.problems)) == (is_label, not is_label)
    assert not columns.notes


@pytest.mark.parametrize("n_rows", [30, 3000])
@pytest.mark.parametrize(
    ("usual", "odd", "quoted"),
    [
        ("{}.5", ["(1.1)"], "('(1.1)')"),
        ("{}", ["1,200"], "('1,200')"),
        ("{}.5", ["?", "$3"], "('$3' among '?')"),
        ("{}.5", ["", "high"], "('0.5' among 'high')"),
        ("1{:03}-01", ["01/02/2024"], "('01/02/2024')"),
    ],
)
def test_the_odd_cell_is_quoted(usual, odd, quoted, n_rows):
    text = [usual.format(row % 1000) for row in range(n_rows)]
    text[7:7] = odd
    columns = one(text)
    assert quoted in {**columns.problems, **columns.notes}[0]


@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        lambda text: np.array(text, np.dtypes.StringDType()),
        lambda text: np.array([text, text], object).T,
        pd.Series,
        pd.Categorical,
        lambda text: pd.DataFrame({"a": text, "b": text}),
        lambda text: pd.DataFrame({"a": text, "b": text}, dtype="string[python]"),
        pl.Series,
        lambda text: pl.Series(text, dtype=pl.Categorical),
        lambda text: pl.DataFrame({"a": text, "b": text}),
        lambda text: pa.array(text).dictionary_encode(),
        lambda text: pa.table({"a": text, "b": text}),
        categorical,
    ],
)
def test_labels_are_the_same_in_any_unicode_normal_form(container):
    text = ["caf\u00e9", "cafe\u0301", "cafe", "x\u00b2", "x2"]
    for codes in floats(container(text)).T:
        assert_array_equal(same_label(codes), same_label([0, 0, 1, 2, 3]))


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("unit", ["M", "D", "m", "us"])
def test_iso_dates_are_dates(unit, container):
    dates = np.datetime64("1969-11", unit) + np.array([3, 0, 500, 3], f"timedelta64[{unit}]")
    assert not one(container(dates.astype(str).tolist())).labels
    assert_array_equal(floats(container(dates.astype(str).tolist())), floats(dates))


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        (["Yes", "No", "yes "], "case or spacing ('Yes' and 'yes')"),
        (["New York", "New  York"], "'New  York'"),
        (["red", "blue", " ?"], "'?' among its labels"),
        (["1", "2", "N/A"], "'N/A' among its labels"),
        (["01/02/2024", "1/3/24"], "'01/02/2024'"),
        (["2024-01-31", "31.01.2024"], "'31.01.2024'"),
        (["2024-01-31", "2024-02-30"], "'2024-02-30'"),
        (["2024-01-31", "2024-02-01", "?"], "'2024-01-31' among '?'"),
        (["31 Jan 2024", "Feb 1, 2024", "2-Feb-24"], "'31 Jan 2024'"),
        (["9:30 AM", "14:05"], "'9:30 AM'"),
    ],
)
def test_doubtful_labels_are_scored_with_a_note_unless_marked(text, quoted):
    table = pd.DataFrame({"fine": "a", "doubtful": text * 3})
    assert one(table).labels == {0, 1}
    assert one(table).notes.keys() == {1}
    assert quoted in one(table).notes[1]
    assert not one(categorical(table, "doubtful")).notes


@pytest.mark.parametrize(
    "text",
    [["+", "-"], ["None", "Brick", "unknown"], ["May", "June"], ["2012-13", "2013-14"], ["1.2.10"]],
)
def test_ordinary_labels_get_no_note(text):
    assert one(text * 3).labels
    assert not one(text * 3).notes


def test_only_the_categories_in_use_are_judged():
    assert one(pd.Categorical(["a", "A"])).notes
    assert not one(pd.Categorical(["a", "b"], ["A", "a", "b", "?"])).notes


def test_dates_that_never_repeat_and_are_not_iso_are_a_problem():
    assert "'01/02/2024'" in one(["01/02/2024", "02/02/2024"]).problems[0]


@pytest.mark.parametrize(
    "container",
    [
        pd.DataFrame,
        lambda table: pd.DataFrame(table, dtype=object),
        lambda table: pd.DataFrame(table).convert_dtypes(dtype_backend="pyarrow"),
        lambda table: pd.DataFrame(table).astype({"a": "string[python]", "b": "category"}),
        lambda table: np.array(list(table.values()), object).T,
        pl.DataFrame,
        pa.table,
    ],
)
def test_text_read_together_equals_text_read_alone(container):
    cells = [
        ["x", "y", None],
        ["y", "X", "z"],
        [0.5, 1.5, 2.5],
        ["x", "X", "y"],
        ["x ", "x", ""],
        ["1,5", "2", "3"],
        ["2024-01-31", "2024-01-01", None],
        ["1", "2", "3+"],
        [None, None, "x"],
    ]
    table = {name: column * 4 for name, column in zip("abcdefghi", cells, strict=True)}
    together, alone = one(container(table)), one(table)
    for field in ("labels", "problems", "notes"):
        assert getattr(together, field) == getattr(alone, field)
    order = np.arange(len(cells))[::-1]
    for ours, theirs in zip(*(c.values(order, True).T for c in (together, alone)), strict=True):
        assert_array_equal(same_label(ours), same_label(theirs))


@pytest.mark.parametrize("container", [lambda rows: rows, pd.DataFrame])
def test_a_bad_column_leaves_the_others_alone(container):
    rows = [
        [1.5, "a", True, [1], 1j, "1,5", 3, dt.date(2020, 1, 1)],
        [2.5, "b", False, [2, 3], 2j, "2,5", "?", 4],
    ]
    columns = one(container(rows))
    assert columns.labels == {1, 2}
    causes = {3: "nested", 4: "complex", 5: "as text", 6: "'3' among '?'", 7: "dates and numbers"}
    assert columns.problems.keys() == causes.keys()
    assert all(cause in columns.problems[column] for column, cause in causes.items())
    values = columns.values(ALL, True)
    assert_array_equal(values[:, 0], [1.5, 2.5])
    assert_array_equal(np.isnan(values).all(axis=0), np.arange(8) >= 3)
    assert one(categorical(container(rows))).problems.keys() == {3, 4}


@pytest.mark.parametrize("container", [dict, pl.DataFrame, pa.table])
def test_a_column_of_lists_is_a_problem(container):
    (columns,) = read(x=container({"a": [1, 2], "b": [[1, 2], [3, 4]]}))
    assert list(columns.problems) == [1]
    assert_array_equal(columns.values(ALL, True), [[1, NAN], [2, NAN]])


STEPS = [3, 0, 1, 7]


@pytest.mark.parametrize(
    ("data", "step"),
    [
        (np.array(STEPS) - BIG, 1),
        (np.array(STEPS, ">u8") + np.uint64(2**64 - 8), 1),
        ([10**30 + step for step in STEPS], 1),
        ([Decimal(1) + Decimal("1e-25") * step for step in STEPS], 1e-25),
        (1 + np.array(STEPS, "g") * np.finfo("g").eps, float(np.finfo("g").eps)),
        ((np.array(STEPS) + BIG).astype("M8[ns]"), 1e-9),
        ([pd.Timestamp(BIG + step) for step in STEPS], 1e-9),
        (pl.Series(STEPS).cast(pl.Time), 1e-9),
        (pa.array(STEPS, pa.time64("ns")), 1e-9),
        (pd.DataFrame({"big": np.array(STEPS) + BIG, "other": 0.5}), 1),
        (pd.DataFrame({"big": np.array(STEPS) + BIG}, dtype="Int64"), 1),
        (pl.DataFrame({"big": np.array(STEPS) + BIG, "other": 0.5}), 1),
        ([[BIG + step, 0.5] for step in STEPS], 1),
        (sparse.csr_array(np.array(STEPS)[:, None] + BIG), 1),
    ],
)
def test_fine_differences_survive(data, step):
    values = floats(data)[:, 0]
    assert_allclose((values - values.min()) / step, STEPS)


@pytest.mark.parametrize("far", [2**63 - 2, 10**40, 10**400])
def test_values_too_far_apart_to_shift_stay_distinct(far):
    data = [far + 1, -far, None, 0, far, -far - 1]
    for values in (floats(data, ordinal=True), floats(categorical(data))):
        assert np.isnan(values[2])
        assert (np.diff(values[[5, 1, 3, 4, 0], 0]) > 0).all()


def test_a_fill_value_does_not_blur_big_integers():
    values = floats(np.array([-BIG, BIG, BIG + 1, BIG + 2]))[:, 0]
    assert_array_equal(np.diff(values), [2.0 * BIG, 1, 1])


@pytest.mark.parametrize(
    ("picked", "labels"),
    [
        (None, {0, 1, 2}),
        ("age", {0, 2}),
        (0, {1}),
        ([-1, 1], {1, 2}),
        (np.array([True, False, False]), {0}),
        ([], set()),
    ],
)
def test_categorical_picks_by_name_then_position(picked, labels):
    frame = pd.DataFrame(TABLE, columns=["age", 0, "age"])
    columns = one(categorical(frame, picked))
    assert columns.labels == labels
    assert columns.names is frame.columns
    assert columns.index is frame.index
    assert_array_equal(columns.values(ALL, False), TABLE)


def test_columns_are_described_by_name_or_position():
    assert one(TABLE).describe(2) == "column 2 of X"
    assert one(pd.DataFrame(TABLE, columns=[7, 8, 9])).describe(2) == "column 9 of X"
    assert one(pl.DataFrame(by_name(TABLE))).describe(2) == "column 'c' of X"
    assert one(pd.Series([1], name="age")).names == ["age"]


@pytest.mark.parametrize(
    "index", [list("abcd"), pd.MultiIndex.from_product([[0, 1], [1, 2]]), pd.interval_range(0, 4)]
)
def test_pandas_arguments_are_aligned(index):
    frame = pd.DataFrame(TABLE, index=index)
    shuffled = frame.iloc[[2, 0, 3, 1]]
    mixed = {"a": shuffled[0], "b": frame[1], "c": frame[2]}
    for columns in read(plain=TABLE, x=frame, y=shuffled, z=categorical(shuffled), w=mixed):
        assert_array_equal(columns.values(ALL, True), TABLE)


def test_xarray_arguments_are_aligned():
    array = xr.DataArray(TABLE, {"time": [10, 20, 30, 40], "site": list("abc")})
    back = array[::-1]
    for columns in read(x=array, y=back, z=categorical(back.T), w=back.to_dataset("site")):
        assert_array_equal(columns.values(ALL, True), TABLE)
        assert list(columns.names) == list("abc")
    for columns in read(x=array.T, y=array[::-1, 0], z=array[:, 0].to_series()[::-1]):
        assert_array_equal(columns.values(slice(1), True), TABLE[:, :1])
    with pytest.raises(ValueError, match="10 is only in x"):
        read(x=array[:3], y=array[1:])


@pytest.mark.parametrize("container", [xr.Dataset, dict, lambda d: categorical(xr.Dataset(d), [])])
def test_the_arrays_in_a_dataset_are_transposed_too(container):
    array = xr.DataArray(TABLE, {"time": [10, 20, 30, 40], "channel": list("abc")})
    vector, series = array[::-1].T, array.isel(channel=0, drop=True)
    _, table = read(y=series, X=container({"eeg": vector}))
    assert (table.names, table.n_variables) == (["eeg"], 1)
    assert_array_equal(table.values(ALL, True), TABLE)
    (table,) = read(X=container({"eeg": array.T, "pulse": series}))
    assert_array_equal(table.values(np.array(table.columns_of(0)), True), TABLE)


def test_a_dask_frame_keeps_its_names_and_categories():
    frame = pd.DataFrame({"shop": pd.Categorical([7, 8, 7]), "price": [1.0, 2.0, 3.0]})
    columns = one(dd.from_pandas(frame, 2))
    assert (list(columns.names), columns.labels) == (["shop", "price"], {0})


@pytest.mark.parametrize("listed", [range(10**12), itertools.count()])
def test_categorical_refuses_endless_lists_of_columns(listed):
    with pytest.raises(ValueError, match="at most 4,194,304 columns"):
        categorical(TABLE, listed)


def test_other_index_mismatches_are_refused():
    repeated = pd.Series([1, 2, 3], index=[0, 0, 1])
    read(x=repeated, y=repeated.copy())
    with pytest.raises(ValueError, match=r"x and y .* repeated labels.*to_numpy"):
        read(x=repeated, y=repeated[::-1])
    with pytest.raises(ValueError, match=r"0 is only in x.*to_numpy"):
        read(x=pd.Series([1, 2]), y=pd.Series([1, 2], index=[1, 2]))


def test_row_counts_must_agree():
    with pytest.raises(ValueError, match="x has 2 rows but given has 3"):
        read(x=[1, 2], y=[1, 2], given=[1, 2, 3])
    with pytest.raises(ValueError, match="column 'a' of X has 2 rows but column 'b' of X has 1"):
        one({"a": [1, 2], "b": [1]})


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (np.array([[1j]]), TypeError, "complex"),
        (pd.Series([1j]), TypeError, "complex"),
        (sparse.csr_array([[1j]]), TypeError, "complex"),
        ([], ValueError, "empty"),
        ({}, ValueError, "empty"),
        (pd.DataFrame(index=[0]), ValueError, "empty"),
        (np.array(1.0), ValueError, r"shape \(\)"),
        (np.zeros((2, 2, 2, 2)), ValueError, r"shape \(2, 2, 2, 2\)"),
        (np.zeros((2, 2, 0)), ValueError, "empty"),
        ([[[1], [2]]], ValueError, r"shape \(1, 2, 1\)"),
        ([[1, 2], [3]], ValueError, "ragged"),
        ([np.ones(2), np.ones((2, 2))], ValueError, "ragged"),
        ([1, [2, 3]], TypeError, "nested"),
        (1.5, TypeError, "1.5"),
        ("age", TypeError, "'age'"),
        (None, TypeError, "None"),
        ({1, 2}, TypeError, "set"),
        ((i for i in range(3)), TypeError, "generator"),
        (pl.LazyFrame({"a": [1]}), TypeError, "collect"),
        (categorical(TABLE, "age"), ValueError, "no column 'age'"),
        (categorical(TABLE, 3), ValueError, "no column 3"),
        (categorical(TABLE, [True]), ValueError, "mask"),
        (np.broadcast_to("a", 2**31 - 2**16 + 1), ValueError, "at most"),
        (range(2**31), ValueError, "at most"),
        (sparse.coo_array((2**31, 2)), ValueError, "at most"),
    ],
)
def test_refusals_name_the_argument_and_the_cause(data, error, message):
    with pytest.raises(error, match=f"^X .*{message}"):
        one(data)


def test_sparse_duplicates_are_summed_without_touching_the_matrix():
    matrix = sparse.csc_array(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3, 3]), shape=(2, 2))
    for selection in (ALL, slice(0, 1), np.array([0])):
        assert_array_equal(one(matrix).values(selection, True)[:, 0], [2, 5])
    assert_array_equal(matrix.data, [1, 2, 4])
    assert_array_equal(matrix.indices, [1, 0, 1])


def test_sparse_matrices_are_made_dense_only_where_asked():
    matrix = sparse.eye_array(10_000, format="csr")
    tracemalloc.start()
    columns = one(categorical(matrix, [6]))
    values = columns.values(slice(5, 8), False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert columns.sparse
    assert_array_equal(values[5:8], np.eye(3))
    assert peak < 10_000_000


def test_masked_cells_are_not_overwritten():
    data = np.ma.array([1.0, 2.0], mask=[0, 1])
    floats(data)
    assert_array_equal(data.data, [1, 2])


def test_optional_libraries_are_not_imported():
    script = """
import sys
from ksgmi._input import read
read(x=[1, None], y={"a": ["b", "c"]})
assert not {"pandas", "polars", "pyarrow", "narwhals"} & sys.modules.keys()
"""
    # -P: use the installed package even when run from a checkout.
    subprocess.run([sys.executable, "-P", "-c", script], check=True)
