"""The stand-in for KubeRay's RayJob controller: it gathers facts for the state machine, and acts for it."""

import hashlib
import time
from collections.abc import Iterable

from harness.controllers.python.reconciler import Watch, owner_key
from harness.execution.outcomes import Ending, Result
from harness.execution.standins.rayjob_machine import Action, Facts, advance
from harness.execution.standins.stand_in import StandIn
from harness.jobs.kinds.batch_job import JOB
from harness.jobs.kinds.raycluster import RAYCLUSTER
from harness.jobs.kinds.rayjob import submission_mode, submitter_template
from harness.jobs.kinds.rayjob_states import State, state_of
from harness.kube.objects import (
    Obj,
    annotations_of,
    dig,
    ensure,
    has_finalizer,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    owner_reference,
    revision_of,
    uid_of,
    with_finalizer,
)
from harness.kube.resources import Resource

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
        if not has_finalizer(job, _FINALIZER):
            job = self.client.update(with_finalizer(job, _FINALIZER, True))
        facts = self._facts(job)
        step = advance(job, facts)
        for action in step.actions:
            self._do(action, job, facts)
        self.save_status({"status": dig(job, "status", {})}, {**job, "status": step.status})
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
                inherited = {"labels": labels_of(job), "annotations": annotations_of(job)}
                metadata = {"name": job["status"]["rayClusterName"], **inherited}
                self._create(job, RAYCLUSTER, metadata, job["spec"]["rayClusterSpec"])
            case Action.CREATE_SUBMITTER, _:
                template = submitter_template(job)
                ensure(template, "spec").setdefault("restartPolicy", "Never")
                spec = {"backoffLimit": dig(job, "spec.submitterConfig.backoffLimit", 2), "template": template}
                self._create(job, JOB, {"name": name_of(job)}, spec)
            case Action.END_SUBMITTER, Facts(submitter=dict(submitter), ending=Ending(result, message)):
                # The submitter only follows the logs, so it succeeds even when the application fails.
                own = Result.FAILED if result is Result.SUBMISSION_FAILED else Result.SUCCEEDED
                self.outcomes.end(uid_of(submitter), Ending(own, message))
            case Action.DELETE_CLUSTER, Facts(cluster=dict(child)):
                self.client.delete(RAYCLUSTER, name_of(child), namespace_of(child), uid=uid_of(child))
            case Action.DELETE_SUBMITTER, Facts(submitter=dict(child)):
                self.client.delete(JOB, name_of(child), namespace_of(child), uid=uid_of(child))

    def _create(self, job: Obj, resource: Resource, metadata: Obj, spec: Obj) -> None:
        metadata = {**metadata, "namespace": namespace_of(job), "ownerReferences": [owner_reference(job)]}
        self.client.create(
            {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}
        )
