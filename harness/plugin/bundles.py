"""A bundle for every failed test."""

import os
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from harness.paths import bundled_root, evidence_folders, remover_of, shortened
from harness.plugin.hooks import TRIAL
from harness.plugin.notices import notify
from harness.plugin.options import settings_of
from harness.plugin.order_record import ran_before

if TYPE_CHECKING:
    from harness.bundles.bundle import Bundle
    from harness.bundles.recorder import Recorder

BUNDLE_PROPERTY = "fleet_bundle"
RECORDER: "pytest.StashKey[Recorder]" = pytest.StashKey()


def address_of(item: pytest.Item) -> str:
    """Unlike a node id, it does not depend on which folder pytest took for its root."""
    here, suites = item.config.invocation_params.dir, bundled_root() / "suites"
    start = bundled_root() if item.path.is_relative_to(suites) else here
    return f"{Path(os.path.relpath(item.path, start)).as_posix()}::{item.nodeid.partition('::')[2]}"


class Bundles:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._here = config.invocation_params.dir
        self._artifacts = settings_of(config).artifacts
        if not hasattr(config, "workerinput"):
            config.add_cleanup(remover_of(self._artifacts))

    @pytest.hookimpl(tryfirst=True)
    def pytest_fleet_observers(self, item: pytest.Item) -> "Recorder":
        """First, so that the test counts as begun before a plan holds anything up."""
        from harness.bundles.recorder import Recorder

        plan = trial.faults if (trial := item.stash.get(TRIAL, None)) else ()
        warn = partial(notify, self._config, test=item.nodeid)
        item.stash[RECORDER] = Recorder(
            warn, self._here, item.path, test=address_of(item), ran_before=ran_before(item), plan=plan
        )
        return item.stash[RECORDER]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """The bundle is completed with the last report, since any fixture's teardown may still fail the test."""
        report = yield
        if recorder := item.stash.get(RECORDER, None):
            if report.failed:
                self._note_failure(recorder, item, call, report)
            if call.when == "call":
                recorder.end(has_failed=report.failed)
            if call.when == "teardown":
                del item.stash[RECORDER]
                recorder.finish(keep_passed=TRIAL in item.stash and bool(item.stash[TRIAL].evidence))
        return report

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        *taken, _ = evidence_folders(self._artifacts, crashitem)
        if not taken:
            return
        from harness.bundles.page.presenting import present
        from harness.bundles.recorder import adopt, never_fatal

        with never_fatal(partial(notify, self._config, test=crashitem)):
            bundle = adopt(taken[-1], str(report.longrepr))
            if bundle.manifest.outcome == "unfinished":
                present(bundle)
                report.user_properties.append((BUNDLE_PROPERTY, str(bundle.folder)))
                report.longrepr = f"{report.longrepr}\n{self._digest(bundle)}"

    def _note_failure(
        self, recorder: "Recorder", item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> None:
        from harness.bundles.recorder import never_fatal

        shown = "\n\n".join([report.longreprtext, *(f"{name}\n{text}" for name, text in report.sections)])
        error = call.excinfo.value if call.excinfo else AssertionError(report.longrepr)
        if bundle := recorder.fail(error, item.path, shown):
            for properties in (item.user_properties, report.user_properties):
                properties.append((BUNDLE_PROPERTY, str(bundle.folder)))
            if add_section := getattr(report.longrepr, "addsection", None):
                with never_fatal(partial(notify, self._config, test=item.nodeid)):
                    add_section("failure bundle", self._digest(bundle))

    def _digest(self, bundle: "Bundle") -> str:
        from harness.bundles.bundle import TIMELINE
        from harness.bundles.provenance import replay_command
        from harness.bundles.timeline import last_events

        timeline = f"Timeline:  {shortened(bundle.folder / TIMELINE, self._here)}"
        command = f"Reproduce: {replay_command(bundle.folder, bundle.manifest, self._here)}"
        return "\n".join(["Last events:", *last_events(bundle.events, bundle.manifest.began), timeline, command])
