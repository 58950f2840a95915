"""Where a job goes."""

import pytest

from harness import is_true, jobs

from ..support import check, ever_had, is_waiting, nominated, only_room_on, wait_until_refused_by


@pytest.mark.parametrize("index", [0, 1], ids=["first", "second"])
def test_goes_to_the_worker_with_room(fleet, kind, index):
    free = only_room_on(fleet, fleet.workers[index])

    job = fleet.submit(kind.job())

    assert job.wait_running() is free
    assert job.workload["status"]["clusterName"] == free.name
    assert check(job.workload)["state"] == "Ready"
    assert f'"{free.name}"' in check(job.workload)["message"]
    assert ever_had(fleet, job) == {free.name}


def test_goes_to_the_worker_where_it_fits_exactly(fleet, kind):
    nearly, exactly = fleet.workers
    nearly.set_quota(cpu="3999m")
    exactly.set_quota(cpu=4)

    assert fleet.submit(kind.job()).wait_running() is exactly


def test_waits_while_no_worker_has_room_and_then_goes(fleet, kind):
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    job = fleet.submit(kind.job())

    wait_until_refused_by(fleet, job, fleet.workers)
    assert sorted(nominated(job)) == ["worker1", "worker2"]
    assert check(job.workload)["state"] == "Pending"
    assert not is_true(job.workload, "Admitted")
    assert job.on(fleet.manager)["spec"]["suspend"] is True
    assert ever_had(fleet, job) == set()

    fleet.workers[1].set_quota(cpu=4)
    assert job.wait_running() is fleet.workers[1]


def test_is_not_offered_to_workers_while_the_manager_has_no_room(fleet, kind):
    fleet.manager.set_quota(cpu=3)
    job = fleet.submit(kind.job())

    fleet.eventually(lambda: is_waiting(job.workload))
    fleet.consistently(lambda: not any(job.workload_on(worker) for worker in fleet.workers))

    fleet.manager.set_quota(cpu=4)
    assert job.wait_running() in fleet.workers


def test_runs_on_exactly_one_worker(fleet, kind):
    job = fleet.submit(kind.job())

    winner = job.wait_running()

    [loser] = [worker for worker in fleet.workers if worker is not winner]
    loser.wait_gone("Workload", job.workload["metadata"]["name"])
    fleet.eventually(lambda: loser.reserved() == {})
    assert ever_had(fleet, job) == {winner.name}
    assert not nominated(job)


def test_never_runs_on_the_manager(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()
    job.succeed()
    job.wait_finished()

    assert job.on(fleet.manager)["spec"]["managedBy"] == "kueue.x-k8s.io/multikueue"
    for child in kind.children:
        assert {change.cluster for change in fleet.history.changes(child)} == {worker.name}
    writes = fleet.history.requests(client="operators@manager", verb="write")
    assert not [each for each in writes if each.resource != "events"]


@pytest.mark.slow
def test_many_jobs_at_once_fill_the_workers_and_all_finish(fleet, kind):
    for worker in fleet.workers:
        worker.set_quota(cpu=12)
    submitted = [fleet.submit(kind.job(f"train-{number}")) for number in range(9)]

    def running():
        return [job for job in submitted if job.is_running_on(fleet.manager)]

    fleet.eventually(lambda: len(running()) == 6, what="both workers to be full")
    first_round = running()
    assert sorted(job.wait_running().name for job in first_round) == ["worker1"] * 3 + ["worker2"] * 3

    for job in [*first_round, *(job for job in submitted if job not in first_round)]:
        job.succeed()
    for job in submitted:
        assert kind.has_succeeded(job.wait_finished())
        assert len(ever_had(fleet, job)) == 1


@pytest.mark.fleet(topology="uneven")
def test_a_gpu_job_goes_to_the_only_worker_with_gpus(fleet):
    job = fleet.submit(jobs.rayjob("train", workers={"gpu": 2}, requests={"cpu": 1, "gpu": 4}))

    assert job.wait_running().name == "gpus"
    fleet.eventually(lambda: fleet.cluster("gpus").reserved().get("nvidia.com/gpu") == "8")


def test_an_offer_that_fails_is_made_again(fleet):
    worker = only_room_on(fleet, fleet.workers[0])
    # More often than the other worker's answer could prompt it.
    fleet.link(worker).inject("answer", code=500, verb="create", resource="Workload", times=6)

    assert fleet.submit(jobs.job("train")).wait_running() is worker
