"""Time ksgmi against its peers and its targets, and print the results as Markdown."""

import argparse
import sys
import traceback
from importlib import import_module

from harness import FULL, QUICK
from report import Result, describe_setup

# Each is a module in suites/ with a docstring and `run(effort) -> Iterator[Table]`.
DEFAULT_SUITES = (
    "batch",
    "scores",
    "pair",
    "options",
    "shapes",
    "tables",
    "threads",
    "memory",
    "variants",
    "frames",
    "dimensions",
)
# These take minutes each, so they run only by name.
SUITES = (
    *DEFAULT_SUITES,
    "inference",
    "calibration",
    "findings",
    "selection",
    "networks",
    "maps",
    "accuracy",
    "vectors",
    "scale",
    "interrupts",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python bench", description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="suite",
        help=f"{', '.join(SUITES)}; by default, all up to {DEFAULT_SUITES[-1]}",
    )
    parser.add_argument("--quick", action="store_true", help="small sizes and few repeats")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"unknown suite {unknown[0]!r}; choose from {', '.join(SUITES)}")
    return arguments


def main() -> int:
    """Return 1 if a suite raised. A missed target is no failure: it depends on the machine."""
    arguments = parse_arguments()
    effort = QUICK if arguments.quick else FULL
    print(f"# ksgmi benchmark\n\n{describe_setup(effort)}", flush=True)

    results: list[Result] = []
    failed: list[str] = []
    for name in arguments.suites or DEFAULT_SUITES:
        suite = import_module(f"suites.{name}")
        print(f"\n## {name}\n\n{suite.__doc__}", flush=True)
        try:
            for table in suite.run(effort):
                print(f"\n{table}", flush=True)
                results += table.results
        except Exception:  # Minutes of other suites should not be lost to one.
            traceback.print_exc()
            failed.append(name)

    print(f"\nTargets met: {sum(result.met for result in results)} of {len(results)}.")
    if failed:
        print(f"Stopped by an error: {', '.join(failed)}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
