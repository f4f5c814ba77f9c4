"""Links between variables, drawn on a circle."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from .._base.arrays import Floats
from .layout import SMALLEST_FONT, margin, new_axes, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CIRCLE_INCHES = 4.0
# Links end short of the nodes, which lie at radius 1, so that arrowheads stay visible.
LINK_RADIUS, NAME_RADIUS = 0.96, 1.06
THINNEST, THICKEST = 0.5, 4.0


def draw_network(
    ax: Axes | None,
    starts: Sequence[Hashable],
    stops: Sequence[Hashable],
    scores: Floats,
    lags: Sequence[int] | None,
) -> Axes:
    """Draw lines, or with `lags` arrows. A pair's links at several lags share one arrow."""
    nodes = list(dict.fromkeys([*starts, *stops]))
    reach = NAME_RADIUS + 2 * margin(nodes) / CIRCLE_INCHES + 0.1
    ax = new_axes(CIRCLE_INCHES * reach, CIRCLE_INCHES * reach) if ax is None else ax
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    if not nodes:
        ax.text(0, 0, "no links", ha="center", va="center")
        return ax

    number = {node: place for place, node in enumerate(nodes)}
    links: dict[tuple[int, int], list[int]] = {}
    for link, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        links.setdefault((number[start], number[stop]), []).append(link)
    points = _arrange(list(links), len(nodes))
    ends = LINK_RADIUS * points
    widths = np.interp(scores, [0, max(scores.max(), 1e-12)], [THINNEST, THICKEST])
    for (start, stop), same in links.items():
        text = None if lags is None else ", ".join(map(str, sorted(lags[link] for link in same)))
        _draw_link(ax, ends[start], ends[stop], widths[same].max(), text)
    ax.plot(points.real, points.imag, "o", color="0.2", markersize=min(6, 400 / len(nodes)))
    _name_nodes(ax, points, short_names(nodes), reach)
    return ax


def _arrange(pairs: list[tuple[int, int]], count: int) -> NDArray[np.complex128]:
    """Places on the unit circle, with linked nodes close together."""
    rows, columns = np.transpose(pairs)
    order = reverse_cuthill_mckee(csr_array((np.ones(len(pairs)), (rows, columns)), (count, count)))
    return np.asarray(1j * np.exp(2j * np.pi * order.argsort() / count))


def _draw_link(ax: Axes, start: complex, stop: complex, width: float, lags: str | None) -> None:
    # Links bow towards the centre, and arrows also to their left, apart from any that returns.
    bend = (start + stop) / 2 * (1 - abs(stop - start) / 2) * 0.9
    bend += 0 if lags is None else 0.1j * (stop - start)
    corners = [(point.real, point.imag) for point in (start, bend, stop)]
    curve = Path(corners, [Path.MOVETO, Path.CURVE3, Path.CURVE3])
    style = "-" if lags is None else "-|>"
    ax.add_patch(
        FancyArrowPatch(
            path=curve, arrowstyle=style, mutation_scale=14, linewidth=width, color="C0"
        )
    )
    if lags is not None:
        middle = (start + 2 * bend + stop) / 4
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
        ax.text(
            middle.real, middle.imag, lags, ha="center", va="center", fontsize="small", bbox=box
        )


def _name_nodes(ax: Axes, points: NDArray[np.complex128], names: list[str], reach: float) -> None:
    """Write the names outwards, in a font small enough not to overlap."""
    diameter = 72 * min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi / reach
    if (size := min(9, np.pi * diameter / len(names))) < SMALLEST_FONT:
        return
    for point, name in zip(NAME_RADIUS * points, names, strict=True):
        is_left = point.real < -1e-9
        ax.text(
            point.real,
            point.imag,
            name,
            fontsize=size,
            rotation=np.angle(-point if is_left else point, deg=True),
            rotation_mode="anchor",
            ha="right" if is_left else "left",
            va="center",
        )
