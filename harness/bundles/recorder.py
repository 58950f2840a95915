"""Writing a test's bundle as the test goes."""

import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

import yaml

from harness.bundles.bundle import HISTORY, LOGS, OBJECTS, Bundle, open_bundle
from harness.bundles.failure import ENDED_ABRUPTLY, failure_of
from harness.bundles.formats import Failure, Manifest, write_document
from harness.bundles.journal import Journal
from harness.bundles.timeline import describe_fault, write_timeline
from harness.history.changes import Change
from harness.history.kept_file import KeptFile
from harness.lifecycle.run import Rig
from harness.paths import MANIFEST


class Recorder:
    """Each method takes note first and writes last, so that after an `OSError` a later write can make up for it."""

    def __init__(self, rig: Rig, manifest: Manifest) -> None:
        self.folder = rig.evidence
        self.manifest = manifest
        self._rig = rig
        self._saving = threading.RLock()
        self._report: KeptFile | None = None
        shutil.rmtree(self.folder / LOGS, ignore_errors=True)
        try:
            self._save()
        except OSError:
            self._give_up_folder()
            raise
        self._journal = Journal(self.folder / HISTORY, rig.history.started, rig.scrubber)
        rig.history.subscribe(self._journal.write)
        rig.scrubber.listeners.append(self._reconsider)

    def begin(self) -> None:
        self.manifest.began = self._now()
        self._save()

    def end(self) -> None:
        self.manifest.ended = self.manifest.ended or self._now()

    def fail(self, error: BaseException, test_file: Path, report: str) -> None:
        """Only a test's first failure counts. pytest's `report` has what the test and Python controllers printed."""
        scrubber = self._rig.scrubber
        self._report = self._report or KeptFile(self.folder / LOGS / "pytest.log", scrubber)
        self._report.append(lambda: f"{scrubber.text(report)}\n".encode(errors="replace"))
        if not self.manifest.failure:
            self.manifest.ended = self._now()
            self.manifest.failure = failure_of(error, test_file, scrubber.text)
            self._save()

    def finish(self) -> Bundle:
        files = [self._journal.file, *filter(None, [self._report])]
        for file in files:
            file.close()
        self.manifest.outcome = "failed" if self.manifest.failure else "passed"
        self.manifest.events = self._journal.lines
        self.manifest.faults = [
            f"{describe_fault(each.fault)} (hits: {len(each.hits)})" for each in self._rig.board.injections
        ]
        self._save()
        if trouble := next((file.trouble for file in files if file.trouble), None):
            raise trouble
        return Bundle(self.folder, self.manifest)

    def discard(self) -> None:
        """All but the executables' logs."""
        self._journal.file.close()
        (self.folder / HISTORY).unlink(missing_ok=True)
        self._give_up_folder()

    def _give_up_folder(self) -> None:
        with suppress(OSError):
            (self.folder / MANIFEST).unlink(missing_ok=True)  # Without it, the folder is free for another run.
            self.folder.rmdir()

    def _reconsider(self, _: object) -> None:
        with self._saving, suppress(OSError):  # The next save reports it.
            if self._scrub_manifest():
                self._save()

    def _scrub_manifest(self) -> bool:
        """Whether its free text held something."""
        scrubber, manifest = self._rig.scrubber, self.manifest
        before = manifest.failure, [each["command"] for each in manifest.topology["reconcilers"]]
        manifest.failure = manifest.failure and Failure(**scrubber.object(manifest.failure.model_dump()))
        for each in manifest.topology["reconcilers"]:
            each["command"] = each["command"] and [*map(scrubber.text, each["command"])]
        return before != (manifest.failure, [each["command"] for each in manifest.topology["reconcilers"]])

    def _save(self) -> None:
        with self._saving:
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
        with suppress(OSError):  # The caller has the failure even so.
            write_document(bundle.manifest, folder / MANIFEST)
    return bundle
