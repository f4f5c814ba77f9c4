"""The keyword options that all functions share, and their validation."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from itertools import compress
from numbers import Integral, Real
from operator import is_not
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from .resources import thread_count

type Neighbours = int | Literal["auto"]
type Algorithm = Literal[1, 2]
type Scale = Literal["normal", "standard"] | None
type Norm = Literal["max", "euclidean"]
type NanPolicy = Literal["omit", "category", "raise"]
type Duplicates = Literal["auto", "keep", "drop"]
type Window = int | Literal["auto"]


class Options(TypedDict, total=False):
    """The keyword options of every estimator. Each function's signature shows its defaults.

    Attributes
    ----------
    groups : array-like of shape (n,), or column names, optional
        Each row's subject, customer or other unit. Estimates take one row per unit at random, and
        are averaged over a few such draws. A row without a label is a unit by itself.
    weights : array-like of shape (n,), or a column name, optional
        Survey or importance weights, for the information in the reweighted population. Their scale
        does not matter, and a zero drops the row. Functions of time series take none.
    k : int or "auto"
        The number of neighbours, with 1 <= k < n. Larger values trade noise for bias. "auto"
        combines estimates at several resolutions, and finds far weaker dependence.
    algorithm : {1, 2}
        The estimator of Kraskov, Stögbauer and Grassberger (2004).
    scale : {"normal", "standard", None}
        Replace each column by its normal scores, by its z-scores, or leave it as it is.
    norm : {"max", "euclidean"}
        The norm within a vector variable.
    nan_policy : {"omit", "category", "raise"}
        Leave out incomplete rows pair by pair, take a gap as a value of its own, or refuse gaps.
    duplicates : {"auto", "keep", "drop"}
        Find copies and the units of joins and warn, keep all rows, or count each distinct row once.
    theiler : int or "auto"
        Ignore, as a row's neighbours, the rows within this many steps of it. Under "auto" the
        window and the size of a neighbourhood follow the autocorrelation, which would otherwise
        look like dependence.
    base : float
        The base of the logarithm; 2 gives bits.
    n_threads : int, optional
        By default, what OpenMP, threadpoolctl, the CPU affinity and the container's quota allow.
    """

    groups: Any
    weights: Any
    k: Neighbours
    algorithm: Algorithm
    scale: Scale
    norm: Norm
    nan_policy: NanPolicy
    duplicates: Duplicates
    theiler: Window
    base: float
    n_threads: int | None


class BatchOptions(Options, total=False):
    """`Options`, and two more for the functions that make many estimates.

    Attributes
    ----------
    progress : bool, optional
        Show a bar. By default one appears on a terminal or in a notebook after two seconds.
    executor : concurrent.futures.Executor, optional
        Send the work there in tiles, each on one thread unless `n_threads` is set.
    """

    progress: bool | None
    executor: Executor | None


class Settings(NamedTuple):
    """Validated options. An "auto" sets a flag, and leaves the number at its default."""

    k: int = 3
    algorithm: int = 1
    scale: Scale = "normal"
    norm: str = "max"
    nan_policy: str = "omit"
    duplicates: str = "auto"
    theiler: int = 0
    base: float = math.e
    n_threads: int | None = None
    progress: bool | None = None
    executor: Executor | None = None
    auto_k: bool = False
    auto_theiler: bool = False

    @property
    def threads(self) -> int:
        """The thread count for now: threadpoolctl and the affinity can change between calls."""
        return thread_count(self.n_threads)

    def in_base[Nats: (float, NDArray[np.float64])](self, nats: Nats) -> Nats:
        return nats if self.base == math.e else nats / math.log(self.base)


def parse_options(arguments: Mapping[str, Any]) -> Settings:
    """Validate the options among a public function's arguments, which it passes as `locals()`."""
    checked: dict[str, Any] = {}
    for name in compress(
        _CHECKS,
        map(is_not, map(arguments.get, _CHECKS, _DEFAULTS, strict=True), _DEFAULTS, strict=True),
    ):
        value = arguments[name]
        if name in ("k", "theiler") and isinstance(value, str):
            checked[f"auto_{name}"] = check_auto(name, value)
        else:
            checked[name] = _CHECKS[name](name, value)
    return Settings(**checked) if checked else _DEFAULT_SETTINGS


def check_auto(name: str, value: str) -> bool:
    if value != "auto":
        raise ValueError(f"{name} must be an integer or 'auto', not {value!r}")
    return True


def check_integer(name: str, value: object, least: int) -> int:
    if type(value) is not int and (not isinstance(value, Integral) or isinstance(value, bool)):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def check_choice(name: str, value: object, *choices: object) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    for choice in choices:
        if type(plain) is type(choice) and plain == choice:
            return choice
    *others, last = map(repr, choices)
    raise ValueError(f"{name} must be {', '.join(others)} or {last}, not {value!r}")


def check_base(name: str, value: object) -> float:
    if not 1 < (number := _check_number(name, value)) < math.inf:
        raise ValueError(f"{name} must be finite and greater than 1, not {value}")
    return number


def check_fraction(name: str, value: object) -> float:
    if not 0 < (number := _check_number(name, value)) < 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value}")
    return number


def _check_number(name: str, value: object) -> float:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def _check_executor(name: str, value: object) -> object:
    if value is not None and not isinstance(value, Executor):
        hint = "; pass client.get_executor()" if hasattr(value, "get_executor") else ""
        raise TypeError(f"{name} must be a concurrent.futures.Executor, not {value!r}{hint}")
    return value


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "k": lambda name, value: check_integer(name, value, 1),
    "algorithm": lambda name, value: check_choice(name, value, 1, 2),
    "scale": lambda name, value: check_choice(name, value, "normal", "standard", None),
    "norm": lambda name, value: check_choice(name, value, "max", "euclidean"),
    "nan_policy": lambda name, value: check_choice(name, value, "omit", "category", "raise"),
    "duplicates": lambda name, value: check_choice(name, value, "auto", "keep", "drop"),
    "theiler": lambda name, value: check_integer(name, value, 0),
    "base": check_base,
    "n_threads": lambda name, value: None if value is None else check_integer(name, value, 1),
    "progress": lambda name, value: check_choice(name, value, None, True, False),
    "executor": _check_executor,
}
_DEFAULT_SETTINGS = Settings()
_DEFAULTS = [getattr(_DEFAULT_SETTINGS, name) for name in _CHECKS]
