"""Bugs that Kueue has had. Each test asserts the right behaviour; numbers are kubernetes-sigs/kueue's."""

import pytest

from harness import ApiError, Webhook, condition, dig, is_true, jobs

from ..support import (
    QUEUE_LABEL,
    drain,
    evictions,
    nominated,
    nudge,
    only_room_on,
    reason,
    retries,
    running_on,
    uid,
    wait_until_inactive,
    wait_until_reconnected,
    wait_until_refused_by,
    workload_history,
)


def test_a_workers_own_job_of_the_same_name_is_left_alone(fleet, bug_that_breaks):
    chosen, other = fleet.workers
    chosen.set_quota(cpu=0)
    other.set_quota(cpu=0)
    job = fleet.submit(jobs.job("x"))
    fleet.eventually(lambda: job.workload_on(other))
    bystander = other.create(jobs.job("x"))

    chosen.set_quota(cpu=4)
    assert job.wait_running() is chosen
    fleet.eventually(lambda: job.workload_on(other) is None)

    bug = "the manager deletes a Job that it did not create (#11849)"
    with bug_that_breaks("foreign_objects_untouched", f"Job .*/x on {other.name}", bug, releases=["v0.18.1"]):
        assert uid(job.on(other)) == uid(bystander), "the bystander was deleted"


LOST_TIMEOUT = 20


@pytest.mark.starts_first
@pytest.mark.fleet(worker_lost_timeout=LOST_TIMEOUT)
@pytest.mark.slow
def test_a_short_outage_does_not_evict_a_long_running_job(fleet, known_bug):
    job = fleet.submit(jobs.rayjob("train"))
    worker = job.wait_running()
    # Nor may it run from an earlier outage.
    with fleet.link(worker).cut():
        wait_until_inactive(fleet, worker)
    wait_until_reconnected(fleet, worker)
    fleet.consistently(lambda: job.is_running_on(worker), seconds=LOST_TIMEOUT + 1)

    with fleet.link(worker).cut():
        wait_until_inactive(fleet, worker)
        nudge(job)
        known_bug("the timeout runs from admission, not from the outage (#12999)", releases=["v0.18.1"])
        fleet.consistently(lambda: not retries(fleet, job), what="the job is not evicted")

    wait_until_reconnected(fleet, worker)
    job.succeed()
    job.wait_finished()
    assert evictions(job.workload) == {}


@pytest.mark.fleet(worker_lost_timeout=2)
@pytest.mark.slow
def test_a_lost_worker_that_returns_does_not_displace_its_successor(fleet, bug_that_breaks):
    lost, successor = fleet.workers
    only_room_on(fleet, lost)
    # With no operator there the status stays empty, so the manager can give up its quota at once.
    lost.controller("operators").kill()
    job = fleet.submit(jobs.rayjob("train"))
    assert job.wait_dispatched() is lost
    fleet.eventually(lambda: is_true(job.workload, "Admitted"))

    with fleet.link(lost).cut():
        successor.set_quota(cpu=4)
        assert job.wait_running() is successor
        copy = uid(job.on(successor))
    wait_until_reconnected(fleet, lost)
    fleet.eventually(lambda: job.on(lost) is None or uid(job.on(successor)) != copy, what="one copy to be removed")

    bug = "the stale copy wins, and the running one is deleted"
    with bug_that_breaks("nothing_orphaned", f"was left on {lost.name}", bug, releases=["v0.18.1", "v0.19.2"]):
        assert uid(job.on(successor)) == copy, "the successor's running job was deleted"
    assert job.workload["status"]["clusterName"] == successor.name


@pytest.mark.slow
def test_a_worker_that_admits_a_job_during_an_outage_gets_it(fleet, known_bug):
    lost, full = fleet.workers
    lost.set_quota(cpu=0)
    full.set_quota(cpu=0)
    job = fleet.submit(jobs.rayjob("train"))
    wait_until_refused_by(fleet, job, fleet.workers)

    with fleet.link(lost).cut():
        wait_until_inactive(fleet, lost)
        nudge(job)
        fleet.eventually(lambda: nominated(job) == [full.name])
        lost.set_quota(cpu=4)
        fleet.eventually(lambda: is_true(job.workload_on(lost), "Admitted"))
    wait_until_reconnected(fleet, lost)
    fleet.eventually(lambda: job.is_running_on(lost))

    known_bug("its webhook refuses a clusterName that is no longer nominated", releases=["v0.18.1", "v0.19.2"])
    fleet.eventually(lambda: is_true(job.workload, "Admitted"), what="the manager to admit the job", timeout=10)


