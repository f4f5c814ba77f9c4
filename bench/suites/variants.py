"""The kernel as compiled for each instruction set that this CPU runs."""

from collections.abc import Iterator

import data
import ksgmi
import ours
import peers
from harness import Effort, Timer, in_fresh_process
from report import Table, times

N_COLUMNS = 40

Case = tuple[str, int]
"""The kind of work and the number of rows."""


def run(effort: Effort) -> Iterator[Table]:
    ns = {
        variant: in_fresh_process(_time_variant, variant, effort, KSGMI_VARIANT=variant)
        for variant in ksgmi.show_config(mode="dicts")["available_variants"]
    }
    timings = Table("Time:")
    speedups = Table("Speed-up:")
    for case, (_, rivals) in _timers(effort).items():
        label = {"work": case[0], "N": case[1]}
        timings.add({**label, **{variant: ns[variant][case] for variant in ns}})
        for peer, peer_ns in effort.race(rivals).items():
            ratios = {variant: times(peer_ns / ns[variant][case]) for variant in ns}
            speedups.add({**label, "over": peer, **ratios})
    yield timings
    yield speedups


def _time_variant(variant: str, effort: Effort) -> dict[Case, float]:
    if (in_use := ksgmi.show_config(mode="dicts")["variant"]) != variant:
        raise RuntimeError(f"asked for the {variant} variant, but {in_use} was loaded")
    return effort.race({case: timer for case, (timer, _) in _timers(effort).items()})


def _timers(effort: Effort) -> dict[Case, tuple[Timer, dict[str, Timer]]]:
    """Return ksgmi's timer and its peers' for each case."""
    timers = {}
    for n_rows in effort.sizes(100, 10**3, 10**4, 10**5, quick_limit=10**3):
        table = data.gaussian(n_rows, N_COLUMNS)
        timers["matrix", n_rows] = ours.matrix(table), peers.matrix_timers(table)

    n_rows = 10**4
    x, y, features = data.split(data.gaussian(n_rows, N_COLUMNS + 2), 1, 1, N_COLUMNS)
    timers["scores", n_rows] = (
        ours.scores(features, y),
        {"scikit-learn": peers.sklearn_scores(features, y)},
    )
    timers["one pair", n_rows] = ours.mutual_info(x, y), {"scikit-learn": peers.sklearn_pair(x, y)}
    return timers
