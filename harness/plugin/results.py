"""`--fleet-results`: each test's outcome and final objects, for `mkharness compare`."""

import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness.documents import write_whole
from harness.plugin.hooks import RUN
from harness.plugin.notices import notify
from harness.plugin.options import settings_of

if TYPE_CHECKING:
    from harness.lifecycle.run import FleetRun

_LONGEST_SETTLING = 10.0


def register(config: pytest.Config) -> None:
    if (path := settings_of(config).results) and not config.getoption("collectonly"):
        config.pluginmanager.register(_ResultsFile(path))


class _ResultsFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._tests: dict[str, dict[str, Any]] = {}
        self._ended: set[str] = set()

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """If this run is killed, an earlier one's results must not be taken for its own."""
        if not hasattr(session.config, "workerinput"):
            with suppress(OSError):  # Writing it will fail too, and says so.
                self._path.unlink()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        from harness.explore.compare.snapshot import snapshot

        report = yield
        # xdist carries a report's extra attributes to the controller, and JUnit leaves them out.
        vars(report)["wants_fleet"] = "fleet" in getattr(item, "fixturenames", ())
        if report.when == "call" and report.passed and RUN in item.stash:
            run = item.stash[RUN]
            _let_settle(run)
            manager, *workers = run.planes
            objects = {slot: run.scrubber.object(obj) for slot, obj in run.history.objects().items()}
            vars(report)["fleet_objects"] = snapshot(objects, manager, workers)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = self._tests.setdefault(report.nodeid, {"outcome": "not run"})
        properties = dict(report.user_properties)
        result |= {name: properties.get(f"fleet_{name}", "") for name in ("system", "operators")}
        result["wants_fleet"] = vars(report).get("wants_fleet", False)
        if objects := vars(report).get("fleet_objects"):
            result["objects"] = objects
        if report.passed and report.when == "call" and result["outcome"] == "not run":
            result["outcome"] = "passed"
        # A failure stands whatever follows it, and replaces whatever came before.
        elif not report.passed and result["outcome"] not in ("failed", "error"):
            result["outcome"], result["detail"] = _outcome(report)
        if report.when not in ("setup", "call"):
            self._ended.add(report.nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        from harness.explore.compare.results import Results

        if hasattr(session.config, "workerinput"):
            return
        results = Results.model_validate({"tests": self._tests})
        if len(self._ended) < session.testscollected:
            results.unfinished = f"it stopped after {len(self._ended)} of {session.testscollected} tests"
        elif session.exitstatus and not (session.exitstatus == pytest.ExitCode.TESTS_FAILED and results.failed):
            results.unfinished = f"pytest exited with code {int(session.exitstatus)}"
        try:
            write_whole(self._path, results.model_dump_json())
        except OSError as error:
            notify(session.config, f"the results were not recorded: {error}; check --fleet-results")
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR


def _outcome(report: pytest.TestReport) -> tuple[str, str]:
    if hasattr(report, "wasxfail"):
        return "xfailed", report.wasxfail
    if isinstance(report.longrepr, tuple):
        return "skipped", report.longrepr[2].removeprefix("Skipped: ")
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message if crash else report.longreprtext
    return "failed" if report.when == "call" else "error", text.strip().partition("\n")[0]


def _let_settle(run: "FleetRun") -> None:
    """A test ends once it has seen what it wants, while the controllers still have writes to make."""
    deadline, seen = time.monotonic() + _LONGEST_SETTLING, -1
    while seen != run.history.news_count and time.monotonic() < deadline:
        seen = run.history.news_count
        run.history.wait_for_news(seen, run.spec.quiet.settle)
