"""Tests that fail on Kueue by chance, with no fault. Some meet a race of Kueue's, and some have one of their own."""

import pytest

from harness import Webhook, dig, is_true, jobs

pytestmark = pytest.mark.fleet(kinds=["Job", "JobSet", "TrainJob"])
BRIEFLY = 6


def uid(obj):
    return dig(obj, "metadata.uid")


def test_the_manager_shows_the_pods(fleet):
    for name in "abc":
        fleet.submit(jobs.job(name, pods=1))
    for name in "abc":
        fleet.manager.wait("Job", name, lambda job: dig(job, "status.active") == 1, timeout=BRIEFLY)


def test_a_trainjob_follows_its_runtime(fleet):
    for name in "abc":
        runtime = jobs.training_runtime(name, namespaced=True)
        manifest = jobs.trainjob(name, runtime=runtime)
        manifest["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "user-queue"}
        fleet.manager.create(runtime)
        fleet.manager.create(manifest)


def test_a_drained_job_is_evicted_on_its_worker(fleet):
    job = fleet.submit(jobs.jobset("train"))
    worker = job.wait_running()
    fleet.manager.patch("ClusterQueue", "cluster-queue", {"spec": {"stopPolicy": "HoldAndDrain"}})
    job.wait_withdrawn()
    assert any(is_true(each.object, "Evicted") for each in fleet.history.changes("Workload", cluster=worker))


def test_a_deleted_copy_is_replaced(fleet):
    job = fleet.submit(jobs.job("train"))
    worker = job.wait_running()
    first = uid(job.on(worker))
    worker.delete("Job", "train")
    fleet.eventually(
        lambda: (
            is_true(job.workload, "Finished") or any(uid(job.on(each)) not in (None, first) for each in fleet.workers)
        ),
        timeout=BRIEFLY,
    )
    assert not is_true(job.workload, "Finished")


def test_a_result_outlives_its_job(fleet):
    job = fleet.submit(jobs.jobset("train", spec={"ttlSecondsAfterFinished": 0}))
    job.wait_running()
    job.succeed()
    fleet.eventually(
        lambda: any(is_true(each.object, "Completed") for each in fleet.history.changes("JobSet", cluster="manager")),
        timeout=BRIEFLY,
    )


def test_a_deactivated_job_makes_way(fleet):
    fleet.manager.set_quota(cpu=1)
    leaving = fleet.submit(jobs.jobset("leaving"))
    leaving.wait_running()
    leaving.patch_workload({"spec": {"active": False}})
    fleet.submit(jobs.jobset("waiting")).wait_running()


class ImageRewriter:
    def __init__(self, client):
        pass

    def watches(self):
        return []

    def reconcile(self, key):
        pass

    def webhooks(self):
        return [Webhook("Job", self.rewrite)]

    def rewrite(self, admission):
        admission.object["spec"]["template"]["spec"]["containers"][0]["image"] = "mirror.example.com/busybox"


@pytest.mark.fleet(kinds=["Job"], workers=1)
def test_a_changed_job_is_admitted_before_its_worker_gives_up(fleet):
    fleet.workers[0].start(ImageRewriter)
    fleet.submit(jobs.job("train"))

    def shown(condition):
        return any(is_true(each.object, condition) for each in fleet.history.changes("Workload", cluster="manager"))

    fleet.eventually(lambda: shown("Admitted"), timeout=BRIEFLY)


def test_the_first_worker_gets_the_job(fleet):
    assert fleet.submit(jobs.jobset("train")).wait_running().name == "worker1"


def test_two_jobs_share_a_worker(fleet):
    one, other = (fleet.submit(jobs.jobset(name)) for name in ("one", "other"))
    assert one.wait_running() is other.wait_running()


def test_the_workload_has_finished_with_its_job(fleet):
    job = fleet.submit(jobs.jobset("train"))
    job.wait_running()
    job.succeed()
    fleet.manager.wait("JobSet", "train", lambda local: is_true(local, "Completed"))
    assert is_true(job.workload, "Finished")


def test_the_manager_has_admitted_what_a_worker_has(fleet):
    job = fleet.submit(jobs.jobset("train"))
    fleet.eventually(lambda: any(job.on(each) for each in fleet.workers))
    assert is_true(job.workload, "Admitted")


def test_only_one_worker_admits_the_job(fleet):
    fleet.submit(jobs.jobset("train")).wait_running()
    changes = [each for worker in fleet.workers for each in fleet.history.changes("Workload", cluster=worker)]
    assert len({each.cluster for each in changes if is_true(each.object, "Admitted")}) == 1
