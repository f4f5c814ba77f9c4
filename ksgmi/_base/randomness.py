"""The arguments that control random draws."""

from typing import Any

import numpy as np

from .options import check_integer

type Seed = int | np.random.Generator | np.random.SeedSequence | None

FEWEST_PERMUTATIONS, MOST_PERMUTATIONS = 19, 10**7


def parse_rng(rng: Any) -> np.random.Generator:
    """The generator for an `rng` argument. None draws a fresh seed."""
    refusal = f"rng must be a non-negative integer, a numpy.random.Generator or None, not {rng!r}"
    if isinstance(rng, bool):
        raise TypeError(refusal)
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(refusal) from None


def check_permutations(permutations: object) -> int:
    try:
        count = check_integer("permutations", permutations, FEWEST_PERMUTATIONS)
    except ValueError as error:
        raise ValueError(f"{error}: with fewer, no p-value can reach 0.05") from None
    if count > MOST_PERMUTATIONS:
        raise ValueError(f"permutations must be at most {MOST_PERMUTATIONS:,}, not {count:,}")
    return count
