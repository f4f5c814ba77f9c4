"""The search for keys: sets of columns in which rows are equal more often than chance explains.

Keys grow from one column, by adding those in which rows that tie so far agree more often than
adjacent rows do. Most data shows no such agreement, and costs one look at a few rows.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats, Levels, Rows, joint_levels
from ..._base.backend import core
from ..dataset import Ascending, Dataset, as_array
from ..units import Units
from .near_misses import (
    COPIED,
    DOUBTFUL,
    FEWEST_REPEATED,
    MOST,
    Field,
    chance_of_repeats,
    count_equal,
    hash_terms,
    is_continuous,
    is_one_column,
)

MANY_VALUES = 30
"""A column with fewer values names classes, and so do fewer distinct rows."""
SIGNIFICANT = 4.0
# Units that span at most half the tied columns must repeat this share of the rows.
LEAST_PARTIAL_SHARE = 0.2
# A shared zero or limit has this many times the rows of the usual unit.
OUTSIZE = 5


class Copies(NamedTuple):
    units: Units
    is_certain: bool
    is_exact: bool = False
    """Whether the rows of each unit are equal in every column."""


class Agreement(NamedTuple):
    """For each column, how rows that tie in a key compare with adjacent ones."""

    share: Floats
    """The excess share of the tied pairs that are equal, or 0 if that is not significant."""
    is_closer: NDArray[np.bool_]


class KeySearch:
    """A search among some of a dataset's columns, which are known by their places among those."""

    def __init__(self, dataset: Dataset, columns: Ascending) -> None:
        self.dataset, self.columns = dataset, columns
        self.table, positions = dataset.table_for(as_array(columns))
        self.positions: list[int] = positions.tolist()
        self.n_levels = core.tied_columns(self.table, self.positions)
        """Of the tied columns, finest first. The order of the caller's columns changes nothing."""
        if repeats := self._repeated_columns():  # they are no further evidence
            self.columns = np.delete(columns, repeats).tolist()
            self.positions = np.delete(positions, repeats).tolist()
            self.n_levels = core.tied_columns(self.table, self.positions)
        self.tried: set[frozenset[int]] = set()

    def _repeated_columns(self) -> list[int]:
        """The tied columns that equal another, but for one of each."""
        profiles = {place: self.table.profile(self.positions[place]) for place in self.n_levels}
        counts = Counter(profiles.values())
        alike = [place for place, profile in profiles.items() if counts[profile] > 1]
        kept = {
            (profiles[place], hash(self.table.values(self.positions[place]).tobytes())): place
            for place in alike
        }
        return sorted(set(alike).difference(kept.values()))

    def has_equal_rows(self) -> bool:
        return core.count_repeats(self.table, self.positions, 2)[0] > 0

    def copies(self, among: NDArray[np.bool_] | None = None) -> Iterator[Copies]:
        """Units that touch different columns. `among` marks the dataset's columns to start from.

        Keys start from single columns of many values, then from all the tied columns that are in no
        unit yet, and then from those of few values.
        """
        left = [place for place in self.n_levels if among is None or among[self.columns[place]]]
        fine = [place for place in left if self.n_levels[place] >= MANY_VALUES]
        starts = core.telling_columns(self.table, fine, self.positions, SIGNIFICANT)
        while starts:
            key = [starts.pop(0)]
            agreement = self._agreement(key, self._group(key))
            if found := self._grow(key, agreement) or self._round_numbers(key[0], agreement):
                left = self._outside(found, left)
                yield found
            # The columns that agree with this one would lead to the same key.
            starts = [place for place in starts if place in left and not agreement.share[place]]
        for most_values in (math.inf, MANY_VALUES) if fine else (math.inf,):
            key = [place for place in left if self.n_levels[place] < most_values]
            if self._may_be_key(key) and (found := self._grow(self._without_stray_columns(key))):
                left = self._outside(found, left)
                yield found

    def _outside(self, found: Copies, places: list[int]) -> list[int]:
        touches = found.units.touches & found.is_certain
        return [place for place in places if not touches[self.columns[place]]]

    def _may_be_key(self, key: list[int]) -> bool:
        """Whether rows repeat far more often than they would if the columns were independent."""
        if len(key) < 2 or frozenset(key) in self.tried:
            return False
        positions = [self.positions[place] for place in key]
        observed, expected = core.count_repeats(self.table, positions, FEWEST_REPEATED)
        return observed >= FEWEST_REPEATED and expected < COPIED * observed

    def _without_stray_columns(self, block: list[int]) -> list[int]:
        """Leave out columns that alone split many records, as an outcome splits a customer."""
        first = _one_row_each(self._group(block))
        terms = hash_terms([self._levels(place)[first] for place in block])
        merged = [count_equal(hashes) for hashes in terms.sum(axis=0) - terms]
        limit = 4 * np.median(merged) + 0.02 * len(first)
        return [place for place, count in zip(block, merged, strict=True) if count <= limit]

    def _grow(self, key: list[int], agreement: Agreement | None = None) -> Copies | None:
        """Add columns until the key's repeats are beyond chance, or none is left to add."""
        doubtful = None
        while frozenset(key) not in self.tried:
            self.tried.add(frozenset(key))
            groups = self._group(key)
            sizes = np.bincount(groups)
            is_enough = np.count_nonzero(sizes > 1) >= FEWEST_REPEATED
            if not (is_enough and MANY_VALUES <= len(sizes) <= 0.99 * len(groups)):
                break
            if len(key) > 1 or agreement is None:
                agreement = self._agreement(key, groups)
            share = agreement.share
            if not self._matters(sizes, len(key) + int(np.count_nonzero(share))):
                break
            # A column of many values that agrees in part is the unit's. A class may be an outcome.
            shares = {place: share[place] for place in self.n_levels if share[place]}
            fine = [place for place in shares if self.n_levels[place] >= MANY_VALUES]
            least = min(share[fine].max(initial=0), MOST)
            if joins := [p for p in shares if share[p] >= (least if p in fine else 1)]:
                key = key + joins
                continue
            chance, found = self._judge(key, groups, agreement)
            if found and self._is_derived(key, agreement):
                return None
            if found and found.is_certain:
                return found
            doubtful = found
            # A column of the unit agrees in about all the pairs that are not due to chance.
            if max(shares.values(), default=0) <= max(MOST * (1 - chance), 0):
                break
            key = [*key, next(p for p in shares if share[p] >= MOST * max(shares.values()))]
        return doubtful

    def _judge(
        self, key: list[int], groups: NDArray[np.int32], agreement: Agreement
    ) -> tuple[float, Copies | None]:
        """The share of a key's repeats that chance explains, and its units if that is small."""
        sizes, first = np.bincount(groups), _one_row_each(groups)
        if gappy := [p for p in key if self.table.profile(self.positions[p]).n_missing]:
            # A gap hides that its column is a function of the others, so complete records go first.
            gaps = [np.isnan(self.table.values(self.positions[place])[first]) for place in gappy]
            kept = ~np.any(gaps, axis=0)
            repeats = sizes[kept] - 1
            if (
                np.count_nonzero(repeats) >= FEWEST_REPEATED
                and 2 * repeats.sum() > (sizes - 1).sum()
            ):
                sizes, first = sizes[kept], first[kept]
        fields = [self._field(place, first) for place in self.n_levels if place in key]
        chance = chance_of_repeats(fields, sizes)
        are_several = sum(field.values is not None for field in fields) > 1
        if chance >= (DOUBTFUL if are_several else COPIED):
            return chance, None
        if not is_one_column(fields):
            return chance, self._as_copies(key, groups, chance)
        # The irregular steps of one column may go unseen. So more is asked of it.
        is_enough = are_several or np.count_nonzero(sizes > 1) >= MANY_VALUES
        if chance < COPIED and is_enough and _is_continuum(fields, sizes > 1):
            found = self._as_copies(key, groups, chance)
            # Its copies do no harm unless ties tell more than nearness does.
            tells = agreement.is_closer.any() or any(field.values is None for field in fields)
            if found and (tells or found.units.touches.all()):
                return chance, found
        return chance, None

    def _round_numbers(self, place: int, agreement: Agreement) -> Copies | None:
        """One column whose values all repeat, yet leave gaps in their grid: copies, or codes."""
        if not agreement.is_closer.any():
            return None
        sizes = np.bincount(groups := self._group([place]))
        if np.mean(sizes > 1) < 0.9:
            return None
        field = self._field(place, _one_row_each(groups))
        if field.values is None or chance_of_repeats([field], sizes) >= 2 * COPIED:
            return None
        is_followed = any(agreement.share[p] for p, n in self.n_levels.items() if n >= MANY_VALUES)
        if is_followed or self._is_derived([place], agreement):
            return None
        return Copies(
            Units(groups, np.arange(self.dataset.n_columns) == self.columns[place]), False
        )

    def _is_derived(self, key: list[int], agreement: Agreement) -> bool:
        """Whether a key is a function of few-valued columns, some of which are not in it."""
        classes = [place for place, count in self.n_levels.items() if count < MANY_VALUES]
        own = [place for place in classes if place in key]
        causes = own + [place for place in classes if agreement.share[place]]
        return self._determines(causes, key) and not self._determines(own, key)

    def _determines(self, columns: list[int], key: list[int]) -> bool:
        """Whether rows repeat in some columns, and are then mostly equal in a key."""
        if not columns or (groups := self._group(columns)).max() >= len(groups) - FEWEST_REPEATED:
            return False
        shares = core.compare_ties(groups, self.table, [self.positions[place] for place in key])
        return bool((shares[:, 0] > MOST).all())

    def _as_copies(self, key: list[int], groups: NDArray[np.int32], chance: float) -> Copies | None:
        """The units of a key, with all the columns of the dataset that are constant in them."""
        dataset = self.dataset
        finest: Levels = groups
        touches = np.zeros(dataset.n_columns, dtype=bool)
        for selection in dataset.split(range(dataset.n_columns)):
            table, positions = dataset.table_for(as_array(selection))
            touches[selection] = constant = core.compare_ties(groups, table, positions)[:, 0] > MOST
            if constant.any():
                finest = joint_levels(finest, core.group_rows(table, positions[constant]))
        if not self._matters(np.bincount(groups), int(touches[self.columns].sum())):
            return None
        # Merging two units does little harm, but splitting one by an outcome does much.
        is_exact = finest.max() <= (1.02 + chance / 2) * groups.max()
        units = Units(self._without_blanks(key, finest if is_exact else groups), touches)
        return Copies(units, chance < COPIED, bool(is_exact and touches.all()))

    def _matters(self, sizes: Rows, n_columns: int) -> bool:
        """Whether repeats span most of the tied columns, or many rows besides a shared zero."""
        if 2 * n_columns > len(self.n_levels):
            return True
        return bool(sizes.sum() - sizes.max() - len(sizes) >= LEAST_PARTIAL_SHARE * sizes.sum())

    def _without_blanks(self, key: list[int], groups: Levels) -> Levels:
        """Set apart again the many rows that share nothing but zeros, gaps and limits."""
        sizes = np.bincount(groups)
        is_blank = sizes > OUTSIZE * np.median(sizes[sizes > 1])
        for place in key if is_blank.any() else ():
            values = self.table.values(self.positions[place])[_one_row_each(groups)]
            blanks = [0.0]
            if self.n_levels[place] >= MANY_VALUES:
                blanks += np.nanmin(values), np.nanmax(values)
            is_blank &= np.isnan(values) | np.isin(values, blanks)
        apart = np.where(is_blank[groups], np.arange(len(groups)), 0)
        return joint_levels(groups, apart) if is_blank.any() else groups

    def _field(self, place: int, rows: Rows) -> Field:
        position = self.positions[place]
        profile, values = self.table.profile(position), None
        if profile.n_levels >= min(MANY_VALUES, len(rows) / 3) and not profile.is_label:
            values = self.table.values(position)[rows].astype(np.float64)
        return Field(self._levels(place)[rows], values)

    def _agreement(self, key: list[int], groups: NDArray[np.int32]) -> Agreement:
        results = core.compare_ties(groups, self.table, self.positions)
        results[key] = 0
        share, equal_z, closer_z = results.T
        agrees = (equal_z > SIGNIFICANT) | (share == 1)  # a column that never differs is harmless
        return Agreement(np.where(agrees, share, 0), closer_z > SIGNIFICANT)

    def _group(self, key: list[int]) -> NDArray[np.int32]:
        return core.group_rows(self.table, [self.positions[place] for place in key])

    def _levels(self, place: int) -> Levels:
        return self.table.levels(self.positions[place]) + 1


def _is_continuum(fields: list[Field], is_repeated: NDArray[np.bool_]) -> bool:
    """Whether the columns of numbers are continuous, and rise or fall together.

    The repeated values must be continuous too, or they are the part of a column that was rounded.
    """
    numbers = [(field.levels, field.values) for field in fields if field.values is not None]
    return all(
        is_continuous(values)
        and is_continuous(values[is_repeated])
        and abs(np.corrcoef(levels, numbers[0][0])[0, 1]) > MOST
        for levels, values in numbers
    )


def _one_row_each(groups: Levels) -> Rows:
    rows = np.empty(groups.max() + 1, dtype=np.intp)
    rows[groups] = np.arange(len(groups))
    return rows
