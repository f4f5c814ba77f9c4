"""Another Cython package, built against the installed .pxd, gets what Python callers get."""

import math
import os
import subprocess
import sysconfig
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import ksgmi

SOURCE = Path(__file__).with_name("consumer")


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    build = tmp_path_factory.mktemp("consumer")
    environment = os.environ | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        # Cython looks for .pxd files on sys.path, where an editable install puts none.
        "PYTHONPATH": str(Path(ksgmi.__file__).parents[1]),
        # Compilers are slow under a sanitizer's runtime.
        "LD_PRELOAD": "",
    }
    for command in ["setup", build, SOURCE], ["compile", "-C", build]:
        meson = subprocess.run(["meson", *command], env=environment, capture_output=True, text=True)
        assert meson.returncode == 0, meson.stdout + meson.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(build)
        return import_module("consumer")


@pytest.fixture
def table(rng):
    return rng.normal(size=(3000, 6)).cumsum(axis=1)


@pytest.mark.parametrize("n_threads", [1, 4])
def test_scores_from_a_parallel_loop(consumer, rng, n_threads):
    y = rng.normal(size=2000)
    X = np.asfortranarray(y[:, None] + rng.normal(size=(2000, 60)))
    X[:, ::3] = X[:, ::3].round(1)
    X[::7, ::4] = np.nan
    expected = ksgmi.mutual_info_scores(X, y, k=5, duplicates="keep")
    np.testing.assert_array_equal(consumer.scores(X, y, 5, n_threads), expected)


@pytest.mark.parametrize(
    "options",
    [{}, {"k": 20}, {"algorithm": 2}, {"scale": "standard"}, {"scale": None}, {"theiler": 9}],
    ids=str,
)
@pytest.mark.parametrize("width", [1, 2])
def test_options_mean_the_same(consumer, table, options, width):
    x, y = table[:, :width], table[:, 2:3]
    assert consumer.estimate(x, y, **options) == ("OK", ksgmi.mutual_info(x, y, **options))


def test_euclidean_norm(consumer, table):
    x, y = table[:, :3], table[:, 3:]
    assert consumer.estimate(x, y, euclidean=True)[1] == ksgmi.mutual_info(x, y, norm="euclidean")


@pytest.mark.parametrize("n_threads", [1, 2, 2**40])
def test_condition_on_any_thread_count(consumer, table, n_threads):
    x, y, z = table[:, :1], table[:, 1:2], table[:, 2:4]
    assert consumer.estimate(x, y, z, n_threads=n_threads)[1] == ksgmi.mutual_info(x, y, given=z)


@pytest.mark.parametrize("arrange", [np.asfortranarray, np.flipud, np.fliplr])
def test_any_strides(consumer, table, arrange):
    x, y = np.hsplit(arrange(table), 2)
    assert consumer.estimate(x, y)[1] == ksgmi.mutual_info(x.copy(), y.copy())


def test_labels(consumer, table):
    x, classes = table[:, :1], table[:, 1:2].round() % 5
    expected = ksgmi.mutual_info(x, ksgmi.categorical(classes))
    assert consumer.estimate(x, classes, y_is_label=True)[1] == expected


def test_repeated_records_are_kept(consumer, table):
    x, y = np.hsplit(np.tile(table[:, :2], (2, 1)), 2)
    assert consumer.estimate(x, y)[1] == ksgmi.mutual_info(x, y, duplicates="keep")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ({"k": 0}, "INVALID_ARGUMENT"),
        ({"algorithm": 3}, "INVALID_ARGUMENT"),
        ({"given": np.ones((10, 0))}, "INVALID_ARGUMENT"),
        ({"scale": "unknown"}, "INVALID_ARGUMENT"),
        ({"theiler": -1}, "INVALID_ARGUMENT"),
        ({"n_threads": 0}, "INVALID_ARGUMENT"),
        ({"n_rows": -1}, "INVALID_ARGUMENT"),
        ({"n_rows": 2**31}, "INVALID_ARGUMENT"),
        ({"n_rows": 0}, "TOO_FEW_ROWS"),
        ({"k": 10}, "TOO_FEW_ROWS"),
        ({"theiler": 2**62}, "TOO_FEW_ROWS"),
        ({"given": np.full((10, 1), np.nan)}, "TOO_FEW_ROWS"),
        ({"given": np.full((10, 1), np.inf), "scale": "standard"}, "INFINITE_VALUE"),
    ],
)
def test_failures_give_a_status_and_nan(consumer, table, arguments, status):
    outcome, value = consumer.estimate(table[:10, :1], table[:10, 1:2], **arguments)
    assert outcome == status
    assert math.isnan(value)


def test_null_pointers_are_refused(consumer):
    assert consumer.statuses_with_null_pointers() == {"INVALID_ARGUMENT"}
