"""The checks on a fleet that is up, in their order."""

from collections.abc import Iterator, Mapping

from harness.checking.activation import Activation
from harness.checking.permissions import foreseen
from harness.checking.probes import Samples
from harness.checking.report import Finding, Report
from harness.checking.room import idle_quotas
from harness.checking.routes import Routes
from harness.checking.sending import Sending
from harness.checking.site import Site
from harness.jobs.gated import GatedKind
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.errors import ApiError
from harness.kube.objects import Key, key_of
from harness.kube.resources import CRD
from harness.lifecycle.run import FleetRun


def try_everything(run: FleetRun, samples: Samples, report: Report) -> None:
    manager, *workers = sites = [Site(each, run.spec.systems[each.name]) for each in run.fleet.clusters]
    enabled = [kind for kind in run.spec.kinds if not manager.system.ignores(kind)]
    for refusal in foreseen(manager, workers, enabled):
        run.refusals.foresee(refusal)
    activation = Activation(sites, has_reconcilers=bool(run.spec.topology.reconcilers))
    inactive = list(activation.findings(run.waiter, run.refusals))
    report.active = [f"{key_of(obj)} on {site.name}" for site, obj in activation.awaited if site.is_active(obj)]
    routes = Routes(manager, workers)
    report.add(*routes.findings(enabled), *(each for site in sites for each in idle_quotas(site)))
    # A connection that fails for a refusal, or for a missing CRD, is no finding of its own.
    causes = [each.cluster for each in report.findings if each.object.startswith(CRD.kind)]
    causes += [each.cluster for each in run.refusals.found]
    effects = [str(Key(kueue.MULTIKUEUE_CLUSTER.kind, "", name)) for name in causes]
    report.add(*(each for each in inactive if each.object not in effects))
    system = manager.system
    if system.dispatcher not in (kueue.ALL_AT_ONCE, kueue.INCREMENTAL) and not run.spec.topology.reconcilers:
        remedy = (
            f"write {kueue.ALL_AT_ONCE} or {kueue.INCREMENTAL}, or run yours as one of the topology's `reconcilers`"
        )
        cause = f"no dispatcher here answers to {system.dispatcher}, so no job would be offered to a worker; {remedy}"
        report.add(
            Finding(manager.name, "multiKueue.dispatcherName", cause, system.configuration_file or system.origins)
        )
    untried = {kind: reason for kind in enabled if (reason := _why_untried(run, kind))}
    report.not_tried = list(_not_tried(manager, routes, untried))
    for file, obj, _ in samples.beside:
        try:
            manager.cluster.apply(obj)
        except ApiError as error:
            report.add(Finding(manager.name, str(key_of(obj)), f"it was refused: {error.message}", file))
    Sending(run, manager, routes, report).send([each for each in enabled if each not in untried], samples.jobs)


def _why_untried(run: FleetRun, kind: JobKind) -> str:
    if isinstance(kind, GatedKind):
        return "the check sends no job whose pods Kueue gates"
    return run.spec.manager.unsupported.get(kind.name) or run.spec.execution.cannot_run(kind)


def _not_tried(manager: Site, routes: Routes, untried: Mapping[JobKind, str]) -> Iterator[str]:
    system = manager.system
    yield from (f"{name}, which the harness cannot build or end" for name in system.other_kinds)
    yield from (f"{kind.name}: {reason}" for kind, reason in untried.items())
    for route in routes.all:
        lacking = [each.name for each in route.offered if not route.queue_on(each)]
        yield from (f"{route} on {name}, which has no such LocalQueue" for name in lacking)
    if system.dispatcher != kueue.ALL_AT_ONCE:
        yield f"whether {system.dispatcher} comes to every worker: the check adds each to those that it nominates"
