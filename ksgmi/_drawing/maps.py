"""A map's scores, with its significant clusters outlined."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from .._inference.maps import InformationMap
from .._input.grids import axes_of
from .layout import ROW_INCHES, SCORE_LABEL, legend_above, margin, name_ticks, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTLINE = "C3"


def draw_map(ax: Axes | None, result: InformationMap, alpha: float) -> Axes:
    axes = axes_of(result.scores)
    shown = {name: labels for name, labels in axes.items() if len(labels) > 1} or axes
    if len(shown) > 2:
        raise ValueError(
            f"a picture has two dimensions, but the map has shape {result.scores.shape}; pass "
            "a slice of it, such as result[0]"
        )
    shape = [len(labels) for labels in shown.values()]
    scores = np.reshape(np.asarray(result.scores), shape)
    is_found = np.reshape(np.asarray(result.pvalues), shape) <= alpha
    if ax is None:
        first = next(iter(shown.values()))
        is_named = len(shown) == 2 and not _is_scale(first)
        height = np.clip(ROW_INCHES * len(first), 3, 10) if is_named else 3.4
        ax = new_axes(7.5 + (margin(first) if is_named else 0), height + 0.9)
    label = f"cluster with p ≤ {alpha:g}" if is_found.any() else f"no cluster with p ≤ {alpha:g}"
    (_draw_curve if len(shown) == 1 else _draw_grid)(ax, shown, scores, is_found, label)
    legend_above(ax)
    return ax


def _draw_curve(
    ax: Axes, axes: dict[str, Any], scores: NDArray[Any], is_found: NDArray[Any], label: str
) -> None:
    ((name, labels),) = axes.items()
    edges = _edges(ax, "x", name, labels)
    ax.stairs(scores, edges, baseline=None)
    ax.stairs(
        np.where(is_found, scores, 0), edges, fill=True, color=OUTLINE, alpha=0.5, label=label
    )
    ax.set_ylabel(SCORE_LABEL)


def _draw_grid(
    ax: Axes, axes: dict[str, Any], scores: NDArray[Any], is_found: NDArray[Any], label: str
) -> None:
    down, across = axes.items()
    y, x = _edges(ax, "y", *down), _edges(ax, "x", *across)
    mesh = ax.pcolormesh(
        x, y, scores, vmin=0, vmax=np.nanmax(scores, initial=1e-9), rasterized=True
    )
    ax.figure.colorbar(mesh, ax=ax, label=SCORE_LABEL, fraction=0.05, aspect=30)
    if not _is_scale(down[1]):
        ax.invert_yaxis()
    # Unlike contours, these follow the cells' sides, also around a cluster of one row.
    padded = np.pad(is_found, 1)
    sides = [
        *(
            [(x[j], y[i]), (x[j + 1], y[i])]
            for i, j in np.argwhere(np.diff(padded[:, 1:-1], axis=0))
        ),
        *([(x[j], y[i]), (x[j], y[i + 1])] for i, j in np.argwhere(np.diff(padded[1:-1]))),
    ]
    halo = [withStroke(linewidth=2.4, foreground="white")]
    ax.add_collection(
        LineCollection(sides, colors=OUTLINE, linewidths=1.2, path_effects=halo, label=label)
    )


def _is_scale(labels: Any) -> bool:
    """Whether coordinates are numbers or dates in order."""
    values = np.asarray(labels)
    if values.dtype.kind not in "fiuM" or len(values) < 2:
        return False
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def _edges(ax: Axes, axis: str, name: str, labels: Any) -> NDArray[Any]:
    """Label an axis, and return the edges of the cells along it."""
    ticks = ax.xaxis if axis == "x" else ax.yaxis
    ticks.set_label_text(name.replace("axis_", "axis "))
    if not _is_scale(labels):
        name_ticks(ax, axis, np.fromiter(labels, object))
        ticks.set_tick_params(labelrotation=90 if axis == "x" else 0)
        return np.arange(len(labels) + 1) - 0.5
    values = np.asarray(labels)
    if values.dtype.kind in "iu":
        ticks.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if values.dtype.kind == "M":
        ticks.set_tick_params(labelrotation=90 if axis == "x" else 0)
        values = values.astype("datetime64[us]")
    else:
        values = values.astype(np.float64)
    halves = np.diff(values) / 2
    return np.concatenate([values[:1] - halves[0], values[:-1] + halves, values[-1:] + halves[-1]])
