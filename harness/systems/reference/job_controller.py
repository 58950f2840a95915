"""Keeping each queued job in step with its Workload: create, start, stop, finish."""

from collections.abc import Iterator, Sequence
from functools import partial

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Watch, Webhook
from harness.jobs import pods
from harness.jobs.kind import Component, JobKind, MissingDependencyError
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.kueue import WORKLOAD
from harness.kube.objects import (
    Key,
    Obj,
    clone,
    controller_of,
    dig,
    ensure,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    owner_reference,
    uid_of,
)
from harness.kube.resources import Resource
from harness.systems.reference.job_webhooks import is_eligible, job_webhooks
from harness.systems.reference.lifecycle import complete_eviction
from harness.systems.reference.new_workloads import describes, new_workload, pod_sets, priority_fields, workload_key
from harness.systems.reference.reclaiming import reclaim
from harness.systems.reference.workloads import finish, release_quota, save_status, set_in_use, set_observed

_DEPENDENCY_POLL = 0.25


class JobController:
    """Its keys are Workloads' names, so that a job and its Workload are never worked on apart."""

    def __init__(self, client: Client, kinds: Kinds) -> None:
        self._client = client
        self._kinds = kinds
        self._job_names: dict[Key, tuple[JobKind, str]] = {}

    def webhooks(self) -> list[Webhook]:
        return job_webhooks(self._client, self._kinds)

    def watches(self) -> Iterator[Watch]:
        yield Watch(WORKLOAD)
        for kind in self._kinds:
            yield Watch(kind.resource, partial(self._note_job, kind))

    def reconcile(self, key: Key) -> float | None:
        workload = self._client.cache.find(WORKLOAD, key.name, key.namespace)
        kind, name = self._job_names.get(key, (None, ""))
        job = self._client.cache.find(kind.resource, name, key.namespace) if kind else None
        if kind is None or job is None or workload_key(job) != key or is_terminating(job):
            if workload:
                self._finish_if_orphaned(workload)
            return None
        try:
            self._reconcile(kind, job, workload)
        except MissingDependencyError:
            return _DEPENDENCY_POLL
        return None

    def find(self, kind: Resource, name: str, namespace: str | None = None) -> Obj | None:
        """What kinds read their dependencies through."""
        return self._client.cache.find(kind, name, namespace) or self._client.find(kind, name, namespace)

    def _note_job(self, kind: JobKind, job: Obj) -> list[Key]:
        if kueue.QUEUE_LABEL not in labels_of(job) or not is_eligible(self._kinds, kind, job):
            return []
        self._job_names[workload_key(job)] = kind, name_of(job)
        return [workload_key(job)]

    def _finish_if_orphaned(self, workload: Obj) -> None:
        owner = controller_of(workload)
        kind = self._kinds.of(owner)
        if not owner or not kind or is_true(workload, "Finished"):
            return
        live = self._client.find(kind.resource, owner["name"], namespace_of(workload))
        if live and uid_of(live) == owner["uid"] and not is_terminating(live):
            return
        if is_terminating(workload):
            set_in_use(self._client, workload, False)
        else:
            finish(workload, "OwnerNotFound", "The workload's owner no longer exists")
            self._client.update_status(workload)

    def _reconcile(self, kind: JobKind, job: Obj, workload: Obj | None) -> None:
        outcome = kind.outcome(job)
        if workload is None:
            if not outcome:
                self._queue(kind, job)
        elif is_true(workload, "Finished"):
            return
        elif is_terminating(workload):
            if not outcome:
                self._stop(kind, job, workload)
            set_in_use(self._client, workload, False)
        elif outcome:
            finish(workload, "Succeeded" if outcome.succeeded else "Failed", outcome.message)
            self._client.update_status(workload)
        elif self._bring_into_line(kind, job, workload):
            self._follow(kind, job, workload)

    def _queue(self, kind: JobKind, job: Obj) -> None:
        if not kind.is_suspended(job):
            self._stop(kind, job, None)
        elif not kueue.prebuilt_workload_of(job) and not kind.is_active(job):
            self._client.create(new_workload(self._client, job, kind.components(job, self)))

    def _bring_into_line(self, kind: JobKind, job: Obj, workload: Obj) -> bool:
        """Say whether the Workload describes the job. If it does not, take one step towards that."""
        components, updated = kind.components(job, self), clone(workload)
        if kueue.prebuilt_workload_of(job):
            if dig(controller_of(workload), "uid") != uid_of(job):
                updated["metadata"]["ownerReferences"] = [owner_reference(job)]
                ensure(updated, "metadata.labels")[kueue.JOB_UID_LABEL] = uid_of(job)
            elif not describes(workload, components):
                finish(updated, "OutOfSync", "The prebuilt workload is out of sync with its user job")
                self._client.update_status(updated)
                return False
        elif not describes(workload, components):
            if kueue.has_quota(workload) or not kind.is_suspended(job):
                self._client.delete(WORKLOAD, name_of(workload), namespace_of(workload), uid=uid_of(workload))
                return False
            updated["spec"]["podSets"] = pod_sets(components)
        else:
            self._follow_labels(job, updated, components)
        if updated != workload:
            self._client.update(updated)
        return updated == workload

    def _follow_labels(self, job: Obj, workload: Obj, components: Sequence[Component]) -> None:
        if not kueue.has_quota(workload):
            workload["spec"]["queueName"] = labels_of(job).get(kueue.QUEUE_LABEL, "")
        wanted = labels_of(job).get(kueue.PRIORITY_LABEL)
        if wanted and wanted != dig(workload, "spec.priorityClassRef.name"):
            workload["spec"].update(priority_fields(self._client, job, components))

    def _follow(self, kind: JobKind, job: Obj, workload: Obj) -> None:
        updated = clone(workload)
        if kind.is_on_hold(job):
            if kueue.has_quota(workload):
                release_quota(updated, "OnHold", "Job is on hold")
        elif is_true(workload, "Evicted") or not is_true(workload, "Admitted"):
            job = self._stop(kind, job, workload)
            if is_true(workload, "Evicted") and kueue.has_quota(workload) and not kind.is_active(job):
                complete_eviction(updated)
        elif kind.is_suspended(job):
            job = self._unlocked(kind, job)
            kind.start(job, self._placements(workload))
            job = self._client.update(job)
        else:
            reclaim(updated, kind, job)
        _show_readiness(updated, kind.pods_ready(job))
        save_status(self._client, workload, updated)

    def _stop(self, kind: JobKind, job: Obj, workload: Obj | None) -> Obj:
        if not kind.is_suspended(job):
            kind.set_policy(job, suspend=True)
            job = self._client.update(job)
        originals = {each["name"]: each["template"] for each in dig(workload, "spec.podSets", [])}
        restored = clone(job)
        kind.restore(restored, originals)
        if restored == job:
            return job
        return self._client.update({**self._unlocked(kind, job), "spec": restored["spec"]})

    def _unlocked(self, kind: JobKind, job: Obj) -> Obj:
        unlocked = clone(job)
        kind.unlock_templates(unlocked)
        return save_status(self._client, job, unlocked)

    def _placements(self, workload: Obj) -> dict[str, pods.Placement]:
        admission, placements = workload["status"]["admission"], {}
        templates = {each["name"]: each["template"] for each in workload["spec"]["podSets"]}
        for assignment in admission["podSetAssignments"]:
            labels = {
                pods.POD_SET_LABEL: assignment["name"],
                pods.LOCAL_QUEUE_LABEL: workload["spec"]["queueName"],
                pods.CLUSTER_QUEUE_LABEL: admission["clusterQueue"],
            }
            if kueue.ORIGIN_LABEL in labels_of(workload):
                labels[pods.WORKER_POD_LABEL] = "true"
            placement = pods.Placement(labels, {pods.WORKLOAD_ANNOTATION: name_of(workload)})
            for name in sorted(set(dig(assignment, "flavors", {}).values())):
                flavor = self.find(kueue.RESOURCE_FLAVOR, name)
                placement.node_selector.update(dig(flavor, "spec.nodeLabels", {}))
                placement.tolerations.extend(dig(flavor, "spec.tolerations", []))
            if placement.tolerations:
                # A TrainJob takes them as a patch, which replaces its runtime's whole list.
                own = dig(templates[assignment["name"]], "spec.tolerations", [])
                placement.tolerations[:] = [*own, *(each for each in placement.tolerations if each not in own)]
            placements[assignment["name"]] = placement
        return placements


def _show_readiness(workload: Obj, pods_ready: bool) -> None:
    before = dig(condition(workload, "PodsReady"), "reason", "WaitForStart")
    if not is_true(workload, "Admitted") or (before == "WaitForStart" and not pods_ready):
        set_observed(workload, "PodsReady", False, "WaitForStart", "Not all pods are ready or succeeded")
    elif pods_ready:
        reason = "Started" if before in ("WaitForStart", "Started") else "Recovered"
        set_observed(workload, "PodsReady", True, reason, "All pods reached readiness and the workload is running")
    else:
        set_observed(workload, "PodsReady", False, "WaitForRecovery", "Some pods are no longer ready")
