"""What a series' own past holds: a few steps, and the forecast from a long stretch of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.options import Settings, check_auto, check_integer
from .._models.autoregression import forecast, trend
from .._models.series import Series
from .._models.variable import Variable, complete_rows_of
from .embedding import Delayed, Recording, check_history
from .parents import Candidates, find_parents

# Steps up to this one are tried for what they add to a forecast, as in a nonlinear feedback.
FARTHEST_STEP = 10
STEP_LEVEL = 0.001
# Trends and seasons are what a series' past still predicts from this many steps back.
DISTANT = 10
MOST_FORECAST_CLASSES = 3


class History(NamedTuple):
    steps: list[int]
    """How far back each of the past values lies."""
    summaries: list[Delayed]
    """Of the longer past; only under "auto"."""

    @classmethod
    def of(cls, recording: Recording, series: Series, history: int | str, delay: int) -> History:
        delay = check_integer("delay", delay, 1)
        if isinstance(history, str) and check_auto("history", history):
            summaries = long_past(recording, series)
            return cls(_telling_steps(recording, series, summaries, delay), summaries)
        return cls(list(range(1, delay * check_history("history", history) + 1, delay)), [])

    @property
    def reach(self) -> int:
        return max(self.steps + [part.delay for part in self.summaries])

    def parts(self, *series: Series) -> list[Delayed]:
        """The past of the series that this is the history of, and the same steps of any others."""
        return [*(Delayed(each, step) for each in series for step in self.steps), *self.summaries]


def long_past(recording: Recording, series: Series) -> list[Delayed]:
    """The level of each trial, and forecasts where more than the last step tells something."""
    parts = []
    if len(recording.lengths) > 1:
        parts.append(Delayed(Series.derived(recording.trials[None], is_label=True), 0))
    for values in _as_numbers(series, recording.dataset.settings):
        if (found := forecast(values, recording.lengths, known=1)) is not None:
            # Held at the earliest step that it needs, so that steps without such a past go.
            parts.append(
                Delayed(Series.derived(np.roll(found.values, -found.reach)[None]), found.reach)
            )
    return parts


def _telling_steps(
    recording: Recording, series: Series, known: list[Delayed], delay: int
) -> list[int]:
    """The last step, and those earlier ones that clearly add to it and to what is `known`."""
    reach = min(FARTHEST_STEP * delay, int(recording.lengths.max()) // 2)
    sources = [Delayed(series, step) for step in range(1 + delay, reach + 1, delay)]
    known = [Delayed(series, 1), *known]
    steps, settings = recording.steps_for(sources + known), recording.dataset.settings
    if not sources or len(steps) <= 10 * settings.k:
        return [1]
    found = find_parents(settings, Candidates(sources, series, known, steps, STEP_LEVEL, 0))
    return sorted([1, *(sources[place].delay for place in found)])


def without_trend(recording: Recording, series: Series) -> Series:
    """A source less its trend and seasons, or itself if it has none.

    However long the target's past, it leaves those a little uncertain, and any other series that
    has them would tell the rest. That is information, but no link.
    """
    columns = list(_as_numbers(series, recording.dataset.settings))
    found = [forecast(values, recording.lengths, DISTANT) for values in columns]
    if not any(found):
        return series
    trends = [0 if each is None else each.values for each in found]
    return Series.derived(np.array([v - trend for v, trend in zip(columns, trends, strict=True)]))


def evoked_response(recording: Recording, series: Series, history: int) -> list[Delayed]:
    """What time alone predicts: the mean of the other trials at each step and some before it."""
    if len(recording.lengths) == 1:
        # A slight trend under much noise shows better in a cubic than in any autoregression. One
        # that leaves slow errors is only the path that a random walk happened to take.
        return [
            Delayed(Series.derived(fitted[None]), 0)
            for values in _as_numbers(series, recording.dataset.settings)
            if (fitted := trend(values)) is not None
            and forecast(values - fitted, recording.lengths, DISTANT) is None
        ]
    means, ages = np.empty_like(series.scaled), recording.ages
    for mean, values in zip(means, series.scaled, strict=True):
        present = ~np.isnan(values)
        centred = np.where(present, values - values[present].mean(), 0)
        n_others = np.bincount(ages, present)[ages] - present
        mean[:] = (np.bincount(ages, centred)[ages] - centred) / n_others.clip(1)
    return [Delayed(Series.derived(means), step) for step in range(history + 1)]


def _as_numbers(series: Series, settings: Settings) -> Iterator[Floats]:
    """Each column in the form that suits a regression, or marks for its commonest classes."""
    table = series.raw_table(settings._replace(scale="normal", nan_policy="omit"))
    for column in range(table.n_columns):
        if len(rows := complete_rows_of(table, [column])):
            variable = Variable.read(table, [column], rows)
            forms = variable.coordinates[0], *variable.indicators(MOST_FORECAST_CLASSES)
            for present in np.hstack(forms).T:
                values = np.full(table.n_rows, np.nan)
                values[rows] = present
                yield values
