"""Beside MultiKueue's check, which names both flavors, the manager's queue has one for the flavor `spot` alone."""

import pytest

from harness import dig, is_true, jobs

from ..journey import sent_to, wait_until_given_up
from ..support import CLUSTER_QUEUE, ever_had, is_waiting, kueue_object, wait_until_observed, wait_until_reconnected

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
    # The workers have no room either, or the bug of the next test could have the job admitted on one.
    for cluster in fleet.clusters:
        cluster.set_quota(cpu=0)

    waiting = fleet.submit(jobs.job("too-big-for-spot", pods=2))
    on_spot = fleet.submit(jobs.job("on-spot"))

    fleet.eventually(lambda: is_waiting(waiting.workload) and states(waiting) == {"multikueue": "Pending"})
    fleet.eventually(lambda: states(on_spot) == {"multikueue": "Pending", "budget": "Pending"})
    assert is_true(on_spot.workload, "QuotaReserved")


def test_a_job_reaches_no_worker_before_it_lists_its_flavors_check(fleet, known_bug):
    manager = fleet.manager
    manager.set_quota(cpu=0)
    first = fleet.submit(jobs.job("first"))
    fleet.eventually(lambda: "budget" in states(first))
    job = fleet.submit(jobs.job("second"))
    fleet.eventually(lambda: is_waiting(job.workload) and states(job) == {"multikueue": "Pending"})
    # Kueue's scheduler patches the Workload, and another of its controllers then adds the check with an update.
    adding = {"client": "kueue@manager", "cluster": "manager", "verb": "update", "subresource": "status"}

    with fleet.inject("hold", name=job.workload["metadata"]["name"], **adding) as held:
        first.delete()
        held.wait_hit()

        known_bug("it is added after the reservation, and MultiKueue does not wait", releases=["v0.18.1", "v0.19.2"])
        fleet.consistently(lambda: not ever_had(fleet, job), seconds=4 if fleet.kueue_version else None)

    fleet.eventually(lambda: states(job) == {"multikueue": "Pending", "budget": "Pending"})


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
