"""The stand-in for Kubernetes' Job controller."""

import time
from http import HTTPStatus

from harness.execution.standins.stand_in import StatusOperator
from harness.jobs.kinds.batch_job import show_failure
from harness.kube.errors import ApiError
from harness.kube.objects import Obj, clone, dig, is_terminating, seconds_of


class JobOperator(StatusOperator):
    def operate(self, job: Obj) -> float | None:
        if is_terminating(job) or self.kind.outcome(job):
            return None
        updated = self.simulated(job)
        remaining = self._time_left(updated)
        if remaining is not None and remaining <= 0:
            updated = clone(job)
            updated["status"].setdefault("startTime", job["metadata"]["creationTimestamp"])
            show_failure(updated, dig(job, "status.active", 0), "DeadlineExceeded", "The Job has passed its deadline")
        self._save(job, updated)
        return None if self.kind.outcome(updated) else remaining

    def _time_left(self, job: Obj) -> float | None:
        deadline, started = dig(job, "spec.activeDeadlineSeconds"), dig(job, "status.startTime")
        if deadline is None or not started or self.kind.is_suspended(job):
            return None
        return float(seconds_of(started) + deadline - time.time())

    def _save(self, job: Obj, updated: Obj) -> None:
        try:
            self.save_status(job, updated)
        except ApiError as error:
            # The apiservers of 1.32 and 1.33 refuse the new start time of a Job that has been resumed.
            started = dig(job, "status.startTime")
            if error.code != HTTPStatus.UNPROCESSABLE_ENTITY or started in (None, dig(updated, "status.startTime")):
                raise
            updated["status"]["startTime"] = started
            self.save_status(job, updated)
