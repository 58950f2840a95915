"""The queues and MultiKueue objects that every fleet starts with."""

from collections.abc import Iterator, Mapping, Sequence

from harness.controllers.environment import ClusterEnv
from harness.history.changes import slot_of
from harness.history.waiting import Waiter
from harness.jobs.pods import resource_amounts
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.connection import kubeconfig
from harness.kube.objects import Obj
from harness.kube.resources import SECRET, Resource
from harness.topology.topology import SYSTEM_NAME, Topology

FLAVOR = "default-flavor"
CLUSTER_QUEUE_NAME = "cluster-queue"
CHECK_NAME = "multikueue"
CONFIG_NAME = "workers"

# Their controller's first act would be to add its finalizer, at the cost of a write each.
_KEPT_WHILE_IN_USE = (kueue.RESOURCE_FLAVOR, kueue.CLUSTER_QUEUE, kueue.ADMISSION_CHECK)
_WORKER_QUOTA = (("cpu", "1000"), ("memory", "4Ti"), ("gpu", "64"), ("ephemeral-storage", "16Ti"))
_MANAGER_QUOTA = (("cpu", "20000"), ("memory", "80Ti"), ("gpu", "1280"), ("ephemeral-storage", "320Ti"))


def wiring(topology: Topology, env: ClusterEnv, namespace: str) -> Iterator[Obj]:
    """`namespace` is the system's. Each object comes after those that it refers to, so one look at it is enough."""
    cluster = next(each for each in topology.clusters if each.name == env.name)
    is_manager = cluster is topology.manager
    quota = resource_amounts(dict(_MANAGER_QUOTA if is_manager else _WORKER_QUOTA)) | resource_amounts(cluster.quota)
    resources = [{"name": name, "nominalQuota": amount} for name, amount in quota.items()]
    queue: Obj = {
        "namespaceSelector": {},
        "preemption": {"withinClusterQueue": "LowerPriority"},
        "resourceGroups": [{"coveredResources": list(quota), "flavors": [{"name": FLAVOR, "resources": resources}]}],
    }
    if is_manager:
        yield from _multikueue(topology, env, namespace)
        queue["admissionChecksStrategy"] = {"admissionChecks": [{"name": CHECK_NAME}]}
    yield _object(kueue.RESOURCE_FLAVOR, FLAVOR, spec={})
    yield _object(kueue.CLUSTER_QUEUE, CLUSTER_QUEUE_NAME, spec=queue)
    yield _object(kueue.LOCAL_QUEUE, topology.queue, spec={"clusterQueue": CLUSTER_QUEUE_NAME})


def wait_active(wired: Mapping[str, Sequence[Obj]], waiter: Waiter) -> None:
    """`wired` are by cluster."""
    __tracebackhide__ = True
    kinds = [each.kind for each in kueue.REPORTING_ACTIVE]
    slots = [slot_of(name, obj) for name, objects in wired.items() for obj in objects if obj["kind"] in kinds]

    def all_active() -> bool:
        return all(is_true(waiter.history.latest(slot), "Active") for slot in slots)

    waiter.eventually(all_active, "the queues and the workers' connections to be Active")


def kubeconfig_secret(env: ClusterEnv, worker: str, name: str, namespace: str) -> Obj:
    link = env.links.link(f"{SYSTEM_NAME}@{env.name}", worker)
    secret = _object(SECRET, name, stringData={"kubeconfig": kubeconfig({worker: link.connection})})
    secret["metadata"]["namespace"] = namespace
    return secret


def _multikueue(topology: Topology, env: ClusterEnv, namespace: str) -> Iterator[Obj]:
    workers = [each.name for each in topology.workers]
    for name in workers:
        yield kubeconfig_secret(env, name, name, namespace)
    for name in workers:
        source = {"kubeConfig": {"locationType": "Secret", "location": name}}
        yield _object(kueue.MULTIKUEUE_CLUSTER, name, spec={"clusterSource": source})
    yield _object(kueue.MULTIKUEUE_CONFIG, CONFIG_NAME, spec={"clusters": workers})
    parameters = {"apiGroup": kueue.GROUP, "kind": kueue.MULTIKUEUE_CONFIG.kind, "name": CONFIG_NAME}
    yield _object(
        kueue.ADMISSION_CHECK, CHECK_NAME, spec={"controllerName": kueue.MULTIKUEUE, "parameters": parameters}
    )


def _object(resource: Resource, name: str, **fields: Obj) -> Obj:
    metadata: Obj = {"name": name}
    if resource in _KEPT_WHILE_IN_USE:
        metadata["finalizers"] = [kueue.IN_USE_FINALIZER]
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, **fields}
