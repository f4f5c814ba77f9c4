"""Container limits, read from mock control-group files."""

import os

import psutil
import pytest
from isolation import on_posix

from ksgmi._base import resources

N_CPUS = 64


@pytest.fixture
def container(tmp_path, monkeypatch):
    def make(own_groups, files):
        for name, text in {"own": own_groups, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: N_CPUS)
    return make


def version_1(group, quota):
    return {f"cpu/{group}cpu.cfs_quota_us": quota, f"cpu/{group}cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("own_groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, N_CPUS),
        ("0::/", {"cpu.max": "99900000 100000"}, N_CPUS),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        pytest.param("0::/a:b", {"a:b/cpu.max": "300000 100000"}, 3, marks=on_posix),
        ("0::/a", {"other/cpu.max": "100000 100000"}, N_CPUS),
        ("4:cpu,cpuacct:/job\n0::/", version_1("job/", "400000"), 4),
        ("4:cpu,cpuacct:/seen/from/the/host", version_1("", "400000"), 4),
        ("4:cpu,cpuacct:/", version_1("", "-1"), N_CPUS),
        ("4:cpuset:/", version_1("", "400000"), N_CPUS),
        ("", {}, N_CPUS),
        ("not a group", {}, N_CPUS),
        ("0::/", {"cpu.max": "0 0"}, N_CPUS),
    ],
)
def test_cpu_quota(container, own_groups, files, expected):
    container(own_groups, files)
    assert resources._cpu_quota.__wrapped__() == expected


@pytest.mark.parametrize(
    ("own_groups", "files", "expected"),
    [
        ("0::/a/b", {"a/memory.max": "4096", "a/b/memory.max": "max"}, 4096),
        ("7:memory:/a", {"memory/a/memory.limit_in_bytes": "8192"}, 8192),
        ("7:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, None),
    ],
)
def test_memory_limit(container, own_groups, files, expected):
    container(own_groups, files)
    physical = psutil.virtual_memory().total
    assert resources.total_memory.__wrapped__() == (expected or physical)


def test_the_quota_bounds_the_default_thread_count_only(monkeypatch):
    monkeypatch.setattr(resources, "_cpu_quota", lambda: 1)
    assert resources.thread_count(None) == 1
    assert resources.thread_count(3) == 3
