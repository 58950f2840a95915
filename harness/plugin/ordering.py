"""In what order, and on how many workers, the tests run."""

import os
import random
from typing import Any

import pytest

from harness.plugin.options import SEED_FOR_WORKERS, SETTINGS

_GIB_PER_WORKER = 1.5
_GIB_PER_WORKER_ON_UPSTREAM_CRDS = 3.0
_MOST_WORKERS = 8


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("fleet_shuffle"):
        random.Random(config.stash[SETTINGS].seed).shuffle(items)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput[SEED_FOR_WORKERS] = node.config.stash[SETTINGS].seed


def workers_that_fit(config: pytest.Config) -> int:
    """xdist's own `-n auto` ignores memory, and each worker keeps three control planes."""
    import psutil

    each = _GIB_PER_WORKER_ON_UPSTREAM_CRDS if config.getoption("fleet_manifests") else _GIB_PER_WORKER
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, int(psutil.virtual_memory().available / 2**30 / each), _MOST_WORKERS))
