"""The two stored documents: a plan, and the manifest of a bundle."""

import json
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from harness.documents import validated, write_whole
from harness.errors import InputError
from harness.kube.manifests import read_bytes
from harness.links.faults import Fault

FORMAT_VERSION = 1
PLAN_FORMAT = "multikueue-harness/plan"
BUNDLE_FORMAT = "multikueue-harness/bundle"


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
    started: str
    topology: dict[str, Any]
    clusters: list[str]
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


def read_document(model: type[_D], path: Path) -> _D:
    expected = model.model_fields["format"].default
    what = expected.rpartition("/")[2]
    try:
        data = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(path, f"is cut short, or is not a {what} ({reason}); get a whole copy") from None
    # A plan may be written by hand, with nothing but its faults.
    by_hand = isinstance(data, dict) and model is Plan and "faults" in data
    if not isinstance(data, dict) or data.get("format", expected if by_hand else None) != expected:
        raise InputError(path, f"is not a {what} of multikueue-harness; give a plan.json, or a bundle's folder")
    if (version := data.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        problem = f"this release reads format {FORMAT_VERSION}, not {version!r:.20}; upgrade multikueue-harness"
        raise InputError(path, problem, field="version")
    return validated(model, data, path, path.parent)


def document_text(document: Plan | Manifest) -> str:
    fields = document.model_dump(mode="json", exclude_defaults=True)
    return json.dumps({"format": document.format, "version": document.version, **fields}, indent=2)


def write_document(document: Plan | Manifest, path: Path) -> None:
    write_whole(path, f"{document_text(document)}\n")
