"""The admission that a job's pods are held to, and what they take of it."""

from fractions import Fraction
from typing import NamedTuple

from harness.history.changes import Change
from harness.history.invariants.common import is_by_controller, is_edit_by_test
from harness.history.invariants.live_pods import job_of
from harness.history.lineage import Life
from harness.jobs.defaults import LIMIT_RANGE, RUNTIME_CLASS
from harness.jobs.usage import Amounts, parse_amounts, pod_requests, total
from harness.kube import kueue
from harness.kube.objects import Obj, dig

# KubeRay adds it to every worker pod and Kueue never counts it, so nearly every RayJob would be in breach.
_KUBERAY_INIT_CONTAINER = "wait-gcs-ready"


class Reservation(NamedTuple):
    made: Change
    workload: Obj
    """As it is now."""

    @property
    def assignments(self) -> list[Obj]:
        return list(dig(self.workload, "status.admission.podSetAssignments", []))

    def pod_set(self, name: str) -> Obj:
        return next((each for each in dig(self.workload, "spec.podSets", []) if each.get("name", "main") == name), {})

    def amounts(self) -> Amounts:
        """Less the reclaimable pods, which an admission that is made after them leaves out already."""
        reclaimed = {each["name"]: each["count"] for each in dig(self.workload, "status.reclaimablePods", [])}
        parts = []
        for each in self.assignments:
            wanted = self.pod_set(each["name"]).get("count", 1)
            count, gone = dig(each, "count", wanted), reclaimed.get(each["name"], 0)
            share = Fraction(min(count, max(wanted - gone, 0)), count) if gone and count else 1
            parts.append({name: amount * share for name, amount in parse_amounts(each.get("resourceUsage")).items()})
        return total(parts)


class Reservations:
    def __init__(self) -> None:
        self._held: dict[Life, Reservation] = {}
        self._edited: dict[Life | str, int] = {}
        """The revision at which the test last edited a job or its children, or a cluster's defaults for pods."""

    def take(self, change: Change, life: Life) -> None:
        obj = change.object
        if life.is_workload:
            if change.deleted or not kueue.holds_quota(obj) or not dig(obj, "status.admission"):
                self._held.pop(life, None)
            else:
                is_rewritten = obj["status"]["admission"] != dig(change.previous, "status.admission")
                is_new = life not in self._held or (is_rewritten and not is_by_controller(change))
                self._held[life] = Reservation(change if is_new else self._held[life].made, obj)
        elif not is_by_controller(change):
            if life.slot.kind in (LIMIT_RANGE.kind, RUNTIME_CLASS.kind):
                self._edited[life.cluster] = change.revision
            elif is_edit_by_test(change) and (job := job_of(life)):
                self._edited[job] = change.revision

    def of(self, job: Life) -> Reservation | None:
        """None if it has none, or if the test has made it or has since changed what the pods will be."""
        held = [each for each in job.workloads if each in self._held]
        if not held:
            return None
        # An elastic job's new slice is admitted before the old one is finished.
        workload = max(held, key=lambda each: self._held[each].made.revision)
        reservation = self._held[workload]
        is_edited = self._edited.get(job, 0) > reservation.made.revision
        has_other_defaults = self._edited.get(job.cluster, 0) > workload.first.revision
        return reservation if is_by_controller(reservation.made) and not (is_edited or has_other_defaults) else None


def taken_by(pod: Obj) -> Amounts:
    """A gated pod takes nothing yet. That is how those of an elastic job wait for their quota."""
    spec = pod["spec"]
    if spec.get("schedulingGates"):
        return {}
    counted = [each for each in dig(spec, "initContainers", []) if each["name"] != _KUBERAY_INIT_CONTAINER]
    return pod_requests({"spec": {**spec, "initContainers": counted}}) | {"pods": Fraction(1)}
