"""A whole check, from the options to the report."""

import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from harness.bundles.recorder import Recorder
from harness.checking.activation import Activation
from harness.checking.permissions import finding_of, foreseen
from harness.checking.probes import Probe, read_samples
from harness.checking.report import Finding, Report
from harness.checking.routes import Routes
from harness.checking.sending import Sending
from harness.checking.site import Site
from harness.errors import ConfigurationError, FleetError, InputError
from harness.history.refusals import Refusal
from harness.kube import kueue
from harness.kube.errors import ApiError
from harness.kube.objects import Obj, key_of
from harness.lifecycle.host import FleetHost
from harness.lifecycle.observer import Observer
from harness.lifecycle.opening import run_fleet
from harness.lifecycle.resolving import Resolver
from harness.lifecycle.run import FleetRun
from harness.paths import claim_evidence_folder, remover_of, shortened
from harness.settings import Settings
from harness.systems.spec import FleetSpec
from harness.verdict import Problems, Rank, decide

_NAME = "check"


def check(settings: Settings, samples: list[Path]) -> Report:
    """`samples` add to the topology's. Bad input raises `InputError`."""
    named = settings.topology
    report = Report(shortened(named, Path.cwd()) if isinstance(named, Path) else named)
    try:
        spec = Resolver(settings, [Path.cwd()]).default
        topology = spec.topology
        if error := spec.unread_options():
            raise error
        if topology.system == "none" or not topology.operators:
            raise InputError(
                report.topology, "runs no MultiKueue, or no operators, so no job could be tried; choose another"
            )
        _Check(
            spec,
            report,
            *read_samples([*topology.samples, *samples], spec.kinds, topology.namespace, topology.default_queue),
        ).run()
    except ConfigurationError as mistake:
        report.add(Finding.of(mistake))
    return report


class _Check(Observer):
    def __init__(self, spec: FleetSpec, report: Report, samples: list[Probe], beside: list[Obj]) -> None:
        self._spec, self._report, self._samples, self._beside = spec, report, samples, beside
        self._mistakes: list[ConfigurationError] = []
        self._refusals: list[Refusal] = []
        self._problems = Problems()
        self._scrub: Callable[[str], str] = str

    def run(self) -> None:
        spec, report, settings = self._spec, self._report, self._spec.settings
        recorder, remove_artifacts = (
            Recorder(logging.getLogger("harness").warning, Path.cwd(), ran_before=[]),
            remover_of(settings.artifacts),
        )
        evidence = partial(claim_evidence_folder, settings.artifacts, _NAME)
        spec.refuse_unread_settings(_NAME)
        try:
            with closing(FleetHost(settings)) as host:
                try:
                    with run_fleet(
                        host,
                        spec,
                        name=_NAME,
                        seed=settings.seed,
                        problems=self._problems,
                        evidence=evidence,
                        observers=[recorder, self],
                        mistakes=self._mistakes,
                    ) as run:
                        report.system, report.kubernetes = spec.label, host.binaries.kubernetes_version
                        self._try(run)
                        recorder.end()
                except FleetError:  # It is among the problems.
                    pass
            self._conclude()
            if report.findings and (
                bundle := recorder.fail(FleetError(str(report.findings[0])), Path(report.topology))
            ):
                report.evidence = shortened(bundle.folder, Path.cwd())
        finally:
            recorder.finish()
            remove_artifacts()

    def closing(self, run: FleetRun) -> None:
        self._refusals += run.refusals.found
        self._scrub = run.scrubber.text

    def _try(self, run: FleetRun) -> None:
        report, topology = self._report, self._spec.topology
        manager, *workers = sites = [Site(each, run.spec.systems[each.name]) for each in run.fleet.clusters]
        enabled = [kind for kind in self._spec.kinds if not manager.system.ignores(kind)]
        kinds = [kind for kind in enabled if kind.name not in manager.system.unsupported]
        self._refusals += foreseen(manager, workers, enabled)
        activation = Activation(sites, has_reconcilers=bool(topology.reconcilers))
        inactive = list(activation.findings(run.waiter, run.refusals))
        report.active = [f"{key_of(obj)} on {site.name}" for site, obj in activation.awaited if site.is_active(obj)]
        routes = Routes(manager, workers)
        report.add(*routes.findings(enabled))
        # A connection that fails for a refusal, or for a missing CRD, is no finding of its own.
        explained = {each.cluster for each in report.findings if each.object.startswith("CustomResourceDefinition")}
        explained |= {each.cluster for each in run.refusals.found}
        report.add(
            *(
                each
                for each in inactive
                if each.object.removeprefix(f"{kueue.MULTIKUEUE_CLUSTER.kind} ") not in explained
            )
        )
        report.not_tried = [f"{name}, which the harness cannot build or end" for name in manager.system.other_kinds]
        report.not_tried += [
            f"{kind.name}: {manager.system.unsupported[kind.name]}" for kind in enabled if kind not in kinds
        ]
        report.not_tried += [
            f"{route} on {worker.name}, which has no such LocalQueue"
            for route in routes.all
            for worker in route.offered
            if not route.queue_on(worker)
        ]
        if not manager.system.nominates_all:
            report.not_tried.append("the dispatcher's own choice: the check nominates each worker itself")
        for obj in self._beside:
            try:
                manager.cluster.apply(obj)
            except ApiError as error:
                report.add(Finding(manager.name, str(key_of(obj)), f"it was refused: {error.message}", "the samples"))
        Sending(run, manager, routes, report).send(kinds, self._samples)
        if not report.findings and not self._mistakes and not run.refusals.found:
            run.judge("passed", settle=True)

    def _conclude(self) -> None:
        report, systems, standing = self._report, self._spec.systems, self._problems.standing()
        if standing and min(each.rank for each in standing) is Rank.INFRASTRUCTURE:
            raise decide(standing) or AssertionError
        found = [*{(each.cluster, each.subject): Finding.of(each) for each in reversed(self._mistakes)}.values()][::-1]
        found += [finding_of(each, systems[each.cluster]) for each in dict.fromkeys(self._refusals)]
        for problem in standing:
            cluster = next((name for name in systems if f"@{name}" in problem.text), self._spec.topology.manager.name)
            report.add(Finding(cluster, f"a {problem.rank.name.lower()}", problem.text, systems[cluster].origins))
        report.findings = [each._replace(cause=self._scrub(each.cause)) for each in (*found, *report.findings)]
        report.departures = self._problems.told_departures()
