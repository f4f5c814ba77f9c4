"""How much of its own past a series needs."""

import math
from collections.abc import Sequence

from .embedding import Delayed, Recording, past
from .series import Series
from .windows import estimate_series

LONGEST_AUTOMATIC_HISTORY = 10
# A step can matter though those before it do not, as in a delayed feedback.
STEPS_AHEAD = 4
NEIGHBOURS = 10
# Times 1 / sqrt(rows), about three standard deviations of an estimate with those neighbours.
NOISE = 0.9


def choose_history(recording: Recording, series: Series, target: Sequence[int]) -> int:
    """Extend the history for as long as one of the next few steps adds more than noise to it."""
    settings = recording.dataset.settings._replace(k=NEIGHBOURS, auto_k=True, auto_theiler=True)
    history = 1
    for delay in range(2, min(LONGEST_AUTOMATIC_HISTORY, recording.lengths.max() // 2) + 1):
        if delay > history + STEPS_AHEAD or len(recording.steps(delay)) <= NEIGHBOURS:
            break
        step, present = [Delayed(target, delay)], [Delayed(target, 0)]
        nats, n_rows = estimate_series(
            settings, recording.job(series, step, present, past(target, 1, history))
        )
        if nats[0] * math.sqrt(n_rows[0]) > NOISE:
            history = delay
    return history
