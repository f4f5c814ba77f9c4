"""The test that a search for a network repeats many times."""

import math
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.options import Settings
from .._data.dataset import read
from .._data.failures import refuse
from .._data.jobs import Job
from .._data.screening import complete_rows, screen
from .._measures.scoring import score
from .null import settle_quickly
from .pooling import pooled_null

PERMUTATIONS = 199


class LinkTest:
    """I(x; y | given) in `nats`, and on request its p-value.

    Unlike `independence_test`, it extrapolates small p-values from the null's tail as a ranking
    does, and gives large ones only roughly. So it is faster, and allows any level.
    """

    def __init__(self, settings: Settings, x: Any, y: Any, given: Any) -> None:
        self._dataset = dataset = complete_rows(screen(read(settings, x=x, y=y, given=given)))
        self._job = Job.of(*(dataset.spans[name] for name in ("x", "y", "given")))
        scored = score(dataset, [self._job])
        self.nats, self._evidence = float(scored.nats[0]), scored.evidence
        if math.isnan(self.nats):
            refuse(dataset)

    def permute(
        self, rng: np.random.Generator, permutations: int = PERMUTATIONS
    ) -> tuple[float, Floats]:
        """The p-value, and the nats of the permutations."""
        null = pooled_null(self._dataset, self._job, self._evidence, rng)
        return settle_quickly(null, permutations), null.nats
