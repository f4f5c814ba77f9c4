"""Timers for ksgmi: on one thread and with default options, unless told otherwise."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ksgmi
from data import Array, count_pairs
from harness import Timer, timer


def call(function: Callable[..., object], *args: Any, n_pairs: int = 1, **options: Any) -> Timer:
    """Time any ksgmi function whose first argument holds the rows."""
    options.setdefault("n_threads", 1)
    return timer(partial(function, *args, **options), np.shape(args[0])[0], n_pairs)


def mutual_info(x: Any, y: Any, given: Any = None, **options: Any) -> Timer:
    if given is not None:
        options["given"] = given
    return call(ksgmi.mutual_info, x, y, **options)


def scores(features: Any, target: Any, **options: Any) -> Timer:
    return call(ksgmi.mutual_info_scores, features, target, n_pairs=features.shape[1], **options)


def matrix(table: Any, **options: Any) -> Timer:
    """The diagonal is paid for but not counted, since the peers leave it out."""
    return call(ksgmi.mutual_info_matrix, table, n_pairs=count_pairs(table.shape[1]), **options)


def pairs(table: Array, **options: Any) -> Timer:
    """Every pair of columns, listed in random order."""
    every_pair = np.column_stack(np.triu_indices(table.shape[1], k=1))
    listed = np.random.default_rng(0).permutation(every_pair)
    return call(ksgmi.mutual_info_pairs, table, listed, n_pairs=len(listed), **options)
