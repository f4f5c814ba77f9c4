"""Matrix products on one thread: more would round differently, and these are small."""

from contextlib import ContextDecorator, ExitStack
from functools import cache
from threading import Lock
from typing import Any


class _OneThread(ContextDecorator):
    """The limit holds for the whole process, so it lasts until the last thread that needs it."""

    def __init__(self) -> None:
        self._lock, self._limits, self._n_users = Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_users:
                self._limits.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._n_users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_users -= 1
            if not self._n_users:
                self._limits.close()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController()


on_one_thread = _OneThread()
