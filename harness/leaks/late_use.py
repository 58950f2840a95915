"""What is kept from one test to the next, to name the test whose kubeconfig or reconciler is used again."""

import weakref
from collections.abc import Sequence
from contextlib import suppress

from harness.leaks.findings import Finding, Findings
from harness.leaks.literals import Literals
from harness.leaks.scope import LoadedModules, Scope

LATE_USE = "use-after-test"
LATE_REMEDY = "It was refused. Take clusters, clients and kubeconfigs from this test's own fleet."


class LateUseCheck:
    """One serves the whole run, so a retired link is heard even in a test with no fleet."""

    def __init__(self) -> None:
        self.findings: Findings | None = None
        """The running test's."""
        self.scope = Scope()
        self.literals = Literals()
        self._loaded = LoadedModules()
        self._made: dict[int, tuple[weakref.ref[object], str]] = {}

    def begin(
        self,
        findings: Findings,
        own_modules: Sequence[str],
        other_tests: Sequence[str] = (),
        scripts: Sequence[str] = (),
    ) -> None:
        self.findings, self.scope = findings, Scope(own_modules, other_tests, self._loaded, scripts)

    def retired_link_used(self, test: str, owner: str, cluster: str, request: str) -> None:
        findings = self.findings
        if findings and findings.test != test and findings.is_first((test, owner, cluster)):
            headline = f"use after the test: a kubeconfig for {cluster} belongs to {test}, which has ended"
            findings.add(Finding(f"{headline}\n  request: {request}\n{LATE_REMEDY}", [LATE_USE]))

    def earlier_life(self, reconciler: object) -> str | None:
        """Which instance of an earlier test it was."""
        reference, life = self._made.get(id(reconciler), (None, None))
        return life if reference and reference() is reconciler else None

    def remember(self, lives: Sequence[tuple[object, str]]) -> None:
        self._made = {key: entry for key, entry in self._made.items() if entry[0]() is not None}
        for reconciler, life in lives:
            with suppress(TypeError):  # It has slots. Whatever holds it is still reported as residue.
                self._made[id(reconciler)] = weakref.ref(reconciler), life
