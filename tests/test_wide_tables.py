"""`top_pairs` and `out=`, for tables whose matrix is too large to hold."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import gaussian, mixed

import ksgmi
from ksgmi._measures import batch
from ksgmi._runner import planning


@contextmanager
def allocating_less_than(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("n", [1, 7, 100, 435, 1000])
@pytest.mark.parametrize("given", [None, np.arange(40) % 2])
def test_top_pairs_are_the_best_of_the_matrix_with_ties_in_column_order(rng, n, given, monkeypatch):
    X = gaussian(rng, 40, 10)[:, rng.integers(0, 10, 30)]
    first, second = np.triu_indices(30, 1)
    scores = ksgmi.mutual_info_matrix(X, given=given)[first, second]
    best = np.argsort(-scores, kind="stable")[:n]

    monkeypatch.setattr(planning, "MOST_TASKS", 16)
    top = ksgmi.top_pairs(X, n, given=given)
    assert_array_equal(
        [top.first, top.second, top.scores], [first[best], second[best], scores[best]]
    )


def test_top_pairs_keep_names_and_print_as_a_table(rng):
    X = mixed(rng, 300)
    top = ksgmi.top_pairs(pd.DataFrame(X | {"twin": -X["skewed"]}), 35)
    assert len(top) == 35
    assert top.to_frame().iloc[0].to_dict() == {
        "first": "skewed",
        "second": "twin",
        "score": ksgmi.mutual_info(X["skewed"], -X["skewed"]),
    }
    heading, best, *_, last = repr(top).splitlines()
    assert heading.split() == ["first", "second", "score"]
    assert best.split() == ["skewed", "twin", f"{top.scores[0]:.4f}"]
    assert last == "... and 5 more rows"


@pytest.mark.parametrize("table", [gaussian, lambda rng, n, d: np.ones((n, d))])
def test_top_pairs_never_hold_the_matrix(rng, table, monkeypatch):
    X = table(rng, 8, 1000)
    monkeypatch.setattr(planning, "MOST_TASKS", 4096)
    with allocating_less_than(1000**2):
        ksgmi.top_pairs(X, 10)


@pytest.mark.parametrize("dtype", ["f8", "f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_out_is_filled_and_returned(rng, dtype, order):
    X = pd.DataFrame(mixed(rng, 100))
    for Y in (None, X.iloc[:, :3]):
        expected = ksgmi.mutual_info_matrix(X, Y).to_numpy()
        out = np.full(expected.shape, np.nan, dtype, order)
        assert ksgmi.mutual_info_matrix(X, Y, out=out) is out
        assert_array_equal(out, expected.astype(dtype))


def test_a_memory_map_is_filled_without_a_copy_in_memory(rng, tmp_path, monkeypatch):
    X = gaussian(rng, 8, 1000)
    out = np.lib.format.open_memmap(tmp_path / "mi.npy", "w+", np.float32, (1000, 1000))
    monkeypatch.setattr(planning, "MOST_TASKS", 4096)
    with allocating_less_than(1000**2):
        ksgmi.mutual_info_matrix(X, out=out)
    out.flush()
    assert_array_equal(np.load(tmp_path / "mi.npy"), ksgmi.mutual_info_matrix(X).astype("f4"))


def test_a_matrix_that_cannot_fit_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"10,000,000 by 10,000,000 .* out=.*ksgmi\.top_pairs"):
        ksgmi.mutual_info_matrix(np.broadcast_to(0.0, (5, 10**7)))


def test_out_need_not_fit_in_memory(rng, monkeypatch):
    X = gaussian(rng, 20, 3)
    expected = ksgmi.mutual_info_matrix(X)
    monkeypatch.setattr(batch, "total_memory", lambda: 10)
    assert_array_equal(ksgmi.mutual_info_matrix(X, out=np.empty((3, 3))), expected)


@pytest.mark.parametrize(
    ("make_out", "error", "message"),
    [
        (lambda X: np.empty((5, 4)), ValueError, r"out must have shape \(5, 5\), not \(5, 4\)"),
        (
            lambda X: np.empty((5, 5), int),
            TypeError,
            "out must be a NumPy array of floats, not int",
        ),
        (lambda X: X.tolist(), TypeError, "out must be a NumPy array of floats, not list"),
        (lambda X: np.broadcast_to(0.0, (5, 5)), ValueError, "out is read-only"),
        (lambda X: X.T, ValueError, "out shares memory with the data"),
    ],
)
def test_unsuitable_out(rng, make_out, error, message):
    X = gaussian(rng, 5, 5)
    with pytest.raises(error, match=message):
        ksgmi.mutual_info_matrix(X, out=make_out(X))
