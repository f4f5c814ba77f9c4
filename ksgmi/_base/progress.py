"""A progress bar that costs nothing until a call has run for a while."""

__lazy_modules__ = ["tqdm.auto"]

import sys
import threading
import time
from typing import Any, Self

import tqdm.auto

QUIET_SECONDS = 2.0


class Progress:
    """Counts finished work. `total` may be unknown, and `show` is the user's `progress` option."""

    def __init__(self, total: int | None, show: bool | None, unit: str = "pairs") -> None:
        self._total, self._unit, self._done = total, unit, 0
        self._bar: Any = None
        self._due = time.monotonic() + QUIET_SECONDS if show is None else None
        if show:
            self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, count: int) -> None:
        self._done += count
        if self._bar is not None:
            self._bar.update(count)
        elif self._due is not None and time.monotonic() > self._due:
            self._due = None
            if _is_interactive() and self._done != self._total:
                self._open()

    def _open(self) -> None:
        class Bar(tqdm.auto.tqdm):  # type: ignore[type-arg]
            monitor_interval = 0  # its monitor thread would outlive the call

        # tqdm's own lock is for processes, and making it would fix their start method.
        Bar.set_lock(threading.RLock())
        self._bar = Bar(
            total=self._total,
            initial=self._done,
            unit=f" {self._unit}",
            unit_scale=(self._total or 0) >= 10_000,
        )


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
