"""The stand-in for Kubeflow Trainer v2.3.0: it runs a TrainJob as a JobSet."""

import time
from collections.abc import Iterable

import orjson
import yaml

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Watch, owner_key
from harness.execution.outcomes import JobOutcomes
from harness.execution.standins.stand_in import StandIn, child_of
from harness.jobs.kind import JobKind, MissingDependencyError
from harness.jobs.kinds.jobset import JOBSET
from harness.jobs.kinds.training_runtimes import render_jobset_metadata, render_jobset_spec, runtime_of
from harness.kube.conditions import condition, is_true, set_condition
from harness.kube.objects import Obj, clone, dig, ensure, is_terminating, name_of, seconds_of, uid_of
from harness.kube.resources import CONFIG_MAP

_RUNTIME_RETRY = 0.25


class TrainJobOperator(StandIn):
    def __init__(self, kind: JobKind, client: Client, outcomes: JobOutcomes) -> None:
        super().__init__(kind, client, outcomes)
        self._applied: dict[str, tuple[int, int]] = {}
        """By the JobSet's UID: its generation and the TrainJob's as of the last apply, which need not be repeated."""

    def watches(self) -> Iterable[Watch]:
        return [*super().watches(), Watch(JOBSET, owner_key)]

    def operate(self, job: Obj) -> float | None:
        if is_terminating(job):
            return None
        jobset = self.child(job, JOBSET, name_of(job))
        if dig(condition(job, "Failed"), "reason") == "DeadlineExceeded":
            if jobset:
                self.delete(JOBSET, jobset)
            return None
        if not self.kind.outcome(job) and self._needs_applying(job, jobset):
            try:
                jobset = self._apply_jobset(job)
            except MissingDependencyError:
                return _RUNTIME_RETRY
        updated = clone(job)
        self._follow(updated, jobset)
        remaining = self._enforce_deadline(updated)
        self.save_status(job, updated)
        return remaining

    def _needs_applying(self, job: Obj, jobset: Obj | None) -> bool:
        if jobset is None:
            return True
        is_running = not self.kind.is_suspended(job) and not dig(jobset, "spec.suspend")
        return not is_running and self._applied.get(uid_of(jobset)) != _generations(job, jobset)

    def _apply_jobset(self, job: Obj) -> Obj:
        runtime = self._snapshot(job)
        spec = render_jobset_spec(job, runtime, merges_resources=True) | {"suspend": self.kind.is_suspended(job)}
        metadata = {"name": name_of(job), **render_jobset_metadata(job, runtime)}
        jobset = self.client.apply(child_of(job, JOBSET, metadata, spec=spec))
        self._applied[uid_of(jobset)] = _generations(job, jobset)
        return jobset

    def _snapshot(self, job: Obj) -> Obj:
        """The runtime as it was when the job was first seen."""
        name = f"{name_of(job)}-runtime-snapshot"
        if stored := self.child(job, CONFIG_MAP, name):
            return dict(yaml.load(stored["data"]["runtime"], yaml.CSafeLoader))
        runtime = runtime_of(job, self.client)
        runtime["metadata"].pop("managedFields", None)
        # JSON is YAML too, and much quicker to write.
        self.client.create(child_of(job, CONFIG_MAP, {"name": name}, data={"runtime": orjson.dumps(runtime).decode()}))
        return runtime

    def _follow(self, job: Obj, jobset: Obj | None) -> None:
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


def _generations(job: Obj, jobset: Obj) -> tuple[int, int]:
    return job["metadata"]["generation"], jobset["metadata"]["generation"]
