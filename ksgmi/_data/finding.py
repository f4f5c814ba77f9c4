"""Finding the units that nobody named.

A key is a set of columns. Rows that are equal in a key form units if chance explains few of the
repeats. Keys grow from one column, by adding those in which rows that tie in the key agree more
often than adjacent rows do. Most data shows no such agreement, and costs one look at a few rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._runtime.backend import core
from .arrays import Floats, Levels, Rows, Tasks, joint_levels
from .chance import FEWEST_REPEATS, MANY_VALUES, Field, are_decimals, chance_share
from .dataset import Ascending, Dataset, as_array
from .units import Units

if TYPE_CHECKING:
    from .._core import Table

# The shares of repeats that chance may explain, for units and for a warning that there may be some.
CERTAIN, LIKELY = 0.25, 0.35
# The share that it may explain if the evidence is one column, or a few repeats.
SCANT = 0.1
# A unit that spans under half the tied columns must account for this share of the rows.
LEAST_PARTIAL_SHARE = 0.2
SIGNIFICANT = 4.0
# Shares of tied pairs that are equal in a column: it is constant within units, or splits the key.
CONSTANT, PARTLY = 0.75, 0.15
MOST_SEEDS, MOST_STEPS = 24, 6
FEWEST_PAIRS, MOST_PAIRS = 128, 2048
# A shared zero or limit has this many times the rows of the usual unit.
OUTSIZE = 5


class Candidate(NamedTuple):
    key: list[int]
    groups: Levels
    chance: float


class Finding(NamedTuple):
    units: Units
    is_certain: bool
    is_exact: bool
    """Whether the rows of each unit are equal in every column."""


class Agreement(NamedTuple):
    """For each column, how rows that tie in a key compare with adjacent ones."""

    share: Floats
    equal_z: Floats
    closer_z: Floats

    @property
    def is_significant(self) -> NDArray[np.bool_]:
        return self.equal_z > np.where(self.share > CONSTANT, SIGNIFICANT - 1, SIGNIFICANT)


class Search:
    """A search among some columns, which are known by their places, finest first."""

    def __init__(self, dataset: Dataset, columns: Ascending) -> None:
        self.dataset = dataset
        self.table, positions = dataset.table_for(as_array(columns))
        tied = core.tied_levels(self.table)
        profiles = [tied.get(position, (0, 0)) for position in positions.tolist()]
        # Columns are ordered by their contents, so the caller's order changes nothing.
        order = sorted(range(len(columns)), key=profiles.__getitem__, reverse=True)
        self.columns, self.positions = [columns[index] for index in order], positions[order]
        self.n_levels = [profiles[index][0] for index in order]
        """Zero for the columns without ties."""
        self.tried: set[frozenset[int]] = set()

    def has_equal_rows(self) -> bool:
        return core.count_repeats(self.table, self.positions, 2)[0] > 0

    def findings(self, among: NDArray[np.bool_] | None = None) -> Iterator[Finding]:
        """Units that touch different columns. `among` marks the dataset's columns to start from."""
        covered: set[int] = set()
        for seed in self._seeds(among, covered):
            if (candidate := self._grow(seed)) is None:
                continue
            if (finding := self._judge(candidate)) is not None:
                if finding.is_certain:
                    covered.update(np.flatnonzero(finding.units.touches[self.columns]).tolist())
                yield finding

    def _seeds(self, among: NDArray[np.bool_] | None, covered: set[int]) -> Iterator[list[int]]:
        """Single columns of many values, then all tied columns, then those of few values."""
        n_levels, n_rows = self.n_levels, self.table.n_rows
        tied = [place for place, count in enumerate(n_levels) if count]
        if among is not None:
            tied = [place for place in tied if among[self.columns[place]]]
        fine = [place for place in tied if n_levels[place] >= MANY_VALUES]
        if seeds := fine[:: len(fine) // MOST_SEEDS + 1]:
            n_pairs = min(max(2 * n_rows // len(seeds), FEWEST_PAIRS), MOST_PAIRS)
            results = core.compare_ties(
                self.table, self.positions[seeds], self.table, self.positions, n_pairs
            )
            agreement = Agreement(*results.T)
            stands_out = (agreement.is_significant | (agreement.closer_z > SIGNIFICANT)).any(axis=0)
            stands_out |= (agreement.share == 1).sum(axis=0) == len(n_levels) - 1
            yield from (
                [seeds[i]] for i in stands_out.nonzero()[0].tolist() if seeds[i] not in covered
            )
        for block in (tied, tied[len(fine) :]) if fine else (tied,):
            block = [place for place in block if place not in covered]
            if len(block) > 1:
                observed, expected = core.count_repeats(
                    self.table, self.positions[block], FEWEST_REPEATS
                )
                if expected < LIKELY * observed and observed >= FEWEST_REPEATS:
                    yield self._without_stray_columns(block)

    def _without_stray_columns(self, block: list[int]) -> list[int]:
        """Leave out columns that alone split many records, as an outcome splits a customer."""
        groups = self._group(block)
        first = _one_row_each(groups)
        factors = np.random.default_rng(0).integers(2**63, size=len(block), dtype=np.int64) | 1
        terms = [self._levels(place)[first] * f for place, f in zip(block, factors, strict=True)]
        hashes = sum(terms)
        merged = np.array([np.count_nonzero(np.diff(np.sort(hashes - t)) == 0) for t in terms])
        limit = 4 * np.median(merged) + 0.02 * len(first)
        return [place for place, count in zip(block, merged, strict=True) if count <= limit]

    def _grow(self, key: list[int]) -> Candidate | None:
        """Add columns until the key's repeats are beyond chance, or none is left to add."""
        n_levels, candidate = np.array(self.n_levels), None
        for _ in range(MOST_STEPS):
            if frozenset(key) in self.tried:
                break
            self.tried.add(frozenset(key))
            groups = self._group(key)
            sizes = np.bincount(groups)
            if len(sizes) < MANY_VALUES or np.count_nonzero(sizes > 1) < FEWEST_REPEATS:
                break
            agreement = _compare(groups, self.table, self.positions)
            share = np.where(agreement.is_significant, agreement.share, 0)
            share[key] = 0
            if not self._matters(sizes, len(key) + int(np.count_nonzero(share))):
                break
            fine_share = np.where(n_levels >= MANY_VALUES, share, 0)
            if fine_share.max() > PARTLY:
                joins = fine_share >= min(fine_share.max(), CONSTANT)
                key = key + np.flatnonzero(joins | (share == 1)).tolist()
                continue
            if (share == 1).any():
                key = key + np.flatnonzero(share == 1).tolist()
                if frozenset(key) in self.tried:
                    break
                self.tried.add(frozenset(key))
                groups, share[key] = self._group(key), 0
            candidate = Candidate(key, groups, self._chance(key, groups))
            # A column of the unit agrees in all the pairs that are not due to chance.
            if candidate.chance < CERTAIN or share.max() <= max(0.7 * (1 - candidate.chance), 0):
                break
            key = [*key, int(np.argmax((share >= 0.8 * share.max()) * (n_levels + 1)))]
        return candidate

    def _chance(self, key: list[int], groups: Levels) -> float:
        sizes, first = np.bincount(groups), _one_row_each(groups)
        if np.count_nonzero(sizes > 1) < FEWEST_REPEATS or len(sizes) > 0.99 * len(groups):
            return 1
        fields = []
        for place in sorted(key, key=self._rank):
            profile = self.table.profile(self.positions[place])
            is_fine = profile.n_levels >= min(MANY_VALUES, len(sizes) / 3) and not profile.is_label
            levels = self._levels(place)[first]
            values = self._values(place, first) if is_fine else None
            fields.append(Field(levels, values, profile.n_levels + (not levels.all())))
        return chance_share(fields, sizes)

    def _rank(self, place: int) -> tuple[bool, int]:
        """Flags keep the caller's order, in which the flags of one label lie together."""
        is_flag = self.n_levels[place] <= 2
        return is_flag, self.columns[place] if is_flag else place

    def _judge(self, candidate: Candidate) -> Finding | None:
        key, groups, chance = candidate
        sizes = np.bincount(groups)
        n_repeated, is_certain = np.count_nonzero(sizes > 1), chance < CERTAIN
        limit = LIKELY if sum(self.n_levels[place] >= MANY_VALUES for place in key) > 1 else CERTAIN
        if chance > (limit if n_repeated >= MANY_VALUES else SCANT):
            return None
        agreement = _compare(groups, self.table, self.positions)
        is_constant = agreement.share > CONSTANT
        # A shared divisor, such as a sequencing depth, makes ties recur in part in many columns.
        if chance > SCANT and (agreement.is_significant & ~is_constant).sum() > is_constant.sum():
            return None
        if all(self._is_rescaled(place, key[0]) for place in key[1:]):
            # One column is weak evidence, and harmless unless ties tell more than nearness does.
            agreement.closer_z[key] = 0
            does_harm = is_constant.all() or agreement.closer_z.max() > SIGNIFICANT
            if not does_harm or chance > SCANT or n_repeated < MANY_VALUES:
                return None
            # Round numbers may be codes, or heaped.
            repeated = _one_row_each(groups)[sizes > 1]
            is_certain = not any(are_decimals(self._values(place, repeated)) for place in key)
        if not self._matters(sizes, int(is_constant.sum())):
            return None
        touches, finest = self._reach(groups)
        # Merging two units does little harm, but splitting one by an outcome does much.
        if is_exact := finest.max() <= (1.02 + chance / 2) * groups.max():
            groups = finest
        units = Units(self._without_blanks(key, groups), touches)
        return Finding(units, is_certain, bool(is_exact and touches.all()))

    def _matters(self, sizes: Rows, n_columns: int) -> bool:
        """Whether repeats span most of the tied columns, or many rows besides a shared zero."""
        if 2 * n_columns > np.count_nonzero(self.n_levels):
            return True
        return bool(sizes.sum() - sizes.max() - len(sizes) >= LEAST_PARTIAL_SHARE * sizes.sum())

    def _is_rescaled(self, place: int, other: int) -> bool:
        """Whether two columns rank the rows alike, or in reverse."""
        first, second = self._levels(place), self._levels(other)
        return np.array_equal(first, second) or not np.ptp((first + second)[first > 0])

    def _reach(self, groups: Levels) -> tuple[NDArray[np.bool_], Levels]:
        """Which of all the dataset's columns are constant in groups, and the groups they form."""
        dataset, finest = self.dataset, groups
        touches = np.zeros(dataset.n_columns, dtype=bool)
        for selection in dataset.split(range(dataset.n_columns)):
            table, positions = dataset.table_for(as_array(selection))
            touches[selection] = constant = _compare(groups, table, positions).share > CONSTANT
            if constant.any():
                finest = joint_levels(finest, core.group_rows(table, positions[constant]))
        return touches, finest

    def _without_blanks(self, key: list[int], groups: Levels) -> Levels:
        """Set apart again the many rows that share nothing but zeros, gaps and limits."""
        sizes = np.bincount(groups)
        is_blank = sizes > OUTSIZE * np.median(sizes[sizes > 1])
        for place in key if is_blank.any() else ():
            values = self._values(place, _one_row_each(groups))
            blanks = [0.0]
            if self.n_levels[place] >= MANY_VALUES:
                blanks += np.nanmin(values), np.nanmax(values)
            is_blank &= np.isnan(values) | np.isin(values, blanks)
        apart = np.where(is_blank[groups], np.arange(len(groups)), 0)
        return joint_levels(groups, apart) if is_blank.any() else groups

    def _group(self, key: list[int]) -> Levels:
        return core.group_rows(self.table, self.positions[key])

    def _levels(self, place: int) -> Levels:
        """Dense ranks from 1, and 0 for missing."""
        return self.table.levels(self.positions[place]) + 1

    def _values(self, place: int, rows: Rows) -> Floats:
        return np.asarray(self.dataset.panel([self.columns[place]]).blocks[0][rows, 0], float)


def _compare(groups: Levels, table: Table, positions: Tasks) -> Agreement:
    key = core.Table([groups.astype(np.float64)[:, None]], [0], "normal", 1)
    return Agreement(*core.compare_ties(key, [0], table, positions, MOST_PAIRS)[0].T)


def _one_row_each(groups: Levels) -> Rows:
    rows = np.empty(groups.max() + 1, dtype=np.intp)
    rows[groups] = np.arange(len(groups))
    return rows
