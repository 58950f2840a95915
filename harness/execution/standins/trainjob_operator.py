"""The stand-in for Kubeflow Trainer: it runs a TrainJob as a JobSet."""

import time
from collections.abc import Iterable

from harness.controllers.python.reconciler import Watch, owner_key
from harness.execution.standins.stand_in import StandIn
from harness.jobs.kind import MissingDependencyError
from harness.jobs.kinds.jobset import JOBSET
from harness.jobs.kinds.training_runtimes import render_jobset_spec, runtime_of
from harness.kube.conditions import condition, is_true, set_condition
from harness.kube.objects import (
    Obj,
    clone,
    dig,
    ensure,
    is_terminating,
    name_of,
    namespace_of,
    owner_reference,
    seconds_of,
    uid_of,
)

_RUNTIME_RETRY = 0.25


class TrainJobOperator(StandIn):
    """It honours `managedBy`, as Trainer does from v2.3.0."""

    def watches(self) -> Iterable[Watch]:
        return [*super().watches(), Watch(JOBSET, owner_key)]

    def operate(self, job: Obj) -> float | None:
        if is_terminating(job):
            return None
        jobset = self.child(job, JOBSET, name_of(job))
        if self.kind.outcome(job):
            if jobset and dig(condition(job, "Failed"), "reason") == "DeadlineExceeded":
                self.client.delete(JOBSET, name_of(job), namespace_of(job), uid=uid_of(jobset))
            return None
        try:
            jobset = self._apply_jobset(job, jobset)
        except MissingDependencyError:
            return _RUNTIME_RETRY
        if ending := self.outcomes.ending(self.kind.run_id(job)):
            self.outcomes.end(uid_of(jobset), ending)
        updated = clone(job)
        self._follow(updated, jobset)
        remaining = self._enforce_deadline(updated)
        self.save_status(job, updated)
        return remaining

    def _apply_jobset(self, job: Obj, jobset: Obj | None) -> Obj:
        suspend = self.kind.is_suspended(job)
        if jobset and bool(dig(jobset, "spec.suspend")) == suspend:
            return jobset
        spec = render_jobset_spec(job, runtime_of(job, self.client)) | {"suspend": suspend}
        if jobset:
            return self.client.update({**jobset, "spec": jobset["spec"] | spec})
        metadata = {"name": name_of(job), "namespace": namespace_of(job), "ownerReferences": [owner_reference(job)]}
        return self.client.create(
            {"apiVersion": JOBSET.api_version, "kind": JOBSET.kind, "metadata": metadata, "spec": spec}
        )

    def _follow(self, job: Obj, jobset: Obj) -> None:
        if self.kind.is_suspended(job):
            set_condition(job, "Suspended", True, "Suspended", "TrainJob is suspended")
        elif condition(job, "Suspended"):
            set_condition(job, "Suspended", False, "Resumed", "TrainJob is resumed")
        if counts := dig(jobset, "status.replicatedJobsStatus"):
            ensure(job, "status")["jobsStatus"] = counts
        for theirs, ours in (("Completed", "Complete"), ("Failed", "Failed")):
            if is_true(jobset, theirs) and (ended := condition(jobset, theirs)):
                set_condition(job, ours, True, ended["reason"], ended["message"])

    def _enforce_deadline(self, job: Obj) -> float | None:
        deadline = dig(job, "spec.activeDeadlineSeconds")
        if not deadline or self.kind.is_suspended(job) or self.kind.outcome(job):
            return None
        started = dig(condition(job, "Suspended"), "lastTransitionTime", job["metadata"]["creationTimestamp"])
        remaining: float = seconds_of(started) + deadline - time.time()
        if remaining > 0:
            return remaining
        set_condition(job, "Failed", True, "DeadlineExceeded", "TrainJob exceeded its active deadline")
        return None
