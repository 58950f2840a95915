"""Naming a full disk, which the programs that it stops cannot even write to their logs."""

import shutil
from pathlib import Path

from harness.errors import InfrastructureError

# etcd sets aside two log files of 64 MB as it starts.
MEGABYTES_PER_PLANE = 140


def free_megabytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free // 10**6


def shortage(folder: Path, megabytes: int = 1) -> str | None:
    if (free := free_megabytes(folder)) >= megabytes:
        return None
    return (
        f"the disk that holds {folder} is full: {free} MB are free, and each cluster needs {MEGABYTES_PER_PLANE}. "
        "Free some room, or set TMPDIR to a folder on another disk."
    )


def require_room(folder: Path, megabytes: int = 1) -> None:
    if problem := shortage(folder, megabytes):
        raise InfrastructureError(problem)
