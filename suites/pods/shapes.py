"""A job of each kind that has pods, and the questions that these suites ask about pods."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from harness import dig, is_true, jobs, parse_quantity

from ..support import CLUSTER_QUEUE, KUEUE, kueue_object, wait_until_observed

POD_SET_LABEL = f"{KUEUE}/podset"


@dataclass(frozen=True)
class Shape:
    kind: str
    build: Callable[[str], list[dict]]
    """What the job needs, and then the job, which takes exactly four cpus."""
    pods: int
    pair: str
    """The pod set of two pods, which each take more than 1200m."""

    def job(self, name="train", *, labels=None, annotations=None, **pod_spec):
        """`labels` are the job's. `annotations` and `pod_spec` go into each of its pod templates."""
        manifests = self.build(name)
        manifests[-1]["metadata"]["labels"] = labels or {}
        for template in list(_templates(manifests)):
            template["spec"].update(pod_spec)
            if annotations:
                template["metadata"] = {"annotations": annotations}
        return manifests

    def submit(self, fleet, name="train", **details):
        job = fleet.submit(self.job(name, **details))
        job.pods()  # It skips the test if nothing here makes this kind's pods.
        return job

    def wait_for_pods(self, fleet, job, worker):
        """Until the worker has all of them, ready. A job may show that it runs a little earlier."""

        def ready():
            pods = live(job.pods(worker))
            return pods if len(pods) == self.pods and all(is_true(each, "Ready") for each in pods) else None

        return fleet.eventually(ready, what=f"{job} to have {self.pods} ready pods on {worker.name}")


def _templates(value):
    if isinstance(value, dict) and dig(value, "spec.containers"):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _templates(each)


def _trainjob(name):
    runtime = jobs.training_runtime(f"for-{name}")
    return [runtime, jobs.trainjob(name, runtime=runtime, nodes=2, requests={"cpu": 2})]


JOB = Shape("Job", lambda name: [jobs.job(name, pods=2, requests={"cpu": 2})], 2, "main")
RAYJOB = Shape("RayJob", lambda name: [jobs.rayjob(name, workers={"small": 2}, requests={"cpu": "1250m"})], 4, "small")
TRAINJOB = Shape("TrainJob", _trainjob, 2, "node")
JOBSET = Shape("JobSet", lambda name: [jobs.jobset(name, jobs={"workers": 2}, requests={"cpu": 2})], 2, "workers")


def live(pods):
    """Those that have not ended, and are not being deleted."""
    unended = [each for each in pods if dig(each, "status.phase") not in ("Succeeded", "Failed")]
    return [each for each in unended if not dig(each, "metadata.deletionTimestamp")]


def node_of(pod):
    return dig(pod, "spec.nodeName")


def node_labels(worker, pods, key):
    """The values that their nodes have for that label."""
    return {worker.get("Node", node_of(each))["metadata"]["labels"].get(key) for each in pods}


def added_up(quantities):
    totals = Counter()
    for each in quantities:
        totals.update({name: parse_quantity(amount) for name, amount in each.items()})
    return dict(totals)


def requested(pods):
    """Once their init containers have ended."""
    containers = [dig(each, "resources.requests", {}) for pod in pods for each in pod["spec"]["containers"]]
    return added_up([*containers, *(dig(pod, "spec.overhead", {}) for pod in pods)])


def reserved(job, worker):
    assignments = job.workload_on(worker)["status"]["admission"]["podSetAssignments"]
    return added_up(each.get("resourceUsage", {}) for each in assignments)


def use_flavors(cluster, **flavors):
    """Replace the queue's flavor. Each is given as its cpu quota and its spec."""
    quotas = []
    for name, (cpu, spec) in flavors.items():
        cluster.create(kueue_object("ResourceFlavor", name, spec=spec))
        resources = [{"name": "cpu", "nominalQuota": str(cpu)}, {"name": "memory", "nominalQuota": "1Ti"}]
        quotas.append({"name": name, "resources": resources})
    groups = [{"coveredResources": ["cpu", "memory"], "flavors": quotas}]
    wait_until_observed(cluster, cluster.patch("ClusterQueue", CLUSTER_QUEUE, {"spec": {"resourceGroups": groups}}))


def use_default_requests(fleet, **requests):
    limits = [{"type": "Container", "defaultRequest": requests}]
    fleet.apply(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"}, "spec": {"limits": limits}}
    )


def leaves_a_failed_node():
    """A pod's tolerations, without which it stays for five minutes."""
    return [
        {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}
    ]
