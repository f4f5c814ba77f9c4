"""Choosing among delayed series for what they tell of a target."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Rows
from .._base.options import Settings
from .._data.screening import screen
from .._data.targets import read_features
from .._input import categorical
from .._models.series import Series
from .._selection.scorer import Scorer
from .._selection.search import Search
from .embedding import Delayed, embed


class Candidates(NamedTuple):
    """All that one search needs, so that it can be sent to an executor."""

    sources: list[Delayed]
    target: Series
    given: list[Delayed]
    steps: Rows
    alpha: float
    seed: int

    def scorer(self, settings: Settings, sources: Sequence[Delayed]) -> Scorer:
        """With some sources as the features, on the steps that all the candidates have."""

        def as_input(*parts: Delayed) -> Any:
            series = embed(parts, self.steps)
            return categorical(series.raw.T, series.is_label)

        settings = settings._replace(
            duplicates="keep", progress=False, theiler=0, auto_theiler=False
        )
        table, y = dict(enumerate(map(as_input, sources))), as_input(Delayed(self.target, 0))
        dataset = read_features(settings, table, y, given=as_input(*self.given))
        return Scorer(screen(dataset), "shift", np.random.default_rng(self.seed))


def find_parents(settings: Settings, candidates: Candidates) -> dict[int, float]:
    """The p-value of each source that matters given the others, by its position.

    Forward steps choose some, and those that the later ones make needless are dropped again.
    """
    scorer = candidates.scorer(settings, candidates.sources)
    steps = takewhile(lambda pick: pick.pvalue <= candidates.alpha, Search(scorer).picks(False))
    chosen = [pick.feature for pick in steps]
    level, given = candidates.alpha / max(len(chosen), 1), scorer.dataset.spans["given"]
    while True:
        pvalues = {
            source: scorer.pvalue(source, [*given, *set(chosen) - {source}], level)
            for source in chosen
        }
        if all(pvalue <= level for pvalue in pvalues.values()):
            return pvalues
        chosen.remove(max(chosen, key=pvalues.__getitem__))
