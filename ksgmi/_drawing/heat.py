"""Matrices in colour."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from .layout import SCORE_LABEL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A score is off the colour scale if it is so many times the next, and as high as a near-copy's.
OUTLYING, NEAR_COPY = 2, 2.0


def draw_scores(ax: Axes, values: NDArray[np.float64]) -> None:
    top = _top_of_scale(values)
    _draw(ax, values, SCORE_LABEL, "neither" if top is None else "max", vmin=0, vmax=top)


def draw_associations(ax: Axes, values: NDArray[np.float64]) -> None:
    _draw(ax, values, "association", "neither", vmin=0, vmax=1)


def draw_interactions(ax: Axes, values: NDArray[np.float64]) -> None:
    """White is 0, so blanks are grey."""
    reach = np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    colours = colormaps["RdBu_r"].with_extremes(bad="0.8")
    label = "interaction: redundancy < 0 < synergy"
    _draw(ax, values, label, "neither", vmin=-reach, vmax=reach, cmap=colours)


def _draw(ax: Axes, values: NDArray[np.float64], label: str, extend: str, **scale: Any) -> None:
    image = ax.imshow(values, aspect="auto", interpolation="nearest", **scale)
    ax.figure.colorbar(image, ax=ax, label=label, fraction=0.05, aspect=30, extend=extend)


def _top_of_scale(values: NDArray[np.float64]) -> float | None:
    """The score below a jump to the highest few, such as that of two ID columns; else None."""
    scores = np.unique(values[np.isfinite(values)])[::-1]
    few = scores[: max(len(scores) // 10, min(len(scores) // 3, 3)) + 1]
    (jumps,) = np.nonzero((few[:-1] > OUTLYING * few[1:]) & (few[:-1] > NEAR_COPY) & (few[1:] > 0))
    return float(few[jumps[-1] + 1]) if len(jumps) else None
