"""No pod outlives its job's eviction."""

import pytest

from harness import is_true

from ..support import KUEUE, QUEUE_LABEL, kueue_object, only_room_on, uid
from .shapes import JOB, live


@pytest.mark.fleet(pods=True, workers=1)
def test_a_deactivated_job_loses_its_pods_and_gets_new_ones_later(fleet, shape):
    [worker] = fleet.workers
    job = shape.submit(fleet)
    before = shape.wait_for_pods(fleet, job, worker)
    job.wait_running()

    job.patch_workload({"spec": {"active": False}})

    fleet.eventually(lambda: not job.pods(), what="the pods to be gone")
    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"))
    job.wait_withdrawn()
    job.patch_workload({"spec": {"active": True}})
    assert not {*map(uid, before)} & {*map(uid, shape.wait_for_pods(fleet, job, worker))}


def preempt(fleet, worker):
    """With a job of the worker's own, which takes its whole quota."""
    worker.create(kueue_object("WorkloadPriorityClass", "high", value=9))
    [manifest] = JOB.job("urgent", labels={QUEUE_LABEL: "user-queue", f"{KUEUE}/priority-class": "high"})
    worker.create(manifest)


def urgent_pods(worker):
    return [each for each in worker.list("Pod") if each["metadata"]["name"].startswith("urgent-")]


@pytest.mark.fleet(pods=True)
def test_a_preempted_jobs_pods_move_to_another_worker(fleet, shape):
    first, second = fleet.workers
    only_room_on(fleet, first).set_quota(cpu=4)
    job = shape.submit(fleet)
    shape.wait_for_pods(fleet, job, first)
    job.wait_running()
    second.set_quota(cpu=4)

    preempt(fleet, first)

    shape.wait_for_pods(fleet, job, second)
    fleet.eventually(lambda: not job.pods(first) and len(urgent_pods(first)) == 2)


@pytest.mark.fleet(pods=True, workers=1)
def test_a_preemptor_gets_no_pod_while_its_victim_has_live_ones(fleet):
    [worker] = fleet.workers
    worker.set_quota(cpu=4)
    job = JOB.submit(fleet)
    job.wait_running()

    with fleet.stall("teardown"):
        preempt(fleet, worker)
        fleet.eventually(lambda: is_true(job.workload, "Evicted"))
        fleet.consistently(lambda: not (urgent_pods(worker) and live(job.pods(worker))))

    fleet.eventually(lambda: not job.pods() and len(urgent_pods(worker)) == 2)
