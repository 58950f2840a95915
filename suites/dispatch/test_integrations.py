"""Only the kinds that are turned on are dispatched."""

import pytest

from harness import jobs

from ..journey import sent_to, wait_until_succeeded
from ..support import MULTIKUEUE, bare_workload, check, uid

pytestmark = pytest.mark.fleet(kinds=["Job"])


def test_a_job_goes_all_the_way_when_its_kind_is_the_only_one(fleet):
    job = sent_to(fleet, fleet.workers[0], jobs.job("train"))

    job.succeed()

    wait_until_succeeded(job, "Complete")


def test_a_workload_whose_owners_kind_is_not_turned_on_is_rejected(fleet):
    owner = fleet.manager.create(jobs.mpijob("train", spec={"runPolicy": {"suspend": True, "managedBy": MULTIKUEUE}}))
    workload = bare_workload("train", queueName="user-queue")
    workload["metadata"]["ownerReferences"] = [
        {"apiVersion": owner["apiVersion"], "kind": "MPIJob", "name": "train", "uid": uid(owner), "controller": True}
    ]

    fleet.manager.create(workload)

    def rejections():
        states = [check(change.object) for change in fleet.history.changes("Workload", "train")]
        return {each["message"] for each in states if each.get("state") == "Rejected"}

    assert fleet.eventually(rejections) == {
        'No multikueue adapter found for owner kind "kubeflow.org/v2beta1, Kind=MPIJob", Previously: "Pending"'
    }
    assert {change.cluster for change in fleet.history.changes("Workload")} == {"manager"}
