"""Quota says nothing of whether pods can be scheduled, so Kueue gives up on those that are not ready in time."""

import pytest

from harness import condition, dig

from ..support import evictions, only_room_on
from .shapes import node_of

pytestmark = pytest.mark.needs_kueue("waitForPodsReady")


@pytest.mark.fleet(
    workers=[{"nodes": {"capacity": {"cpu": "1200m"}}}, {}],
    kueue_config={"waitForPodsReady": {"timeout": "8s", "requeuingStrategy": {"backoffBaseSeconds": 1}}},
)
@pytest.mark.slow
def test_a_job_that_cannot_be_scheduled_is_requeued_and_runs_elsewhere(fleet, shape):
    small, large = fleet.workers
    only_room_on(fleet, small)
    job = shape.submit(fleet)
    [stuck, *_] = fleet.eventually(
        lambda: [each for each in job.pods(small) if dig(condition(each, "PodScheduled"), "reason") == "Unschedulable"]
    )
    assert not node_of(stuck)

    large.set_quota(cpu=4)
    small.set_quota(cpu=0)

    fleet.eventually(lambda: evictions(job.workload), what="the job to be evicted")
    shape.wait_for_pods(fleet, job, large)
    assert job.wait_running() is large
    # The manager and the worker each keep the time, and either may be first.
    assert any("PodsReadyTimeout" in evictions(each.object) for each in fleet.history.changes("Workload"))
    fleet.eventually(lambda: not job.pods(small))
