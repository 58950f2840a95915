"""What is deleted once a RayJob has finished, and when."""

from typing import NamedTuple

from harness.execution.standins.raycluster_validation import Rules
from harness.kube.objects import Obj, dig

POLICIES = ("DeleteWorkers", "DeleteCluster", "DeleteSelf")
"""Each takes with it what those before it would."""
_BY_RESULT = (("SUCCEEDED", "onSuccess"), ("FAILED", "onFailure"))


class Deletion(NamedTuple):
    field: str
    """Of the status. It applies if that has this `value`."""
    value: str
    policy: str
    ttl: int


def deletions_for(job: Obj) -> list[Deletion]:
    """Those that apply to a job that has finished."""
    if dig(job, "spec.clusterSelector"):
        return []
    if dig(job, "spec.deletionStrategy") is not None:
        matching = (each for each in _strategy(job) if dig(job, f"status.{each.field}") == each.value)
        return [each for each in matching if each.policy in POLICIES]
    shutdown = Deletion("", "", "DeleteCluster", dig(job, "spec.ttlSecondsAfterFinished", 0))
    return [shutdown] if dig(job, "spec.shutdownAfterJobFinishes") else []


def strategy_rules(job: Obj) -> Rules:
    if (strategy := dig(job, "spec.deletionStrategy")) is None:
        return
    shuts_down, deletions = dig(job, "spec.shutdownAfterJobFinishes"), _strategy(job)
    policies = {each.policy for each in deletions}
    if listed := strategy.get("deletionRules"):
        yield shuts_down, "deletionRules excludes shutdownAfterJobFinishes"
        yield "onSuccess" in strategy or "onFailure" in strategy, "deletionRules excludes onSuccess and onFailure"
        unclear = any(
            len(dig(each, "condition", {}).keys() & {"jobStatus", "jobDeploymentStatus"}) != 1 for each in listed
        )
        yield unclear, "a deletion rule needs either jobStatus or jobDeploymentStatus"
        yield any(each.ttl < 0 for each in deletions), "a deletion rule's ttlSeconds cannot be negative"
        yield len({each[:3] for each in deletions}) < len(deletions), "a deletion rule is repeated"
        overtakes = any(_overtakes(one, other) for one in deletions for other in deletions)
        yield overtakes, "deletionRules must delete the workers before the cluster, and that before the job"
    else:
        yield "" in policies, "deletionStrategy needs a policy for both onSuccess and onFailure, or deletionRules"
        yield shuts_down and "DeleteNone" in policies, "DeleteNone excludes shutdownAfterJobFinishes"
    touches_cluster = policies & {"DeleteWorkers", "DeleteCluster"}
    yield touches_cluster and dig(job, "spec.clusterSelector"), "a selected cluster and its workers cannot be deleted"
    autoscales = dig(job, "spec.rayClusterSpec.enableInTreeAutoscaling")
    yield autoscales and "DeleteWorkers" in policies, "DeleteWorkers cannot be used with autoscaling"


def _strategy(job: Obj) -> list[Deletion]:
    strategy, ttl = job["spec"]["deletionStrategy"], dig(job, "spec.ttlSecondsAfterFinished", 0)
    if listed := strategy.get("deletionRules"):
        return [_from_rule(each) for each in listed]
    return [Deletion("jobStatus", result, dig(strategy, f"{name}.policy", ""), ttl) for result, name in _BY_RESULT]


def _from_rule(rule: Obj) -> Deletion:
    when = dig(rule, "condition", {})
    field = "jobStatus" if "jobStatus" in when else "jobDeploymentStatus"
    return Deletion(field, dig(when, field, ""), dig(rule, "policy", ""), dig(when, "ttlSeconds", 0))


def _overtakes(one: Deletion, other: Deletion) -> bool:
    comparable = one[:2] == other[:2] and one.policy in POLICIES and other.policy in POLICIES
    return comparable and POLICIES.index(one.policy) > POLICIES.index(other.policy) and one.ttl < other.ttl
