"""The record of the order in which a run's tests ran."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness.documents import read_document, validated, write_whole

SINGLE_PROCESS = "main"
REPLAY_OPTION = "--fleet-replay-order"
_FOLDER = "order"
_KEPT = 20
_LARGEST = 64 * 2**20


@dataclass
class Order:
    version: int
    folder: str
    """Where pytest was started."""
    arguments: list[str]
    """Never run as they are: see `stored_options`."""
    seed: int
    workers: dict[str, list[str]] = field(default_factory=dict)
    """Test ids, by xdist worker."""
    failed: dict[str, str] = field(default_factory=dict)
    """For each failed test, the first phase that failed."""

    @property
    def distributed(self) -> bool:
        return list(self.workers) != [SINGLE_PROCESS]

    def before(self, test: str) -> list[str]:
        return next((tests[: tests.index(test)] for tests in self.workers.values() if test in tests), [])


def new_record(artifacts: Path) -> Path:
    """Each run has its own, so that trying the failing test alone does not destroy the evidence."""
    for old in records_in(artifacts)[_KEPT - 1 :]:
        old.unlink(missing_ok=True)
    return artifacts / _FOLDER / f"order-{time.time_ns()}-{os.getpid()}.json"


def records_in(artifacts: Path) -> list[Path]:
    """Newest first."""
    return sorted((artifacts / _FOLDER).glob("order-*.json"), reverse=True)


def write_order(path: Path, order: Order) -> None:
    write_whole(path, json.dumps(asdict(order), indent=1))


def read_order(path: Path) -> Order:
    remedy = "run the tests again to record a new one"
    return validated(
        Order, read_document(path, "a record of a test order", remedy, limit=_LARGEST), path, remedy=remedy
    )
