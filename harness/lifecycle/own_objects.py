"""Applying a cluster's `apply`, once its system runs."""

from collections.abc import Callable, Iterator

from harness.errors import ConfigurationError
from harness.fleet.cluster import Cluster
from harness.jobs.kubectl_exports import as_new
from harness.kube import kueue
from harness.kube.errors import ApiError
from harness.kube.objects import Key, Obj, dig, name_of, namespace_of
from harness.kube.resources import NAMESPACE, Resource, group_of
from harness.lifecycle.run import FleetRun
from harness.systems.applying import listing
from harness.topology.applied.written import Written

OnMistake = Callable[[ConfigurationError], object]
_DRY_RUN = (("dryRun", "All"), ("fieldValidation", "Strict"))


def apply_own(run: FleetRun, cluster: Cluster, on_mistake: OnMistake) -> Iterator[Obj]:
    """Each object as it was stored."""
    applying, unserved = run.spec.systems[cluster.name].applying, []
    for written in [*applying.tried, *applying.objects(run.envs[cluster.name])]:
        file, obj, _ = written
        key = Key(obj["kind"], namespace_of(obj), str(dig(obj, "metadata.name", "")))
        obj = cluster._as_served(obj)
        resource = run.planes[cluster.name].catalog.find(key.kind, obj["apiVersion"])
        if resource is None and not (cause := _misnamed(run, cluster, obj)):
            unserved.append(key)
        elif resource is None:
            on_mistake(ConfigurationError(cluster.name, str(key), cause, file))
        else:
            try:
                yield from _apply(run, cluster, resource, written, is_tried=written in applying.tried)
            except ApiError as error:
                on_mistake(_refused(cluster, key, file, error))
    if unserved:
        run.depart(cluster.name, listing("left out, since the cluster does not serve their kinds", unserved))


def _apply(run: FleetRun, cluster: Cluster, resource: Resource, written: Written, *, is_tried: bool) -> list[Obj]:
    obj = as_new(written.obj, run.spec.kinds)
    if not is_tried:
        return [cluster.apply(obj)]
    cluster.call("POST", resource.path(namespace_of(obj)), obj, query=dict(_DRY_RUN))
    return []


def _refused(cluster: Cluster, key: Key, file: str, error: ApiError) -> ConfigurationError:
    if error.code == 404 and key.namespace and cluster.find(NAMESPACE, key.namespace) is None:
        cause = f"it is not there, and the {key} is in it; add it"
        return ConfigurationError(cluster.name, f"Namespace {key.namespace}", cause, file)
    return ConfigurationError(cluster.name, str(key), f"it was refused: {error.message}", file)


def _misnamed(run: FleetRun, cluster: Cluster, obj: Obj) -> str:
    """Why a kind that is not served matters. That of an add-on which is not here, such as cert-manager, does not."""
    catalog, group = run.planes[cluster.name].catalog, group_of(obj["apiVersion"])
    ours = {kueue.GROUP, *(each.group for kind in run.spec.kinds for each in (kind.resource, *kind.needs))}
    namesakes = [each.api_version for each in catalog.find_all(obj["kind"]) if each.group in (group, *ours - {""})]
    if namesakes:
        return f"{obj['apiVersion']} is not served; use {' or '.join(namesakes)}"
    if group not in {*ours, *(each.group for each in catalog)}:
        return ""
    return f"the cluster has no CRD for a {obj['kind']} in {obj['apiVersion']}; add that, or correct the kind"


def awaited(objects: list[Obj]) -> list[Obj]:
    """Without the queues that the user has stopped, which will not be Active."""
    stopped = [each for each in objects if dig(each, "spec.stopPolicy", "None") != "None"]
    names = [name_of(each) for each in stopped if each["kind"] == kueue.CLUSTER_QUEUE.kind]
    return [each for each in objects if each not in stopped and dig(each, "spec.clusterQueue") not in names]
