"""Finding the total that counts were divided by. docs/networks.md states the rule.

Such columns all hold multiples of one quantum per row, which is a count of 1 over the row's total.
They reveal each other through it, whatever the counts are, unless it is given.
"""

__lazy_modules__ = ["scipy.special"]

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from .._base.arrays import Floats, Rows
from .._base.messages import note
from .._input import Columns
from .._input.blocks import select
from .._input.floats import read_numbers
from .._input.tables import read_table
from .bins import N_BINS, bins_of, chi_squared
from .dataset import Ascending, Dataset, as_array

type Inverse = Callable[[Floats], Floats]

# What takes values back to quotients: nothing, or the inverse of log1p in its usual bases.
INVERSES: tuple[Inverse, ...] = (
    np.asarray,
    np.expm1,
    lambda values: np.expm1(values * math.log(2)),
    lambda values: np.expm1(values * math.log(10)),
)
SAMPLED_ROWS = 1024
FEWEST_TESTED_ROWS, MOST_TESTED_ROWS = 10, 64
NEARLY_ALL = 0.9
TIMES_CHANCE = 3
# Columns are read until a row has so many non-zero values, which pin its quantum down.
ENOUGH_VALUES = 32
# What a row's two smallest values may be counts of.
COUNTS = np.arange(1, 257)
LARGEST_FACTOR, N_SWEEPS = 8, 8
TOLERANCE = 5e-6
"""The relative error of a quotient after single precision and a logarithm, with room to spare."""


def with_shared_total(dataset: Dataset) -> Dataset:
    """A dataset, not yet screened, given the total that its columns were divided by, if any."""
    settings = dataset.settings
    if settings.duplicates == "keep" or dataset.further is not None:
        return dataset
    columns, sample = _columns_with_equal_values(dataset)
    inverse = _inverse_for(sample) if columns else None
    if inverse is None:
        return dataset
    log_totals = _log_totals(dataset, columns, inverse)
    if not _confounds(dataset, columns, log_totals):
        return dataset
    note(
        "The columns of X are counts divided by a total for each row, which makes them all look "
        "dependent, so that total was taken as given. duplicates='keep' leaves it out."
    )
    return _with_condition(dataset, log_totals)


