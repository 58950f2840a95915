"""Jobs with one of the priority classes that the fixture `priorities` makes."""

from harness import jobs

from ..support import KUEUE

PRIORITY_LABEL = f"{KUEUE}/priority-class"


def batch_job(name, priority, cpu=1, **spec):
    made = jobs.job(name, pods=1, requests={"cpu": cpu}, spec=spec)
    made["metadata"].setdefault("labels", {})[PRIORITY_LABEL] = priority
    return made


def set_priority(job, priority):
    job.patch({"metadata": {"labels": {PRIORITY_LABEL: priority}}})
