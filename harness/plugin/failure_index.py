"""The index page of a run's failures."""

from functools import partial
from pathlib import Path

import pytest

from harness.paths import shortened
from harness.plugin.bundles import BUNDLE_PROPERTY
from harness.plugin.notices import notify
from harness.plugin.options import settings_of


class FailureIndex:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._failed: dict[str, pytest.TestReport] = {}
        self._index: Path | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failed.setdefault(report.nodeid, report)

    def pytest_sessionfinish(self) -> None:
        folders = {test: dict(report.user_properties).get(BUNDLE_PROPERTY) for test, report in self._failed.items()}
        if hasattr(self._config, "workerinput") or not any(folders.values()):
            return
        from harness.bundles.bundle import open_bundle
        from harness.bundles.page.index import Entry, entry_of, write_index
        from harness.bundles.recorder import never_fatal

        with never_fatal(partial(notify, self._config)):
            entries = [
                entry_of(open_bundle(Path(str(folder)))) if folder else Entry(test, said := self._headline(test), said)
                for test, folder in folders.items()
            ]
            self._index = write_index(settings_of(self._config).artifacts, entries)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._index:
            terminalreporter.line(f"Failures, by cause: {shortened(self._index, self._config.invocation_params.dir)}")

    def _headline(self, test: str) -> str:
        report = self._failed[test]
        crash = getattr(report.longrepr, "reprcrash", None)
        return str(crash.message if crash else report.longreprtext).strip().partition("\n")[0][:300]
