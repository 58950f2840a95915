"""What must have come about once every fault has ended and the fleet has settled."""

from harness.history.progress.attempts import nothing_destroyed_without_cause
from harness.history.progress.dispatch import job_runs
from harness.history.progress.following import manager_follows_worker
from harness.history.progress.queues import queues_recover

PROMISES = (job_runs, manager_follows_worker, nothing_destroyed_without_cause, queues_recover)
