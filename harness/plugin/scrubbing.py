"""Taking Secret values and tokens out of a test's reports, which reach the terminal, JUnit and the results."""

from collections.abc import Callable, Generator
from typing import Any

import pytest
from _pytest._code.code import TerminalRepr

from harness.plugin.hooks import WhenOpened

_STRUCTURE = ("style", "path")


class ReportScrubber:
    def __init__(self) -> None:
        self._scrub: Callable[[str], str] | None = None

    def pytest_fleet_observers(self) -> WhenOpened:
        """Until the last report, since a fixture may fail after the fleet has closed."""
        return WhenOpened(lambda run: setattr(self, "_scrub", run.scrubber.text))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        self.pytest_runtest_logreport(report)
        if self._scrub:
            for name in vars(report).keys() & {"longrepr", "wasxfail"}:
                setattr(report, name, _scrubbed(getattr(report, name), self._scrub))
        if self._scrub and report.when == "teardown":
            # A rerun's reports would repeat what this attempt printed.
            item._report_sections[:] = [(*key, self._scrub(text)) for *key, text in item._report_sections]  # type: ignore[misc]
            self._scrub = None
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A subtest's output is added only after its report has been made."""
        if scrub := self._scrub:
            report.sections = [(name, scrub(text)) for name, text in report.sections]


def _scrubbed(part: Any, scrub: Callable[[str], str]) -> Any:
    if isinstance(part, str):
        return scrub(part)
    if isinstance(part, list | tuple):
        return type(part)(_scrubbed(each, scrub) for each in part)
    if isinstance(part, TerminalRepr):
        vars(part).update({name: _scrubbed(each, scrub) for name, each in vars(part).items() if name not in _STRUCTURE})
    return part
