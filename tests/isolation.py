"""Running a test in a fresh interpreter, where it may fork, hang, crash or set limits."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

PATIENCE_SECONDS = 300

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX forks, signals or file names")


def run_python(source, *flags, **environment):
    """Return the exit status and all the output of a program."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    with subprocess.Popen(
        [sys.executable, "-P", *flags, "-c", source],
        env=inherited | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=PATIENCE_SECONDS)
        except BaseException:
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
            process.kill()
            raise
    return process.returncode, output


def isolated(**environment):
    """Make a test run in its own process, and print nothing. Its arguments must be literals."""

    def decorate(test):
        @functools.wraps(test)
        def run(**arguments):
            call = f"{test.__name__}.__wrapped__(**{arguments!r})"
            source = f"from {test.__module__} import {test.__name__}; {call}"
            status, output = run_python(source, **environment)
            assert status == 0, output
            assert not output

        return run

    return decorate


def process_status(field):
    """A number from /proc: "Threads", or a size in KiB such as "VmSize"."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
