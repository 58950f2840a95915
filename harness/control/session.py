"""One fleet after another on the same planes, each judged as a test is. A rewind goes from one to the next."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness.bundles.concluding import conclude, remarks
from harness.bundles.recorder import Recorder
from harness.control.clients import Clients
from harness.control.performer import Performer
from harness.control.steps import Step
from harness.errors import FleetError, HarnessError, InfrastructureError
from harness.lifecycle.host import FleetHost
from harness.lifecycle.opening import run_fleet
from harness.lifecycle.run import FleetRun
from harness.paths import claim_evidence_folder
from harness.systems.spec import FleetSpec
from harness.verdict import Problems


@dataclass(frozen=True)
class Finding:
    test: str
    type: str
    message: str


@dataclass(frozen=True)
class Ended:
    """One test, judged."""

    test: str
    findings: list[Finding]
    error: BaseException | None
    bundle: Path | None


class Session:
    """One thread uses it, except for `interrupt`."""

    def __init__(self, host: FleetHost, spec: FleetSpec, name: str, warn: Callable[[str], object]) -> None:
        self.clients = Clients(host, spec)
        self.ended: list[Ended] = []
        self.remarks: dict[str, None] = {}
        self._host, self._spec, self._name, self._warn = host, spec, name, warn
        self._run: FleetRun | None = None
        self._stack = ExitStack()

    @property
    def has_fleet(self) -> bool:
        return self._run is not None

    @property
    def run(self) -> FleetRun:
        if not self._run:
            raise InfrastructureError(f"the fleet did not come back after a rewind: {self.ended[-1].error}")
        return self._run

    def begin(self) -> None:
        """If the fleet cannot be opened, that is this test's verdict, and is raised too."""
        settings, self._problems = self._spec.settings, Problems()
        self._recorder = Recorder(self._warn, Path.cwd(), ran_before=[])
        opening = run_fleet(
            self._host,
            self._spec,
            name=self._name,
            seed=settings.seed,
            problems=self._problems,
            evidence=partial(claim_evidence_folder, settings.artifacts, self._name),
            observers=[self._recorder],
        )
        try:
            self._run = self._stack.enter_context(opening)
        except (HarnessError, AssertionError, OSError) as error:
            raise self._conclude(self._unnamed, None, error).error or error from None
        except BaseException:
            self._recorder.finish()
            raise
        self._performer = Performer(self._run)
        self.clients.join(self._run)

    def perform(self, step: Step) -> dict[str, Any]:
        self.run.history.note("step", f"{step.step} {step.model_dump_json(exclude_defaults=True)}")
        return self._performer.perform(step)

    def end(self, test: str = "", failure: str = "", *, keeps_failure: bool = True) -> Ended:
        """Judge the test and close its fleet. `failure` is the test's own, and unless it is kept leaves no bundle."""
        run = self.run
        error: Exception | None = FleetError(failure) if failure and keeps_failure else None
        self._run, run.interruption = None, ""
        try:
            with self._stack:
                run.judge("failed" if failure else "passed", settle=not failure)
                self._recorder.end(has_failed=bool(failure))
        except (InfrastructureError, OSError) as trouble:
            error = InfrastructureError(str(trouble))
        except BaseException:
            self._recorder.finish()
            raise
        return self._conclude(test or self._unnamed, run, error)

    def verdict(self) -> dict[str, Any]:
        """So far. What may yet clear, such as a fault that has still to fire, waits for the test's end."""
        findings = [finding for each in self.ended for finding in each.findings]
        if run := self._run:
            if not run.look_at_planes():
                run.controllers.settle()
                run.invariants.check(settle=False)
            with suppress(HarnessError):  # What is told here must not fail the next step too.
                self._problems.raise_new()
            findings += self._findings(self._unnamed, run)
        return {"passed": not findings, "findings": findings, "remarks": [*self.remarks | self._remarks()]}

    def interrupt(self, reason: str) -> None:
        if run := self._run:
            run.interruption = reason

    def close(self) -> None:
        """With no verdict, if the test has not ended."""
        self._stack.close()
        if self._run:
            self._recorder.finish()
        self.clients.close()

    @property
    def _unnamed(self) -> str:
        return f"test {len(self.ended) + 1}"

    def _conclude(self, test: str, run: FleetRun | None, error: BaseException | None) -> Ended:
        error, bundle = conclude(self._recorder, run, self._problems, error, Path(self._name))
        findings = self._findings(test, run)
        if error and not run and not findings:
            findings = [Finding(test, "infrastructure", str(error))]
        self.remarks |= self._remarks()
        self.ended.append(Ended(test, findings, error, bundle.folder if bundle else None))
        return self.ended[-1]

    def _findings(self, test: str, run: FleetRun | None) -> list[Finding]:
        ranked = sorted(self._problems.standing(), key=lambda each: each.rank)
        return [Finding(test, it.rank.name.lower(), run.scrubber.text(it.text) if run else it.text) for it in ranked]

    def _remarks(self) -> dict[str, None]:
        return dict.fromkeys(remarks(self._problems))
