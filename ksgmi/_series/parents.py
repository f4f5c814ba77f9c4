"""Choosing the lagged series that drive one target, and pruning the indirect ones."""

from typing import Any, NamedTuple

import numpy as np

from .._base.options import Settings
from .._data.targets import read_features
from .._inference.links import LinkTest
from .._input import categorical
from .._selection.forward import select
from .innovations import with_innovations
from .series import Series, side_by_side


class Candidates(NamedTuple):
    sources: list[Series]
    target: Series
    given: Series
    alpha: float
    seed: int


def find_parents(settings: Settings, candidates: Candidates) -> dict[int, tuple[float, float]]:
    """The nats and the p-value of each source that matters given the others, by its position."""
    sources, target, given, alpha, seed = candidates
    settings, rng = (
        settings._replace(duplicates="keep", progress=False),
        np.random.default_rng(seed),
    )
    # What its past leaves of the target is close to white noise, so its rows can be permuted.
    both = side_by_side([target, given])
    both, task, _ = with_innovations(
        both, np.arange(len(both.raw), dtype=np.int32)[None], len(given.raw), settings
    )
    y = _as_input(both.columns(task[0, : len(target.raw)]))
    table = dict(enumerate(map(_as_input, sources)))
    dataset = read_features(settings, table, y, given=_as_input(given))
    chosen: list[int] = select(dataset, None, "cmi", alpha, rng)[0].positions.tolist()

    level = alpha / max(len(chosen), 1)
    while True:
        tests = {}
        for source in chosen:
            others = side_by_side([given, *(sources[each] for each in chosen if each != source)])
            test = LinkTest(settings, table[source], y, _as_input(others))
            tests[source] = test.nats, test.permute(rng)[0]
        failed = [source for source in chosen if not tests[source][1] <= level]
        if not failed:
            return tests
        chosen.remove(max(failed, key=lambda source: tests[source][1]))


def _as_input(series: Series) -> Any:
    return categorical(series.raw.T, series.is_label)
