"""A job that claims devices through a template, of which each cluster has its own."""

import pytest

from harness import dig, is_true, jobs

from ..journey import announcement
from ..support import MULTIKUEUE, check, reason, shown, wait_until_refused_by

DEVICES, CLASS = "example.com/accelerator", "accelerator.example.com"
pytestmark = [
    pytest.mark.needs_kueue("dynamic resource allocation"),
    pytest.mark.usefixtures("_serves_claims"),
    pytest.mark.fleet(
        kinds=["Job"],
        manager={"quota": {DEVICES: 4}},
        workers=[{"quota": {DEVICES: 4}}] * 2,
        kueue_config={"resources": {"deviceClassMappings": [{"name": DEVICES, "deviceClassNames": [CLASS]}]}},
    ),
]


def add_templates(fleet, **counts):
    """By cluster, how many devices the template asks for."""
    for cluster, count in counts.items():
        request = {"name": "some", "exactly": {"deviceClassName": CLASS, "count": count}}
        head = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate", "metadata": {"name": "devices"}}
        fleet.cluster(cluster).create({**head, "spec": {"spec": {"devices": {"requests": [request]}}}})


def claiming(pods=1):
    manifest = jobs.job("train", pods=pods)
    pod = manifest["spec"]["template"]["spec"]
    pod["resourceClaims"] = [{"name": "own", "resourceClaimTemplateName": "devices"}]
    pod["containers"][0]["resources"]["claims"] = [{"name": "own"}]
    return manifest


def charged(job, cluster):
    """Its pods and its devices."""
    [assignment] = job.workload_on(cluster)["status"]["admission"]["podSetAssignments"]
    return assignment["count"], int(assignment["resourceUsage"][DEVICES])


def run_to_the_end(fleet, job, worker):
    assert check(job.workload)["message"] == announcement(fleet, worker)
    job.succeed()
    finished = job.wait_finished()
    assert (is_true(finished, "Complete"), finished["spec"]["managedBy"]) == (True, MULTIKUEUE)
    assert reason(job.workload, "Finished") == "Succeeded"
    job.wait_withdrawn()


def wait_until_it_lacks_the_template(fleet, job, worker):
    fleet.eventually(lambda: '"devices" not found' in shown(job.workload_on(worker), "QuotaReserved"))


def test_a_claiming_job_is_offered_to_every_worker_and_runs_on_one(fleet):
    winner, loser = fleet.workers
    add_templates(fleet, manager=1, worker1=1, worker2=1)
    for worker in fleet.workers:
        worker.set_quota(**{DEVICES: 0})
    job = fleet.submit(claiming())
    wait_until_refused_by(fleet, job, fleet.workers)
    assert [job.workload_on(each)["spec"] for each in fleet.workers] == [job.workload["spec"]] * 2

    winner.set_quota(**{DEVICES: 1})

    assert job.wait_running() is winner
    assert job.workload_on(loser) is None
    run_to_the_end(fleet, job, winner)


def test_a_claiming_job_is_never_placed_while_only_the_manager_has_its_template(fleet):
    add_templates(fleet, manager=1)

    job = fleet.submit(claiming())

    for worker in fleet.workers:
        wait_until_it_lacks_the_template(fleet, job, worker)
    fleet.consistently(lambda: not dig(job.workload, "status.clusterName"))


def test_a_claiming_job_goes_to_the_only_worker_that_has_its_template(fleet):
    equipped, bare = fleet.workers
    add_templates(fleet, manager=1, worker1=1)
    equipped.set_quota(cpu=0)  # So that the other has the first chance.
    job = fleet.submit(claiming())
    wait_until_it_lacks_the_template(fleet, job, bare)

    equipped.set_quota(cpu=1)

    assert job.wait_running() is equipped
    assert charged(job, equipped) == (1, 1)
    run_to_the_end(fleet, job, equipped)


def test_a_worker_charges_devices_by_its_own_template(fleet):
    counts = {"manager": 1, "worker1": 2, "worker2": 3}
    add_templates(fleet, **counts)

    job = fleet.submit(claiming())

    worker = job.wait_running()
    assert (charged(job, fleet.manager), charged(job, worker)) == ((1, 1), (1, counts[worker.name]))
    run_to_the_end(fleet, job, worker)


def test_each_pod_is_charged_for_its_own_device(fleet):
    add_templates(fleet, manager=1, worker1=1, worker2=1)

    job = fleet.submit(claiming(pods=2))

    worker = job.wait_running()
    assert charged(job, worker) == (2, 2)
    run_to_the_end(fleet, job, worker)
