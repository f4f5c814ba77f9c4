"""The test that a search for a network repeats many times."""

import math
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.options import Settings
from .._data.dataset import read
from .._data.failures import refuse
from .._data.screening import complete_rows, screen
from .._runner.running import Job, run
from .null import settle
from .pooling import pooled_null

PERMUTATIONS = 199


class LinkTest:
    """I(x; y | given) in `nats`, and on request its p-value.

    Unlike `independence_test`, it fits no models to vectors, and extrapolates small p-values from
    the null's tail as a ranking does. So it is several times faster, and allows any level.
    """

    def __init__(self, settings: Settings, x: Any, y: Any, given: Any) -> None:
        self._dataset = dataset = complete_rows(screen(read(settings, x=x, y=y, given=given)))
        widths = [len(dataset.spans[name]) for name in ("x", "y", "given")]
        self._job = Job(np.arange(dataset.n_columns, dtype=np.int32)[None], widths, quick=True)
        (scored,) = run(dataset, [self._job])
        self.nats, self._evidence = float(scored.nats[0]), scored.evidence
        if math.isnan(self.nats):
            refuse(dataset)

    def permute(
        self, rng: np.random.Generator, permutations: int = PERMUTATIONS
    ) -> tuple[float, Floats]:
        """The p-value, and the nats of the permutations."""
        null = pooled_null(self._dataset, self._job, self._evidence, rng, None)
        settle([null], permutations, n_tests=1)
        return float(null.pvalues(self._evidence)[0]), null.nats
