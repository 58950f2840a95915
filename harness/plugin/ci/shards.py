"""Running one of several shards, and the file of durations that balances them."""

import json
import statistics
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness.documents import FORMAT_VERSION, read_document, validated, write_whole
from harness.errors import InputError
from harness.paths import bundled_root
from harness.plugin.options import settings_of

_LARGEST = 32 * 2**20
_MOST_SECONDS = 10**6
# So that tests which take no time are still spread evenly.
_LEAST_SECONDS = 0.01
_REMEDY = "write it anew with --fleet-store-durations"
_ELSEWHERE = "fleet_tests_in_other_shards"


def register(config: pytest.Config) -> None:
    settings = settings_of(config)
    source, store = settings.durations or bundled_root() / "suites" / "durations.json", settings.store_durations
    if settings.shard:
        if store and store.resolve() == source.resolve():
            problem = "the other shards must divide the tests by the same durations; store them in another file"
            raise InputError("--fleet-store-durations", problem)
        config.pluginmanager.register(Shard(*settings.shard, seconds=read_durations(source)))
    if store and not hasattr(config, "workerinput"):
        config.pluginmanager.register(DurationRecord(store))


@dataclass
class _Durations:
    seconds: dict[str, float]

    def __post_init__(self) -> None:
        if wrong := [test for test, value in self.seconds.items() if not 0 <= value <= _MOST_SECONDS]:
            raise ValueError(f"seconds: {wrong[0]}: {self.seconds[wrong[0]]} is not a number of seconds")


def read_durations(path: Path) -> dict[str, float]:
    document = read_document(path, "a file of durations", _REMEDY, limit=_LARGEST)
    return validated(_Durations, document, path, remedy=_REMEDY).seconds


def write_durations(path: Path, seconds: Mapping[str, float]) -> None:
    document = {"version": FORMAT_VERSION, "seconds": {test: round(seconds[test], 2) for test in sorted(seconds)}}
    write_whole(path, json.dumps(document, indent=1) + "\n")


def divide(tests: Iterable[str], seconds: Mapping[str, float], count: int) -> list[set[str]]:
    """Longest first, each to the lightest shard. Their order plays no part, so every machine gets the same shards."""
    distinct = set(tests)
    usual = statistics.median([seconds[test] for test in distinct if test in seconds] or [1])
    weights = {test: max(seconds.get(test, usual), _LEAST_SECONDS) for test in distinct}
    shards: list[set[str]] = [set() for _ in range(count)]
    loads = [0.0] * count
    for test in sorted(distinct, key=lambda test: (-weights[test], test)):
        lightest = loads.index(min(loads))
        shards[lightest].add(test)
        loads[lightest] += weights[test]
    return shards


class Shard:
    def __init__(self, number: int, count: int, *, seconds: dict[str, float]) -> None:
        self._number, self._count, self._seconds = number, count, seconds
        self._elsewhere = 0

    def pytest_report_header(self) -> str:
        return f"shard: {self._number} of {self._count}"

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, object, object]:
        """After -k and -m have chosen, and by the ids as they were before xdist added its groups."""
        ids = {item: item.nodeid for item in items}
        result = yield
        chosen = {item: ids.get(item, item.nodeid) for item in items}
        mine = divide(chosen.values(), self._seconds, self._count)[self._number - 1]
        others = [item for item in items if chosen[item] not in mine]
        items[:] = [item for item in items if chosen[item] in mine]
        config.hook.pytest_deselected(items=others)
        self._elsewhere = getattr(config, "workeroutput", {})[_ELSEWHERE] = len(others)
        return result

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._elsewhere = getattr(node, "workeroutput", {}).get(_ELSEWHERE, self._elsewhere)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """More shards than tests is no failure. No test in any shard still is."""
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self._elsewhere:
            session.exitstatus = pytest.ExitCode.OK


class DurationRecord:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._earlier = read_durations(path) if path.exists() else {}
        self._setups: list[float] = []
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._skipped: set[str] = set()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped and not hasattr(report, "wasxfail"):
            self._skipped.add(report.nodeid)
        if report.when == "setup":
            self._setups.append(report.duration)
        else:
            self._seconds[report.nodeid] += report.duration

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        # Each is given the usual setup, since whichever test comes first pays for booting the clusters.
        setup = statistics.median(self._setups or [0])
        measured = {test: each + setup for test, each in self._seconds.items() if test not in self._skipped}
        try:
            write_durations(self._path, self._earlier | measured)
            terminalreporter.line(f"The durations of {len(measured)} tests are in {self._path}")
        except OSError as error:
            terminalreporter.line(f"--fleet-store-durations: cannot write {self._path}: {error.strerror}", red=True)