@pytest.mark.slow
def test_a_waiting_job_is_offered_to_a_worker_that_returns(fleet, known_bug):
    lost, full = fleet.workers
    only_room_on(fleet, lost)

    with fleet.link(lost).cut():
        wait_until_inactive(fleet, lost)
        job = fleet.submit(jobs.rayjob("train"))
        wait_until_refused_by(fleet, job, [full])
        # Long enough for the manager to have read that refusal, and to have gone quiet.
        fleet.consistently(lambda: nominated(job) == [full.name], seconds=3 if fleet.kueue_version else None)
    wait_until_reconnected(fleet, lost)

    known_bug("a reconnection wakes no Workload that the worker lacks", releases=["v0.18.1", "v0.19.2"])
    fleet.eventually(lambda: job.workload_on(lost), what="the worker to be offered the job", timeout=10)


def test_a_copy_whose_workload_outlives_it_is_run_again(fleet, known_bug):
    fleet.require("controller-manager")
    worker = fleet.workers[0]
    job = running_on(fleet, worker, jobs.job("train"))

    with fleet.link(worker).cut():
        wait_until_inactive(fleet, worker)
        worker.call("DELETE", worker.resource("Job").path(job.namespace, job.name), {"propagationPolicy": "Orphan"})
        worker.wait_gone("Job", job.name)
    wait_until_reconnected(fleet, worker)
    fleet.eventually(lambda: job.is_running_on(worker) or is_true(job.workload, "Finished"))

    known_bug("the Workload is finished while its Job shows as running", releases=["v0.18.1", "v0.19.2"])
    assert reason(job.workload, "Finished") is None


def test_a_status_read_before_the_managers_job_started_is_still_mirrored(fleet, known_bug):
    worker = only_room_on(fleet, fleet.workers[0])
    unsuspending = {"client": "kueue@manager", "cluster": "manager", "resource": "Job", "subresource": ""}

    with fleet.inject("hold", verb="update|patch", **unsuspending) as held:
        job = fleet.submit(jobs.job("train", pods=1))
        held.wait_hit()
        fleet.eventually(lambda: job.is_running_on(worker))
        # Long enough for the manager to have read the worker's last word, and to have gone quiet.
        fleet.consistently(lambda: job.on(fleet.manager)["spec"]["suspend"], seconds=3 if fleet.kueue_version else None)

    fleet.manager.wait("Job", "train", lambda local: not local["spec"]["suspend"])
    known_bug("a status that could not be copied yet is never looked at again (#11115)", releases=["v0.18.1"])
    fleet.manager.wait("Job", "train", lambda local: dig(local, "status.active") == 1, timeout=10)


def test_an_evicted_job_is_left_to_a_worker_that_is_slow_to_stop_it(fleet, known_bug):
    worker = fleet.workers[0]
    job = running_on(fleet, worker, jobs.jobset("train"))
    copy = uid(job.on(worker))
    evicting = {"client": f"kueue@{worker.name}", "verb": "write", "resource": "Workload", "subresource": "status"}

    with fleet.stall("teardown"), fleet.inject("hold", **evicting) as held:
        drain(fleet.manager)
        held.wait_hit()
        fleet.eventually(
            lambda: any(not each.object["spec"]["active"] for each in fleet.history.changes("Workload", cluster=worker))
        )

        known_bug("it takes the deactivated Workload for an edited one", releases=["v0.18.1", "v0.19.2"])
        fleet.consistently(lambda: uid(job.on(worker)) == copy, seconds=3 if fleet.kueue_version else None)


def test_a_deactivated_job_holds_its_quota_until_it_has_stopped(fleet, bug_that_breaks):
    fleet.manager.set_quota(cpu=1)
    leaving = fleet.submit(jobs.jobset("leaving"))
    worker = leaving.wait_running()

    with fleet.stall("teardown"), fleet.link(worker).inject("hold", verb="write") as held:
        leaving.patch_workload({"spec": {"active": False}})
        held.wait_hit()
        waiting = fleet.submit(jobs.jobset("waiting"))
        fleet.eventually(lambda: condition(waiting.workload, "QuotaReserved"))

        bug = "its scheduler forgets a Workload as soon as it is deactivated"
        with bug_that_breaks(
            "quota_never_exceeded", "on manager reserved 2 cpu of 1", bug, releases=["v0.18.1", "v0.19.2"]
        ):
            assert not is_true(waiting.workload, "QuotaReserved")


