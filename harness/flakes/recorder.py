"""Writing a test's bundle as the test goes."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import yaml

from harness.flakes.bundle import HISTORY, LOGS, MANIFEST, OBJECTS, Bundle, open_bundle
from harness.flakes.failure import ENDED_ABRUPTLY
from harness.flakes.formats import Failure, Manifest, write_document
from harness.flakes.journal import Journal
from harness.flakes.scrubbing import Scrubber
from harness.flakes.story import tell
from harness.flakes.timeline import write_timeline
from harness.fleet.rig import Rig
from harness.history.changes import Change


class Recorder:
    def __init__(self, rig: Rig, manifest: Manifest) -> None:
        self.folder = rig.evidence
        self.manifest = manifest
        self._rig = rig
        self._scrub = Scrubber(rig)
        shutil.rmtree(self.folder / LOGS, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._save()
        self._journal = Journal(self.folder / HISTORY, rig.history.started, self._scrub)
        rig.history.subscribe(self._journal.write)

    def begin(self) -> None:
        self.manifest.began = self._now()
        self._save()

    def end(self) -> None:
        self.manifest.ended = self.manifest.ended or self._now()

    def log(self, text: str) -> None:
        """Add pytest's own report, which holds what the test and its Python controllers printed and logged."""
        (self.folder / LOGS).mkdir(exist_ok=True)
        with (self.folder / LOGS / "pytest.log").open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{self._scrub(text)}\n")

    def fail(self, failure: Failure) -> None:
        """Only a test's first failure counts."""
        if self.manifest.failure:
            return
        self.manifest.ended = self._now()
        if not self._rig.closed:
            self._scrub.learn_secrets()
        scrubbed = {"signature": self._scrub(failure.signature), "message": self._scrub(failure.message)}
        self.manifest.failure = failure.model_copy(update=scrubbed)
        self._save()

    def finish(self) -> Bundle:
        self._journal.close()
        self.manifest.outcome = "failed" if self.manifest.failure else "passed"
        self.manifest.events = self._journal.lines
        self.manifest.faults = [f"{tell(each.fault)} (hits: {len(each.hits)})" for each in self._rig.board.injections]
        self._save()
        texts = [self.folder / HISTORY, *self.folder.glob(f"{LOGS}/*.log")] if self.manifest.failure else []
        for path in texts:
            path.write_text(self._scrub(path.read_text("utf-8", "replace")), "utf-8")
        return Bundle(self.folder, self.manifest)

    def discard(self) -> None:
        """All but the executables' logs."""
        self._journal.close()
        for name in (HISTORY, MANIFEST):  # Without its manifest, the folder is free for another run.
            (self.folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def _save(self) -> None:
        write_document(self.manifest, self.folder / MANIFEST)

    def _now(self) -> float:
        return round(time.monotonic() - self._rig.history.started, 6)


def present(bundle: Bundle) -> None:
    """Add the files that are for people, all of which derive from the history."""
    last = {each.slot: each for each in bundle.events if isinstance(each, Change)}
    with (bundle.folder / OBJECTS).open("w", encoding="utf-8") as file:
        for slot, change in sorted(last.items()):
            if not change.deleted:
                file.write(f"--- # on {slot.cluster}\n{yaml.dump(change.object, Dumper=yaml.CSafeDumper)}")
    write_timeline(bundle)


def adopt(folder: Path, message: str) -> Bundle:
    """Complete the bundle of a test whose process has gone."""
    bundle = open_bundle(folder)
    if bundle.manifest.failure is None:
        bundle.manifest.failure = Failure(signature=ENDED_ABRUPTLY, message=message)
        write_document(bundle.manifest, folder / MANIFEST)
    return bundle
