"""From the tasks of a job to the views, for vectors and for strong pairs."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats, Levels, Rows, Tasks, has_only_chance_ties
from ..._base.options import Settings
from ..conditional.basis import Ranked, complete_in
from ..conditional.condition import Condition
from ..conditional.partial import score_given
from .blas import on_one_thread
from .estimate import (
    MOST_FOR_NEIGHBOURS,
    NEIGHBOUR_NOISE,
    RIVAL_MARGIN,
    information,
    information_given,
)
from .evidence import Blocks, evidence_of
from .pairs import EXACT, FEWEST_ROWS, SUBSTANTIAL, is_coarse, may_hide_more, raised, sharpened
from .screening import Columns
from .variables import MOST_ROWS, Variable, affordable_rows, discreteness

if TYPE_CHECKING:
    from ..._core import Table
    from ..._runner.running import Job

# A chi-squared with p = 0.01. Models are fitted only where there is this much sign of dependence.
WORTH_MODELLING = 6.6
# Under a condition it takes more, since a model is more easily misled than the test.
BEYOND_DOUBT = 20
# Between variables with more pairs of columns than this, the test can miss what a model finds.
MOST_TESTED_PAIRS = 2**10
MOST_TESTED_ROWS = 200_000
# Bounds on memory: for permutations, for the columns of pairs, and for variables that are kept.
MAPPED_ROWS, CACHED_CELLS, MOST_KEPT = 2**22, 2**14, 2**19


def read_variable(table: Table, columns: Sequence[int], rows: NDArray[np.bool_]) -> Variable:
    labels = [place for place, column in enumerate(columns) if table.profile(column).is_label]
    # Labels are renumbered from the commonest, so that their names do not matter.
    values = np.array([table.values(column)[rows] for column in columns], dtype=np.float64)
    for place in labels:
        values[place] = Ranked.of(table, columns[place], rows).levels
    return Variable.of(values.T, labels)


@on_one_thread
def score_vectors(
    table: Table, x: Sequence[int], y: Sequence[int], settings: Settings, job: Job
) -> tuple[Floats, int, Floats]:
    """The nats, rows used and evidence, of the data or of each of the job's rearrangements of x."""
    complete = complete_in(table, (*x, *y))
    n_rows, count = int(np.count_nonzero(complete)), len(job.tasks)
    if n_rows <= settings.k:
        return np.full(count, np.nan), n_rows, np.zeros(count)
    rows = _affordable(complete, settings.theiler, MOST_TESTED_ROWS)
    first, second = _blocks_of(table, x, rows, len(y)), _blocks_of(table, y, rows, len(x))
    if not first.variable.width or not second.variable.width:
        return np.zeros(count), n_rows, np.zeros(count)

    # A fixed order of the two variables makes the result symmetric to the last bit.
    arrangements = _arrangements(job, rows)
    if first.key > second.key:
        first, second = second, first
        arrangements = (sources.argsort(axis=1) for sources in arrangements)
    parts = [evidence_of(first, second, sources, settings) for sources in arrangements]
    evidence = np.broadcast_to(np.concatenate(parts), count)
    nats = _as_nats(evidence, len(first.variable))
    is_wide = first.n_linear * second.n_linear > MOST_TESTED_PAIRS
    if job.wants_models and (is_wide or evidence[0] > WORTH_MODELLING):
        modelled = information(first.variable, second.variable, settings.theiler)
        nats = np.maximum(nats, modelled) if modelled else nats
    return nats, n_rows, evidence


def _affordable(complete: NDArray[np.bool_], theiler: int, most: int) -> NDArray[np.bool_]:
    (rows,), chosen = np.nonzero(complete), np.zeros_like(complete)
    chosen[rows[affordable_rows(len(rows), theiler, most)]] = True
    return chosen


def _as_nats(evidence: Floats, n_rows: int) -> Floats:
    """As for pairs, weak evidence counts for the information of an equally significant correlation.

    Strong evidence may count the same information in many columns, so it only keeps its order,
    as does evidence below 0.
    """
    beyond = (evidence - WORTH_MODELLING).clip(0)
    within = np.maximum(evidence - beyond, evidence.clip(max=0) / 100)
    return np.asarray((within + np.log1p(beyond) - 1) / (2 * n_rows))


def _blocks_of(
    table: Table, columns: Sequence[int], rows: NDArray[np.bool_], other_width: int
) -> Blocks:
    """Kept for the next tasks, which often share a variable."""
    known = table.memo.setdefault("blocks", {})
    key = tuple(columns), rows.tobytes(), other_width
    blocks: Blocks = known.pop(key, None) or Blocks(
        read_variable(table, columns, rows), other_width
    )
    known[key] = blocks
    if len(known) > 2 + MOST_KEPT // (len(rows) * max(len(columns), other_width) + 1000):
        del known[next(iter(known))]
    return blocks


