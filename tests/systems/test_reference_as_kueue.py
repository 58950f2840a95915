"""Queueing in which the reference once differed from Kueue. With `--kueue`, these check that Kueue does so."""

import pytest

from harness import ApiError, dig, is_true, jobs
from suites.support import CLUSTER_QUEUE, KUEUE, is_waiting, kueue_object, only_room_on, retries

pytestmark = pytest.mark.fleet(kinds=["Job", "JobSet"], workers=1)


def requiring(name, *terms):
    terms = [{"matchExpressions": [{"key": key, "operator": how, "values": values}]} for key, how, values in terms]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    return jobs.job(name, spec={"template": {"spec": {"affinity": affinity}}})


def test_a_flavor_must_meet_a_pods_node_affinity(fleet):
    [worker] = fleet.workers
    worker.patch("ResourceFlavor", "default-flavor", {"spec": {"nodeLabels": {"zone": "a", "cores": "8"}}})
    elsewhere = ("zone", "NotIn", ["a"])

    for name, terms in {"elsewhere": [elsewhere], "larger": [("cores", "Gt", ["8"])]}.items():
        job = fleet.submit(requiring(name, *terms))
        fleet.eventually(lambda job=job: is_waiting(job.workload_on(worker)))
    for name, terms in {"either": [elsewhere, ("cores", "Lt", ["9"])], "unrelated": [("rack", "In", ["1"])]}.items():
        assert fleet.submit(requiring(name, *terms)).wait_running() is worker


def test_a_workload_takes_the_new_value_of_its_priority_class(fleet):
    fleet.apply(kueue_object("WorkloadPriorityClass", "urgent", value=10))
    fleet.manager.set_quota(cpu=0)
    manifest = jobs.job("train")
    manifest["metadata"]["labels"] = {f"{KUEUE}/priority-class": "urgent"}
    job, other = fleet.submit(manifest), fleet.submit(jobs.job("other"))
    assert (job.workload["spec"]["priority"], other.workload["spec"]["priority"]) == (10, 0)

    fleet.manager.patch("WorkloadPriorityClass", "urgent", {"value": 20})

    fleet.eventually(lambda: job.workload["spec"]["priority"] == 20)
    assert other.workload["spec"]["priority"] == 0


THREE_JOBS = {"name": "workers", "active": 2, "ready": 2, "succeeded": 1, "failed": 0, "suspended": 0}


@pytest.mark.parametrize(
    ("manifest", "status", "left"),
    [
        (jobs.job("train", pods=3), {"active": 2, "ready": 2, "succeeded": 1}, "2"),
        (jobs.jobset("train", jobs={"workers": 3}, pods=2), {"replicatedJobsStatus": [THREE_JOBS]}, "4"),
    ],
    ids=["job", "jobset"],
)
def test_pods_that_have_succeeded_give_their_quota_back(fleet, manifest, status, left):
    job = fleet.submit(manifest)
    worker = job.wait_running()
    worker.controller("operators").kill()

    worker.patch(job.kind, job.name, {"status": status}, subresource="status")

    fleet.eventually(lambda: worker.reserved() == fleet.manager.reserved() == {"cpu": left})
    assert not is_true(job.workload, "Finished")


def test_a_field_of_the_older_api_is_refused_in_the_newer(fleet):
    with pytest.raises(ApiError, match=r'unknown field "spec\.cohort"'):
        fleet.manager.patch("ClusterQueue", CLUSTER_QUEUE, {"spec": {"cohort": "everyone"}})


@pytest.fixture
def only_the_reference(fleet_has_kueue):
    if fleet_has_kueue:
        pytest.skip("Kueue has #12404")


def test_a_job_goes_to_a_worker_once_its_namesake_there_has_gone(only_the_reference, fleet):
    [worker] = fleet.workers
    worker.create(jobs.job("train"))
    job = fleet.submit(jobs.job("train"))
    fleet.eventually(lambda: dig(job.workload, "status.nominatedClusterNames"))
    fleet.consistently(lambda: job.workload_on(worker) is None)

    worker.delete("Job", "train")

    assert job.wait_running() is worker


@pytest.mark.fleet(workers=2)
def test_a_job_is_retried_if_a_namesake_appears_after_its_worker_was_chosen(only_the_reference, fleet):
    occupied, vacant = fleet.workers
    only_room_on(fleet, occupied)

    with fleet.link(occupied).inject("hold", verb="get", resource="Job") as held:
        job = fleet.submit(jobs.job("train"))
        held.wait_hit()
        occupied.create(jobs.job("train"))
        vacant.set_quota(cpu=1)

    fleet.eventually(lambda: job.is_running_on(vacant))
    assert "has another job of this name" in retries(fleet, job)[0]
