"""Edits to a Workload's status that several controllers make. Each works in place."""

from harness.controllers.python.client import Client
from harness.kube.conditions import condition, set_condition
from harness.kube.kueue import IN_USE_FINALIZER, flavor_names
from harness.kube.objects import Obj, dig, ensure, has_finalizer, timestamp, with_finalizer


def set_observed(obj: Obj, type: str, status: bool, reason: str, message: str) -> None:
    """Set a condition, with the generation that it is about."""
    set_condition(obj, type, status, reason, message)["observedGeneration"] = obj["metadata"]["generation"]


def set_check(check: Obj, state: str, message: str) -> None:
    """Move a check to another state."""
    check.update(state=state, message=message, lastTransitionTime=timestamp())


def sync_checks(workload: Obj, queue: Obj | None) -> None:
    """Give the Workload exactly those of the queue's checks that it needs, of which the new ones are Pending."""
    names = _needed_checks(workload, queue)
    present = {check["name"]: check for check in dig(workload, "status.admissionChecks", [])}
    for name in set(names) - present.keys():
        present[name] = {"name": name}
        set_check(present[name], "Pending", "")
    ensure(workload, "status").pop("admissionChecks", None)
    if names:
        workload["status"]["admissionChecks"] = [present[name] for name in sorted(names)]


def _needed_checks(workload: Obj, queue: Obj | None) -> list[str]:
    """As with Kueue, one that asks for nothing is given no flavor, and so needs no check: not even MultiKueue's."""
    offered = set(flavor_names(queue))
    rules = dig(queue, "spec.admissionChecksStrategy.admissionChecks", [])
    covered = {rule["name"]: set(rule.get("onFlavors") or offered) for rule in rules}
    if (assignments := dig(workload, "status.admission.podSetAssignments")) is None:
        return [name for name, flavors in covered.items() if flavors >= offered]
    given = {flavor for each in assignments for flavor in dig(each, "flavors", {}).values()}
    return [name for name, flavors in covered.items() if flavors & given]


def admit_if_ready(workload: Obj) -> None:
    """For a Workload that has quota, and is neither admitted nor evicted."""
    if all(check["state"] == "Ready" for check in dig(workload, "status.admissionChecks", [])):
        set_observed(workload, "Admitted", True, "Admitted", "The workload is admitted")


def evict(workload: Obj, reason: str, message: str, cause: str = "") -> None:
    """Start an eviction. The quota stays reserved until the job has stopped."""
    shown = f"{reason}DueTo{cause}" if cause else reason
    set_observed(workload, "Evicted", True, shown, message)
    status = workload["status"]
    status.pop("clusterName", None)
    status.pop("nominatedClusterNames", None)
    _reset_checks(workload)
    counts = ensure(status, "schedulingStats").setdefault("evictions", [])
    entry = next((each for each in counts if (each["reason"], each["underlyingCause"]) == (reason, cause)), None)
    if entry is None:
        counts.append(entry := {"reason": reason, "underlyingCause": cause, "count": 0})
    entry["count"] += 1


def _reset_checks(workload: Obj) -> None:
    for check in dig(workload, "status.admissionChecks", []):
        if check["state"] == "Retry":
            check["retryCount"] = check.get("retryCount", 0) + 1
        if check["state"] != "Pending":
            set_check(check, "Pending", f"Reset to Pending after eviction. Previously: {check['state']}")


def release_quota(workload: Obj, reason: str, message: str) -> None:
    ensure(workload, "status").pop("admission", None)
    workload["status"].pop("reclaimablePods", None)
    set_observed(workload, "QuotaReserved", False, reason, message)
    if condition(workload, "Admitted"):
        set_observed(workload, "Admitted", False, "NoReservation", "The workload has no reservation")


def finish(workload: Obj, reason: str, message: str) -> None:
    set_observed(workload, "Finished", True, reason, message)


def save_status(client: Client, before: Obj, after: Obj) -> Obj:
    return client.update_status(after) if after.get("status") != before.get("status") else before


def set_in_use(client: Client, obj: Obj, in_use: bool) -> Obj:
    if has_finalizer(obj, IN_USE_FINALIZER) == in_use:
        return obj
    return client.update(with_finalizer(obj, IN_USE_FINALIZER, in_use))
