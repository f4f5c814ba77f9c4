"""The peers that need numba, which does not run on as new a NumPy as ksgmi needs.

`make bench` gives them an environment of their own, in which `call` runs this file. They are timed
in there, so that starting Python and passing the data cost them nothing.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import cpu_timed, timer

type Array = NDArray[Any]

ENVIRONMENT = Path(__file__).parents[1] / ".venv" / "numba"
ARE_INSTALLED = (ENVIRONMENT / "ready").exists()
SKIPPED = "skipped: `make bench` installs it, with numba, in .venv/numba"

_ONE_THREAD = {f"{runtime}_NUM_THREADS": "1" for runtime in ("NUMBA", "OMP", "OPENBLAS")}


def call[Value](function: Callable[..., Value], *args: object, **kwargs: object) -> Value:
    """Call one of the functions below in the peers' environment."""
    output = subprocess.check_output(
        [ENVIRONMENT / "bin" / "python", "-E", __file__],
        input=pickle.dumps((function.__name__, args, kwargs)),
        env=os.environ | _ONE_THREAD,
    )
    return pickle.loads(output)


def hyppo_pvalues(name: str, pairs: list[tuple[Array, Array]]) -> tuple[list[float], float]:
    """The p-values of one of hyppo's tests, and the seconds for them all."""
    from hyppo import independence

    def pvalue(x: Array, y: Array) -> float:
        return float(getattr(independence, name)().test(x, y).pvalue)

    pvalue(*pairs[0])  # numba compiles on the first call
    return cpu_timed(lambda: [pvalue(x, y) for x, y in pairs])


def cmiknn_timing(x: Array, y: Array, given: Array, k: int, permutations: int) -> float:
    """The nanoseconds per row and permutation of one test by tigramite's CMIknn."""
    from tigramite.independence_tests.cmiknn import CMIknn

    test = CMIknn(knn=k, sig_samples=permutations, workers=1, seed=0)
    run = partial(test.run_test_raw, x[:, None], y[:, None], given.reshape(len(x), -1))
    run()  # numba compiles on the first call
    return timer(run, len(x), permutations)()


def cmiknn_graph(X: Array, **options: Any) -> tuple[Array, float]:
    """The graph that PCMCI finds with CMIknn, and the seconds for that."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.cmiknn import CMIknn
    from tigramite.pcmci import PCMCI

    # CMIknn's own choice of a block length fails from NumPy 2.4 on.
    pcmci = PCMCI(DataFrame(X), CMIknn(sig_blocklength=5, workers=1))
    return cpu_timed(lambda: pcmci.run_pcmci(**options)["graph"])


def has_frites() -> bool:
    return find_spec("frites") is not None


def frites_pvalues(
    studies: list[tuple[Array, Array]], permutations: int
) -> tuple[list[Array], float]:
    """For trials by channels by times, p-values from frites' clusters, and the seconds for all."""
    from frites.dataset import DatasetEphy
    from frites.workflow import WfMi

    def pvalues(data: Array, y: Array) -> Array:
        names, times = [f"{each:03}" for each in range(data.shape[1])], np.arange(data.shape[2])
        dataset = DatasetEphy([data], y=[y], roi=[names], times=times / 1000, verbose=False)
        workflow = WfMi("cc" if y.dtype.kind == "f" else "cd", "ffx", verbose=False)
        return np.asarray(workflow.fit(dataset, n_perm=permutations, n_jobs=1, random_state=0)[1]).T

    return cpu_timed(lambda: [pvalues(*each) for each in studies])


if __name__ == "__main__":
    name, args, kwargs = pickle.load(sys.stdin.buffer)
    with redirect_stdout(sys.stderr):
        result = globals()[name](*args, **kwargs)
    pickle.dump(result, sys.stdout.buffer)
