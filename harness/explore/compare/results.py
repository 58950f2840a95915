"""The file that `--fleet-results` writes."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from harness.errors import InputError
from harness.explore.compare.snapshot import Snapshot

FORMAT_VERSION = 1
MAX_BYTES = 512 * 2**20
_REMEDY = "give a file that --fleet-results wrote"


class Result(BaseModel):
    outcome: str
    """passed, failed, error, skipped, xfailed or not run."""
    detail: str = ""
    system: str = ""
    wants_fleet: bool = False
    """A test that was skipped may have no `system`."""
    objects: Snapshot = {}


class _Versioned(BaseModel):
    version: int


class Results(_Versioned):
    version: int = FORMAT_VERSION
    tests: dict[str, Result]
    unfinished: str = ""
    """Why the run did not get through its tests, if it did not."""

    @property
    def failed(self) -> list[str]:
        return [test for test, each in self.tests.items() if each.outcome in ("failed", "error")]

    @property
    def system(self) -> str:
        systems = [each.system for each in self.tests.values() if each.system]
        return max(set(systems), key=systems.count, default="no fleet")


def read_results(path: Path) -> Results:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(path, f"is larger than the limit of {MAX_BYTES // 2**20} MiB; {_REMEDY}")
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as refusal:
        raise InputError(path, f"cannot be read: {refusal.strerror}; {_REMEDY}") from None
    try:
        if (version := _Versioned.model_validate_json(text).version) != FORMAT_VERSION:
            problem = f"this release reads format {FORMAT_VERSION}, not {version}; upgrade multikueue-harness"
            raise InputError(path, problem, field="version")
        return Results.model_validate_json(text)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InputError(path, f"{error['msg']}; {_REMEDY}", field=".".join(map(str, error["loc"]))) from None
