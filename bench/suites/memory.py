"""Peak resident memory beyond the input, each call in a fresh process."""

import sys
from collections.abc import Iterator
from pathlib import Path

import data
import ours
from harness import Effort, in_fresh_process, peak_resident_bytes
from report import Table, at_most


def run(effort: Effort) -> Iterator[Table]:
    if sys.platform != "linux":
        print("\nSkipped: peak memory is read from Linux's /proc.")
        return

    pair = Table("One pair:")
    for n_rows in effort.sizes(10**6, 10**7):
        extra = in_fresh_process(_extra_bytes_per_row, n_rows, (1, 1))
        pair.add({"N": n_rows, "extra per row": at_most(100, extra, unit=" bytes")})
    yield pair

    vectors = Table("Vectors, where the bytes per value should grow with neither N nor width:")
    for width, sizes in [(2, (10**5, 10**6)), (4, (10**5,))]:
        for n_rows in effort.sizes(*sizes):
            extra = in_fresh_process(_extra_bytes_per_row, n_rows, (width, width)) / (2 * width)
            vectors.add({"x + y": f"{width} + {width}", "N": n_rows, "bytes per value": extra})
    yield vectors


def _extra_bytes_per_row(n_rows: int, widths: tuple[int, ...]) -> float:
    estimate = ours.mutual_info(*data.split(data.gaussian(n_rows, sum(widths)), *widths))
    # Resets the peak, which making the data has raised.
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_resident_bytes()
    estimate()
    return (peak_resident_bytes() - before) / n_rows
