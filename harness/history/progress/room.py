"""Whether a cluster has room for a Workload, where plain arithmetic can tell."""

from fractions import Fraction

from harness.history.progress.standing import Standing
from harness.jobs.usage import pod_set_usage, total
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig, name_of, namespace_of


def is_stopped(queue: Obj) -> bool:
    return bool(dig(queue, "spec.stopPolicy", "None") != "None")


def has_room(standing: Standing, cluster: str, workload: Obj) -> bool | None:
    """None if its queue is open, but only the cluster's own scheduler can say."""
    local = standing.find(cluster, kueue.LOCAL_QUEUE, dig(workload, "spec.queueName", ""), namespace_of(workload))
    queue = standing.find(cluster, kueue.CLUSTER_QUEUE, dig(local, "spec.clusterQueue", ""))
    if is_stopped(local) or is_stopped(queue) or not is_true(queue, "Active"):
        return False
    if not _is_plain(standing, cluster, queue):
        return None
    preempts = dig(queue, "spec.preemption.withinClusterQueue", "Never") != "Never"
    staying = [
        each
        for each in kueue.charged_to(name_of(queue), standing.list_of(cluster, kueue.WORKLOAD.kind))
        if not preempts or dig(each, "spec.priority", 0) >= dig(workload, "spec.priority", 0)
    ]
    used = kueue.usage_of(staying)
    free = {name: amount - used.get((flavor, name), 0) for (flavor, name), amount in kueue.nominal_quota(queue).items()}
    asked = total(pod_set_usage(each["template"], each.get("count", 1)) for each in workload["spec"]["podSets"])
    return all(amount <= free.get(name, Fraction()) for name, amount in asked.items() if amount)


def _is_plain(standing: Standing, cluster: str, queue: Obj) -> bool:
    spec, groups = queue["spec"], dig(queue, "spec.resourceGroups", [])
    flavors = [standing.find(cluster, kueue.RESOURCE_FLAVOR, name) for name in kueue.flavor_names(queue)]
    return (
        not (spec.get("cohortName") or standing.timeline.uncounted or standing.list_of(cluster, "LimitRange"))
        and spec.get("namespaceSelector") == {}
        and spec.get("queueingStrategy") != "StrictFIFO"
        and all(len(each["flavors"]) == 1 and "pods" not in each["coveredResources"] for each in groups)
        and not any(each.get("spec") for each in flavors)
    )
