"""The kinds that have no `suspend`. Kueue holds their pods back with a scheduling gate."""

from abc import abstractmethod
from typing import ClassVar

from harness.jobs.kind import JobKind, Outcome
from harness.jobs.pods import Requests, pod_template
from harness.kube import kueue
from harness.kube.objects import Obj, dig, labels_of
from harness.kube.resources import POD

GATE = f"{kueue.GROUP}/admission"


class GatedKind(JobKind):
    """Most objects of these kinds are no jobs at all, such as a Job's pods and a controller's Deployment."""

    operator = "kubernetes.io/kube-controller-manager"
    needs_pods = True

    def is_queued(self, obj: Obj) -> bool:
        return kueue.QUEUE_LABEL in labels_of(obj)

    def group_of(self, obj: Obj) -> str | None:
        """The name that it shares with the other objects of one job."""
        return None


class PodOwner(GatedKind):
    """It is never held back itself, so its controller makes pods on the manager too. Those stay gated."""

    needs = (POD,)
    finishes = False
    mirrors_status = False
    is_copied: ClassVar[bool] = True
    """False if its pods are dispatched one by one."""

    @abstractmethod
    def is_up_to_date(self, job: Obj) -> bool:
        """Whether the status is about this version of the spec."""

    def is_suspended(self, job: Obj) -> bool:
        return False

    def is_active(self, job: Obj) -> bool:
        return bool(dig(job, "status.readyReplicas"))

    def is_running(self, job: Obj) -> bool:
        return self.is_up_to_date(job) and 0 < dig(job, "status.readyReplicas", 0) == replicas_of(job)

    def shows_running(self, local: Obj, copy: Obj) -> bool:
        return replicas_of(local) == replicas_of(copy)

    def outcome(self, job: Obj) -> Outcome | None:
        return None


def replicas_of(owner: Obj) -> int:
    return int(dig(owner, "spec.replicas", 1))


def replicated_spec(name: str, replicas: int, requests: Requests | None) -> Obj:
    # A label's value may not be empty, and has at most 63 characters.
    labels = {"app": name[:63].rstrip("-.") or "any"}
    template = {"metadata": {"labels": dict(labels)}, **pod_template("main", requests)}
    return {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
