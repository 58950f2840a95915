"""What a job must find on a cluster. A worker is asked only once the job has quota there."""

from collections.abc import Iterator

from harness.checking.probes import Probe
from harness.checking.report import Finding
from harness.checking.routes import Route
from harness.checking.site import Site
from harness.jobs.kind import MissingDependencyError
from harness.kube import kueue, rbac
from harness.kube.objects import Key, dig, labels_of
from harness.kube.resources import CRD, NAMESPACE, PRIORITY_CLASS


def unmet(probe: Probe, route: Route, site: Site, manager: Site, *, makes_pods: bool) -> Iterator[Finding]:
    """No pod is made here, so nothing else would miss a PriorityClass."""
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
