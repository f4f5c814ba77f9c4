"""Screening for pairs, such as the inputs of an XOR, that no step of one feature can find."""

from __future__ import annotations

import numpy as np

from .._runtime.runner import Job, run
from .terms import Features, Scorer

# The screen covers at most this many rows over all pairs, about a second's work.
BUDGET = 5_000_000
FEWEST_ROWS, MOST_ROWS = 200, 1000
NEIGHBOURS = 8
MOST_PAIRS = 10


def promising_pairs(
    terms: Scorer, candidates: Features, chosen: Features, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """The pairs that tell most about y, best first, as judged on a sample of the rows.

    One of a pair is a candidate that tells nothing alone; its partner is another, or is chosen.
    There are none if the table is too wide for the budget.
    """
    dataset = terms.dataset
    quiet = np.compress(terms.score(candidates, k=terms.wide_k) < terms.noise, candidates).tolist()
    n_pairs = len(quiet) * (len(quiet) - 1) // 2 + len(quiet) * len(chosen)
    if not 0 < n_pairs <= BUDGET // FEWEST_ROWS:
        return []
    pairs = [(a, b) for place, a in enumerate(quiet) for b in [*chosen, *quiet[:place]]]
    tasks = np.array([(a, *terms.target, b) for a, b in pairs], dtype=np.int32)

    n_rows = min(BUDGET // n_pairs, MOST_ROWS, dataset.n_rows)
    rows = np.sort(rng.choice(dataset.n_rows, n_rows, replace=False))
    job = Job(tasks, (1, len(terms.target), 1), rows=rows, k=NEIGHBOURS)
    (scored,) = run(dataset._replace(settings=dataset.settings._replace(theiler=0)), [job])
    gains = scored.nats
    order = np.argsort(-terms.merit(tasks[:, 0].tolist(), gains), kind="stable")
    return [pairs[place] for place in order[:MOST_PAIRS]]
