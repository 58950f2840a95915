"""The file that `--fleet-results` writes."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from harness.documents import FORMAT_VERSION, read_document, validated
from harness.explore.compare.snapshot import Snapshot

_LARGEST = 512 * 2**20
_REMEDY = "give a file that --fleet-results wrote"


class Result(BaseModel):
    outcome: str
    """passed, failed, error, skipped, xfailed or not run."""
    detail: str = ""
    system: str = ""
    operators: str = ""
    wants_fleet: bool = False
    """A test that was skipped may have no `system`."""
    objects: Snapshot = {}


class Results(BaseModel):
    version: int = FORMAT_VERSION
    tests: dict[str, Result]
    unfinished: str = ""
    """Why the run did not get through its tests, if it did not."""

    @property
    def failed(self) -> list[str]:
        return [test for test, each in self.tests.items() if each.outcome in ("failed", "error")]

    @property
    def system(self) -> str:
        return _commonest(each.system for each in self.tests.values()) or "no fleet"

    @property
    def operators(self) -> str:
        return _commonest(each.operators for each in self.tests.values())


def _commonest(texts: Iterable[str]) -> str:
    return next((text for text, _ in Counter(filter(None, texts)).most_common()), "")


def read_results(path: Path) -> Results:
    return validated(Results, read_document(path, "a file of results", _REMEDY, limit=_LARGEST), path, remedy=_REMEDY)
