"""The p-values of many features against one target."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.progress import Progress
from .._data.dataset import Dataset
from .._data.jobs import Job, Scored
from .._measures.scoring import score
from .._runner.planning import column_jobs
from .null import settle
from .pooling import kinds_of, members_by_key, octaves, pooled_null
from .rearrangements import NullName
from .serial import Timeline

NOISE_QUANTILE = 0.95


class Significance(NamedTuple):
    """An entry for each feature, which is NaN if that has no score."""

    pvalues: Floats
    noise_levels: Floats
    """In nats."""
    null: NullName


def significance(
    dataset: Dataset,
    scored: Scored,
    given: Sequence[int],
    timeline: Timeline,
    permutations: int,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> Significance:
    """Of some features' scores against a dataset's y."""
    found = _by_rearranging(dataset, scored, given, timeline, permutations, rng, progress)
    features, target = scored.tasks[:, 0].tolist(), dataset.spans["y"]
    is_plain = dataset.settings.auto_k and not given and dataset.further is None
    if found.null == "permute" or not is_plain or len(target) > 1 or dataset.units:
        return found
    # Slow series have few independent rows. Their changes have many, but show only some relations.
    changes = timeline.prewhitened(features, target[0])
    jobs = (
        job._replace(quick=True)
        for job in column_jobs(changes, changes.spans["X"], changes.spans["y"])
    )
    of_changes = _by_rearranging(
        changes, score(changes, jobs), (), Timeline(changes, "shift"), permutations, rng, progress
    )
    either = np.minimum(2 * np.fmin(found.pvalues, of_changes.pvalues), 1)
    return found._replace(pvalues=np.where(np.isnan(found.pvalues), np.nan, either))


def _by_rearranging(
    dataset: Dataset,
    scored: Scored,
    given: Sequence[int],
    timeline: Timeline,
    permutations: int,
    rng: np.random.Generator,
    progress: Progress | None,
) -> Significance:
    settings, target = dataset.settings, dataset.spans["y"]
    pvalues, noise_levels = np.full((2, len(scored.nats)), np.nan)
    (usable,) = np.nonzero(~np.isnan(scored.nats))
    if not len(usable):
        return Significance(pvalues, noise_levels, "permute")
    features = scored.tasks[usable, 0].tolist()
    steps, kinds = timeline.steps(features, target), usable
    if settings.auto_k or not given:  # or else each follows the condition in its own way
        kinds = kinds_of(dataset, features, exact=not settings.auto_k)
    pools, nulls = members_by_key(kinds, octaves(steps)), []
    for members in pools:
        job = Job(scored.tasks[usable[members]], (1, len(target), len(given)), (*target, *given))
        observed = scored.evidence[usable[members]]
        nulls.append(
            pooled_null(dataset, job, observed, rng, progress, timeline, steps[members].max())
        )
    settle(nulls, permutations, len(usable))
    for members, each in zip(pools, nulls, strict=True):
        pvalues[usable[members]] = each.pvalues(each.observed)
        noise_levels[usable[members]] = each.noise_level(NOISE_QUANTILE)
    return Significance(
        pvalues, noise_levels, "shift" if timeline.rotates(steps.max()) else "permute"
    )
