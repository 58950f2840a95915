"""Choosing which Workloads make way for another, within one ClusterQueue."""

from collections.abc import Callable

from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, dig


def priority_of(workload: Obj) -> int:
    return int(dig(workload, "spec.priority", 0))


def queued_since(workload: Obj) -> str:
    """An eviction by an admission check sends a Workload to the back of its priority."""
    evicted = condition(workload, "Evicted")
    if evicted and (evicted["status"], evicted["reason"]) == ("True", "AdmissionCheck"):
        return str(evicted["lastTransitionTime"])
    return str(workload["metadata"]["creationTimestamp"])


def choose_victims(workload: Obj, policy: str, holders: list[Obj], fits: Callable[[list[Obj]], bool]) -> list[Obj]:
    """Enough holders that `fits(those left)` is true, and none needlessly. Empty if that cannot be done."""
    candidates = [each for each in holders if _may_preempt(workload, each, policy)]
    candidates.sort(key=lambda each: dig(condition(each, "QuotaReserved"), "lastTransitionTime"), reverse=True)
    candidates.sort(key=lambda each: (not is_true(each, "Evicted"), priority_of(each)))

    def enough(victims: list[Obj]) -> bool:
        return fits([each for each in holders if not any(each is victim for victim in victims)])

    victims = next((candidates[:n] for n in range(1, len(candidates) + 1) if enough(candidates[:n])), [])
    for victim in reversed(victims[:-1]):
        if enough(fewer := [each for each in victims if each is not victim]):
            victims = fewer
    return victims


def _may_preempt(workload: Obj, holder: Obj, policy: str) -> bool:
    if priority_of(holder) == priority_of(workload):
        return policy == "LowerOrNewerEqualPriority" and queued_since(holder) > queued_since(workload)
    return policy != "Never" and priority_of(holder) < priority_of(workload)
