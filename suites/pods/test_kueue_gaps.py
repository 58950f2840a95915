"""Bugs of Kueue that only pods can show."""

import pytest

from harness import dig, is_true, jobs, parse_quantity

from .shapes import JOB, POD_SET_LABEL, RAYJOB, TRAINJOB, added_up, requested, reserved, use_default_requests

RELEASES = ["v0.18.1", "v0.19.2"]
pytestmark = pytest.mark.fleet(pods=True, workers=1)
# The test makes the invariant's check itself, where an xfail can expect it to fail.
checks_requests = pytest.mark.fleet(skip_invariants=["pods_within_reservation"])


@pytest.fixture(autouse=True)
def _needs_kueue(fleet_has_kueue):
    if not fleet_has_kueue:
        pytest.skip("needs Kueue: the reference follows it, and has the same gaps")


@checks_requests
def test_a_limit_that_stands_in_for_a_request_is_reserved_despite_a_default(fleet, known_bug):
    [worker] = fleet.workers
    use_default_requests(fleet, cpu="1")
    [manifest] = JOB.job()
    manifest["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "2"}}
    job = fleet.submit(manifest)

    pods = JOB.wait_for_pods(fleet, job, worker)

    assert requested(pods) == {"cpu": 4}
    known_bug("a LimitRange's default request is reserved in place of the container's limit", releases=RELEASES)
    assert reserved(job, worker) == {"cpu": 4}


@checks_requests
def test_what_a_trainjob_leaves_to_its_runtime_is_reserved(fleet, known_bug):
    if "trainer" not in fleet.operators:
        pytest.skip("needs the real Trainer; pass --operator trainer=VERSION")
    [worker] = fleet.workers
    runtime = jobs.training_runtime("torch", requests={"cpu": 1, "memory": "1Gi"})
    job = fleet.submit([runtime, jobs.trainjob("train", runtime=runtime, nodes=2, requests={"cpu": 2})])

    pods = TRAINJOB.wait_for_pods(fleet, job, worker)

    if fleet.operators["trainer"] == "v2.3.0":
        known_bug(
            "resourcesPerNode is counted alone, but Trainer v2.3.0 merges it into the runtime's", releases=RELEASES
        )
    assert requested(pods) == reserved(job, worker)


def test_the_init_container_of_a_ray_worker_is_reserved(fleet, known_bug):
    [worker] = fleet.workers
    job = RAYJOB.submit(fleet)
    pods = RAYJOB.wait_for_pods(fleet, job, worker)
    pair = [each for each in pods if each["metadata"]["labels"][POD_SET_LABEL] == RAYJOB.pair]
    needed = added_up(dig(each, "spec.initContainers.0.resources.requests", {}) for each in pair)
    assignments = job.workload_on(worker)["status"]["admission"]["podSetAssignments"]
    [usage] = [each["resourceUsage"] for each in assignments if each["name"] == RAYJOB.pair]

    assert needed
    known_bug("the init container that KubeRay adds to each worker pod is not counted", releases=RELEASES)
    assert {name: amount for name, amount in needed.items() if amount > parse_quantity(usage.get(name, 0))} == {}


def test_a_job_that_has_lost_a_pod_can_finish_after_an_eviction(fleet, known_bug):
    job = fleet.submit(jobs.job("train"))
    job.wait_running().end_pod(job.pods()[0], exit_code=1)
    fleet.manager.wait("Job", job.name, lambda shown: dig(shown, "status.failed") == 1)
    job.patch_workload({"spec": {"active": False}})
    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"))
    job.wait_withdrawn()

    job.patch_workload({"spec": {"active": True}})
    job.succeed()

    def refusals():
        writes = fleet.history.requests(client="kueue@manager", resource="Job", subresource="status", code=422)
        return {each.message for each in writes if "failed counter" in each.message}

    fleet.eventually(lambda: refusals() or is_true(job.workload, "Finished"))
    known_bug("a new copy's status is refused once an earlier one has had a failed pod", releases=RELEASES)
    assert not refusals()
    assert is_true(job.wait_finished(), "Complete")
