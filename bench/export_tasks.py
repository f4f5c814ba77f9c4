"""Write the 40 tasks of benchmark-mi to a folder, with the results of its MINE and CCA.

benchmark-mi needs an older NumPy than ksgmi does, so this runs in an environment of its own:

    pip install benchmark-mi jax==0.4.30 jaxlib==0.4.30 numpy==1.26.4 tensorflow-probability==0.20.1
    python bench/export_tasks.py build/tasks
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np
from bmi.benchmark import BENCHMARK_TASKS
from bmi.estimators import CCAMutualInformationEstimator, MINEEstimator

N_ROWS = 10_000


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    peers = {"CCA": CCAMutualInformationEstimator(), "MINE": MINEEstimator(verbose=False)}
    for name, task in BENCHMARK_TASKS.items():
        x, y = map(np.asarray, task.sample(N_ROWS, seed=0))
        results = {}
        for peer, estimator in peers.items():
            start = process_time()
            results[peer] = float(estimator.estimate(x, y)), process_time() - start
        np.savez(folder / f"{name}.npz", x=x, y=y, truth=task.mutual_information, **results)
        print(name, results, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
