"""Active information storage: what a series' own past tells of its present."""

import math
from typing import Any, Literal

from .._base.arrays import Floats
from .._base.entry import entry_point
from .._base.options import (
    Algorithm,
    Duplicates,
    NanPolicy,
    Neighbours,
    Norm,
    Scale,
    Settings,
    Window,
    parse_options,
)
from .._data import results
from .embedding import Delayed, Question, Recording, read_recording
from .history import History
from .scoring import local_terms, scores_by_lag


@entry_point
def active_information_storage(
    x: Any,
    history: int | Literal["auto"] = 1,
    delay: int = 1,
    *,
    groups: Any = None,
    k: Neighbours = "auto",
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = "auto",
    base: float = math.e,
    n_threads: int | None = None,
) -> float:
    """Estimate I(x[t]; x[t - 1], x[t - 1 - delay], ...), after Lizier and others (2012).

    Parameters
    ----------
    x : array-like of shape (n,) or (n, d)
        One row for each step of time. Mark a missing step with NaN; do not remove it.
    history : int or "auto", default 1
        How many steps of the past to use, as for `transfer_entropy`.
    delay : int, default 1
        The steps between those.
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> noise = np.random.default_rng(0).normal(size=5001)
    >>> x = noise[1:] + noise[:-1]
    >>> round(ksgmi.active_information_storage(x), 1)  # the truth is ln(4 / 3) / 2 = 0.14
    0.1
    """
    recording, question = _storage(parse_options(locals()), x, history, delay, groups)
    return float(scores_by_lag(recording.dataset, [question], [1])[0])


@entry_point
def local_active_information_storage(
    x: Any,
    history: int | Literal["auto"] = 1,
    delay: int = 1,
    *,
    groups: Any = None,
    k: Neighbours = "auto",
    algorithm: Algorithm = 1,
    scale: Scale = "normal",
    norm: Norm = "max",
    nan_policy: NanPolicy = "omit",
    duplicates: Duplicates = "auto",
    theiler: Window = "auto",
    base: float = math.e,
    n_threads: int | None = None,
) -> Floats | results.Series | results.DataArray:
    """Split `active_information_storage` into one term for each row.

    Parameters
    ----------
    x, history, delay
        As for `active_information_storage`.
    groups : array-like of shape (n,), optional
        Each row's trial, as for `lagged_mutual_info`.
    {options}

    Returns
    -------
    ndarray, Series or DataArray of shape (n,)
        As from `local_transfer_entropy`.

    Examples
    --------
    >>> import numpy as np
    >>> import ksgmi
    >>> x = np.random.default_rng(0).normal(size=500).cumsum()
    >>> np.isnan(ksgmi.local_active_information_storage(x, history=2)[:3])
    array([ True,  True, False])
    """
    return local_terms(*_storage(parse_options(locals()), x, history, delay, groups))


def _storage(
    settings: Settings, x: Any, history: int | str, delay: int, groups: Any
) -> tuple[Recording, Question]:
    recording = read_recording(settings, groups, x=x)
    series = recording.series("x")
    past = History.of(recording, series, history, delay)
    recording.require_length(f"history={len(past.steps)}", past.reach)
    return recording, recording.question(past.parts(series), [Delayed(series, 0)], [])
