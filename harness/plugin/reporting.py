"""Saying what was tested."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import pytest

from harness.errors import HarnessError
from harness.plugin.options import resolver_of, settings_of, shapes_the_fleet
from harness.plugin.verdict import DEPARTURE_PROPERTY, REFUSAL_PROPERTY, WAIVER_PROPERTY
from harness.systems.report_names import REFERENCE, caveat
from harness.verdict import Problems

_SHOWN = (WAIVER_PROPERTY, REFUSAL_PROPERTY, DEPARTURE_PROPERTY)


class Reporting:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._tested: Counter[tuple[object, object]] = Counter()
        self._operators: Counter[object] = Counter()
        self._remarks: defaultdict[tuple[str, object], list[str]] = defaultdict(list)
        """The tests that have each property."""

    def pytest_report_header(self) -> str:
        from harness.downloads.binaries import kubernetes_version

        settings = settings_of(self._config)
        system = resolver_of(self._config).default.label if shapes_the_fleet(settings) else REFERENCE
        try:
            version = f"from {settings.image}" if settings.image else kubernetes_version(settings.kubernetes)
        except HarnessError:
            version = "unavailable"  # The first test that needs it says why.
        how = f"{settings.backend} backend, {settings.isolation} isolation, seed {settings.seed}"
        return f"fleet: {system}; Kubernetes {version}; {how}"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        properties = dict(report.user_properties)
        if report.when == "teardown" and "fleet_system" in properties:
            self._tested[properties["fleet_system"], properties["fleet_kubernetes"]] += 1
            self._operators.update(value for name, value in properties.items() if name == "fleet_operators")
            for remark in dict.fromkeys((name, str(value)) for name, value in report.user_properties if name in _SHOWN):
                self._remarks[remark].append(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._tested:
            return
        for name, title in ((WAIVER_PROPERTY, "checks that were waived"), (REFUSAL_PROPERTY, "refused by RBAC")):
            if found := self._having(name):
                terminalreporter.section(title)
            for text, ids in sorted(found.items()):
                is_everywhere = len(ids) == self._tested.total() > 1
                terminalreporter.line("\n    in ".join([text, *(["every test"] if is_everywhere else sorted(ids))]))
        if departures := self._having(DEPARTURE_PROPERTY):
            terminalreporter.section("not as written")
        for line in _by_departure(departures):
            terminalreporter.line(line)
        terminalreporter.section("what was tested")
        for (system, kubernetes), count in self._tested.most_common():
            terminalreporter.line(f"{_tests(count)}: {system}, on Kubernetes {kubernetes}")
        if passed_over := self._passed_over():
            terminalreporter.line(f"In the manifests, but not put in force: {passed_over}.")
        if warning := caveat(" ".join(str(system) for system, _ in self._tested)):
            terminalreporter.line(warning)
        for label, count in self._operators.most_common():
            terminalreporter.line(f"{_tests(count)}: " * (len(self._operators) > 1) + str(label))
        terminalreporter.line(f"--fleet-seed={settings_of(self._config).seed}")

    def _having(self, name: str) -> dict[str, list[str]]:
        return {str(text): tests for (each, text), tests in self._remarks.items() if each == name}

    def _passed_over(self) -> str:
        if not (settings := settings_of(self._config)).manifests and not settings.kueue:
            return ""
        systems = resolver_of(self._config).default.systems.values()
        kinds = {kind: count for system in systems for kind, count in system.passed_over.items()}
        return ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))


def _tests(count: int) -> str:
    return "1 test" if count == 1 else f"{count} tests"


def _by_departure(told: Iterable[str]) -> list[str]:
    """Once each, with the clusters of every topology."""
    problems = Problems()
    for clusters, _, how in (each.partition(": ") for each in told):
        problems.departures.setdefault(how, []).extend(clusters.split(", "))
    return problems.told_departures()
