"""Whether each job is sized from its own cluster.

Every cluster has a runtime or a RayCluster of the same name, with a pod count that no other has. A controller that
reads it through another cluster's client writes a Workload with that cluster's count.
"""

from collections.abc import Iterator
from typing import NamedTuple

from harness.kube import kueue
from harness.kube.objects import Obj, dig, ensure
from harness.leaks.canaries.planting import (
    AS_SUBMITTED,
    GROUP,
    NOT_SHOWN,
    SECOND_SOURCE,
    SOURCE,
    Canaries,
    Evidence,
    Planted,
)

# Where each kind describes its RayCluster, and where its status names the one that runs.
_RAY = {
    "RayJob": ("spec.rayClusterSpec", "status"),
    "RayService": ("spec.rayClusterConfig", "status.activeServiceStatus"),
}


class _Reading(NamedTuple):
    cluster: str
    as_in: str | None
    """The cluster whose count the Workload has."""
    text: str


def compare_sizes(canaries: Canaries) -> list[Evidence]:
    __tracebackhide__ = True
    first = _read(canaries, SOURCE)
    if all(each.as_in == each.cluster for each in first):
        return []
    # A miscount can hit another cluster's number once, but not a second that is spaced differently.
    second = _read(canaries, SECOND_SOURCE)
    pairs = [(one, two) for one, two in zip(first, second, strict=True) if one.as_in != one.cluster]
    found = [Evidence(one.cluster, one.as_in, one.text) for one, two in pairs if one.as_in and one.as_in == two.as_in]
    if not found:
        lines = [f"  {each.text}" for pair in pairs for each in pair]
        doubt = f"{NOT_SHOWN}: the counts do not follow any one cluster's."
        raise AssertionError("\n".join([f"a {canaries.kind}'s Workload has the wrong number of pods", *lines, doubt]))
    return found


def _read(canaries: Canaries, source: str) -> list[_Reading]:
    __tracebackhide__ = True
    counts, readings = canaries.counts[source], []
    for job, pod_set, kind in list(_planted(canaries, source)):
        count = _size(canaries, job, pod_set)
        as_in = next((cluster for cluster, its in counts.items() if its == count), None)
        seen = f"the Workload of {canaries.kind} {job.name} on {job.cluster} has {count} {pod_set!r} pods"
        text = f"{seen}, as in {as_in or 'no cluster'}'s {kind} {source}; its own cluster's has {counts[job.cluster]}"
        readings.append(_Reading(job.cluster, as_in, text))
    return readings


def _planted(canaries: Canaries, source: str) -> Iterator[tuple[Planted, str, str]]:
    """Each job, with the pod set to look at and the kind that sizes it."""
    again = source.removeprefix(SOURCE)
    for cluster in canaries.fleet.clusters:
        if canaries.kind == "TrainJob":
            for label, kind in (("wide", "ClusterTrainingRuntime"), ("local", "TrainingRuntime")):
                trainjob = canaries.job(label + again, source, namespaced=label == "local")
                yield canaries.plant(cluster, trainjob), "node", kind
            continue
        spec_path, status_path = _RAY[canaries.kind]
        scaling = canaries.job(f"scaling{again}")
        scaling["metadata"]["annotations"] = {kueue.ELASTIC_ANNOTATION: "true"}
        ensure(scaling, spec_path)["enableInTreeAutoscaling"] = True
        job = canaries.plant(cluster, scaling)
        running: Obj = {}
        ensure(running, status_path)["rayClusterName"] = source
        cluster.patch(canaries.kind, job.name, running, subresource="status")
        yield job, GROUP, "RayCluster"


def _size(canaries: Canaries, job: Planted, pod_set: str) -> int:
    __tracebackhide__ = True

    def counts() -> list[int]:
        workloads = canaries.fleet.cluster(job.cluster).list(kueue.WORKLOAD)
        owned = [each for each in workloads if dig(each, "metadata.ownerReferences.0.uid") == job.uid]
        sets = [each for workload in owned for each in workload["spec"]["podSets"] if each["name"] == pod_set]
        return [each["count"] for each in sets if each["count"] != AS_SUBMITTED]

    what = f"{job.cluster} to size the Workload of {canaries.kind} {job.name}"
    return canaries.fleet.eventually(counts, what=what)[0]
