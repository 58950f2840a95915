"""Running the leak detectors around each test that has a fleet."""

import inspect
from collections.abc import Generator
from contextlib import ExitStack, nullcontext
from types import CodeType, ModuleType
from typing import TYPE_CHECKING

import pytest

from harness.leaks.findings import Findings
from harness.plugin.hooks import PROBLEMS
from harness.plugin.options import settings_of
from harness.settings import Settings

if TYPE_CHECKING:
    from harness.leaks.check import LeakCheck
    from harness.leaks.late_use import LateUseCheck

_MARKER = "fleet_leaks_allow"
"""`@pytest.mark.fleet_leaks_allow(*patterns)` adds to `--fleet-leaks-allow`, for state that is shared on purpose.

A pattern is a variable's path as a leak's message shows it, and covers all below it. `*` matches anything. The other
forms are `env:NAME`, `thread:NAME`, and `cross-wiring` or `use-after-test` for a whole detector.
"""


def register(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARKER}(*patterns): add to --fleet-leaks-allow for these tests")
    settings = settings_of(config)
    config.pluginmanager.register(_Off() if settings.leaks == "off" else Leaks(settings))


class _Off:
    def pytest_fleet_observers(self, item: pytest.Item) -> None:
        _waive(item, "off")


class Leaks:
    def __init__(self, settings: Settings) -> None:
        self._allowed = settings.leaks_allow
        self._warns = settings.leaks == "warn"
        self._warnings: list[str] = []
        self._late_use: LateUseCheck | None = None
        """None until a test has asked for a fleet, as until then nothing can leak."""
        self._findings: Findings
        self._leak_check: LeakCheck | None = None
        self._has_begun = False
        self._undoing = ExitStack()
        self._test_modules: list[str] = []
        self._conftests: list[str] = []

    def pytest_plugin_registered(self, plugin: object) -> None:
        if isinstance(plugin, ModuleType) and plugin.__name__.rpartition(".")[2] == "conftest":
            self._conftests.append(plugin.__name__)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._test_modules += dict.fromkeys(name for item in session.items for name in _module_of(item))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        marked = [pattern for marker in item.iter_markers(_MARKER) for pattern in marker.args]
        patterns = [each for each in marked if isinstance(each, str)]
        warn = self._warnings.append if self._warns else None
        self._findings = Findings(item.nodeid, [*self._allowed, *patterns], item.stash[PROBLEMS], warn)
        self._leak_check, self._has_begun = None, False
        if self._late_use:
            self._late_use.begin(self._findings, [*_module_of(item), *self._conftests], self._test_modules)
        result = yield
        if patterns != marked:
            pytest.fail(f"{item.nodeid}: @pytest.mark.{_MARKER}: give each pattern as a string", pytrace=False)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, object, object]:
        """Begin after the wider fixtures and before the test's own, so that what those undo is no residue."""
        __tracebackhide__ = True
        if request.scope == "function":
            self._before_own_code(request.node)
        if request.scope == "function" and request.fixturename == "fleet" and not self._leak_check:
            # How things stood before the earlier fixtures is not known, so what their teardown changes is excused.
            late = self._begin(request.node)
            request.node.addfinalizer(lambda: self._undoing.enter_context(late.excusing()))
        with self._leak_check.excusing() if self._leak_check and request.scope != "function" else nullcontext():
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        self._before_own_code(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        try:
            return (yield)
        finally:
            while self._warnings:
                _waive(item, "warn")
                item.warn(pytest.PytestWarning(self._warnings.pop(0)))

    def pytest_fleet_observers(self, item: pytest.Item) -> "LeakCheck":
        if self._warns:
            _waive(item, "warn")
        return self._leak_check or self._begin(item)

    def _before_own_code(self, item: pytest.Item) -> None:
        if not self._has_begun:
            self._has_begun = True
            item.addfinalizer(self._conclude)
            if _will_ask_for_a_fleet(item):
                self._begin(item)

    def _begin(self, item: pytest.Item) -> "LeakCheck":
        from harness.leaks.check import LeakCheck
        from harness.leaks.late_use import LateUseCheck

        late_use = self._late_use = self._late_use or LateUseCheck()
        late_use.begin(self._findings, [*_module_of(item), *self._conftests], self._test_modules)
        late_use.literals.note_constants([item.nodeid, item.name, *_parameters(item)])
        self._leak_check = LeakCheck(late_use, self._findings)
        return self._leak_check

    def _conclude(self) -> None:
        self._undoing.close()
        leak_check, self._leak_check = self._leak_check, None
        if leak_check:
            leak_check.conclude()


def _waive(item: pytest.Item, mode: str) -> None:
    item.stash[PROBLEMS].waive("leaks", f"--fleet-leaks={mode}")


def _will_ask_for_a_fleet(item: pytest.Item) -> bool:
    """As an argument, or by name in the test's own code."""
    if "fleet" in getattr(item, "fixturenames", ()):
        return True
    code = getattr(inspect.unwrap(item.function), "__code__", None) if isinstance(item, pytest.Function) else None
    if not isinstance(code, CodeType) or "getfixturevalue" not in code.co_names:
        return False
    return any(type(each) is str and each == "fleet" for each in (*code.co_consts, *_parameters(item)))


def _parameters(item: pytest.Item) -> list[object]:
    return list(item.callspec.params.values()) if hasattr(item, "callspec") else []


def _module_of(item: pytest.Item) -> list[str]:
    return [item.module.__name__] if isinstance(item, pytest.Function) and item.module else []
