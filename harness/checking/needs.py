"""What a job must find on a cluster. A worker is asked only once the job has quota there."""

from collections.abc import Iterator

from harness.checking.probes import Probe
from harness.checking.report import Finding
from harness.checking.routes import Route
from harness.checking.site import Site
from harness.jobs.kind import MissingDependencyError
from harness.kube import kueue, rbac
from harness.kube.objects import Key, Obj, changed_fields, dig, labels_of, name_of, namespace_of
from harness.kube.resources import CRD, NAMESPACE, PRIORITY_CLASS, Resource


def unmet(probe: Probe, route: Route, site: Site, manager: Site, *, makes_pods: bool) -> Iterator[Finding]:
    """Without pods, nothing else would miss a PriorityClass."""
    system, effect = site.system, f"so a {probe.title} of {route} cannot run here; add it"
    if reason := system.ignores(probe.kind):
        cause = f"{reason}, so a {probe.kind.name} of {route} never starts here; enable it"
        yield Finding(site.name, "Kueue's Configuration", cause, system.configuration_file or system.origins)
    for name in system.lacking_crds(probe.kind):
        yield site.lacks(Key(CRD.kind, "", name), effect, manager)
    if not rbac.selects(system.namespace_selector, site.labels_of_namespace(route.namespace)):
        selector = f"managedJobsNamespaceSelector in {system.configuration_file}"
        cause = f"{selector} does not select it, so Kueue ignores its jobs; label it, or widen that"
        yield site.finding(Key(NAMESPACE.kind, "", route.namespace), cause)
    pods = []
    try:
        pods = probe.kind.components(probe.manifest, site.cluster)
    except MissingDependencyError as error:
        yield site.lacks(error.key, effect, manager)
    except (LookupError, TypeError, ValueError):  # The apiserver will say what is wrong with a sample.
        pass
    named = [(PRIORITY_CLASS, dig(each.template, "spec.priorityClassName")) for each in pods]
    if own := labels_of(probe.manifest).get(kueue.PRIORITY_LABEL):
        # The manager takes the priority from this class, and a worker from the Workload.
        named = [(kueue.WORKLOAD_PRIORITY_CLASS, own)] * (site is manager) + named * makes_pods
    for resource, name in named:
        if name and not site.find(resource, name):
            yield site.lacks(Key(resource.kind, "", name), effect, manager)


def out_of_sync(probe: Probe, route: Route, worker: Site, manager: Site) -> Finding:
    """The manager makes the Workload from its own runtime, and the worker the pods from its own."""
    effect = f"so Kueue ends each {probe.title} of {route} here as OutOfSync"
    reader = _Recording(manager)
    probe.kind.components(probe.manifest, reader)
    for resource, ours in reader.found:
        theirs = worker.find(resource, name_of(ours), namespace_of(ours))
        if fields := [
            *changed_fields(ours["spec"], dig(theirs, "spec"), "spec"),
            *changed_fields(dig(theirs, "spec", {}), ours["spec"], "spec"),
        ]:
            return worker.finding(
                ours, f"it differs from that of {manager.name} in {fields[0]}, {effect}; make the two equal"
            )
    cause = f"its pods differ from the manager's, as through a webhook, a LimitRange or a setting of Kueue's, {effect}"
    return Finding(worker.name, f"{probe.title} of {route}", cause, worker.system.origins)


class _Recording:
    def __init__(self, site: Site) -> None:
        self.found: list[tuple[Resource, Obj]] = []
        self._site = site

    def find(self, kind: Resource, name: str, namespace: str | None = None, /) -> Obj | None:
        if obj := self._site.find(kind, name, namespace):
            self.found.append((kind, obj))
        return obj
