"""Races that the reference controllers once lost, each forced by a fault."""

from harness import jobs
from suites.admission.test_checks import add_check, decide


def test_copies_are_withdrawn_though_the_dispatcher_never_saw_the_workload_without_quota(fleet):
    add_check(fleet.manager)
    job = fleet.submit(jobs.rayjob("train"))
    decide(fleet, job, fleet.manager, "Ready")
    job.wait_running()
    mirroring = {"client": "kueue@manager", "cluster": "manager", "resource": "RayJob", "subresource": "status"}

    with fleet.inject("hold-response", quiet=0.3, **mirroring):
        decide(fleet, job, fleet.manager, "Retry")
        job.wait_withdrawn()

    assert [job.on(worker) for worker in fleet.workers] == [None, None]
