"""Sending work to the user's executor, a bounded amount at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .._base.options import Settings

if TYPE_CHECKING:
    from concurrent.futures import Future


# An executor does not say how many workers it has, so it gets jobs for many, as memory allows.
FEWEST_IN_FLIGHT, MOST_IN_FLIGHT = 16, 256
BYTES_IN_FLIGHT = 2**29


def ordered_map[Item, Result](
    function: Callable[[Settings, Item], Result], items: Iterable[Item], settings: Settings
) -> Iterator[Result]:
    """Apply a function to each item, on the executor if there is one, some items at a time."""
    executor = settings.executor
    if executor is None:
        yield from map(partial(function, settings), items)
        return
    there = partial(function, settings._replace(executor=None, n_threads=settings.n_threads or 1))
    in_flight: deque[Future[Result]] = deque()
    try:
        for item in items:
            in_flight.append(executor.submit(_call_on_copies, there, item))
            room = BYTES_IN_FLIGHT // (1 + _count_bytes(item))
            while len(in_flight) >= min(max(room, FEWEST_IN_FLIGHT), MOST_IN_FLIGHT):
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()
    finally:
        for future in in_flight:
            future.cancel()


def _count_bytes(item: object) -> int:
    if isinstance(item, tuple | list):
        return sum(map(_count_bytes, item))
    return item.nbytes if isinstance(item, np.ndarray) else 0


def _call_on_copies[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    # Dask unpacks arrays wherever they lie in its message, and the kernel needs them aligned.
    return deepcopy(function)(deepcopy(item))
