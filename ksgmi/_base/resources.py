"""How many threads and how much memory this process may use."""

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .. import _platform

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")

# OpenMP ends the process if it cannot start a thread, and so many would gain nothing.
MOST_THREADS_PER_CPU = 8


def default_threads() -> int:
    """What OpenMP's setting, the CPU affinity and the container's quota all allow."""
    return min(_platform.openmp_limit(), _platform.usable_cpus(), _cpu_quota())


def thread_count(requested: int | None) -> int:
    if requested == 1:
        return 1
    if requested is None:
        return default_threads()
    return min(requested, MOST_THREADS_PER_CPU * _platform.usable_cpus())


@cache
def total_memory() -> int:
    """The machine's memory in bytes, or the container's limit if that is lower."""
    limits = [_platform.physical_memory()]
    for group in _cgroups("memory"):
        limits += _numbers_in(group / "memory.max", group / "memory.limit_in_bytes")
    return min(limits)


@cache
def _cpu_quota() -> int:
    quotas = [os.cpu_count() or 1]
    for group in _cgroups("cpu"):
        match _numbers_in(
            group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"
        ):
            case [quota, period] if quota and period:
                quotas.append(math.ceil(quota / period))
    return min(quotas)


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's control groups, of version 1 or 2, and their ancestors."""
    for controllers, path in re.findall(r"^\d+:(.*?):(.*)", _text_of(OWN_CGROUPS), re.MULTILINE):
        if not controllers or controller in controllers.split(","):
            mount = CGROUP_ROOT / (controllers and controller)
            group = Path(path.lstrip("/"))
            yield from (mount / part for part in (group, *group.parents))


def _numbers_in(*files: Path) -> list[int]:
    """The limits in some files, where "max" and -1 mean that there is none."""
    return [int(word) for file in files for word in _text_of(file).split() if word.isdigit()]


def _text_of(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
