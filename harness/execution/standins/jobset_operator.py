"""The stand-in for JobSet v0.12.0: it runs a JobSet as Jobs, whoever runs those."""

import time
from collections.abc import Iterable, Sequence

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Watch, owner_key
from harness.execution.outcomes import JobOutcomes
from harness.execution.standins import jobset_children as children
from harness.execution.standins.jobset_policies import conclude, counts_of, startable
from harness.execution.standins.stand_in import SERVICE, StandIn
from harness.jobs.kind import JobKind
from harness.jobs.kinds.batch_job import JOB, BatchJob, is_unfinished
from harness.jobs.kinds.jobset import JOBSET
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, clone, dig, ensure, is_terminating, labels_of, name_of, seconds_of, uid_of


class JobSetOperator(StandIn):
    def __init__(self, kind: JobKind, client: Client, outcomes: JobOutcomes, *, jobs_have_pods: bool) -> None:
        super().__init__(kind, client, outcomes)
        # A deletion that waits for pods needs the garbage collector, which a fleet without them may lack.
        self._waits_for_pods = jobs_have_pods

    def watches(self) -> Iterable[Watch]:
        return [*super().watches(), Watch(JOB, owner_key)]

    def operate(self, job: Obj) -> float | None:
        if is_terminating(job):
            return None
        jobset, attempt = clone(job), dig(job, "status.restarts", 0)
        names = [name for entry in children.entries_of(job) for name in children.job_names(job, entry)]
        present = {name: found for name in names if (found := self.child(job, JOB, name))}
        earlier = [each for each in present.values() if labels_of(each).get(children.ATTEMPT_LABEL) != str(attempt)]
        current = [each for each in present.values() if each not in earlier]
        remaining, is_starting = None, False
        if self.kind.outcome(job):
            remaining = self._clean_up(job, current)
        else:
            if not self.outcomes.is_stalled("teardown"):
                self._delete_jobs(earlier)
            if not conclude(jobset, current, self._told):
                is_starting = any(map(_is_about_to_start, self._run(jobset, present, current)))
        # Counts in the middle of a start would say that it runs, with only some of its Jobs.
        if not is_starting:
            ensure(jobset, "status")["replicatedJobsStatus"] = counts_of(job, current)
        if "status" in jobset:
            jobset["status"].setdefault("restarts", 0)
        self.save_status(job, jobset)
        return remaining

    def _run(self, jobset: Obj, present: dict[str, Obj], current: Sequence[Obj]) -> list[Obj]:
        """Make, suspend and resume its Jobs, and return those of this attempt that have not finished."""
        if service := children.headless_service(jobset):
            self.create_if_absent(jobset, SERVICE, service)
        suspend, jobs = self.kind.is_suspended(jobset), {name_of(each): each for each in filter(is_unfinished, current)}
        blocks = dig(jobset, "spec.failurePolicy.restartStrategy") == "BlockingRecreate" and len(current) < len(present)
        for entry in startable(jobset, current):
            for index, name in enumerate(children.job_names(jobset, entry)):
                if name not in present and not blocks:
                    jobs[name] = self.client.create(children.child_job(jobset, entry, index, name))
                elif not suspend and dig(jobs.get(name), "spec.suspend"):
                    jobs[name] = self._resume(jobs[name], entry)
        for name in [name for name, each in jobs.items() if suspend and not dig(each, "spec.suspend")]:
            jobs[name] = self.client.update({**jobs[name], "spec": {**jobs[name]["spec"], "suspend": True}})
        return list(jobs.values())

    def _resume(self, job: Obj, entry: Obj) -> Obj:
        if dig(job, "status.startTime"):  # It locks the template.
            job = self.client.update_status({**job, "status": {**job["status"], "startTime": None}})
        return self.client.update(children.resumed(job, entry))

    def _clean_up(self, jobset: Obj, current: Sequence[Obj]) -> float | None:
        self._delete_jobs(filter(is_unfinished, current))
        if (ttl := dig(jobset, "spec.ttlSecondsAfterFinished")) is None:
            return None
        ended = condition(jobset, "Completed" if is_true(jobset, "Completed") else "Failed")
        remaining: float = seconds_of(dig(ended, "lastTransitionTime")) + ttl - time.time()
        if remaining > 0:
            return remaining
        self.delete(JOBSET, jobset, dependents_first=self._waits_for_pods)
        return None

    def _delete_jobs(self, jobs: Iterable[Obj]) -> None:
        for each in jobs:
            self.delete(JOB, each, dependents_first=self._waits_for_pods)

    def _told(self, job: Obj) -> str | None:
        ending = self.outcomes.ending(uid_of(job))
        return ending.message if ending else None


def _is_about_to_start(job: Obj) -> bool:
    """It is free to run, and its controller has yet to show that it knows."""
    kind = BatchJob()
    is_due = not kind.is_suspended(job) and kind.managed_by(job) == kind.operator and not is_terminating(job)
    return is_due and (is_true(job, "Suspended") or not dig(job, "status.startTime"))
