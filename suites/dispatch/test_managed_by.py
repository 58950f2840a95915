"""Only a job that is MultiKueue's to manage is dispatched."""

import pytest

from harness import ApiError, is_true, jobs

from ..flavours import ray_state
from ..support import KUEUE, QUEUE_LABEL, bare_workload, check, ever_had


def wait_until_rejected(fleet, why="The owner is not managed by Kueue: Expecting spec.managedBy"):
    def rejection():
        checks = [check(change.object) for change in fleet.history.changes("Workload", cluster="manager")]
        return next((each for each in checks if each.get("state") == "Rejected"), None)

    assert why in fleet.eventually(rejection)["message"]
    fleet.eventually(lambda: [each["spec"]["active"] for each in fleet.manager.list("Workload")] == [False])


def test_a_job_managed_by_its_own_operator_is_not_dispatched(fleet, kind):
    # The webhook would hand a queued job over, and the field is immutable, so the label comes afterwards.
    job = fleet.submit(kind.job(managedBy=kind.operator, suspend=True), queue="")
    fleet.manager.wait(kind.kind, job.name, lambda obj: is_true(obj, "Suspended") or ray_state(obj) == "Suspended")
    job.patch({"metadata": {"labels": {QUEUE_LABEL: "user-queue"}}})

    wait_until_rejected(fleet)
    assert ever_had(fleet, job) == set()
    assert job.on(fleet.manager)["spec"]["suspend"] is True


def test_a_foreign_managed_by_is_refused_outright(fleet, kind):
    with pytest.raises(ApiError, match="managedBy"):
        fleet.submit(kind.job(managedBy="example.com/other"))

    assert fleet.history.changes(kind.kind) == []


@pytest.mark.parametrize("name", ["job", "jobset", "mpijob", "pytorchjob"])
def test_a_foreign_managed_by_is_not_dispatched(fleet, name):
    policy, in_run_policy = {"managedBy": "example.com/other"}, name in ("mpijob", "pytorchjob")
    job = fleet.submit(getattr(jobs, name)("train", spec={"runPolicy": policy} if in_run_policy else policy))

    wait_until_rejected(fleet, "The owner is not managed by Kueue")
    spec = job.on(fleet.manager)["spec"]
    assert spec.get("runPolicy", spec)["managedBy"] == "example.com/other"
    assert {change.cluster for change in fleet.history.changes("Workload")} == {"manager"}
    assert ever_had(fleet, job) == set()


def test_a_job_with_no_queue_stays_where_it_was_created(fleet, kind):
    job = fleet.submit(kind.job(), queue="")

    fleet.eventually(lambda: job.is_running_on(fleet.manager))
    assert fleet.history.changes("Workload") == []
    assert ever_had(fleet, job) == set()


def test_a_workload_with_no_job_is_rejected(fleet):
    workload = bare_workload("bare", queueName="user-queue")
    workload["metadata"]["finalizers"] = [f"{KUEUE}/resource-in-use"]
    fleet.manager.create(workload)

    wait_until_rejected(fleet, "No multikueue adapter found")
    # Kueue leaves that to a job's controller, so it keeps the quota until the Workload is deleted.
    if not fleet.kueue_version:
        fleet.manager.wait("Workload", "bare", lambda obj: not is_true(obj, "QuotaReserved"))

    fleet.manager.delete("Workload", "bare")
    fleet.manager.wait_gone("Workload", "bare")
