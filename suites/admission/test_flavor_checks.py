"""Beside MultiKueue's check, which names both flavors, the manager's queue has one for the flavor `spot` alone."""

import pytest

from harness import dig, is_true, jobs

from ..journey import sent_to, wait_until_given_up
from ..support import CLUSTER_QUEUE, is_waiting, kueue_object, wait_until_observed, wait_until_reconnected

pytestmark = pytest.mark.fleet(kinds=["Job", "JobSet"])


@pytest.fixture(autouse=True)
def two_flavors(fleet):
    manager = fleet.manager
    manager.create(kueue_object("ResourceFlavor", "spot"))
    [group] = manager.get("ClusterQueue", CLUSTER_QUEUE)["spec"]["resourceGroups"]
    quotas = [{"name": name, "nominalQuota": "1" if name == "cpu" else "0"} for name in group["coveredResources"]]
    group["flavors"].append({"name": "spot", "resources": quotas})
    rules = [{"name": "multikueue", "onFlavors": ["default-flavor", "spot"]}]
    spec = {"resourceGroups": [group], "admissionChecksStrategy": {"admissionChecks": rules}}
    wait_until_observed(manager, manager.patch("ClusterQueue", CLUSTER_QUEUE, {"spec": spec}))
    manager.add_check("budget", flavors=["spot"])


def states(job):
    return {each["name"]: each["state"] for each in dig(job.workload, "status.admissionChecks", [])}


def test_a_job_lists_only_the_checks_of_every_flavor_until_it_has_one(fleet):
    fleet.manager.set_quota(cpu=0)

    waiting = fleet.submit(jobs.job("too-big-for-spot", pods=2))
    on_spot = fleet.submit(jobs.job("on-spot"))

    fleet.eventually(lambda: is_waiting(waiting.workload) and states(waiting) == {"multikueue": "Pending"})
    fleet.eventually(lambda: states(on_spot) == {"multikueue": "Pending", "budget": "Pending"})
    assert is_true(on_spot.workload, "QuotaReserved")


@pytest.mark.slow
@pytest.mark.fleet(worker_lost_timeout=1, operators=False, gc_interval=0)
def test_a_job_keeps_multikueues_check_when_it_loses_its_worker_and_its_flavor(fleet):
    lost = fleet.workers[1]
    job = sent_to(fleet, lost, jobs.jobset("train", jobs={"leader": 1, "workers": 3}))
    assert states(job) == {"multikueue": "Ready"}
    fleet.manager.set_quota(cpu=0)

    with fleet.link(lost).cut():
        wait_until_given_up(fleet, job)
        fleet.consistently(lambda: states(job) == {"multikueue": "Pending"})

    wait_until_reconnected(fleet, lost)
    job.wait_withdrawn()
