"""The stand-in for KubeRay's RayJob controller: it gathers facts for the state machine, and acts for it."""

import hashlib
import time
from collections.abc import Iterable

from harness.controllers.python.reconciler import Watch, owner_key
from harness.execution.standins.ray_children import job_cluster, job_head_service, submitter_job
from harness.execution.standins.rayjob_machine import advance
from harness.execution.standins.rayjob_step import Action, Facts
from harness.execution.standins.rayjob_validation import validation_error
from harness.execution.standins.stand_in import SERVICE, StandIn
from harness.jobs.kinds.batch_job import JOB
from harness.jobs.kinds.raycluster import RAYCLUSTER
from harness.jobs.kinds.rayjob import RAYJOB, submission_mode
from harness.jobs.kinds.rayjob_states import State, state_of
from harness.kube.objects import (
    Obj,
    dig,
    has_finalizer,
    is_terminating,
    name_of,
    namespace_of,
    revision_of,
    uid_of,
    with_finalizer,
)

_FINALIZER = "ray.io/rayjob-finalizer"
_SELECTED_CLUSTER_POLL = 0.25


class RayJobOperator(StandIn):
    def watches(self) -> Iterable[Watch]:
        return [*super().watches(), Watch(RAYCLUSTER, owner_key), Watch(JOB, owner_key)]

    def operate(self, job: Obj) -> float | None:
        if is_terminating(job):
            if has_finalizer(job, _FINALIZER):
                self.client.update(with_finalizer(job, _FINALIZER, False))
            return None
        if state_of(job) == State.NEW and not has_finalizer(job, _FINALIZER) and not validation_error(job):
            job = self.client.update(with_finalizer(job, _FINALIZER, True))
        facts = self._facts(job)
        step = advance(job, facts)
        updated = {**job, "status": step.status}
        for action in step.actions:
            self._do(action, updated, facts)
        self.save_status({"status": dig(job, "status", {})}, updated)
        # A selected cluster is not ours, so its changes do not wake us.
        if dig(job, "spec.clusterSelector") and state_of(job) == State.INITIALIZING:
            return _SELECTED_CLUSTER_POLL
        return step.again_after

    def _facts(self, job: Obj) -> Facts:
        name, has_submitter = dig(job, "status.rayClusterName"), submission_mode(job) == "K8sJobMode"
        return Facts(
            now=time.time(),
            suffix=hashlib.sha1(f"{uid_of(job)}{revision_of(job)}".encode()).hexdigest()[:5],
            cluster=self.client.cache.find(RAYCLUSTER, name, namespace_of(job)) if name else None,
            submitter=self.child(job, JOB, name_of(job)) if name and has_submitter else None,
            ending=self.outcomes.ending(self.kind.run_id(job)),
            submission_stalled=self.outcomes.is_stalled("submission"),
            teardown_stalled=self.outcomes.is_stalled("teardown"),
        )

    def _do(self, action: Action, job: Obj, facts: Facts) -> None:
        match action, facts:
            case Action.CREATE_CLUSTER, _:
                self.client.create(job_cluster(job))
            case Action.CREATE_SUBMITTER, Facts(cluster=dict(cluster)):
                self.client.create(submitter_job(job, cluster))
            case Action.POINT_SERVICE, Facts(cluster=dict(cluster)):
                wanted = job_head_service(job, cluster)
                present = self.create_if_absent(job, SERVICE, wanted)
                if dig(present, "spec.selector") != wanted["spec"]["selector"]:
                    self.client.update({**present, "spec": wanted["spec"]})
            case Action.DELETE_WORKERS, Facts(cluster=dict(cluster)):
                if working := [each for each in dig(cluster, "spec.workerGroupSpecs", []) if not each.get("suspend")]:
                    for group in working:
                        group["suspend"] = True
                    self.client.update(cluster)
            case Action.DELETE_CLUSTER, Facts(cluster=dict(cluster)):
                self.delete(RAYCLUSTER, cluster)
            case Action.DELETE_SUBMITTER, Facts(submitter=dict(submitter)):
                self.delete(JOB, submitter)
            case Action.DELETE_SELF, _:
                self.delete(RAYJOB, job)
