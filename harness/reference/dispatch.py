"""One step in the dispatch of one Workload that holds quota on the manager."""

from dataclasses import dataclass
from functools import cached_property

from harness.jobs.kind import JobKind
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, dig, is_terminating, name_of, namespace_of
from harness.reference.nomination import Nominator
from harness.reference.remotes import Remotes
from harness.reference.settings import Settings
from harness.reference.workers import Worker, Workers
from harness.reference.workloads import finish, set_check, set_observed
from harness.runtime.client import Client

_PRIORITY_FIELDS = ("priority", "priorityClassRef")


@dataclass
class Dispatch:
    """All that it knows is stored in the objects, so a restarted controller carries on where it stopped."""

    client: Client
    workers: Workers
    nominator: Nominator
    settings: Settings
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
            return self._follow(dig(self.workload, "status.clusterName", ""))
        elif self.check["state"] == "Pending":
            return self._place()
        return None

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
        for worker in sorted(nominated, key=self._admission_time):
            if is_true(self.remotes.cached_workload(worker), "Admitted") and self._try_to_choose(worker):
                return None
        self.remotes.remove(each for each in self.reachable.values() if each not in nominated or self._is_spent(each))
        for worker in nominated:
            if remote := self.remotes.cached_workload(worker):
                self._forward_priority(worker, remote)
        self.remotes.create_workloads(nominated, self.workload)
        return again_after

    def _admission_time(self, worker: Worker) -> str:
        return str(dig(condition(self.remotes.cached_workload(worker), "Admitted"), "lastTransitionTime", ""))

    def _is_spent(self, worker: Worker) -> bool:
        """Whether the worker's copy is left from an earlier attempt, and can never be used."""
        remote = self.remotes.cached_workload(worker)
        return remote is not None and (_is_out_of_sync(remote) or not self._has_our_spec(remote))

    def _has_our_spec(self, remote: Obj) -> bool:
        ignored = dict.fromkeys(_PRIORITY_FIELDS)
        return bool(remote["spec"] | ignored == self.workload["spec"] | ignored)

    def _try_to_choose(self, worker: Worker) -> bool:
        """The choice is stored before the job is created, so that no crash can leave it on two workers."""
        remote = self.remotes.workload(worker)
        if remote is None or not is_true(remote, "Admitted") or is_true(remote, "Evicted"):
            return False
        if _is_out_of_sync(remote) or not self._has_our_spec(remote) or is_terminating(remote):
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
            if (remaining := self.settings.worker_lost_timeout - self.workers.lost_for(chosen)) > 0:
                return remaining
            self._retry("Admitting remote lost")
            return None
        # Only a step that cannot be undone needs a request to be sure of.
        if worker and (run := self.remotes.cached_run(worker)):
            self._forward_priority(worker, run[0])
            self._mirror(run[1])
            return None
        remote = self.remotes.workload(worker) if worker else None
        if worker is None or remote is None or dig(condition(remote, "Finished"), "reason") == "OwnerNotFound":
            self._retry("Admitting remote no longer exists")
        elif _is_out_of_sync(remote):
            self._retry(f'Remote workload on worker cluster "{chosen}" is out of sync with its user job')
        elif finished := condition(remote, "Finished"):
            self._mirror(self._remote_job(worker))
            finish(self.workload, finished["reason"], finished["message"])
            self.client.update_status(self.workload)
        elif is_true(remote, "Evicted"):
            self._retry(f'Workload evicted on worker cluster: "{chosen}", resetting for re-admission')
        else:
            self._forward_priority(worker, remote)
            self._run_on(worker, remote)
        return None

    def _run_on(self, worker: Worker, remote: Obj) -> None:
        job = worker.read_afresh(self.kind.resource, name_of(self.job), namespace_of(self.job))
        if job is None and "ownerReferences" not in remote["metadata"]:
            self.remotes.create_job(worker, self.kind, self.job)
        elif job and self.remotes.is_our_job(job) and not is_terminating(job):
            self._mirror(job)

    def _wind_down(self) -> None:
        """Stop the job where it runs, and show it idle here, which lets the manager's quota go."""
        stopping = False
        for worker in self.workers.connected().values():
            remote = self.remotes.workload(worker) if self.remotes.cached_workload(worker) else None
            job = self._remote_job(worker) if remote else None
            if remote is None or job is None or _is_out_of_sync(remote):
                stopping |= not self.remotes.remove([worker])
                continue
            stopping = True
            if dig(remote, "spec.active", True) and not is_true(remote, "DeactivationTarget"):
                why = f"Evicted on manager: {dig(condition(self.workload, 'Evicted'), 'message')}"
                set_observed(remote, "DeactivationTarget", True, "EvictedOnManagerCluster", why)
                worker.client.update_status(remote)
            # An idle status counts only once the worker can no longer start the job.
            stopped = self.kind.is_suspended(job) and not dig(remote, "spec.active", True)
            if stopped or self.kind.is_active(job) or self.kind.outcome(job):
                self._mirror(job)
        if not stopping and self.kind.is_suspended(self.job) and self.kind.is_active(self.job):
            # No worker can say so any more: back to no status, as each copy starts. A TrainJob's may not be {}.
            self.client.update_status({name: value for name, value in self.job.items() if name != "status"})

    def _remote_job(self, worker: Worker) -> Obj | None:
        job = worker.read_afresh(self.kind.resource, name_of(self.job), namespace_of(self.job))
        return job if job and self.remotes.is_our_job(job) and not is_terminating(job) else None

    def _mirror(self, remote_job: Obj | None) -> None:
        if remote_job is None or not self.kind.can_mirror(self.job, remote_job):
            return
        if (status := remote_job.get("status")) and status != self.job.get("status"):
            self.client.update_status({**self.job, "status": status})

    def _forward_priority(self, worker: Worker, remote: Obj) -> None:
        ours = {name: self.workload["spec"][name] for name in _PRIORITY_FIELDS if name in self.workload["spec"]}
        if remote["spec"] | ours != remote["spec"] and self._has_our_spec(remote):
            worker.client.update({**remote, "spec": remote["spec"] | ours})

    def _retry(self, message: str) -> None:
        set_check(self.check, "Retry", f'{message}, Previously: "Ready"')
        self.client.update_status(self.workload)


def _is_out_of_sync(remote: Obj) -> bool:
    return dig(condition(remote, "Finished"), "reason") in ("OutOfSync", "OwnerNotFound")
