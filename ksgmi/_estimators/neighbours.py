"""The fine view of k="auto": the nearest-neighbour estimate, for any variables and condition."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Levels, Rows
from .._base.options import Settings
from .._data.jobs import Job
from .._models.series import Series
from .._models.variable import Variable, sampled_rows, table_of
from .windows import score_in_windows

# The standard deviation of an estimate at k = 3 under independence, times sqrt(n).
NEIGHBOUR_NOISE = 0.7
# Each further column of numbers about doubles the time per row, and tells less. So it halves the
# rows that are searched, down to none: these are the rows for a pair.
SEARCHED_ROWS, FEWEST_SEARCHED = 2**18, 2**8


class Timing(NamedTuple):
    """Of rows that are autocorrelated."""

    times: Rows
    steps: float
    """That are worth one independent row."""


def neighbour_noise(n_rows: int | Levels, steps: float | Floats = 1) -> Floats:
    """Autocorrelation costs this view less than it does a correlation, as it looks closer."""
    return np.asarray(NEIGHBOUR_NOISE * np.sqrt(np.sqrt(steps) / n_rows))


def searched_rows(*variables: Variable, is_series: bool = False) -> Rows | None:
    """The rows that are worth a search in all these variables' columns."""
    most = SEARCHED_ROWS >> max(sum(each.numbers.shape[1] for each in variables) - 2, 0)
    return sampled_rows(len(variables[0]), most, is_series) if most >= FEWEST_SEARCHED else None


def neighbour_estimates(
    settings: Settings,
    variables: tuple[Variable, Variable, Variable],
    sources: Rows | None = None,
    times: Rows | None = None,
) -> Floats:
    """Of x and y given z, as they are or with x's rows from each of some `sources`.

    With `times`, there is a Theiler window.
    """
    table, widths = table_of(*variables, times=times), [each.width for each in variables]
    tasks = np.tile(
        np.arange(sum(widths), dtype=np.int32), (1 if sources is None else len(sources), 1)
    )
    if times is None:
        plain = settings._replace(theiler=0, algorithm=1)
        nats, n_used = table.estimate_batch(tasks, widths, plain, settings.threads, None, sources)
    else:
        job = Job(tasks, widths, source_rows=sources)
        nats, n_used, _ = score_in_windows(settings, *Series.for_job(table, job))
    # Rows that are alone in their class are left out, and count as holding nothing.
    return np.asarray(np.nan_to_num(nats) * n_used / table.n_rows)
