"""What an exploration keeps in its folder, so that the next can go on from there."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from harness.documents import FORMAT_VERSION, read_document, validated, write_whole
from harness.errors import InputError
from harness.explore.scenarios.coverage import Coverage
from harness.explore.scenarios.scenario import Scenario
from harness.explore.scenarios.symptoms import Symptom

FILE = "explore.json"
_FORMAT = "multikueue-harness/exploration"
_REMEDY = "give another --out, or delete this file to start again"
_MOST_BYTES = 2**27


class Finding(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=r"^[a-z]\w{0,100}$")
    symptom: Symptom
    scenario: Scenario
    status: Literal["open", "confirmed", "unsteady"] = "open"
    is_shrunk: bool = False
    origin: int = 0
    """The run that its scenario came from."""
    attempts: int = 0
    """How many scenarios have been inquired into for it."""
    known: str = ""
    seen: int = 1
    """In how many of the scenarios that were made up."""
    alike: list[tuple[str, Scenario]] = []
    """Other symptoms and scenarios that have been put down to the same cause."""

    @property
    def is_settled(self) -> bool:
        return self.status == "confirmed" and self.is_shrunk

    @property
    def recognition(self) -> str:
        """Steps that it does not need may be all that it shares with a known bug."""
        return f"{'Known' if self.is_settled else 'Perhaps known'}: {self.known}" if self.known else ""


class Journal(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: str = _FORMAT
    version: int = FORMAT_VERSION
    subject: str
    """The system and the topology."""
    runs: int = 0
    findings: list[Finding] = []
    coverage: Coverage = Coverage()
    paths: dict[str, Scenario] = {}
    """A way to each state."""


def read_journal(folder: Path, subject: str) -> Journal:
    if not (path := folder / FILE).exists():
        return Journal(subject=subject)
    data = read_document(
        path, "an exploration", _REMEDY, limit=_MOST_BYTES, is_ours=lambda it: it.get("format") == _FORMAT
    )
    journal = validated(Journal, data, path, remedy=_REMEDY)
    if journal.subject != subject:
        raise InputError(path, f"is about {journal.subject}, and not {subject}; give another --out", field="subject")
    return journal


def write_journal(folder: Path, journal: Journal) -> None:
    fields = journal.model_dump_json(exclude_defaults=True)
    write_whole(folder / FILE, f'{{"format":"{_FORMAT}","version":{FORMAT_VERSION},{fields[1:]}\n')
