"""Targets, Markdown tables, and the description of the machine."""

import os
import platform
import re
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import ksgmi
import peers
from harness import Effort


def rounded(value: float) -> str:
    """Format with three significant digits or more, and never an exponent."""
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f}"


def times(ratio: float) -> str:
    return f"{rounded(ratio)}×"


@dataclass(frozen=True)
class Result:
    """A measurement beside its target."""

    measured: str
    target: str
    met: bool

    def __str__(self) -> str:
        return f"{self.measured} ({self.target}) {'pass' if self.met else '**short**'}"


def at_least(target: float, ratio: float) -> Result:
    return Result(times(ratio), f"≥ {target:g}", ratio >= target)


def at_most(target: float, value: float, unit: str = "×") -> Result:
    return Result(rounded(value) + unit, f"≤ {target:g}", value <= target)


Cell = str | int | float | Result


def _format(cell: Cell) -> str:
    if isinstance(cell, float):
        return rounded(cell)
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


@dataclass
class Table:
    """Rows of cells by heading; a row may leave a heading out."""

    caption: str
    rows: list[dict[str, Cell]] = field(default_factory=list)

    def add(self, row: dict[str, Cell]) -> None:
        self.rows.append(row)

    @property
    def results(self) -> list[Result]:
        return [cell for row in self.rows for cell in row.values() if isinstance(cell, Result)]

    def __str__(self) -> str:
        headings = dict.fromkeys(heading for row in self.rows for heading in row)
        columns = [self._column(heading) for heading in headings]
        lines = [f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True)]
        return "\n".join([self.caption, "", *lines])

    def _column(self, heading: str) -> list[str]:
        cells = [row.get(heading, "") for row in self.rows]
        texts = [heading, *map(_format, cells)]
        width = max(3, *map(len, texts))
        is_numeric = any(isinstance(cell, int | float) for cell in cells)
        head, *body = (text.rjust(width) if is_numeric else text.ljust(width) for text in texts)
        return [head, "-" * (width - 1) + (":" if is_numeric else "-"), *body]


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return model[1] if model else platform.processor() or platform.machine()


def describe_setup(effort: Effort) -> str:
    config = ksgmi.show_config(mode="dicts")
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", "ennemi", "pandas")
    )
    parmigene = peers.parmigene_version() or "skipped (needs Rscript and R's parmigene package)"
    return (
        f"- {_processor()}, {os.cpu_count()} CPUs, {platform.system()} {platform.machine()}\n"
        f"- ksgmi {config['version']}, {config['variant']} variant, {config['compiler']}, "
        f"{'with' if config['openmp'] else 'without'} OpenMP\n"
        f"- Python {platform.python_version()}, {libraries}\n"
        f"- parmigene {parmigene}\n"
        "- Unless stated: end to end from NumPy arrays, default options, one thread each\n"
        f"- Times are in ns per row and pair, the best of {effort.budget_seconds:g} s of repeats"
    )
