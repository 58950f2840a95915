"""Running the leak detectors around each test that has a fleet."""

import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

from harness.leaks.findings import Findings
from harness.plugin import options, order_record
from harness.plugin.extensions import add_extension
from harness.verdict import Rank

if TYPE_CHECKING:
    from harness.fleet.rig import Rig
    from harness.leaks.detective import Detective
    from harness.leaks.patrol import Patrol
    from harness.leaks.scope import Scope

_MARKER = "fleet_leaks_allow"
_OPTIONS = (
    options.Option(
        "--fleet-leaks",
        "error|warn|off",
        "what leaked global state does to a test that has a fleet (default: error)",
        options.one_of("error", "warn", "off"),
    ),
    options.Option(
        "--fleet-leaks-allow",
        "PATTERN",
        "state that is shared on purpose, such as pkg.mod._cache, env:NAME or thread:NAME; repeatable",
        repeatable=True,
    ),
)


def add_options(parser: pytest.Parser) -> None:
    options.declare(parser, _OPTIONS)
    order_record.add_options(parser)


def register(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARKER}(*patterns): add to --fleet-leaks-allow for these tests")
    order_record.register(config)
    given = options.given(config, _OPTIONS)
    if given.get("leaks") != "off":
        plugin = Leaks(given.get("leaks_allow", ()), warns=given.get("leaks") == "warn")
        config.pluginmanager.register(plugin)
        add_extension(config, plugin.watch)


class Leaks:
    def __init__(self, allowed: tuple[str, ...], *, warns: bool) -> None:
        self._allowed = allowed
        self._warns = warns
        self._patrol: Patrol | None = None
        """None until a test has asked for a fleet, as until then nothing can leak."""
        self._findings = Findings("", ())
        self._detective: Detective | None = None
        self._has_own_fixtures = False
        self._test_modules: frozenset[str] = frozenset()
        self._conftests: list[str] = []

    def pytest_plugin_registered(self, plugin: object) -> None:
        if isinstance(plugin, ModuleType) and plugin.__name__.rpartition(".")[2] == "conftest":
            self._conftests.append(plugin.__name__)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._test_modules = frozenset(name for item in session.items for name in _module_of(item))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        marked = [pattern for marker in item.iter_markers(_MARKER) for pattern in marker.args]
        patterns = [each for each in marked if isinstance(each, str)]
        self._findings = Findings(item.nodeid, [*self._allowed, *patterns])
        self._detective, self._has_own_fixtures = None, False
        if self._patrol:
            self._patrol.findings, self._patrol.scope = self._findings, self._scope(item)
        with self._reporting(item, only_with_an_error=True):
            result = yield
        if patterns != marked:
            pytest.fail(f"{item.nodeid}: @pytest.mark.{_MARKER}: give each pattern as a string", pytrace=False)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, object, object]:
        """Begin after the wider fixtures and before the test's own, so that what those undo is no residue."""
        __tracebackhide__ = True
        if request.scope == "function" and not self._has_own_fixtures:
            self._has_own_fixtures = True
            request.node.addfinalizer(self._conclude)
            if "fleet" in request.fixturenames:
                self._begin(request.node, compares=True)
        with self._detective.excusing() if self._detective and request.scope != "function" else nullcontext():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        with self._reporting(item):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        with self._reporting(item):
            return (yield)

    @contextmanager
    def watch(self, item: pytest.Item, rig: "Rig") -> Iterator[None]:
        # After `request.getfixturevalue("fleet")`, it is not known how things stood before the other fixtures.
        detective, findings = self._detective or self._begin(item, compares=False), self._findings
        rig.watchman, rig.lab.watchman = detective, detective.patrol
        detective.belongings.rig = rig
        findings.sound = None if self._warns else partial(rig.problems.report, Rank.LEAK)
        try:
            yield
        finally:
            findings.sound = None

    def _begin(self, item: pytest.Item, *, compares: bool) -> "Detective":
        from harness.leaks.detective import Detective
        from harness.leaks.patrol import Patrol

        patrol = self._patrol = self._patrol or Patrol()
        patrol.findings, patrol.scope = self._findings, self._scope(item)
        self._detective = Detective(patrol, self._findings, patrol.scope, compares=compares)
        return self._detective

    def _conclude(self) -> None:
        detective, self._detective = self._detective, None
        if detective:
            detective.conclude()

    def _scope(self, item: pytest.Item) -> "Scope":
        from harness.leaks.scope import Scope

        return Scope([*_module_of(item), *self._conftests], self._test_modules)

    @contextmanager
    def _reporting(self, item: pytest.Item, *, only_with_an_error: bool = False) -> Iterator[None]:
        """What is found during a set-up that succeeds is kept for the call, where it is a failure of the test."""
        __tracebackhide__ = True
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            if self._findings.pending and (text := self._due(item, "".join(traceback.format_exception(error)))):
                _append(error, text)
            raise
        if not only_with_an_error and (text := self._due(item)):
            pytest.fail(text, pytrace=False)

    def _due(self, item: pytest.Item, already_said: str = "") -> str:
        text = self._findings.take(already_said)
        if text and self._warns:
            item.warn(pytest.PytestWarning(text))
            return ""
        return text


def _append(error: BaseException, text: str) -> None:
    if isinstance(error, pytest.fail.Exception) and not error.pytrace:
        error.msg = f"{error.msg}\n\n{text}"
    else:
        error.add_note(f"\n{text}")


def _module_of(item: pytest.Item) -> list[str]:
    return [item.module.__name__] if isinstance(item, pytest.Function) and item.module else []
