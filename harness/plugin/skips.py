"""Counting the tests that the harness skipped, and failing a run in which that left none."""

from collections import Counter
from collections.abc import Generator

import pytest

from harness.errors import UnavailableError
from harness.paths import bundled_root

_CAUSE = "fleet_skip_cause"
"""An attribute of a report, so that it travels from an xdist worker."""
_NOTHING_RAN = "ERROR: every selected test was skipped, so this run checked nothing. Follow a remedy above."


class Skips:
    def __init__(self) -> None:
        self._skipped: dict[str, str | None] = {}
        """By test. None for a skip that is the user's own."""
        self._selected: set[str] = set()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception) and _is_ours(call.excinfo):
            setattr(report, _CAUSE, str(call.excinfo.value))
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._selected.add(report.nodeid)
        if report.skipped and report.when != "teardown" and not _ran_and_xfailed(report):
            self._skipped[report.nodeid] = getattr(report, _CAUSE, None)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        if session.exitstatus == pytest.ExitCode.OK and self._nothing_ran() and not is_worker:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if causes := Counter(filter(None, self._skipped.values())):
            terminalreporter.section("what the harness skipped", yellow=True)
            for cause, count in causes.most_common():
                terminalreporter.line(f"{count} test{'' if count == 1 else 's'} skipped: {cause}")
        if self._nothing_ran():
            terminalreporter.line(_NOTHING_RAN, red=True, bold=True)

    def _nothing_ran(self) -> bool:
        return any(self._skipped.values()) and self._skipped.keys() == self._selected


def _is_ours(skip: pytest.ExceptionInfo[BaseException]) -> bool:
    if isinstance(skip.value.__cause__ or skip.value.__context__, UnavailableError):
        return True
    suites = f"{bundled_root() / 'suites'}/"
    return any(str(entry.path).startswith(suites) for entry in skip.traceback)


def _ran_and_xfailed(report: pytest.TestReport) -> bool:
    return report.when == "call" and hasattr(report, "wasxfail")
