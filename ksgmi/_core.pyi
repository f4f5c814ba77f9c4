from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._base.options import Scale, Settings

class Profile(NamedTuple):
    n_present: int
    n_levels: int
    is_label: bool
    has_infinity: bool
    n_missing: int
    """Unlike `n_present` and `n_levels`, this counts gaps as missing even if they are a value."""
    largest_level: int
    """The rows that hold the commonest value."""

class DetachedValue(NamedTuple):
    """A repeated lowest or highest value other than 0, which a gap parts from the others."""

    column: int
    value: float
    n_rows: int
    is_far: bool
    """Whether the gap exceeds the others' range. If not, this is the only negative value."""

class Table:
    """Columns sorted and scaled once, for any number of estimates.

    `widths` gives the number of columns of each variable and then of the condition. An estimate is
    the variables' total correlation in nats, or NaN if no more than k rows can be used.
    """

    n_rows: int
    n_columns: int
    has_gaps: bool
    has_infinity: bool
    detached_values: list[DetachedValue] | None
    times: NDArray[np.int32] | None

    def __init__(
        self,
        blocks: Sequence[NDArray[np.floating[Any]]],
        labels: Iterable[int],
        scale: Scale,
        n_threads: int,
        times: ArrayLike | None = None,
        gaps_as_values: Iterable[int] = (),
    ) -> None:
        """Join 2-D blocks, with NaN for missing. `times` places the rows for a Theiler window.

        In the columns listed in `gaps_as_values` the missing rows are one more level, the last,
        scaled to far above all values. Such a column is complete, unless all of it is missing.
        """

    def take(self, rows: ArrayLike, n_threads: int = 1) -> Table:
        """The table of some rows in ascending order, with their times, without sorting again."""

    def __add__(self, other: Table) -> Table:
        """The columns of both, without sorting them again."""

    def profile(self, index: int) -> Profile:
        """What kind of values a column holds, and how many."""

    def levels(self, index: int) -> NDArray[np.int32]:
        """Each row's dense rank in a column; -1 where it is missing."""

    def values(self, index: int) -> NDArray[np.floating[Any]]:
        """A column as it was given, which may be a view of the caller's array."""

    def scaled(self, index: int) -> NDArray[np.float64]:
        """A column's scaled values without dither, or a label's codes; NaN where missing."""

    def bulk(self, index: int) -> float:
        """The range of the middle nine tenths of a complete column's scaled values."""

    def is_evenly_spaced(self, index: int) -> bool:
        """Whether a complete column's gaps between values often repeat, unless scaled as normal."""

    def log_unit(self, index: int) -> float:
        """The log of what a complete column was divided by, unless the scale is normal."""

    def sharing_scores(self) -> NDArray[np.bool_]:
        """Which columns are known to be mere permutations of the same normal scores."""

    def estimate(
        self,
        widths: Sequence[int],
        options: Settings,
        n_threads: int,
        local: NDArray[np.float64] | None = None,
    ) -> tuple[float, int]:
        """One estimate on the columns in order, and its rows. `local` receives their terms."""

    def estimate_batch(
        self,
        tasks: ArrayLike,
        widths: Sequence[int],
        options: Settings,
        n_threads: int,
        seeds: ArrayLike | None = None,
        source_rows: ArrayLike | None = None,
        evidence: NDArray[np.float64] | None = None,
        steps: NDArray[np.float64] | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """An estimate for each row of column numbers, and how many rows each one used.

        Each task's first variable can be rearranged: by `source_rows[task]`, which lists the row
        that each row takes its value from, and by `seeds[task]`, which shuffles the rows used.
        If `evidence` is passed, pairs are scored as under k="auto", and it receives theirs.
        With `steps`, the rows that are worth one in each pair, the fine view is left out.
        """

    def radii(self, options: Settings, n_threads: int) -> tuple[NDArray[np.float64], float]:
        """The distances to k-th neighbours in all columns, and the mean of ψ(class size) − ψ(k)."""

def combine(
    n: float, views: NDArray[np.float64], penalties: NDArray[np.float64]
) -> NDArray[np.float64]:
    """A row of nats and one of evidence, from views on n independent rows.

    `views` has shape (3, views, tasks): chi-squared statistics, their degrees of freedom, and
    estimates. The first view is the monotone one. A penalty is minus the log of a view's weight.
    """

def with_fine_view(
    scores: ArrayLike, n: ArrayLike, nats: ArrayLike, noise: ArrayLike
) -> NDArray[np.float64]:
    """Add nearest-neighbour estimates of some standard deviation to what `combine` returned."""

def blend(score: float, estimate: float, noise: float) -> float:
    """The score, moved to a higher estimate as that leads by one to three times its noise."""

def belief(evidence: float) -> float:
    """From 0 to 1, how far so much evidence vouches for an estimate."""

def tied_columns(table: Table, columns: Sequence[int]) -> dict[int, int]:
    """The places in `columns` of those that vary and have over 1% of ties, and their value counts.

    They come finest first, and in an order that depends on their contents alone.
    """

def group_rows(table: Table, columns: ArrayLike) -> NDArray[np.int32]:
    """Number the rows' combinations of values in some columns, in the order of the last column."""

def count_repeats(table: Table, columns: ArrayLike, largest: int) -> tuple[int, float]:
    """How many rows repeat another in some columns, and how many would if those were independent.

    Up to `largest` rows of each combination count. Under 1% of repeats give (0, 0.0).
    """

def compare_ties(
    groups: NDArray[np.int32], table: Table, columns: ArrayLike
) -> NDArray[np.float64]:
    """Compare a sample of pairs of rows from one group with pairs from adjacent groups.

    For each column the result holds: the share of the first pairs that are equal in it, beyond
    those among the others; the z-score of that excess; and the z-score of their being closer in it.
    """

def telling_columns(
    table: Table, keys: list[int], columns: Sequence[int], significant: float
) -> list[int]:
    """Those of `keys`, which are places in `columns`, whose ties tell about the other columns.

    Either a z-score of `compare_ties` is `significant`, or tied rows are equal throughout. Of many
    keys, only an evenly spread sample is tried.
    """
