"""A bundle for every failed test."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from harness.errors import HarnessError
from harness.paths import bundled_root, claim_evidence_folder, evidence_folders
from harness.plugin.extensions import TRIAL, WHEN_READY
from harness.plugin.fixtures import seed_for
from harness.plugin.notices import notify
from harness.plugin.options import SETTINGS
from harness.plugin.order_record import ran_before

if TYPE_CHECKING:
    from harness.bundles.bundle import Bundle
    from harness.bundles.recorder import Recorder
    from harness.lifecycle.run import Rig

BUNDLE_PROPERTY = "fleet_bundle"
RECORDER: "pytest.StashKey[Recorder]" = pytest.StashKey()


@contextmanager
def recording(item: pytest.Item, rig: "Rig") -> Iterator[None]:
    """The bundle is completed with the last report, since any fixture's teardown may still fail the test."""
    from harness.bundles.formats import Manifest
    from harness.bundles.provenance import options_of, topology_of, versions_of
    from harness.bundles.recorder import Recorder

    settings = item.config.stash[SETTINGS]
    manifest = Manifest(
        test=address_of(item),
        seed=seed_for(item),
        run_seed=settings.seed,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        options=[*options_of(settings, item.config.invocation_params.dir), *_options_of_features(item.config)],
        versions=versions_of(rig),
        topology=topology_of(rig.topology),
        clusters=list(rig.planes),
        ran_before=ran_before(item),
    )
    with _never_fatal(item.config, item.nodeid):
        if not ((trial := item.stash.get(TRIAL, None)) and trial.evidence):
            rig.evidence = claim_evidence_folder(settings.artifacts, item.nodeid)
        recorder = item.stash[RECORDER] = Recorder(rig, manifest)
        item.stash[WHEN_READY].append(_never_fatal(item.config, item.nodeid)(lambda _: recorder.begin()))
    yield


def _options_of_features(config: pytest.Config) -> Iterator[str]:
    for key in ("fleet_kind", "fleet_leaks", "fleet_leaks_allow"):
        written = config.getoption(key) or config.getini(key) or []
        yield from (
            f"--{key.replace('_', '-')}={each}" for each in ([written] if isinstance(written, str) else written)
        )


def address_of(item: pytest.Item) -> str:
    """Unlike a node id, it does not depend on which folder pytest took for its root."""
    here, suites = item.config.invocation_params.dir, bundled_root() / "suites"
    start = bundled_root() if item.path.is_relative_to(suites) else here
    return f"{Path(os.path.relpath(item.path, start)).as_posix()}::{item.nodeid.partition('::')[2]}"


class Bundles:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._artifacts = config.stash[SETTINGS].artifacts
        self._owns_artifacts = not self._artifacts.exists() and not hasattr(config, "workerinput")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if recorder := item.stash.get(RECORDER, None):
            if report.failed:
                with _never_fatal(self._config, item.nodeid):
                    self._note_failure(recorder, item, call, report)
            if call.when == "call":
                recorder.end()
            if call.when == "teardown":
                del item.stash[RECORDER]
                with _never_fatal(self._config, item.nodeid):
                    self._finish(recorder, item)
        return report

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        *taken, _ = evidence_folders(self._artifacts, crashitem)
        if not taken:
            return
        from harness.bundles.recorder import adopt, present

        with _never_fatal(self._config, crashitem):
            bundle = adopt(taken[-1], str(report.longrepr))
            if bundle.manifest.outcome == "unfinished":
                present(bundle)
                report.longrepr = f"{report.longrepr}\n{self._digest(bundle)}"

    def pytest_unconfigure(self) -> None:
        if self._owns_artifacts:
            with suppress(OSError):
                self._artifacts.rmdir()

    def _note_failure(
        self, recorder: "Recorder", item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> None:
        from harness.bundles.bundle import Bundle

        is_first = recorder.manifest.failure is None
        shown = "\n\n".join([report.longreprtext, *(f"{name}\n{text}" for name, text in report.sections)])
        recorder.fail(call.excinfo.value if call.excinfo else AssertionError(report.longrepr), item.path, shown)
        if is_first:
            for properties in (item.user_properties, report.user_properties):
                properties.append((BUNDLE_PROPERTY, str(recorder.folder)))
            if add_section := getattr(report.longrepr, "addsection", None):
                add_section("failure bundle", self._digest(Bundle(recorder.folder, recorder.manifest)))

    def _finish(self, recorder: "Recorder", item: pytest.Item) -> None:
        from harness.bundles.recorder import present

        trial = item.stash.get(TRIAL, None)
        if recorder.manifest.failure:
            present(recorder.finish())
        elif trial and trial.evidence:
            recorder.finish()
        else:
            recorder.discard()

    def _digest(self, bundle: "Bundle") -> str:
        from harness.bundles.bundle import TIMELINE
        from harness.bundles.provenance import replay_command, shortened
        from harness.bundles.timeline import last_events

        here = self._config.invocation_params.dir
        return "\n".join(
            [
                "Last events:",
                *last_events(bundle.events, bundle.manifest.began),
                f"Timeline:  {shortened(bundle.folder / TIMELINE, here)}",
                f"Reproduce: {replay_command(bundle.folder, bundle.manifest, here)}",
            ]
        )


@contextmanager
def _never_fatal(config: pytest.Config, test: str) -> Iterator[None]:
    """Trouble with the evidence must not take the place of the test's own result."""
    try:
        yield
    except (OSError, HarnessError) as error:
        notify(config, f"no failure bundle: {error}; check --fleet-artifacts", test)
