"""Rearrangements of a source that keep its dynamics, and part it from the target."""

from collections.abc import Iterator

import numpy as np

from .._base.arrays import Rows
from .._inference.permutations import FEWEST_PERMUTATIONS
from .embedding import Recording

# Three trials have only six orders.
FEWEST_TRIALS = 4


def surrogates(
    recording: Recording, steps: Rows, permutations: int, rng: np.random.Generator
) -> tuple[int, Iterator[Rows]]:
    """Their number, and for each the place among `steps` that each takes its source from."""
    if len(recording.lengths) == 1:
        if len(steps) <= FEWEST_PERMUTATIONS:
            raise ValueError(
                f"a p-value can reach 0.05 only with more than {FEWEST_PERMUTATIONS} steps to "
                f"rotate, but there are {len(steps)}"
            )
        places = np.arange(len(steps))
        # Short rotations count too, or the p-value would be too small.
        shifts = 1 + rng.choice(len(steps) - 1, min(permutations, len(steps) - 1), replace=False)
        return len(shifts), (np.roll(places, shift) for shift in shifts)

    trials = np.unique(
        recording.lengths.cumsum().searchsorted(steps, "right"), return_inverse=True
    )[1]
    if (n_trials := trials[-1] + 1) < FEWEST_TRIALS:
        raise ValueError(
            f"a p-value can reach 0.05 only with {FEWEST_TRIALS} or more trials to exchange, but "
            f"groups has {n_trials} that are long enough"
        )
    ages = recording.ages[steps]
    return permutations, (
        _exchange(trials, ages, rng.permutation(n_trials)) for _ in range(permutations)
    )


def _exchange(trials: Rows, ages: Rows, partners: Rows) -> Rows:
    """Give each step the one of the same age in its trial's partner.

    Where the partner has ended, the partner's partner serves, and so on. Every step is used once.
    """
    span = ages.max() + 1
    keys: Rows = trials * span + ages
    sources, waiting, givers = np.empty_like(keys), np.arange(len(keys)), trials
    while len(waiting):
        givers = partners[givers]
        wanted = givers * span + ages[waiting]
        sources[waiting] = places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        is_absent = keys[places] != wanted
        waiting, givers = waiting[is_absent], givers[is_absent]
    return sources
