"""In what order, and on how many workers, the tests run."""

import os
import random
from typing import Any

import pytest

from harness.plugin.options import SEED_FOR_WORKERS, settings_of


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if settings_of(config).shuffle:
        random.Random(settings_of(config).seed).shuffle(items)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput[SEED_FOR_WORKERS] = settings_of(node.config).seed


def workers_that_fit(config: pytest.Config) -> int | None:
    """xdist's own `-n auto` ignores memory, and each worker keeps three control planes."""
    from harness.machine.capacity import capacity

    if os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS"):
        return None
    settings = settings_of(config)
    return capacity().workers(upstream_crds=bool(settings.manifests or settings.kueue or settings.operator))
