"""A bar appears when asked for, or in a long interactive call, and never otherwise."""

import sys
import threading

import pytest
from isolation import run_python
from samples import gaussian

import ksgmi
from ksgmi._base import progress as _progress
from ksgmi._runner import planning

CALLS = {
    "scores": lambda X, **options: ksgmi.mutual_info_scores(X, X[:, 0], **options),
    "matrix": ksgmi.mutual_info_matrix,
    "matrix of z-scores": lambda X, **options: ksgmi.mutual_info_matrix(X, scale=None, **options),
    "two tables": lambda X, **options: ksgmi.mutual_info_matrix(X, X[:, :3], **options),
    "pairs": lambda X, **options: ksgmi.mutual_info_pairs(X, [(0, 1)] * 9, **options),
    "top_pairs": lambda X, **options: ksgmi.top_pairs(X, 1, **options),
}


@pytest.fixture
def X(rng, monkeypatch):
    """A table that takes several jobs."""
    monkeypatch.setattr(planning, "MOST_TASKS", 4)
    return gaussian(rng, 20, 9)


@pytest.mark.parametrize("name", CALLS)
def test_a_requested_bar_ends_at_its_total(X, name, capsys):
    threads = threading.enumerate()
    CALLS[name](X, progress=True)
    printed = capsys.readouterr()
    assert printed.err.split("\r")[-1].startswith("100%")
    assert not printed.out
    assert set(threading.enumerate()) <= set(threads)


@pytest.mark.parametrize(
    ("progress", "is_long", "place", "shown"),
    [
        (None, True, "terminal", True),
        (None, True, "notebook", True),
        (None, True, "log file", False),
        (None, False, "terminal", False),
        (False, True, "terminal", False),
    ],
)
def test_when_the_bar_shows(X, progress, is_long, place, shown, capsys, monkeypatch):
    monkeypatch.setattr(_progress, "QUIET_SECONDS", -1 if is_long else 3600)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    ksgmi.top_pairs(X, 1, progress=progress)
    assert ("pairs" in capsys.readouterr().err) == shown


def test_a_program_without_stderr_gets_no_bar(X, monkeypatch):
    monkeypatch.setattr(_progress, "QUIET_SECONDS", -1)
    monkeypatch.setattr(sys, "stderr", None)
    assert len(ksgmi.top_pairs(X, 1)) == 1


def test_a_bar_leaves_the_start_method_of_processes_open():
    status, output = run_python(
        "import multiprocessing, numpy, ksgmi\n"
        "ksgmi.mutual_info_matrix(numpy.random.default_rng(0).random((20, 3)), progress=True)\n"
        "multiprocessing.set_start_method('spawn')"
    )
    assert status == 0, output
