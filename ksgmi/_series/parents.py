"""Choosing the lagged series that drive one target, and pruning the indirect ones."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._inference.links import score_and_pvalue
from .._input import categorical
from .._runtime.options import Settings
from .._selection import select_features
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
    options: dict[str, Any] = {
        "k": "auto" if settings.auto_k else settings.k,
        "scale": settings.scale,
        "norm": settings.norm,
        "nan_policy": settings.nan_policy,
        "duplicates": "keep",
        "rng": np.random.default_rng(seed),
        "n_threads": settings.n_threads,
        "progress": False,
    }
    # What its past leaves of the target is close to white noise, so its rows can be permuted.
    both = side_by_side([target, given])
    both, task, _ = with_innovations(
        both, np.arange(len(both.raw), dtype=np.int32)[None], len(given.raw), settings
    )
    y = _as_input(both.columns(task[0, : len(target.raw)]))
    table = dict(enumerate(map(_as_input, sources)))
    chosen = select_features(
        table, y, given=_as_input(given), alpha=alpha, **options
    ).positions.tolist()

    level = alpha / max(len(chosen), 1)
    while True:
        tests = {}
        for source in chosen:
            others = side_by_side([given, *(sources[each] for each in chosen if each != source)])
            tests[source] = score_and_pvalue(table[source], y, _as_input(others), **options)
        failed = [source for source in chosen if not tests[source][1] <= level]
        if not failed:
            return tests
        chosen.remove(max(failed, key=lambda source: tests[source][1]))


def _as_input(series: Series) -> Any:
    return categorical(series.raw.T, series.is_label)
