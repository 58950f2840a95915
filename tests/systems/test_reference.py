"""Races that the reference controllers once lost, each forced by a fault."""

from harness import jobs


def test_copies_are_withdrawn_though_the_dispatcher_never_saw_the_workload_without_quota(fleet):
    budget = fleet.manager.add_check("budget")
    job = fleet.submit(jobs.rayjob("train"))
    budget.decide(job, "Ready")
    job.wait_running()
    mirroring = {"client": "kueue@manager", "cluster": "manager", "resource": "RayJob", "subresource": "status"}

    with fleet.inject("hold-response", quiet=0.3, **mirroring):
        budget.decide(job, "Retry")
        job.wait_withdrawn()

    assert [job.on(worker) for worker in fleet.workers] == [None, None]
