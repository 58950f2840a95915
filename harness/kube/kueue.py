"""The names in Kueue's v1beta2 API, and how to read a Workload."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, annotations_of, dig, labels_of
from harness.kube.quantities import parse_quantity
from harness.kube.resources import Resource

GROUP = "kueue.x-k8s.io"
API_VERSION = f"{GROUP}/v1beta2"
SYSTEM_NAMESPACE = "kueue-system"
WEBHOOK_SERVICE = "kueue-webhook-service"

WORKLOAD = Resource(API_VERSION, "Workload", "workloads")
LOCAL_QUEUE = Resource(API_VERSION, "LocalQueue", "localqueues")
CLUSTER_QUEUE = Resource(API_VERSION, "ClusterQueue", "clusterqueues", namespaced=False)
RESOURCE_FLAVOR = Resource(API_VERSION, "ResourceFlavor", "resourceflavors", namespaced=False)
ADMISSION_CHECK = Resource(API_VERSION, "AdmissionCheck", "admissionchecks", namespaced=False)
MULTIKUEUE_CONFIG = Resource(API_VERSION, "MultiKueueConfig", "multikueueconfigs", namespaced=False)
MULTIKUEUE_CLUSTER = Resource(API_VERSION, "MultiKueueCluster", "multikueueclusters", namespaced=False)
WORKLOAD_PRIORITY_CLASS = Resource(API_VERSION, "WorkloadPriorityClass", "workloadpriorityclasses", namespaced=False)
REPORTING_ACTIVE = (MULTIKUEUE_CLUSTER, ADMISSION_CHECK, CLUSTER_QUEUE, LOCAL_QUEUE)

MULTIKUEUE = f"{GROUP}/multikueue"
QUEUE_LABEL = f"{GROUP}/queue-name"
PRIORITY_LABEL = f"{GROUP}/priority-class"
JOB_UID_LABEL = f"{GROUP}/job-uid"
ORIGIN_LABEL = f"{GROUP}/multikueue-origin"
PREBUILT_WORKLOAD = f"{GROUP}/prebuilt-workload-name"
ELASTIC_ANNOTATION = f"{GROUP}/elastic-job"
IN_USE_FINALIZER = f"{GROUP}/resource-in-use"
ALL_AT_ONCE = f"{GROUP}/multikueue-dispatcher-all-at-once"
INCREMENTAL = f"{GROUP}/multikueue-dispatcher-incremental"

Usage = dict[tuple[str, str], Fraction]
"""Amounts by flavor and resource."""


def has_quota(workload: Obj | None) -> bool:
    return is_true(workload, "QuotaReserved")


def holds_quota(workload: Obj | None) -> bool:
    """A finished Workload keeps its admission on record, but is no longer charged."""
    return has_quota(workload) and not is_true(workload, "Finished")


def is_replaced(workload: Obj | None) -> bool:
    """Whether it is a slice of an elastic job that has given way to a larger one."""
    return is_true(workload, "Finished") and dig(condition(workload, "Finished"), "reason") == "WorkloadSliceReplaced"


def prebuilt_workload_of(job: Obj) -> str | None:
    return annotations_of(job).get(PREBUILT_WORKLOAD) or labels_of(job).get(PREBUILT_WORKLOAD)


def check_state(workload: Obj | None, name: str) -> Obj | None:
    return next((each for each in dig(workload, "status.admissionChecks", []) if each["name"] == name), None)


def queue_checks(cluster_queue: Obj | None) -> list[str]:
    return [each["name"] for each in dig(cluster_queue, "spec.admissionChecksStrategy.admissionChecks", [])]


def flavor_names(cluster_queue: Obj | None) -> list[str]:
    return [flavor["name"] for group in dig(cluster_queue, "spec.resourceGroups", []) for flavor in group["flavors"]]


def nominal_quota(cluster_queue: Obj) -> Usage:
    return {
        (flavor["name"], resource["name"]): parse_quantity(resource["nominalQuota"])
        for group in dig(cluster_queue, "spec.resourceGroups", [])
        for flavor in group["flavors"]
        for resource in flavor["resources"]
    }


def usage_of(workloads: Iterable[Obj]) -> Usage:
    """What the Workloads' admissions add up to, less the pods that have been reclaimed."""
    # Most Workloads ask for the same few amounts, and exact arithmetic is slow.
    shares = Counter(
        (flavor, name, dig(assignment, "resourceUsage", {}).get(name, 0), _part_in_use(workload, assignment))
        for workload in workloads
        for assignment in dig(workload, "status.admission.podSetAssignments", [])
        for name, flavor in dig(assignment, "flavors", {}).items()
    )
    usage: Usage = {}
    for (flavor, name, amount, part), count in shares.items():
        usage[flavor, name] = usage.get((flavor, name), 0) + count * part * parse_quantity(amount)
    return usage


def _part_in_use(workload: Obj, assignment: Obj) -> Fraction | int:
    for reclaimed in dig(workload, "status.reclaimablePods", []):
        if reclaimed["name"] == assignment["name"] and (count := assignment.get("count")):
            return Fraction(max(count - reclaimed["count"], 0), count)
    return 1


def charged_to(cluster_queue: str, workloads: Iterable[Obj]) -> list[Obj]:
    """Those of the Workloads that hold quota in this ClusterQueue."""
    return [
        each for each in workloads if dig(each, "status.admission.clusterQueue") == cluster_queue and holds_quota(each)
    ]
