"""Conditions, vector variables, entropy and total correlation. Times are per row."""

from collections.abc import Iterator
from functools import partial

import data
import ksgmi
import ours
import peers
from harness import Effort, Timer
from report import Cell, Table, at_least, at_most
from suites.threads import scaling

Widths = tuple[int, ...]
"""The dimensions of x, y and, if there is one, the condition."""

TARGET_BY_WIDTHS: dict[Widths, int] = {
    (1, 1, 1): 15,
    (1, 1, 3): 20,
    (2, 2): 15,
    (5, 5): 20,
    (10, 10): 30,
    (25, 25): 30,
}
NARROW_WIDTHS: list[Widths] = [(1, 1, 1), (1, 1, 3), (2, 2)]


def run(effort: Effort) -> Iterator[Table]:
    yield _mutual_info(effort)
    yield _entropy_and_total_correlation(effort)
    yield _ties_and_labels(effort)
    yield _two_threads(effort)


def _mutual_info(effort: Effort) -> Table:
    table = Table("Mutual information, against ennemi for conditions and cKDTree for vectors:")
    for widths, target in TARGET_BY_WIDTHS.items():
        peer = peers.ennemi_mutual_info if len(widths) == 3 else peers.ckdtree_total_correlation
        for n_rows in _sizes(effort, _largest_size(widths)):
            variables = _gaussian_variables(n_rows, widths)
            cells = _versus(effort, ours.mutual_info(*variables), peer(*variables), target)
            table.add({"dimensions": _describe(widths), "N": n_rows, **cells})
    return table


def _entropy_and_total_correlation(effort: Effort) -> Table:
    table = Table("Entropy and total correlation, against cKDTree:")
    for function, peer, widths in [
        (ksgmi.entropy, peers.ckdtree_entropy, range(1, 6)),
        (ksgmi.total_correlation, _ckdtree_total_correlation, range(2, 6)),
    ]:
        for width in widths:
            for n_rows in _sizes(effort, largest=10**5):
                points = data.gaussian(n_rows, width)
                cells = _versus(effort, ours.call(function, points), peer(points), target=10)
                table.add({"measure": function.__name__, "dimensions": width, "N": n_rows, **cells})
    return table


def _ties_and_labels(effort: Effort) -> Table:
    table = Table("The time for Gaussian data, and tied or labelled data as multiples of it:")
    for widths in NARROW_WIDTHS:
        for n_rows in effort.sizes(10**4, 10**5):
            gaussian = _gaussian_variables(n_rows, widths)
            x, *others = gaussian
            awkward = {
                "rounded to 0.1": data.split(data.rounded(n_rows, sum(widths)), *widths),
                "zero-inflated": data.split(data.zero_inflated(n_rows, sum(widths)), *widths),
                "binary": data.split(data.binary(n_rows, sum(widths)), *widths),
                "labels but for x": [x, *(ksgmi.categorical(data.classes(v, 5)) for v in others)],
            }
            inputs = {"Gaussian": gaussian, **awkward}
            ns = effort.race({name: ours.mutual_info(*inputs[name]) for name in inputs})
            costs = {name: at_most(3, ns[name] / ns["Gaussian"]) for name in awkward}
            table.add(
                {"dimensions": _describe(widths), "N": n_rows, "Gaussian": ns["Gaussian"], **costs}
            )
    return table


def _two_threads(effort: Effort) -> Table:
    table = Table("Two threads against one:")
    for widths in [*NARROW_WIDTHS, (10, 10)]:
        n_rows = _largest_size(widths)
        work = partial(ours.mutual_info, *_gaussian_variables(n_rows, widths))
        table.add({"dimensions": _describe(widths), "N": n_rows, **scaling(effort, work, 1.7)})
    return table


def _largest_size(widths: Widths) -> int:
    return 10**4 if max(widths) >= 5 else 10**5


def _sizes(effort: Effort, largest: int) -> list[int]:
    sizes = effort.sizes(10**3, 10**4, 10**5, quick_limit=10**3)
    return [size for size in sizes if size <= largest]


def _gaussian_variables(n_rows: int, widths: Widths) -> list[data.Array]:
    return data.split(data.gaussian(n_rows, sum(widths)), *widths)


def _ckdtree_total_correlation(points: data.Array) -> Timer:
    return peers.ckdtree_total_correlation(*points.T.copy())


def _versus(effort: Effort, our_timer: Timer, peer_timer: Timer, target: int) -> dict[str, Cell]:
    ns = effort.race({"ksgmi": our_timer, "peer": peer_timer})
    return {**ns, "speed-up": at_least(target, ns["peer"] / ns["ksgmi"])}


def _describe(widths: Widths) -> str:
    x, y, *given = widths
    return f"{x} + {y}" + "".join(f" given {width}" for width in given)
