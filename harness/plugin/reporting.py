"""Saying what was tested."""

from collections import Counter, defaultdict

import pytest

from harness.errors import HarnessError
from harness.plugin.options import resolver_of, settings_of, shapes_the_fleet
from harness.plugin.verdict import WAIVER_PROPERTY
from harness.systems.report_names import REFERENCE, caveat


class Reporting:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._tested: Counter[tuple[object, object]] = Counter()
        self._waivers: defaultdict[object, list[str]] = defaultdict(list)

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
            for waiver in {value for name, value in report.user_properties if name == WAIVER_PROPERTY}:
                self._waivers[waiver].append(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._tested:
            return
        if self._waivers:
            terminalreporter.section("checks that were waived")
        for waiver, waived_in in sorted(self._waivers.items(), key=str):
            is_everywhere = len(waived_in) == self._tested.total() > 1
            terminalreporter.line(
                "\n    in ".join([str(waiver), *(["every test"] if is_everywhere else sorted(waived_in))])
            )
        terminalreporter.section("what was tested")
        for (system, kubernetes), count in self._tested.most_common():
            tests = "1 test" if count == 1 else f"{count} tests"
            terminalreporter.line(f"{tests}: {system}, on Kubernetes {kubernetes}")
        if passed_over := self._passed_over():
            terminalreporter.line(f"In the manifests, but not put in force: {passed_over}.")
        if warning := caveat(" ".join(str(system) for system, _ in self._tested)):
            terminalreporter.line(warning)
        terminalreporter.line(
            f"Operators were stand-ins, and no pod ran. --fleet-seed={settings_of(self._config).seed}"
        )

    def _passed_over(self) -> str:
        if not settings_of(self._config).manifests:
            return ""
        systems = resolver_of(self._config).default.systems.values()
        kinds = {kind: count for system in systems for kind, count in system.passed_over.items()}
        return ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
