"""Running one of several shards, and the file of durations that balances them."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping
from pathlib import Path
from typing import Any

import pytest

from harness.errors import InputError
from harness.paths import bundled_root
from harness.plugin.options import Option, any_path, declare, existing_path, given

FORMAT_VERSION = 1
_MOST_BYTES = 32 * 2**20
_MOST_SECONDS = 10**6
# So that tests which take no time are still spread evenly.
_LEAST_SECONDS = 0.01
_REMEDY = "write it anew with --fleet-store-durations"


def read_durations(path: Path) -> dict[str, float]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(path, f"is over {_MOST_BYTES // 2**20} MiB; {_REMEDY}")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}; check the path") from None
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"is not JSON ({error}); {_REMEDY}") from None
    if not isinstance(document, dict) or document.get("version") != FORMAT_VERSION:
        raise InputError(path, f"this release reads format {FORMAT_VERSION}; {_REMEDY}", field="version")
    if not isinstance(seconds := document.get("seconds"), dict):
        raise InputError(path, f"must map test ids to seconds; {_REMEDY}", field="seconds")
    for test, value in seconds.items():
        if type(value) not in (int, float) or not 0 <= value <= _MOST_SECONDS:
            raise InputError(path, f"{value!r:.40} is not a number of seconds; {_REMEDY}", field=f"seconds: {test}")
    return seconds


def write_durations(path: Path, seconds: Mapping[str, float]) -> None:
    document = {"version": FORMAT_VERSION, "seconds": {test: round(seconds[test], 2) for test in sorted(seconds)}}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1) + "\n", "utf-8")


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


_MOST_SHARDS = 1000
_ELSEWHERE = "fleet_tests_in_other_shards"


def _shard(text: str, _: Path) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= _MOST_SHARDS:
        raise ValueError(f"{text!r} is not a shard; write 2/4 for the second of four (at most {_MOST_SHARDS})")
    return int(match[1]), int(match[2])


_OPTIONS = (
    Option("--fleet-shard", "I/N", "run only shard I of N, counting from 1; together they run each test once", _shard),
    Option("--fleet-durations", "PATH", "what shards are balanced by (default: the bundled suites')", existing_path),
    Option("--fleet-store-durations", "PATH", "add how long each test took to this file", any_path),
)


def add_options(parser: pytest.Parser) -> None:
    declare(parser, _OPTIONS)


def register(config: pytest.Config) -> None:
    options = given(config, _OPTIONS)
    source, store = (
        options.get("durations", bundled_root() / "suites" / "durations.json"),
        options.get("store_durations"),
    )
    try:
        if shard := options.get("shard"):
            if store and store.resolve() == source.resolve():
                problem = "the other shards must divide the tests by the same durations; store them in another file"
                raise InputError("--fleet-store-durations", problem)
            config.pluginmanager.register(Shard(*shard, seconds=read_durations(source)))
        if store and not hasattr(config, "workerinput"):
            config.pluginmanager.register(Stopwatch(store))
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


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


class Stopwatch:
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
