"""One step in the dispatch of one Workload that holds quota on the manager."""

from dataclasses import dataclass
from functools import cached_property

from harness.controllers.python.client import Client
from harness.jobs.kind import JobKind
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, clone, dig, is_terminating, name_of, namespace_of
from harness.systems.reference.config import ReferenceConfig
from harness.systems.reference.nomination import Nominator
from harness.systems.reference.remotes import Remotes
from harness.systems.reference.workers import Worker, Workers
from harness.systems.reference.workloads import finish, save_status, set_check, set_observed

_PRIORITY_FIELDS = ("priority", "priorityClassRef")


@dataclass
class Dispatch:
    """All that it knows is stored in the objects, so a restarted controller carries on where it stopped."""

    client: Client
    workers: Workers
    nominator: Nominator
    config: ReferenceConfig
    remotes: Remotes
    kind: JobKind
    job: Obj
    workload: Obj
    check: Obj
    """The MultiKueue entry within `workload`."""
    configured: list[str]

    @cached_property
    def reachable(self) -> dict[str, Worker]:
        return {name: each for name, each in self.workers.connected().items() if name in self.configured}

    def step(self) -> float | None:
        if is_true(self.workload, "Evicted"):
            self._wind_down()
        elif self.check["state"] == "Ready":
            return self._follow(dig(self.workload, "status.clusterName") or self._admitting())
        elif self.check["state"] == "Pending":
            return self._place()
        return None

    def _admitting(self) -> str:
        """For a Workload that was admitted by a release that wrote no `clusterName`."""
        copies = {name: self.remotes.cached_workload(worker) for name, worker in self.reachable.items()}
        return next((name for name, remote in copies.items() if is_true(remote, "Admitted")), "")

    def _place(self) -> float | None:
        others = [each for each in self.workload["status"]["admissionChecks"] if each is not self.check]
        if any(each["state"] != "Ready" for each in others):
            # An eviction may have been followed by a new reservation before we looked, with its copies still there.
            self.remotes.remove(self.workers.connected().values())
            return None
        names, again_after = self.nominator.nominate(self.workload, self.configured, list(self.reachable))
        if names != dig(self.workload, "status.nominatedClusterNames", []):
            self.workload["status"]["nominatedClusterNames"] = names
            self.client.update_status(self.workload)
            return again_after
        nominated = [self.reachable[name] for name in names if name in self.reachable]
        nominated = [each for each in nominated if not self.remotes.is_name_taken(each, self.kind, self.job)]
        for worker in nominated:
            if is_true(self.remotes.cached_workload(worker), "Admitted") and self._try_to_choose(worker):
                return None
        for worker in self.reachable.values():
            remote = self.remotes.cached_workload(worker)
            if remote and worker in nominated and not self._is_spent(remote):
                self._forward_priority(worker, remote)
            else:
                self.remotes.remove([worker])
        self.remotes.create_workloads(nominated, self.workload)
        return again_after

    def _is_spent(self, remote: Obj) -> bool:
        """Whether the copy is left from an earlier attempt, or has been edited, and so can never be used."""
        ignored = dict.fromkeys(_PRIORITY_FIELDS)
        return _is_out_of_sync(remote) or remote["spec"] | ignored != self.workload["spec"] | ignored

    def _try_to_choose(self, worker: Worker) -> bool:
        """The choice is stored before the job is created, so that no crash can leave it on two workers."""
        remote = self.remotes.workload(worker)
        if remote is None or not is_true(remote, "Admitted") or is_true(remote, "Evicted"):
            return False
        if self._is_spent(remote) or is_terminating(remote):
            return False
        self.workload["status"]["clusterName"] = worker.name
        self.workload["status"].pop("nominatedClusterNames", None)
        set_check(self.check, "Ready", f'The workload was admitted on "{worker.name}"')
        self.client.update_status(self.workload)
        return True

    def _follow(self, chosen: str) -> float | None:
        # Whatever the others hold is stale, however early it was admitted.
        self.remotes.remove(each for name, each in self.workers.connected().items() if name != chosen)
        worker = self.reachable.get(chosen)
        if worker is None and chosen in self.configured:
            if (remaining := self.config.worker_lost_timeout - self.workers.lost_for(chosen)) > 0:
                return remaining
            self._retry("Admitting remote lost")
            return None
        # Only a step that cannot be undone needs a request to be sure of.
        if worker and (run := self.remotes.cached_run(worker)):
            self._forward_priority(worker, run[0])
            self._forward_edits(worker, run[1])
            self._mirror(run[1])
            return None
        remote = self.remotes.workload(worker) if worker else None
        if worker and remote is None and (ended := self._ended_job(worker)):
            self._mirror(ended)  # A retention policy deletes a finished Workload, and leaves its job.
        elif worker is None or remote is None:
            self._retry("Admitting remote no longer exists")
        elif _is_out_of_sync(remote):
            self._retry(f'Remote workload on worker cluster "{chosen}" is out of sync with its user job')
        elif finished := condition(remote, "Finished"):
            self._mirror(self._remote_job(worker))
            finish(self.workload, finished["reason"], finished["message"])
            self.client.update_status(self.workload)
        elif is_true(remote, "Evicted"):
            self._retry(f'Workload evicted on worker cluster: "{chosen}", resetting for re-admission')
        elif "ownerReferences" not in remote["metadata"]:
            self._send_job(worker)
        return None

    def _send_job(self, worker: Worker) -> None:
        if self._job_on(worker) is None:
            self.remotes.create_job(worker, self.kind, self.job)
        elif self.remotes.is_name_taken(worker, self.kind, self.job):
            self._retry(f'Worker cluster "{worker.name}" has another job of this name')

    def _wind_down(self) -> None:
        """Stop the job where it runs, and show it idle here, which lets the manager's quota go."""
        stopping = False
        for worker in self.workers.connected().values():
            remote, job = self.remotes.workload(worker), self._remote_job(worker)
            if remote is None and job and self.kind.outcome(job):
                stopping = True
                self._mirror(job)
            elif remote is None or job is None or _is_out_of_sync(remote):
                stopping |= not self.remotes.remove([worker])
            else:
                stopping = True
                self._stop_on(worker, remote, job)
        if not stopping:
            show_as_idle(self.client, self.kind, self.job)

    def _stop_on(self, worker: Worker, remote: Obj, job: Obj) -> None:
        """An idle status counts only once the worker can no longer start the job."""
        if remote["spec"]["active"] and not is_true(remote, "Finished"):
            updated, why = clone(remote), dig(condition(self.workload, "Evicted"), "message")
            set_observed(updated, "DeactivationTarget", True, "EvictedOnManagerCluster", f"Evicted on manager: {why}")
            save_status(worker.client, remote, updated)
        else:
            self._mirror(job)

    def _job_on(self, worker: Worker) -> Obj | None:
        return worker.read_afresh(self.kind.resource, name_of(self.job), namespace_of(self.job))

    def _remote_job(self, worker: Worker) -> Obj | None:
        job = self._job_on(worker)
        return job if job and self.remotes.is_our_job(job) and not is_terminating(job) else None

    def _ended_job(self, worker: Worker) -> Obj | None:
        job = self._remote_job(worker)
        return job if job and self.kind.outcome(job) else None

    def _mirror(self, remote_job: Obj | None) -> None:
        if remote_job and remote_job.get("status") and self.kind.can_mirror(self.job, remote_job):
            save_status(self.client, self.job, {**self.job, "status": remote_job["status"]})

    def _forward_priority(self, worker: Worker, remote: Obj) -> None:
        ours = {name: self.workload["spec"][name] for name in _PRIORITY_FIELDS if name in self.workload["spec"]}
        if not ours.items() <= remote["spec"].items():
            worker.client.update({**remote, "spec": remote["spec"] | ours})

    def _forward_edits(self, worker: Worker, copy: Obj) -> None:
        ours = {name: self.job["spec"].get(name) for name in self.kind.forwarded}
        if any(copy["spec"].get(name) != value for name, value in ours.items()):
            worker.client.update({**copy, "spec": copy["spec"] | ours})

    def _retry(self, message: str) -> None:
        set_check(self.check, "Retry", f'{message}, Previously: "Ready"')
        self.client.update_status(self.workload)


def show_as_idle(client: Client, kind: JobKind, job: Obj) -> None:
    """For a suspended job that no worker has: back to no status, as each copy starts. A TrainJob's may not be {}."""
    if kind.is_suspended(job) and kind.is_active(job) and not kind.outcome(job):
        client.update_status({name: value for name, value in job.items() if name != "status"})


def _is_out_of_sync(remote: Obj) -> bool:
    return dig(condition(remote, "Finished"), "reason") in ("OutOfSync", "OwnerNotFound")