@pytest.mark.fleet(dispatcher="incremental")
def test_a_deactivated_job_gives_its_quota_back_under_the_incremental_dispatcher(fleet, known_bug):
    job = fleet.submit(jobs.jobset("train"))
    job.wait_running()
    fleet.wait_idle()
    job.patch_workload({"spec": {"active": False}})
    job.wait_withdrawn()

    known_bug("the copy goes before it has stopped, and none is made in its place", releases=["v0.18.1", "v0.19.2"])
    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"), timeout=10)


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


def test_a_job_changed_by_a_workers_webhook_is_retried_and_not_finished(fleet, known_bug):
    worker = only_room_on(fleet, fleet.workers[0])
    worker.start(ImageRewriter)

    # The worker adopts the Workload before it compares it with the Job. The other order is the next test.
    with fleet.inject("hold", client=f"kueue@{worker.name}", verb="write", resource="Workload", subresource="") as held:
        job = fleet.submit(jobs.job("train"))
        held.wait_hit()
        fleet.eventually(lambda: is_true(job.workload, "Admitted"))
    fleet.eventually(lambda: retries(fleet, job) or is_true(job.workload, "Finished"))

    known_bug("the Workload is finished while its Job never ends (#13046)", releases=["v0.18.1"])
    assert {reason(each, "Finished") for each in workload_history(fleet, job)} == {None}, "the Workload was finished"


@pytest.mark.slow
def test_a_changed_job_is_retried_though_its_worker_gives_up_before_the_manager_has_admitted_it(fleet, known_bug):
    worker = only_room_on(fleet, fleet.workers[0])
    worker.start(ImageRewriter)

    with fleet.link(worker).inject("hold-response", verb="create", resource="Job"):
        job = fleet.submit(jobs.job("train"))
        fleet.eventually(lambda: reason(job.workload_on(worker), "Finished") == "OutOfSync")
        given_up = int(job.workload_on(worker)["metadata"]["resourceVersion"])
        heard = {"client": "kueue@manager", "cluster": worker.name, "resource": "workloads"}
        fleet.eventually(lambda: any(each.revision >= given_up for each in fleet.history.deliveries(**heard)))
        nudge(job)  # The manager's next write is now stale, so it must start over.

    known_bug("the manager never asks for a retry", releases=["v0.18.1", "v0.19.2"])
    fleet.eventually(lambda: retries(fleet, job), what="the manager to ask for a retry", timeout=10)


@pytest.mark.slow
@pytest.mark.parametrize(("build", "success"), [(jobs.job, "Complete"), (jobs.jobset, "Completed")])
def test_a_result_is_not_lost_to_a_ttl(fleet, known_bug, build, success):
    fleet.require("controller-manager")
    worker, manifest = fleet.workers[0], build("train", spec={"ttlSecondsAfterFinished": 0})
    job = running_on(fleet, worker, manifest)
    name = job.workload["metadata"]["name"]

    with fleet.link(worker).cut():
        wait_until_inactive(fleet, worker)
        expires = "ttlSecondsAfterFinished" in job.on(worker)["spec"]
        job.succeed()
        if expires:
            worker.wait_gone("Workload", name)
        else:
            worker.wait(manifest["kind"], "train", lambda copy: is_true(copy, success))
    wait_until_reconnected(fleet, worker)

    def has_succeeded():
        return any(is_true(each.object, success) for each in fleet.history.changes(manifest["kind"], cluster="manager"))

    known_bug("the worker deletes the only record of the result (#14734)", releases=["v0.18.1", "v0.19.2"])
    fleet.eventually(has_succeeded, what="the manager to learn of the success", timeout=10)


def test_a_trainjob_is_accepted_right_after_its_runtime(fleet, known_bug):
    runtime = jobs.training_runtime("torch", namespaced=True)
    manifest = jobs.trainjob("train", runtime=runtime)
    manifest["metadata"]["labels"] = {QUEUE_LABEL: "user-queue"}
    # An earlier runtime, so that whoever caches them is already watching.
    earlier = jobs.training_runtime("earlier", namespaced=True)
    fleet.submit([earlier, jobs.trainjob("earlier", runtime=earlier)]).wait_running()
    refusal = None

    with fleet.inject("hold-events", client="kueue@manager", cluster="manager", resource="TrainingRuntime") as held:
        fleet.apply(runtime)
        held.wait_hit()
        try:
            fleet.manager.create(manifest)
        except ApiError as error:
            refusal = error.message
            assert "not found" in refusal

    known_bug("the webhook looks for the runtime in a cache (#11072)", releases=["v0.18.1", "v0.19.2"])
    assert refusal is None
