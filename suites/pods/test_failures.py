"""One pod ends, or one node fails, under a job that has been dispatched."""

import pytest

from harness import condition, dig, is_true, jobs

from ..support import evictions, reason, uid
from .shapes import JOB, JOBSET, leaves_a_failed_node, live, node_of

pytestmark = pytest.mark.fleet(pods=True, workers=1)


@pytest.mark.starts_first
@pytest.mark.fleet(workers=[{"nodes": {"count": 3, "capacity": {"cpu": 2}}}])
@pytest.mark.slow
def test_the_pod_of_a_failed_node_is_replaced_on_another(fleet):
    job = JOB.submit(fleet, tolerations=leaves_a_failed_node())
    worker = job.wait_running()
    lost, spared = JOB.wait_for_pods(fleet, job, worker)

    with worker.node(node_of(lost)).fail():
        pods = JOB.wait_for_pods(fleet, job, worker)

        assert uid(spared) in map(uid, pods)
        assert node_of(lost) not in map(node_of, pods)
        fleet.manager.wait("Job", job.name, lambda shown: dig(shown, "status.failed") == 1)
    assert job.wait_running() is worker
    assert evictions(job.workload) == {}


def test_a_job_succeeds_only_with_its_last_pod(fleet):
    job = JOB.submit(fleet)
    worker = job.wait_running()
    first, last = job.pods()

    worker.end_pod(first)

    shown = fleet.manager.wait("Job", job.name, lambda shown: dig(shown, "status.succeeded") == 1)
    assert shown["status"]["active"] == 1
    assert not is_true(job.workload, "Finished")
    worker.end_pod(last)
    assert is_true(job.wait_finished(), "Complete")


def test_the_exit_code_that_fails_a_job_is_shown_on_the_manager(fleet):
    rule = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}
    job = fleet.submit(jobs.job("train", pods=2, spec={"podFailurePolicy": {"rules": [rule]}}))
    worker = job.wait_running()

    worker.end_pod(job.pods()[0], exit_code=42)

    assert "exit code 42" in condition(job.wait_finished(), "Failed")["message"]
    assert reason(job.workload, "Finished") == "Failed"
    assert not live(job.pods())


def test_a_jobset_restarts_on_its_worker_when_one_pod_fails(fleet):
    [manifest] = JOBSET.job()
    manifest["spec"]["failurePolicy"] = {"maxRestarts": 1}
    manifest["spec"]["replicatedJobs"][0]["template"]["spec"]["backoffLimit"] = 0
    job = fleet.submit(manifest)
    worker = job.wait_running()
    before = JOBSET.wait_for_pods(fleet, job, worker)

    worker.end_pod(before[0], exit_code=137)

    fleet.manager.wait("JobSet", job.name, lambda shown: dig(shown, "status.restarts") == 1)
    assert not {*map(uid, before)} & {*map(uid, JOBSET.wait_for_pods(fleet, job, worker))}
    assert evictions(job.workload) == {}
