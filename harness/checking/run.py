"""A whole check, from the options to the report."""

import logging
from contextlib import closing
from functools import partial
from pathlib import Path

from harness.bundles.recorder import Recorder
from harness.checking.permissions import finding_of
from harness.checking.probes import Samples, read_samples
from harness.checking.report import Finding, Report
from harness.checking.steps import try_everything
from harness.errors import ConfigurationError, FleetError, InfrastructureError, InputError, WaitTimeoutError
from harness.lifecycle.host import FleetHost
from harness.lifecycle.observer import Observer
from harness.lifecycle.opening import run_fleet
from harness.lifecycle.resolving import Resolver
from harness.lifecycle.run import FleetRun
from harness.paths import claim_evidence_folder, remover_of, shortened
from harness.settings import Settings
from harness.systems.spec import FleetSpec
from harness.verdict import Problems, Rank

_NAME = "check"


def check(settings: Settings, sample_paths: list[Path]) -> Report:
    """`sample_paths` add to the topology's. Bad input raises `InputError`."""
    named = settings.topology
    report = Report(shortened(named, Path.cwd()) if isinstance(named, Path) else named)
    try:
        spec = Resolver(settings, [Path.cwd()]).default
        if error := spec.unread_options():
            raise error
        spec.refuse_unread_settings(_NAME)
        if spec.topology.system == "none" or not spec.topology.operators:
            problem = "runs no MultiKueue, or no operators, so no job could be tried; choose another"
            raise InputError(report.topology, problem)
        samples = read_samples([*spec.topology.samples, *sample_paths], spec.kinds, spec.topology)
        _Check(spec, samples, report).run()
    except ConfigurationError as mistake:
        report.add(Finding.of(mistake))
    return report


class _Check(Observer):
    def __init__(self, spec: FleetSpec, samples: Samples, report: Report) -> None:
        self._spec, self._samples, self._report = spec, samples, report
        self._mistakes: list[ConfigurationError] = []
        self._problems = Problems()
        self._recorder = Recorder(logging.getLogger("harness").warning, Path.cwd(), ran_before=[])

    def run(self) -> None:
        report, remove_artifacts = self._report, remover_of(self._spec.settings.artifacts)
        try:
            try:
                self._open_and_try()
            except (FleetError, WaitTimeoutError) as error:
                if not report.findings:
                    manager = self._spec.manager
                    report.add(Finding(manager.cluster.name, "the fleet", str(error), manager.origins))
            if report.findings:
                bundle = self._recorder.fail(FleetError(str(report.findings[0])), Path(report.topology))
                report.evidence = shortened(bundle.folder, Path.cwd()) if bundle else ""
        finally:
            self._recorder.finish()
            remove_artifacts()

    def closing(self, run: FleetRun) -> None:
        """Causes come before their effects. This is reached also if a controller did not start."""
        report, systems = self._report, self._spec.systems
        # A namespace that is missing is met once for each object in it.
        first = {(each.cluster, each.subject): each for each in reversed(self._mistakes)}.values()
        found = [Finding.of(each) for each in self._mistakes if each in first]
        found += [finding_of(each, systems[each.cluster]) for each in run.refusals.all()]
        found += report.findings
        for problem in self._problems.standing():
            cluster = next((name for name in systems if f"@{name}" in problem.text), run.fleet.manager.name)
            subject = "a controller" if problem.rank is Rank.CONTROLLER else "the history of its jobs"
            found.append(Finding(cluster, subject, problem.text, systems[cluster].origins))
        report.findings = [each._replace(cause=run.scrubber.text(each.cause)) for each in found]
        report.departures = self._problems.told_departures()

    def _open_and_try(self) -> None:
        spec, report, settings = self._spec, self._report, self._spec.settings
        with (
            closing(FleetHost(settings)) as host,
            run_fleet(
                host,
                spec,
                name=_NAME,
                seed=settings.seed,
                problems=self._problems,
                evidence=partial(claim_evidence_folder, settings.artifacts, _NAME),
                observers=[self._recorder, self],
                mistakes=self._mistakes,
            ) as run,
        ):
            report.system, report.kubernetes = spec.label, host.binaries.kubernetes_version
            report.operators = run.execution.label
            try_everything(run, self._samples, report)
            if not (report.findings or self._mistakes or run.refusals.all()):
                run.judge("passed", settle=True)
            self._recorder.end(has_failed=bool(report.findings))
        for problem in (each for each in self._problems.standing() if each.rank is Rank.INFRASTRUCTURE):
            raise InfrastructureError(problem.text)
