"""What Kueue's API can ask for and the reference does not do. A test that asks for any of it is skipped."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.objects import Key, Obj, controller_of, key_of, labels_of, namespace_of
from harness.kube.resources import group_of

JOB = "a queued job"
UNAPPLIED_KUBECONFIG = "KubeConfigNotImplemented"
"""The reason that a MultiKueueCluster shows, since no history holds what is in a Secret."""


class Gap(NamedTuple):
    feature: str
    kinds: tuple[str, ...]
    fields: tuple[str, ...] = ()
    """Each is `parent.field`, at any depth, or `parent.field=value`. With none, any object of the kinds counts."""


def _annotated(*names: str) -> tuple[str, ...]:
    return tuple(f"annotations.{kueue.GROUP}/{name}" for name in names)


_OTHER_GROUPS = ("", "apps", "leaderworkerset.x-k8s.io")
_QUEUE, _WORKLOAD, _EITHER = ("ClusterQueue",), ("Workload",), (JOB, "Workload")
_TOPOLOGY_REQUESTS = (
    *_annotated("podset-required-topology", "podset-preferred-topology", "podset-unconstrained-topology"),
    *_annotated("podset-slice-required-topology", "podset-slice-required-topology-constraints", "podset-group-name"),
    *(f"topologyRequest.{each}" for each in ("required", "preferred", "unconstrained", "podSetGroupName")),
    *("topologyRequest.podSetSliceRequiredTopology", "topologyRequest.podsetSliceRequiredTopologyConstraints"),
)
_EXECUTION_TIME = (f"labels.{kueue.GROUP}/max-exec-time-seconds", "spec.maximumExecutionTimeSeconds")

GAPS = (
    Gap("cohorts", ("Cohort",)),
    Gap("cohorts", _QUEUE, ("spec.cohortName", "resources.borrowingLimit", "resources.lendingLimit")),
    Gap("fair sharing", (*_QUEUE, "LocalQueue"), ("fairSharing.weight",)),
    Gap("fair sharing", _QUEUE, ("admissionScope.admissionMode=UsageBasedAdmissionFairSharing",)),
    Gap("flavor fungibility", _QUEUE, ("flavorFungibility.whenCanPreempt=MayStopSearch",)),
    Gap("concurrent admission", _QUEUE, ("spec.concurrentAdmissionPolicy",)),
    Gap("concurrent admission", _WORKLOAD, _annotated("workload-allowed-resource-flavors")),
    Gap("topology-aware scheduling", ("Topology",)),
    Gap("topology-aware scheduling", ("ResourceFlavor",), ("spec.topologyName",)),
    Gap("topology-aware scheduling", _EITHER, _TOPOLOGY_REQUESTS),
    Gap("elastic jobs", _EITHER, _annotated("elastic-job=true", "workload-slice-replacement-for")),
    Gap("partial admission", _EITHER, (*_annotated("job-min-parallelism"), "podSets.minCount")),
    Gap("maximum execution time", _EITHER, _EXECUTION_TIME),
    Gap("dynamic resource allocation", _EITHER, ("spec.resourceClaims",)),
    Gap("admission gates", _EITHER, _annotated("admission-gated-by")),
    Gap("priority boost", _EITHER, _annotated("priority-boost")),
    Gap("queueing by pods", ("Pod", "Deployment", "StatefulSet", "LeaderWorkerSet"), (f"labels.{kueue.QUEUE_LABEL}",)),
    Gap("preemption gates", _WORKLOAD, ("spec.preemptionGates",)),
    Gap("delayed retries", _WORKLOAD, ("admissionChecks.requeueAfterSeconds", "requeueState.requeueAt")),
    Gap("pod set updates", _WORKLOAD, ("admissionChecks.podSetUpdates",)),
    Gap("provisioning requests", ("ProvisioningRequestConfig",)),
    Gap("check of a LimitRange's bounds", ("LimitRange",), ("limits.min", "limits.max")),
    Gap("quota automation", ("MultiKueueConfig",), ("spec.quotaManagement=Automated",)),
    Gap("ClusterProfiles", ("MultiKueueCluster",), ("clusterSource.clusterProfileRef",)),
    Gap("proxies or impersonation", ("MultiKueueCluster",), (f"conditions.reason={UNAPPLIED_KUBECONFIG}",)),
)


def gap_met_by(obj: Obj, kinds: Kinds, exists: Callable[[Key], bool]) -> str:
    """The feature that a stored object asks for, and how. `exists` tells which of Kueue's objects its cluster has."""
    subject = _subject(obj, kinds, exists)
    if not (gaps := [each for each in GAPS if subject in each.kinds]):
        return ""
    present = set(_fields(obj, ""))
    for gap in gaps:
        if not gap.fields:
            return f"{gap.feature} ({key_of(obj)})"
        if field := next((each for each in gap.fields if each in present), None):
            return f"{gap.feature} ({field} in {key_of(obj)})"
    return ""


def _subject(obj: Obj, kinds: Kinds, exists: Callable[[Key], bool]) -> str:
    group = group_of(obj["apiVersion"])
    if not kinds.of(obj):
        return obj["kind"] if group == kueue.GROUP or (group in _OTHER_GROUPS and not controller_of(obj)) else ""
    # In a queue that is not there, a job only gets a Workload, just as it does from Kueue.
    queue = Key(kueue.LOCAL_QUEUE.kind, namespace_of(obj), labels_of(obj).get(kueue.QUEUE_LABEL, ""))
    return JOB if exists(queue) and not kinds.of(controller_of(obj)) else ""


def _fields(value: Any, parent: str) -> Iterator[str]:
    for each in value if isinstance(value, list) else ():
        yield from _fields(each, parent)
    for name, each in value.items() if isinstance(value, dict) else ():
        if each not in (None, "", [], {}):
            yield f"{parent}.{name}"
            yield from [f"{parent}.{name}={each}"] if isinstance(each, str) else _fields(each, name)
