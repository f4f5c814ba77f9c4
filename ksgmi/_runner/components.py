"""Spelling out the vector variables of a job, which its tasks name by their first columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._base.arrays import Rows, Tasks


def spell_out(
    tasks: Tasks, widths: Sequence[int], further: Tasks
) -> Iterator[tuple[Rows, Tasks, list[int]]]:
    """Group tasks by shape, and yield each group's places, its tasks in full and their widths.

    Column c stands for itself and `further[c, 1]` more columns, from `further[c, 0]` on.
    """
    n_further = further[tasks, 1]
    order = np.lexsort(n_further.T)
    changes = np.flatnonzero(np.diff(n_further[order], axis=0).any(axis=1)) + 1
    edges = np.cumsum([0, *widths])
    for places in np.split(order, changes):
        counts = n_further[places[0]]
        parts: list[Tasks] = []
        for firsts, count in zip(tasks[places].T[:, :, None], counts, strict=True):
            parts += firsts, further[firsts, 0] + np.arange(count, dtype=np.int32)
        yield places, np.hstack(parts), np.diff(np.cumsum([0, *counts + 1])[edges]).tolist()
