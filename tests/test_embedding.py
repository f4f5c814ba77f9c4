"""Importing and calling ksgmi leaves the program around it as it was."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from isolation import on_linux, run_python
from threadpoolctl import threadpool_info, threadpool_limits

import ksgmi

CALLS = """
import numpy as np, ksgmi

X = np.random.default_rng(0).normal(size=(2000, 4))
x, y, z = X.T[:3]
ksgmi.mutual_info(x, y.round(1), given=z, n_threads=2)
ksgmi.mutual_info_matrix(X, n_threads=2)
ksgmi.entropy(X)
ksgmi.independence_test(x, y, permutations=19)
ksgmi.confidence_interval(x, y)
ksgmi.select_features(X, x + y, 2)
"""

GLOBAL_STATE = """
import ctypes, gc, logging, os, pickle, random, signal, sys, threading, warnings
import numpy as np, scipy.special, scipy.spatial  # SciPy adds warning filters as it loads

def global_state():
    return {
        "environment": dict(os.environ),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "blocked signals": os.name == "posix" and signal.pthread_sigmask(signal.SIG_BLOCK, []),
        "warning filters": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "random": (random.getstate(), pickle.dumps(np.random.get_state())),
        "float errors": (np.geterr(), scipy.special.geterr()),
        "printing": np.get_printoptions(),
        "subnormals": str(sys.float_info.min / 4),
        "interpreter": (list(sys.path), sys.getrecursionlimit(), gc.isenabled(), sys.excepthook),
        "threads": threading.enumerate(),
    }
"""

FORK_UNDER_OLD_LIBGOMP = """
import ctypes, os
runtime = ctypes.CDLL({library!r}, ctypes.RTLD_GLOBAL)
assert not hasattr(runtime, "omp_pause_resource_all")
import numpy as np, ksgmi

X = np.random.default_rng(0).normal(size=(2000, 8))
expected = ksgmi.mutual_info_matrix(X, n_threads=1)
{start_threads}
child = os.fork()
np.testing.assert_array_equal(ksgmi.mutual_info_matrix(X, n_threads=2), expected)
assert not child or os.waitpid(child, 0)[1] == 0
"""


@pytest.fixture(scope="module")
def old_libgomp(tmp_path_factory):
    """A copy of ksgmi's libgomp without OpenMP 5, like the one that PyTorch 2.6 brings."""
    _, maps = run_python("import ksgmi; print(open('/proc/self/maps').read())")
    paths = [word for word in maps.split() if "/libgomp" in word]
    if not paths:
        pytest.skip("built without libgomp")
    code = Path(paths[0]).read_bytes()
    library = tmp_path_factory.mktemp("old") / "libgomp.so.1"
    library.write_bytes(code.replace(b"OMP_5.", b"OMP_X.").replace(b"omp_pause_", b"omp_XXXXX_"))
    return str(library)


@on_linux
@pytest.mark.parametrize(
    "start_threads",
    [
        "ksgmi.mutual_info_matrix(X, n_threads=2)",
        "runtime.GOMP_parallel(runtime.omp_get_thread_num, None, 2, 0)",
    ],
    ids=["ksgmi's threads", "another library's threads"],
)
def test_import_and_fork_work_after_an_old_libgomp_is_loaded(old_libgomp, start_threads):
    source = FORK_UNDER_OLD_LIBGOMP.format(library=old_libgomp, start_threads=start_threads)
    assert run_python(source, "-W", "ignore:This process") == (0, "")


def test_no_global_state_changes_and_nothing_is_printed():
    report = "print([name for name, value in global_state().items() if value != before[name]])"
    assert run_python(f"{GLOBAL_STATE}\nbefore = global_state()\n{CALLS}\n{report}") == (0, "[]\n")


def test_n_threads_does_not_outlast_its_call():
    before = ksgmi._platform.openmp_limit()
    ksgmi.mutual_info(range(50_000), range(50_000), n_threads=before + 1)
    assert ksgmi._platform.openmp_limit() == before


@pytest.mark.skipif(not hasattr(sys, "get_lazy_imports"), reason="this Python imports eagerly")
def test_arrays_need_no_heavy_package():
    status, output = run_python(f"{CALLS}\nimport sys; print(*sys.modules)")
    heavy = {"dask", "matplotlib", "narwhals", "pandas", "polars", "scipy.stats", "sklearn", "tqdm"}
    assert status == 0, output
    assert heavy.intersection(output.split()) == set()


def test_help_needs_no_optional_package():
    optional = ["causallearn", "matplotlib", "sklearn", "tigramite"]
    hide = f"import pydoc, sys; sys.modules.update(dict.fromkeys({optional})); import ksgmi.causal"
    assert run_python(f"{hide}; pydoc.render_doc(ksgmi); pydoc.render_doc(ksgmi.causal)") == (0, "")


def test_the_source_folder_explains_its_missing_kernel(tmp_path):
    compiled = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    package = Path(ksgmi.__file__).parent
    # The default way of copying needs a function that Wine lacks.
    shutil.copytree(package, tmp_path / "ksgmi", ignore=compiled, copy_function=shutil.copyfile)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    _, output = run_python("import ksgmi", "-S", PYTHONPATH=path)
    assert f"ImportError: ksgmi was imported from {tmp_path / 'ksgmi'}, which has no" in output


def test_the_environment_picks_a_variant():
    source = "import ksgmi; ksgmi.show_config(); print(ksgmi._base.backend.core.__name__)"
    _, output = run_python(source, KSGMI_VARIANT="baseline")
    assert ["variant", "baseline"] in map(str.split, output.splitlines())
    assert output.endswith("ksgmi._core_baseline\n")
    _, output = run_python(source, KSGMI_VARIANT="quantum")
    assert "ImportError: KSGMI_VARIANT is 'quantum', but this CPU runs ('baseline'" in output


def test_show_config_refuses_an_unknown_mode():
    with pytest.raises(ValueError, match="mode must be 'stdout' or 'dicts', not 'json'"):
        ksgmi.show_config("json")


def test_scoring_on_two_threads_leaves_the_hosts_limits_alone(rng):
    def limits():
        return [library["num_threads"] for library in threadpool_info()]

    def score(x):
        before = limits()
        ksgmi.mutual_info(x, x + rng.normal(size=x.shape), k="auto")
        return limits() == before

    with threadpool_limits(2), ThreadPoolExecutor(2) as executor:
        before = limits()
        assert all(executor.map(score, rng.normal(size=(6, 200, 2))))
        assert limits() == before