def _columns_with_equal_values(dataset: Dataset) -> tuple[list[int], Floats]:
    """Columns that hold the same fraction as another in some row, and a sample of their rows."""
    rows = slice(None, None, -(-dataset.n_rows // SAMPLED_ROWS))
    features, columns = dataset.spans["X"], list(dataset.spans.get("y", ()))
    blocks = [block[rows] for block in _blocks(dataset, columns)]
    start, width = 0, 2 * ENOUGH_VALUES
    while True:
        panel = features[start : start + min(width, dataset.panel_width)]
        blocks += (block[rows].copy() for block in _blocks(dataset, panel))
        columns += panel
        start += len(panel)
        if start < width and start < len(features):
            continue
        sample = np.hstack(blocks, dtype=np.float64)
        places, n_values = _tied_fractions(sample), np.count_nonzero(sample) / len(sample)
        # Half a value per row makes enough pairs of them to show a tie.
        if start == len(features) or n_values >= (ENOUGH_VALUES if len(places) else 0.5):
            return sorted(columns[each] for each in places), np.nan_to_num(sample[:, places])
        width = 2 * start


def _tied_fractions(sample: Floats) -> Rows:
    """The columns in which fractions recur within a row, if that is far beyond chance."""
    is_fraction = (sample > np.floor(sample)) & ~(sample < 0).any(axis=0)
    (places,) = np.nonzero(is_fraction.any(axis=0))
    fractions = np.where(is_fraction[:, places], sample[:, places], np.nan)
    row, rank = _ties_within_rows(fractions)
    if not len(row):
        return places[:0]
    shuffled = np.random.default_rng(0).permuted(fractions, axis=0)
    if len(row) < TIMES_CHANCE * len(_ties_within_rows(shuffled)[0]):
        return places[:0]
    order = fractions.argsort(axis=1)
    return np.asarray(places[np.union1d(order[row, rank], order[row, rank + 1])])


def _ties_within_rows(table: Floats) -> tuple[Rows, ...]:
    """The row and rank of each value that equals the next."""
    ordered = np.sort(table, axis=1)
    return np.nonzero(ordered[:, 1:] == ordered[:, :-1])


def _blocks(dataset: Dataset, columns: Ascending) -> list[NDArray[np.floating[Any]]]:
    """Numbers as they are, where a panel might hold their ranks."""
    return dataset._replace(settings=dataset.settings._replace(scale=None)).panel(columns).blocks


def _inverse_for(sample: Floats) -> Inverse | None:
    """What makes the rows multiples of their quanta. Only those with two values can tell."""
    smallest = sample.min(axis=1, where=sample > 0, initial=np.inf)
    second = sample.min(axis=1, where=sample > smallest[:, None], initial=np.inf)
    (rows,) = np.nonzero(second < np.inf)
    if len(rows) < FEWEST_TESTED_ROWS:
        return None
    rows = rows[:: len(rows) // MOST_TESTED_ROWS + 1]
    with np.errstate(all="ignore"):
        for inverse in INVERSES:
            larger = np.outer(inverse(second[rows]) / inverse(smallest[rows]), COUNTS)
            # Within the tolerance, a large enough number is whole whatever it is.
            rational = rows[(_is_whole(larger) & (larger <= COUNTS[-1])).any(axis=1)]
            if len(rational) > NEARLY_ALL * len(rows) and _are_quotients(inverse(sample[rational])):
                return inverse
    return None


def _are_quotients(sample: Floats) -> bool:
    """Whether rows hold varying multiples of a quantum that differs from row to row."""
    row, place = np.nonzero(sample)
    quanta, fits = _quanta(row, sample[row, place], len(sample))
    if fits.mean() <= NEARLY_ALL:
        return False
    # Rounded numbers have one quantum for all rows, and a price is that of its own multiples.
    distinct, counts = np.unique(_merged(quanta), return_counts=True)
    is_on_a_grid = counts @ _is_whole(distinct / distinct[counts.argmax()]) > len(sample) / 2
    is_one = (sample / quanta[:, None]).round() == 1
    return not is_on_a_grid and bool(is_one.mean(axis=0).max() < NEARLY_ALL)


def _quanta(row: Rows, values: Floats, n_rows: int) -> tuple[Floats, NDArray[np.bool_]]:
    """Each row's greatest common divisor, or else its smallest value; and whether it has one."""
    quanta = np.full(n_rows, np.inf)
    np.minimum.at(quanta, row, values)
    ratios, fits = values / quanta[row], np.zeros(n_rows, dtype=bool)
    for count in COUNTS:
        is_settled = ~fits
        is_settled[row[~_is_whole(count * ratios)]] = False
        quanta[is_settled] /= count
        fits |= is_settled
        if fits.all():
            break
        is_left = ~fits[row]
        row, ratios = row[is_left], ratios[is_left]
    return quanta, fits


def _is_whole(values: Floats) -> NDArray[np.bool_]:
    return np.abs(values - values.round()) <= TOLERANCE * values


def _merged(values: Floats) -> Floats:
    """Make positive values equal that only rounding errors tell apart."""
    distinct, places = np.unique(values, return_inverse=True)
    is_first = np.append(True, distinct[1:] > (1 + TOLERANCE / 2) * distinct[:-1])
    return np.asarray(distinct[is_first][is_first.cumsum() - 1][places])


def _log_totals(dataset: Dataset, columns: list[int], inverse: Inverse) -> Floats:
    """The log of each row's total, but for a constant."""
    entries = []
    for panel in dataset.split(columns):
        block = np.hstack(_blocks(dataset, panel))
        row, place = np.nonzero((block > 0) & np.isfinite(block))
        entries.append((row, as_array(panel)[place], inverse(block[row, place].astype(np.float64))))
    row, column, values = map(np.concatenate, zip(*entries, strict=True))
    quanta = _quanta(row, values, dataset.n_rows)[0]
    counts = (values / quanta[row]).round()
    return np.log(_merged(_drawn_totals(row, column, counts, 1 / quanta)))


def _drawn_totals(row: Rows, column: Rows, counts: Floats, least: Floats) -> Floats:
    """Settle what the rows leave open, given the `least` totals that would explain them.

    Counts of 2 and 4 look like 1 and 2 of half the total, and zeros show no total at all. Among few
    columns, any fixed choice would tie them together. So totals are drawn, by Gibbs sampling with
    Poisson counts and a log-normal total. Among many columns nothing is left to chance.
    """
    rng, n_rows = np.random.default_rng(0), len(least)
    is_known, factors = least > 0, COUNTS[:LARGEST_FACTOR]
    log_factorials = np.array([np.bincount(row, gammaln(f * counts + 1), n_rows) for f in factors])
    candidates = np.outer(factors, np.where(is_known, least, 1.0))
    logs, sums = np.log(candidates), np.bincount(row, counts, n_rows)
    chosen, totals = np.zeros(n_rows, dtype=np.intp), np.where(is_known, least, least.mean())
    for _ in range(N_SWEEPS):
        rates = np.bincount(column, counts * factors[chosen[row]]) / totals.sum()
        from_rates = np.bincount(row, counts * np.log(rates[column]), n_rows)
        log_odds = factors[:, None] * (from_rates + sums * logs) - log_factorials
        log_odds -= rates.sum() * candidates
        log_odds -= np.square(logs - np.log(totals).mean()) / (2 * np.log(totals).var())
        chosen = (log_odds + rng.gumbel(size=logs.shape)).argmax(axis=0)
        totals = least * factors[chosen]
        # A row of zeros borrows the total of another, by that one's odds of having been all zero.
        expected = rates.sum() * totals[is_known]
        odds = np.exp(expected.min() - expected) / -np.expm1(-expected)
        totals[~is_known] = rng.choice(totals[is_known], (~is_known).sum(), p=odds / odds.sum())
    return totals


def _confounds(dataset: Dataset, columns: list[int], log_totals: Floats) -> bool:
    """Whether the total is not given or asked about already, and has a bearing on any target."""
    if not dataset.shared:
        return True
    table, positions = dataset.table_for(as_array(dataset.shared))
    levels = [table.levels(position) for position in positions.tolist()]
    for each in levels:
        # In the order of the total itself, the rows that show it rightly follow without steps.
        steps = np.abs(np.diff(log_totals[each.argsort(kind="stable")]))
        if np.quantile(steps, 0.25) < 0.02 * log_totals.std():
            return False
    target = dataset.spans.get("y")
    if target is None or not set(target).isdisjoint(columns):
        return True
    # Where the target is unrelated to the total, a condition would only cost time and power.
    is_deep = log_totals > np.median(log_totals)
    bins = np.array([bins_of(each) for each in levels[: len(target)]])
    return bool(chi_squared(is_deep[None], bins).max() > 2 * N_BINS)


def _with_condition(dataset: Dataset, values: Floats) -> Dataset:
    given, arguments = dataset.spans["given"], dataset.arguments
    parts: list[Columns] = [select(arguments[-1], np.array([i])) for i in range(len(given))]
    parts.append(read_numbers(values))
    condition = read_table((dataset.n_rows, len(parts)), parts.__getitem__)
    condition.argument = "given"
    if given:
        *others, old = arguments
        names = None if old.names is None else [*old.names, "total"]
        arguments = tuple(others)
        condition = replace(condition, names=names, index=old.index, is_pandas=old.is_pandas)
    return dataset._replace(
        arguments=(*arguments, condition),
        spans={**dataset.spans, "given": range(given.start, given.stop + 1)},
        units=tuple(replace(u, touches=np.append(u.touches, True)) for u in dataset.units),
    )
