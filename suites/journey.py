"""The stages of a job's way to a worker and back, each with what must hold at it."""

from harness import condition, dig, is_true, set_condition

from .support import check, edit_status, retries, shown, wait_until_refused_by


def offered_everywhere(fleet, manifest):
    """Submit a job while no worker has room, and wait until each has its offer."""
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    job = fleet.submit(manifest)
    wait_until_offered_everywhere(fleet, job)
    return job


def wait_until_offered_everywhere(fleet, job):
    wait_until_refused_by(fleet, job, fleet.workers)
    assert all(job.workload_on(worker)["spec"] == job.workload["spec"] for worker in fleet.workers)


def announcement(fleet, worker):
    """What MultiKueue's check says once it has chosen that worker."""
    verb = "got reservation" if fleet.kueue_version in ("v0.17.0", "v0.18.1") else "was admitted"
    return f'The workload {verb} on "{worker.name}"'


def wait_until_admitted_only_on(fleet, job, worker):
    def admitted():
        local, remote = job.workload, job.workload_on(worker)
        assert is_true(local, "Admitted")
        assert is_true(remote, "Admitted")
        assert local["status"]["clusterName"] == worker.name
        assert check(local)["state"] == "Ready"
        assert check(local)["message"] == announcement(fleet, worker)
        assert remote["spec"] == local["spec"]
        assert [each for each in fleet.workers if job.workload_on(each)] == [worker]
        assert job.on(worker)

    fleet.eventually(admitted, what=f"{job} to be admitted on {worker.name}, and withdrawn from the others")


def sent_to(fleet, worker, manifest):
    """Have a job offered to every worker, and then make room for it on one."""
    job = offered_everywhere(fleet, manifest)
    worker.set_quota(cpu=100)
    wait_until_admitted_only_on(fleet, job, worker)
    return job


def wait_until_succeeded(job, type):
    """Until the Workload has finished as the job's condition `type` says, and no worker has either. Returns the job."""
    finished = job.wait_finished()
    assert is_true(finished, type)
    assert shown(job.workload, "Finished") == f"True Succeeded: {dig(condition(finished, type), 'message', '')}"
    job.wait_withdrawn()
    return finished


def evict_on_its_worker(fleet, job, worker):
    """Neither that worker nor the manager has room for it afterwards, so what follows stays to be seen."""
    _end_the_attempt(fleet, job, worker, "Evicted", "Preempted")


def give_up_as_out_of_sync(fleet, job, worker):
    """As a worker does whose job no longer matches the Workload. It too leaves no room."""
    _end_the_attempt(fleet, job, worker, "Finished", "OutOfSync")


def _end_the_attempt(fleet, job, worker, type, reason):
    for cluster in (fleet.manager, worker):
        cluster.set_quota(cpu=0)
    name = job.workload["metadata"]["name"]
    edit_status(fleet, worker, name, lambda remote: set_condition(remote, type, True, reason, "by the test"))


def wait_until_given_up(fleet, job):
    """Until the manager has retried the job once because its worker is lost, and has released its quota."""
    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"), what="the manager to release the quota")
    assert "remote lost" in retries(fleet, job)[0]
    assert (check(job.workload)["state"], check(job.workload)["retryCount"]) == ("Pending", 1)
