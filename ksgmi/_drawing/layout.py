"""Figures sized to fit, and names that stay legible."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCORE_LABEL = "mutual information"
LONGEST_NAME = 36
ROW_INCHES = 0.22
# Names are left out where they would have to be smaller than this many points.
SMALLEST_FONT = 3.5


def short_names(names: Iterable[Any]) -> list[str]:
    """Cut long names in the middle, but never so far that two look alike, and disarm mathtext."""
    texts = list(map(str, names))
    half, n_distinct = LONGEST_NAME // 2, len(set(texts))
    while len({_cut(text, half) for text in texts}) < n_distinct:
        half += 1
    return [_cut(text, half).replace("$", r"\$") for text in texts]


def _cut(text: str, half: int) -> str:
    return text if len(text) <= 2 * half else f"{text[: half - 1]}…{text[-half:]}"


def margin(names: Iterable[Any]) -> float:
    """About how many inches the longest name takes."""
    return 0.075 * max(map(len, short_names(names)), default=0)


def new_axes(width: float, height: float) -> Axes:
    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def axes_for_rows(ax: Axes | None, names: NDArray[Any]) -> Axes:
    """Axes with one named row for each feature, from the top down."""
    if ax is None:
        ax = new_axes(6 + margin(names), 1.5 + min(ROW_INCHES * max(len(names), 4), 16))
    name_ticks(ax, "y", names)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.axvline(0, color="0.2", linewidth=0.8)
    return ax


def name_ticks(ax: Axes, axis: str, names: NDArray[Any]) -> None:
    """Name each row or column in a font small enough not to overlap."""
    ticks, pixels = (ax.xaxis, ax.bbox.width) if axis == "x" else (ax.yaxis, ax.bbox.height)
    # The layout engine has yet to take the room for the names out of the axes.
    size = min(9, 0.75 * 72 * pixels / ax.figure.dpi / max(len(names), 1))
    if size < SMALLEST_FONT:
        ticks.set_ticks([])
    else:
        ticks.set_ticks(range(len(names)), short_names(names), fontsize=size)


def legend_above(ax: Axes) -> None:
    """Above the axes no bar or line can be in the way."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, fontsize="small")
