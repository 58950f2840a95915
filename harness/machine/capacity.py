"""What this machine has room for: pytest processes by cores and memory, and control planes by disk."""

import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.errors import InfrastructureError

GIB_PER_WORKER = 2.0
GIB_PER_WORKER_ON_UPSTREAM_CRDS = 4.0
_MOST_WORKERS = 8


@dataclass(frozen=True)
class Capacity:
    cores: int
    free_gib: float

    def workers(self, *, upstream_crds: bool = False) -> int:
        each = GIB_PER_WORKER_ON_UPSTREAM_CRDS if upstream_crds else GIB_PER_WORKER
        # A test keeps a core busy for about three quarters of its time, and one more worker fills the rest.
        return max(1, min(self.cores + 1, int(self.free_gib / each), _MOST_WORKERS))


def capacity(cgroup: Path = Path("/sys/fs/cgroup")) -> Capacity:
    """A CI job in a container sees all of its host's cores and memory, and only its cgroup says what it may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = psutil.virtual_memory().available
    for quota, period in _limits(cgroup, ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        cores = min(cores, math.ceil(quota / period))
    for [limit] in _limits(cgroup, ["memory.max"], ["memory/memory.limit_in_bytes"]):
        memory = min(memory, limit - _in_use(cgroup))
    return Capacity(cores, memory / 2**30)


def _in_use(cgroup: Path) -> int:
    """Without the page cache, which gives way."""
    files = [each for each in (cgroup / "memory.stat", cgroup / "memory/memory.stat") if each.exists()]
    return sum(
        int(size) for each in files for size in re.findall(r"(?m)^(?:anon|total_rss) (\d+)$", each.read_text("ascii"))
    )


def _limits(cgroup: Path, *layouts: list[str]) -> Iterator[list[int]]:
    """The numbers in the files of cgroup v2 and of v1. No limit is written `max` in one and -1 in the other."""
    for files in layouts:
        with suppress(OSError, ValueError):
            numbers = [int(word) for name in files for word in (cgroup / name).read_text("ascii").split()]
            if min(numbers) > 0:
                yield numbers


# etcd sets aside two log files of 64 MB as it starts.
MEGABYTES_PER_PLANE = 140


def free_megabytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free // 10**6


def disk_shortage(folder: Path, megabytes: int = 1) -> str | None:
    if (free := free_megabytes(folder)) >= megabytes:
        return None
    return (
        f"the disk that holds {folder} is full: {free} MB are free, and each cluster needs {MEGABYTES_PER_PLANE}. "
        "Free some room, or set TMPDIR to a folder on another disk."
    )


def require_disk_space(folder: Path, megabytes: int = 1) -> None:
    if problem := disk_shortage(folder, megabytes):
        raise InfrastructureError(problem)
