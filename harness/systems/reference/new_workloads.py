"""Making a job's Workload, and telling whether a Workload still describes its job."""

import hashlib
from collections.abc import Sequence

from harness.controllers.python.client import Client
from harness.jobs.kind import Component, MissingDependencyError
from harness.jobs.usage import parse_amounts
from harness.kube import kueue
from harness.kube.objects import Key, Obj, dig, labels_of, name_of, namespace_of, owner_reference, uid_of
from harness.kube.resources import PRIORITY_CLASS, Resource, group_of

_LONGEST_PREFIX = 247


def workload_name(job: Obj) -> str:
    identity = "\n".join([job["kind"], group_of(job["apiVersion"]), name_of(job), uid_of(job)])
    prefix = f"{job['kind'].lower()}-{name_of(job)}"[:_LONGEST_PREFIX]
    return f"{prefix}-{hashlib.sha1(identity.encode()).hexdigest()[:5]}"


def workload_key(job: Obj) -> Key:
    return Key(kueue.WORKLOAD.kind, namespace_of(job), kueue.prebuilt_workload_of(job) or workload_name(job))


def new_workload(client: Client, job: Obj, components: Sequence[Component]) -> Obj:
    return {
        "apiVersion": kueue.API_VERSION,
        "kind": kueue.WORKLOAD.kind,
        "metadata": {
            "name": workload_name(job),
            "namespace": namespace_of(job),
            "labels": {kueue.JOB_UID_LABEL: uid_of(job)},
            "finalizers": [kueue.IN_USE_FINALIZER],
            "ownerReferences": [owner_reference(job)],
        },
        "spec": {
            "queueName": labels_of(job)[kueue.QUEUE_LABEL],
            "podSets": pod_sets(components),
            **priority_fields(client, job, components),
        },
    }


def pod_sets(components: Sequence[Component]) -> list[Obj]:
    return [
        {"name": each.name, "count": each.count, "template": {"metadata": {}, **each.template}}
        | ({"topologyRequest": each.topology_request} if each.topology_request else {})
        for each in components
    ]


def describes(workload: Obj, components: Sequence[Component]) -> bool:
    recorded = [_essence(each["count"], each["template"]) for each in workload["spec"]["podSets"]]
    return recorded == [_essence(each.count, each.template) for each in components]


def priority_fields(client: Client, job: Obj, components: Sequence[Component]) -> Obj:
    if name := labels_of(job).get(kueue.PRIORITY_LABEL):
        return _priority_from(client, kueue.WORKLOAD_PRIORITY_CLASS, name)
    for component in components:
        if name := dig(component.template, "spec.priorityClassName"):
            return _priority_from(client, PRIORITY_CLASS, name)
    defaults = [each for each in client.list(PRIORITY_CLASS) if each.get("globalDefault")]
    return _priority_from(client, PRIORITY_CLASS, name_of(defaults[0])) if defaults else {"priority": 0}


def _priority_from(client: Client, resource: Resource, name: str) -> Obj:
    found = client.find(resource, name)
    if found is None:
        raise MissingDependencyError(f"{resource.kind} {name} not found")
    return {
        "priority": found["value"],
        "priorityClassRef": {"group": resource.group, "kind": resource.kind, "name": name},
    }


def _essence(count: int, template: Obj) -> object:
    """What must not drift. Quantities are compared by value, since each apiserver may respell them."""
    return count, [
        {
            **container,
            "resources": [parse_amounts(dig(container, f"resources.{side}")) for side in ("requests", "limits")],
        }
        for group in ("initContainers", "containers")
        for container in dig(template, f"spec.{group}", [])
    ]
