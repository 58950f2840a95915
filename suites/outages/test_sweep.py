"""The sweep for copies whose Workload went while the manager was not looking."""

import pytest

from harness import dig, jobs

from ..support import ORIGIN_LABEL, bare_workload, uid

pytestmark = pytest.mark.fleet(gc_interval=0.2)


def workload(name, origin):
    made = bare_workload(name)
    made["metadata"]["labels"] = {ORIGIN_LABEL: origin} if origin else {}
    return made


def test_only_orphans_of_our_origin_are_swept(fleet):
    worker = fleet.workers[0]
    kept = [worker.create(workload("theirs", "another-manager")), worker.create(workload("local", None))]

    worker.create(workload("ours", "multikueue"))

    worker.wait_gone("Workload", "ours")
    fleet.consistently(lambda: {uid(each) for each in worker.list("Workload")} == {uid(each) for each in kept})


def test_a_job_deleted_while_the_manager_was_down_is_swept_with_its_workload(fleet, kind):
    job = fleet.submit(kind.job())
    job.wait_running()
    name = job.workload["metadata"]["name"]
    # Kueue's webhooks fail closed, so the finalizer has to go while it is still up.
    job.patch_workload({"metadata": {"finalizers": None}})
    fleet.manager.controller().kill()

    job.delete()
    fleet.manager.wait_gone("Workload", name)
    fleet.manager.controller().start()

    job.wait_withdrawn()


def test_a_workload_whose_job_was_deleted_while_the_manager_was_down_is_let_go(fleet):
    fleet.require("controller-manager")
    job = fleet.submit(jobs.job("train"))
    job.wait_running()
    name = job.workload["metadata"]["name"]
    fleet.manager.controller().kill()
    job.delete()
    fleet.manager.wait("Workload", name, lambda workload: dig(workload, "metadata.deletionTimestamp"))

    fleet.manager.controller().start()

    fleet.manager.wait_gone("Workload", name)
    job.wait_withdrawn()
