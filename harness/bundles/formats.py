"""The two stored documents: a plan, and the manifest of a bundle."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from harness.documents import FORMAT_VERSION, read_document, validated, write_whole
from harness.links.faults import Fault

PLAN_FORMAT = "multikueue-harness/plan"
BUNDLE_FORMAT = "multikueue-harness/bundle"


def _a_time(text: str) -> str:
    datetime.fromisoformat(text)
    return text


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Failure(_Document):
    signature: str
    """Equal for two failures that are the same, in any run and any checkout."""
    message: str
    infrastructure: bool = False
    """A control plane or the machine failed, and not the system under test."""

    @property
    def headline(self) -> str:
        return self.message.strip().partition("\n")[0][:300]


class Origin(_Document):
    """What it takes to run the same test in the same way."""

    test: str = Field(default="", pattern=r"^([^-@]|$)")
    """As pytest takes it, from the folder where the run started."""
    seed: int | None = None
    """The test's own `fleet.seed`."""
    options: list[str] = []
    versions: dict[str, str] = {}
    failure: Failure | None = None


class Plan(Origin):
    format: str = PLAN_FORMAT
    version: int = FORMAT_VERSION
    story: list[str] = []
    """The faults in words, for the reader."""
    faults: list[Fault]


class Manifest(Origin):
    format: str = BUNDLE_FORMAT
    version: int = FORMAT_VERSION
    outcome: Literal["unfinished", "failed", "passed"] = "unfinished"
    run_seed: int
    started: Annotated[str, AfterValidator(_a_time)]
    topology: dict[str, Any]
    clusters: list[str] = Field(min_length=1)
    ran_before: list[str]
    plan: list[Fault] = []
    """What a hunt or chaos applied. The test's own faults are in `faults`."""
    plan_hits: list[list[str]] = []
    """For each of `plan`, what it affected."""
    faults: list[str] = []
    divergence: list[str] = []
    """In a replay, where the run left the recorded order."""
    began: float | None = None
    """When the fleet was ready. Like every time in a bundle, it is in seconds from the start."""
    ended: float | None = None
    """When the test's body ended, or the test failed."""
    events: int | None = None
    """The number of lines in the finished history."""


_D = TypeVar("_D", Plan, Manifest)


def read_plan_or_manifest(model: type[_D], path: Path) -> _D:
    expected = model.model_fields["format"].default

    def is_ours(data: dict[str, Any]) -> bool:
        # A plan may be written by hand, with nothing but its faults.
        return bool(data.get("format", expected if expected == PLAN_FORMAT and "faults" in data else None) == expected)

    what, remedy = f"a {expected.rpartition('/')[2]}", "give a whole plan.json, or a bundle's folder"
    return validated(model, read_document(path, what, remedy, is_ours=is_ours), path)


def document_text(document: Plan | Manifest) -> str:
    fields = document.model_dump(mode="json", exclude_defaults=True)
    return json.dumps({"format": document.format, "version": document.version, **fields}, indent=2)


def write_document(document: Plan | Manifest, path: Path) -> None:
    write_whole(path, f"{document_text(document)}\n")
