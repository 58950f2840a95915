"""A plain Pod, alone or in a group."""

from collections.abc import Mapping

from harness.jobs.gated import GATE, GatedKind
from harness.jobs.kind import Component, Example, Outcome, Reader
from harness.jobs.pods import EXAMPLE_WORKER, Requests, has_ended, manifest, pod_template
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, annotations_of, clone, controller_of, dig, labels_of
from harness.kube.resources import POD

_GROUP_NAME = f"{kueue.GROUP}/pod-group-name"
_MANAGED_LABEL = f"{kueue.GROUP}/managed"


def pod(name: str, *, requests: Requests | None = None, spec: Obj | None = None) -> Obj:
    """Return a Pod that asks for `requests`, by default one cpu. Its one component is `main`.

    `spec` is merged over the pod's spec. It needs Kueue, and a fleet with pods.
    """
    return manifest(POD, name, pod_template("main", requests, restartPolicy="Never")["spec"], spec)


def pod_group(name: str, *, pods: int = 2, requests: Requests | None = None, spec: Obj | None = None) -> list[Obj]:
    """Return a list of Pods, named `NAME-0` and so on, that share one Workload and are submitted as one job.

    `requests` and `spec` are each pod's. The group ends when all have, since it is marked as not to be retried.
    """
    members = [pod(f"{name}-{index}", requests=requests, spec=spec) for index in range(pods)]
    for each in members:
        each["metadata"]["labels"] = {_GROUP_NAME: name}
        each["metadata"]["annotations"] = {
            f"{kueue.GROUP}/pod-group-total-count": str(pods),
            f"{kueue.GROUP}/retriable-in-group": "false",
        }
    return members


class Pod(GatedKind):
    resource = POD
    kueue_framework = "pod"

    def example(self, name: str) -> Example:
        return Example(pod(name, requests=EXAMPLE_WORKER), {"main": 1}, EXAMPLE_WORKER)

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return [Component("main", 1, {"spec": clone(job["spec"])})]

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        return {"main": job}

    def is_queued(self, obj: Obj) -> bool:
        """A job's pod may inherit the queue's label, and still run under the job's own Workload."""
        is_marked = self.is_suspended(obj) or _MANAGED_LABEL in labels_of(obj)
        return is_marked or (super().is_queued(obj) and not controller_of(obj))

    def group_of(self, obj: Obj) -> str | None:
        return annotations_of(obj).get(_GROUP_NAME) or labels_of(obj).get(_GROUP_NAME)

    def is_suspended(self, job: Obj) -> bool:
        return any(dig(each, "name") == GATE for each in dig(job, "spec.schedulingGates", []))

    def is_active(self, job: Obj) -> bool:
        return bool(dig(job, "status.phase") == "Running")

    def is_running(self, job: Obj) -> bool:
        return self.is_active(job) and is_true(job, "Ready")

    def shows_running(self, local: Obj, copy: Obj) -> bool:
        """The manager's pod keeps its gate."""
        return self.is_running(local)

    def outcome(self, job: Obj) -> Outcome | None:
        if not has_ended(job):
            return None
        told = (dig(each, "state.terminated.message") for each in dig(job, "status.containerStatuses", []))
        return Outcome(
            job["status"]["phase"] == "Succeeded", dig(job, "status.message") or next(filter(None, told), "")
        )
