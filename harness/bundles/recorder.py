"""Writing a fleet's bundle as its test goes."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from harness.bundles.bundle import EXPLANATION, HISTORY, Bundle, open_bundle
from harness.bundles.formats import Failure, write_document
from harness.bundles.journal import Journal
from harness.bundles.page.presenting import present
from harness.bundles.provenance import manifest_of
from harness.bundles.python_logs import noting_logs
from harness.bundles.signature import ENDED_ABRUPTLY, failure_of
from harness.bundles.sources import LineFollower
from harness.bundles.timeline import describe_fault
from harness.errors import HarnessError
from harness.history.ordering import Event
from harness.history.scrubbed_file import ScrubbedFile
from harness.kube.errors import ApiError
from harness.lifecycle.observer import Observer
from harness.lifecycle.run import FleetRun
from harness.links.records import Note
from harness.paths import ARRIVALS, LOGS, MANIFEST

DIVERGED = "the replay diverged: "
_MOST_EXPLAINED = 6


class Recorder(Observer):
    """Call `finish` last of all, since a test may still fail after its fleet has closed.

    Each method takes note first and writes last, so that after an `OSError` a later write can make up for it.
    """

    def __init__(self, warn: Callable[[str], object], here: Path, test_file: Path | None = None, **origin: Any) -> None:
        """`warn` is told why there is no bundle. `origin` are fields of the manifest."""
        self._warn = warn
        self._here, self._test_file = here, test_file
        self._follower: LineFollower | None = None
        self._origin = origin
        self._saving = threading.RLock()
        self._journal: Journal | None = None
        self._report: ScrubbedFile | None = None

    @property
    def bundle(self) -> Bundle | None:
        """As it stands. None if the fleet never opened, or its folder could not be written."""
        return Bundle(self._run.evidence, self._manifest) if self._journal else None

    def observe(self, run: FleetRun) -> AbstractContextManager[object]:
        self._run, self._manifest = run, manifest_of(run, self._here, **self._origin)
        shutil.rmtree(run.evidence / LOGS, ignore_errors=True)
        with never_fatal(self._warn):
            self._save()
            self._journal = Journal(run.evidence / HISTORY, run.history.started, run.scrubber)
            run.history.subscribe(self._journal.write)
            run.history.subscribe(self._note_divergence)
            run.scrubber.listeners.append(self._reconsider)
        if not self._journal:
            self._give_up_folder()
            return super().observe(run)
        return noting_logs(self._journal.write)

    def ready(self, run: FleetRun) -> None:
        if self._journal:
            self._manifest.began = self._now()
            self._manifest.versions["operators"] = run.execution.label  # They have told their versions by now.
            if self._test_file:
                self._follower = follower = LineFollower(self._test_file, self._here, self._journal.write)
                run.links.interceptors.append(follower)
                run.history.subscribe(follower.hear)
                run.waiter.on_wait = follower.look
            with never_fatal(self._warn):
                self._save()

    def end(self, *, has_failed: bool) -> None:
        """The test's body has ended and been judged, and its fleet is still open."""
        if not self._journal:
            return
        self._manifest.ended = self._manifest.ended or self._now()
        if has_failed or self._run.problems.standing():
            for job in self._run.waiter.jobs[-_MOST_EXPLAINED:]:
                with suppress(HarnessError, ApiError, OSError):  # Its cluster may be what has failed.
                    self._journal.write(Note(time=time.monotonic(), topic=EXPLANATION, text=job.explain()))

    def fail(self, error: BaseException, test_file: Path, report: str = "") -> Bundle | None:
        """Only a test's first failure counts, and gives the bundle. pytest's `report` has what the test printed."""
        if not self._journal:
            return None
        scrubber = self._run.scrubber
        if report:
            self._report = self._report or ScrubbedFile(self._run.evidence / LOGS / "pytest.log", scrubber)
            self._report.append(lambda: f"{scrubber.text(report)}\n".encode(errors="replace"))
        if not self._manifest.failure:
            if self._follower:
                self._follower.note_raising(error)
            self._manifest.ended, self._manifest.failure = self._now(), failure_of(error, test_file, scrubber.text)
            with never_fatal(self._warn):
                self._save()
                return self.bundle
        return None

    def finish(self, *, keep_passed: bool = False) -> None:
        """Of a test that passed, only the programs' logs stay."""
        if not self._journal:
            return
        manifest, injections = self._manifest, self._run.injector.injections
        for file in (files := [self._journal.file, *filter(None, [self._report])]):
            file.close()
        with never_fatal(self._warn):
            if not manifest.failure and not keep_passed:
                for path in [self._run.evidence / HISTORY, *(self._run.evidence / LOGS).glob(f"*{ARRIVALS}")]:
                    path.unlink(missing_ok=True)
                self._give_up_folder()
                return
            manifest.outcome, manifest.events = "failed" if manifest.failure else "passed", self._journal.lines
            manifest.faults = [f"{describe_fault(each.fault)} (hits: {len(each.hits)})" for each in injections]
            manifest.plan_hits = [each.hits for each in injections if each.planned][: len(manifest.plan)]
            self._save()
            if trouble := next((file.trouble for file in files if file.trouble), None):
                raise trouble
            if manifest.failure:
                present(Bundle(self._run.evidence, manifest))

    def _give_up_folder(self) -> None:
        with suppress(OSError):
            (self._run.evidence / MANIFEST).unlink(missing_ok=True)  # Without it, the folder is free for another run.
            self._run.evidence.rmdir()

    def _note_divergence(self, event: Event) -> None:
        if isinstance(event, Note) and event.text.startswith(DIVERGED):
            self._manifest.divergence.append(event.text.removeprefix(DIVERGED))

    def _reconsider(self, _: object) -> None:
        with self._saving, suppress(OSError):  # The next save reports it.
            if self._scrub_manifest():
                self._save()

    def _scrub_manifest(self) -> bool:
        """Whether its free text held something."""
        scrubber, manifest = self._run.scrubber, self._manifest
        before = manifest.failure, [each["command"] for each in manifest.topology["reconcilers"]]
        manifest.failure = manifest.failure and Failure(**scrubber.object(manifest.failure.model_dump()))
        for each in manifest.topology["reconcilers"]:
            each["command"] = each["command"] and [*map(scrubber.text, each["command"])]
        return before != (manifest.failure, [each["command"] for each in manifest.topology["reconcilers"]])

    def _save(self) -> None:
        with self._saving:
            write_document(self._manifest, self._run.evidence / MANIFEST)

    def _now(self) -> float:
        return round(time.monotonic() - self._run.history.started, 6)


@contextmanager
def never_fatal(warn: Callable[[str], object]) -> Iterator[None]:
    """Trouble with the evidence must not take the place of the test's own result."""
    try:
        yield
    except (OSError, HarnessError) as error:
        warn(f"no failure bundle: {error}; check --fleet-artifacts")


def adopt(folder: Path, message: str) -> Bundle:
    """Complete the bundle of a test whose process has gone."""
    bundle = open_bundle(folder)
    if bundle.manifest.failure is None:
        bundle.manifest.failure = Failure(signature=ENDED_ABRUPTLY, message=message)
        with suppress(OSError):  # The caller has the failure even so.
            write_document(bundle.manifest, folder / MANIFEST)
    return bundle
