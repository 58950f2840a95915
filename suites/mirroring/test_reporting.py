"""The manager's Events and metrics about a dispatch."""

import pytest

from harness import jobs

from ..journey import evict_on_its_worker, give_up_as_out_of_sync, sent_to, wait_until_admitted_only_on
from ..support import CLUSTER_QUEUE, check, retries

pytestmark = pytest.mark.fleet(kinds=["Job"])


def events(fleet, job):
    about = [each for each in fleet.manager.list("Event") if each["reason"] == "MultiKueue"]
    name = job.workload["metadata"]["name"]
    return {(each["type"], each["message"]) for each in about if each["involvedObject"]["name"] == name}


@pytest.mark.needs_kueue("Events")
def test_an_event_names_the_chosen_worker(fleet):
    job = sent_to(fleet, fleet.workers[1], jobs.job("train"))

    assert fleet.eventually(lambda: events(fleet, job)) == {("Normal", check(job.workload)["message"])}


@pytest.mark.needs_kueue("Events")
@pytest.mark.fleet(operators=False)
def test_an_event_warns_of_a_copy_that_is_out_of_sync(fleet, known_bug):
    worker = fleet.workers[0]
    job = sent_to(fleet, worker, jobs.job("train"))

    give_up_as_out_of_sync(fleet, job, worker)

    known_bug("a Workload that is out of sync is not retried (#13046)", releases=["v0.18.1"])
    why = fleet.eventually(lambda: retries(fleet, job))[0]
    fleet.eventually(lambda: ("Warning", why) in events(fleet, job))


@pytest.fixture
def admissions(fleet):
    """Reads how many admissions the manager has counted for each worker."""
    if fleet.kueue_version in ("v0.17.0", "v0.18.1"):
        pytest.skip("Kueue counts each worker's admissions only since v0.19")

    def read():
        samples = fleet.manager.controller().metrics()
        ours = [each for each in samples if each.name == "multikueue_workloads_admitted_total"]
        return {each.labels["cluster"]: each.value for each in ours if each.labels["cluster_queue"] == CLUSTER_QUEUE}

    return read


@pytest.mark.needs_kueue("metrics")
def test_an_admission_is_counted_once_for_its_worker(fleet, admissions):
    assert admissions() == {}

    job = sent_to(fleet, fleet.workers[0], jobs.job("train"))

    fleet.eventually(lambda: admissions() == {"worker1": 1})
    job.wait_running()
    job.succeed()
    job.wait_finished()
    job.wait_withdrawn()
    assert admissions() == {"worker1": 1}


@pytest.mark.needs_kueue("metrics")
def test_an_admission_after_an_eviction_is_counted_too(fleet, admissions):
    worker = fleet.workers[0]
    job = sent_to(fleet, worker, jobs.job("train"))
    job.wait_running()
    evict_on_its_worker(fleet, job, worker)
    job.wait_withdrawn()
    assert admissions() == {"worker1": 1}

    for cluster in (fleet.manager, worker):
        cluster.set_quota(cpu=1)

    wait_until_admitted_only_on(fleet, job, worker)
    fleet.eventually(lambda: admissions() == {"worker1": 2})
