"""An admission check whose controller the test plays."""

from collections.abc import Sequence
from typing import Literal, Protocol, get_args, runtime_checkable

from harness.errors import InputError, WrongTypeError
from harness.history.checks.check import NotYet
from harness.history.waiting import Waiter
from harness.kube import kueue
from harness.kube.api import Api
from harness.kube.conditions import is_true, set_condition
from harness.kube.errors import ConflictError
from harness.kube.objects import Obj, dig, name_of, namespace_of, timestamp
from harness.kube.spelling import as_text, unknown

Decision = Literal["Ready", "Retry", "Rejected", "Pending"]
_CONTROLLER = "multikueue-harness/test"


@runtime_checkable
class HasWorkload(Protocol):
    def _wait_for_workload(self) -> str: ...

    namespace: str


class AdmissionCheck:
    """An AdmissionCheck that the test decides, as `Cluster.add_check` returns it."""

    def __init__(self, name: str, api: Api, cluster: str, waiter: Waiter) -> None:
        self.name = name
        """Its `metadata.name`."""
        self._api, self._cluster, self._waiter = api, cluster, waiter

    def decide(
        self,
        job: HasWorkload | Obj,
        state: Decision,
        message: str = "decided by the test",
        *,
        timeout: float | None = None,
    ) -> Obj:
        """Give this check's answer for a `Job`, or for a Workload, and return the Workload as it was stored.

        `state` is `Ready`, `Retry`, `Rejected` or `Pending`. As a real controller does, it first waits until the
        Workload on this cluster has quota, lists the check and is not being evicted, and it writes again after a
        conflict. It does not wait for what follows from the answer. Raises `WaitTimeoutError` after `timeout`.
        """
        __tracebackhide__ = True
        if as_text(state, "state") not in get_args(Decision):
            raise unknown("state", state, get_args(Decision))
        as_text(message, "message")
        if isinstance(job, HasWorkload):
            name, namespace = job._wait_for_workload(), job.namespace
        elif isinstance(job, dict) and job.get("kind") == kueue.WORKLOAD.kind:
            name, namespace = name_of(job), namespace_of(job)
        else:
            raise WrongTypeError("job", f"{job!r:.80} is no job; give what `submit` returned, or a Workload")

        def written() -> Obj:
            workload = self._api.find(kueue.WORKLOAD, name, namespace)
            if workload is None or not kueue.has_quota(workload) or is_true(workload, "Evicted"):
                raise NotYet("The Workload is absent, has no quota or is being evicted.")
            if (entry := kueue.check_state(workload, self.name)) is None:
                raise NotYet("The Workload does not list the check.")
            if entry["state"] != state:
                entry["lastTransitionTime"] = timestamp()
            entry.update(state=state, message=message)
            try:
                return self._api.update_status(workload)
            except ConflictError as error:
                raise NotYet(f"The last write met: {error}") from None

        what = f"Workload {name} on {self._cluster} to take the answer of {self.name}"
        return self._waiter.passing(written, what, timeout)

    def __repr__(self) -> str:
        return f"<AdmissionCheck {self.name} of {self._cluster}>"


def add_to_queue(api: Api, queue: Obj, name: str, flavors: Sequence[str]) -> Obj:
    """Create an active check, and return the ClusterQueue as it is with it."""
    if not isinstance(flavors, list | tuple):
        raise WrongTypeError("flavors", f"{flavors!r:.80} is no list; give one, such as ['spot']")
    known = [flavor for flavor, _ in kueue.nominal_quota(queue)]
    if strange := [each for each in flavors if as_text(each, "flavor") not in known]:
        raise unknown("flavor", strange[0], known)
    if api.find(kueue.ADMISSION_CHECK, name):
        raise InputError("name", f"there is an AdmissionCheck {name!r} already; choose another name")
    head = {"apiVersion": kueue.API_VERSION, "kind": kueue.ADMISSION_CHECK.kind, "metadata": {"name": name}}
    check = api.create(head | {"spec": {"controllerName": _CONTROLLER}})
    set_condition(check, "Active", True, "Active", "The test decides this check")
    api.patch(kueue.ADMISSION_CHECK, name, {"status": check["status"]}, subresource="status")
    rule = {"name": name, **({"onFlavors": list(flavors)} if flavors else {})}
    rules = [*dig(queue, "spec.admissionChecksStrategy.admissionChecks", []), rule]
    patch = {"spec": {"admissionChecksStrategy": {"admissionChecks": rules}}}
    return api.patch(kueue.CLUSTER_QUEUE, name_of(queue), patch)
