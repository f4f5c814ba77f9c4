"""What every reader returns, and how a reader refuses."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Selection = slice | NDArray[np.intp]
type Fetch = Callable[[Selection, bool], Floats]

# The kernel numbers rows with 32-bit integers, and pads them.
MAX_ROWS = 2**31 - 2**16
MAX_LISTED_COLUMNS = 2**22


@dataclass(slots=True, eq=False, repr=False)
class Columns:
    """One argument of a public function, seen as columns of floats."""

    n_rows: int
    n_columns: int
    ndim: int
    """1 or 2, as the user passed it."""
    fetch: Fetch
    """Like `values`, but gives the label codes of ambiguous columns."""
    argument: str = ""
    names: Any = None
    """A sequence of column names (for a pandas DataFrame, its Index), or None."""
    index: Any = None
    """The pandas index or xarray coordinate of the rows, or None."""
    is_pandas: bool = False
    """Whether results about it are labelled pandas objects."""
    labels: frozenset[int] = frozenset()
    """Positions of the columns that hold unordered labels."""
    problems: Mapping[int, str] = field(default_factory=dict)
    """Why a column cannot be scored, as a phrase to follow `describe(column)`."""
    ambiguous: frozenset[int] = frozenset()
    """The problems that marking the column as categorical would settle."""
    notes: Mapping[int, str] = field(default_factory=dict)
    """What is doubtful about a column that is still scored, as a phrase like those above."""
    sparse: bool = False
    """Whether all the values at once might not fit in memory."""
    further: NDArray[np.intp] | None = None
    """For vector variables: variable j is column j, and those from further[j] to further[j + 1]."""
    positions: NDArray[np.intp] | None = None
    """Where the variables stood in the user's table, if other arguments took some out of it."""

    @property
    def n_variables(self) -> int:
        """What names, positions and a batch's results count."""
        return self.n_columns if self.further is None else len(self.further) - 1

    def columns_of(self, variable: int) -> list[int]:
        others = () if self.further is None else range(*self.further[variable : variable + 2])
        return [variable, *others]

    def values(self, columns: Selection, ordinal: bool) -> Floats:
        """Return some columns as a 2-D float64 or float32 array, with NaN for missing values.

        The array is aligned and in native byte order. It may be a view of the user's data, so it
        must not be written to. Numbers too fine for a float are shifted by a constant; with
        `ordinal`, which says that only their order matters, they may be replaced by ranks.
        """
        floats = self.fetch(columns, ordinal)
        if self.ambiguous and (blank := self.among(self.ambiguous, columns)).any():
            return np.where(blank, np.nan, floats)
        return floats

    def among(self, positions: frozenset[int], columns: Selection) -> NDArray[np.bool_]:
        """Tell which of the selected columns are in `positions`."""
        return np.isin(np.arange(self.n_columns)[columns], list(positions))

    def find(self, keys: Iterable[Any]) -> Iterator[list[int]]:
        """Yield the variables that each key picks: those of that name, or else that position."""
        named = defaultdict(list)
        for position, name in enumerate(() if self.names is None else self.names):
            named[name].append(position)
        for key in keys:
            if isinstance(key, Hashable) and key in named:
                yield named[key]
            elif isinstance(key, bool):
                yield []
            elif isinstance(key, Integral) and self.positions is not None:
                yield np.flatnonzero(self.positions == int(key)).tolist()
            elif isinstance(key, Integral) and -self.n_variables <= int(key) < self.n_variables:
                yield [int(key) % self.n_variables]
            else:
                yield []

    def describe(self, column: int) -> str:
        """Name a column for a message."""
        if self.ndim == 1:
            return self.argument
        if self.further is not None and column >= self.n_variables:
            column = int(self.further.searchsorted(column, "right")) - 1
        name = column if self.names is None else self.names[column]
        if isinstance(name, np.number | np.str_):
            name = name.item()
        return f"{'column' if self.further is None else 'variable'} {name!r} of {self.argument}"


class UnreadableError(Exception):
    """Data that cannot be read. Its text is a phrase to follow the name of the data.

    In a table it becomes the problem of one column; for a whole argument it becomes `public_type`.
    """

    def __init__(self, cause: str, public_type: type[Exception] = TypeError) -> None:
        super().__init__(cause)
        self.public_type = public_type


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse anything but a column or table of a workable size."""
    if not 1 <= len(shape) <= 2:
        cause = f"has shape {shape}; pass a column (n,) or a table (n, d)"
    elif 0 in shape:
        cause = f"is empty (shape {shape})"
    elif shape[0] > MAX_ROWS:
        cause = f"has {shape[0]:,} rows; at most {MAX_ROWS:,} are supported"
    else:
        return
    raise UnreadableError(cause, ValueError)