def _arrangements(job: Job, complete: NDArray[np.bool_]) -> Iterator[Rows]:
    """For some tasks at a time, the complete row from which each complete row takes its x."""
    n_rows = int(np.count_nonzero(complete))
    if job.seeds is None and job.source_rows is None:
        yield np.arange(n_rows)[None]
        return
    size = MAPPED_ROWS // len(complete) + 1
    for part in (job.part(slice(start, start + size)) for start in range(0, len(job.tasks), size)):
        if part.source_rows is not None:
            yield part.source_rows[:, complete].argsort(axis=1).argsort(axis=1)
        elif part.seeds is not None:
            yield np.array([np.random.default_rng(seed).permutation(n_rows) for seed in part.seeds])


def score_with_condition(
    table: Table, x: Columns, y: Columns, given: Columns, settings: Settings, job: Job
) -> tuple[Floats, int, Floats]:
    """As `score_vectors`, for any x and y. The test of residuals decides on a model."""
    tested, n_rows, evidence = score_given(table, x, y, given, settings, job.seeds, job.source_rows)
    nats = tested
    if len(x) + len(y) > 2 and n_rows > settings.k:
        nats = np.minimum(tested, _as_nats(evidence, n_rows))
    has_vector = max(len(x), len(y), len(given)) > 1
    if not job.wants_models or not has_vector or not evidence[0] > BEYOND_DOUBT:
        return nats, n_rows, evidence
    # Under a window, rows that agree in the condition are often neighbours in time as well.
    modelled = None if settings.theiler else _modelled_given(table, x, y, given)
    if modelled is None:
        return tested, n_rows, evidence
    if len(x) + len(y) <= MOST_FOR_NEIGHBOURS and all(table.profile(c).is_label for c in given):
        widths = len(x), len(y), len(given)
        (fine,), (n_used,) = table.estimate_batch(
            [x + y + given], widths, settings, settings.threads
        )
        noise = RIVAL_MARGIN * NEIGHBOUR_NOISE / math.sqrt(n_rows)
        modelled = raised(modelled, fine * n_used / n_rows, noise)
    return np.maximum(nats, modelled), n_rows, evidence


@on_one_thread
def _modelled_given(table: Table, x: Columns, y: Columns, given: Columns) -> float | None:
    rows = _affordable(complete_in(table, (*x, *y, *given)), 0, MOST_ROWS)
    first, second = sorted((read_variable(table, each, rows) for each in (x, y)), key=discreteness)
    condition = Condition([Ranked.of(table, column, rows) for column in given], len(first))
    return information_given(first, second, condition)


def sharpen_pairs(table: Table, pairs: Tasks, nats: Floats, n_rows: Levels, theiler: int) -> None:
    """Raise the scores of the pairs of numbers that neighbourhoods may not have resolved."""
    (places,) = np.nonzero((nats > SUBSTANTIAL) & (n_rows >= FEWEST_ROWS))
    if not len(places):
        return
    fine = [each for each in np.unique(pairs[places]).tolist() if _is_fine_number(table, each)]
    if not len(places := places[np.isin(pairs[places], fine).all(axis=1)]):
        return
    columns, positions = np.unique(pairs[places], return_inverse=True)
    positions = positions.reshape(-1, 2)
    scores = _centred_scores(table, columns.tolist())
    sums, size = np.empty(len(places)), CACHED_CELLS // table.n_rows + 1
    for part in (slice(start, start + size) for start in range(0, len(places), size)):
        sums[part] = np.einsum("ij,ij->i", *scores[positions[part].T])
    for place in places[may_hide_more(nats[places], sums / n_rows[places], n_rows[places])]:
        first, second = pairs[place].tolist()
        nats[place] = _sharpened_pair(table, first, second, nats[place], theiler)


def _sharpened_pair(table: Table, first: int, second: int, score: float, theiler: int) -> float:
    if first == second or np.array_equal(table.values(first), table.values(second), equal_nan=True):
        # A copy needs no fit: the rule for ties has scored it, unless its ties are mere chance.
        return EXACT if has_only_chance_ties(table.profile(first)) and not theiler else score
    rows = complete_in(table, (first, second))
    x, y = (table.values(column)[rows].astype(np.float64) for column in (first, second))
    return sharpened(x, y, score, theiler)


def _is_fine_number(table: Table, column: int) -> bool:
    """Whether a column holds many distinct numbers, whose gaps are not taken as a value."""
    profile = table.profile(column)
    omits_gaps = profile.n_missing == table.n_rows - profile.n_present
    n_rows = min(profile.n_present, MOST_ROWS)
    return omits_gaps and not profile.is_label and not is_coarse(profile.n_levels, n_rows)


def _centred_scores(table: Table, columns: list[int]) -> Floats:
    """Rows of variance 1, with 0 in gaps. Their products give correlations, if roughly."""
    scaled = np.array([table.scaled(column) for column in columns])
    present = ~np.isnan(scaled)
    scaled -= scaled.mean(axis=1, keepdims=True, where=present)
    scaled /= np.fmax.reduce(abs(scaled), axis=1, keepdims=True) + 1e-300
    scaled /= np.sqrt((scaled**2).mean(axis=1, keepdims=True, where=present)) + 1e-300
    return np.where(present, scaled, 0)
