"""Finding and reading failure bundles."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.bundles.formats import Manifest, read_plan_or_manifest
from harness.bundles.journal import read_journal
from harness.errors import InputError
from harness.history.ordering import Event, in_causal_order
from harness.paths import MANIFEST

HISTORY = "history.jsonl"
OBJECTS = "objects.yaml"
TIMELINE = "timeline.html"
EXPLANATION = "explanation"
"""The topic of a note that has what `job.explain()` said at the failure."""


@dataclass
class Bundle:
    folder: Path
    manifest: Manifest

    @property
    def headline(self) -> str:
        failure = self.manifest.failure
        return failure.headline if failure else "The test did not finish: it hung, or was killed."

    @cached_property
    def events(self) -> list[Event]:
        return in_causal_order(self.recorded)

    @cached_property
    def recorded(self) -> list[Event]:
        """As they were heard of, which for a request is when it was answered."""
        recorded = list(read_journal(self.folder / HISTORY))
        if len(recorded) < (self.manifest.events or 0):
            problem = f"is cut short: it has {len(recorded)} of {self.manifest.events} events; get a whole copy"
            raise InputError(self.folder / HISTORY, problem)
        return recorded


def open_bundle(folder: Path) -> Bundle:
    return Bundle(folder, read_plan_or_manifest(Manifest, folder / MANIFEST))


def bundles_in(location: Path) -> list[Path]:
    """Their folders: this one, or those up to three levels below it."""
    if (location / MANIFEST).is_file():
        return [location]
    return sorted(each.parent for depth in range(1, 4) for each in location.glob("*/" * depth + MANIFEST))


def find_bundle(location: Path) -> Bundle:
    """The bundle in this folder, or the only one below it, as in a downloaded artifact."""
    if not (found := bundles_in(location)):
        raise InputError(location, f"holds no {MANIFEST}; give a plan.json, or the folder that a failed test named")
    if found[1:]:
        raise InputError(location, "holds several bundles; give one of:\n" + "\n".join(f"  {each}" for each in found))
    return open_bundle(found[0])
