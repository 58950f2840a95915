"""The kinds that serve until they are deleted."""

import pytest

from harness import condition, dig, is_true, jobs

from ..support import is_waiting, only_room_on, uid
from .journeys import give_room_on, is_gated, submit_with_no_room


def with_pods(kind):
    return lambda test: pytest.mark.needs_kueue("queueing by pods")(pytest.mark.fleet(kinds=[kind], pods=True)(test))


def names(objects):
    return {each["metadata"]["name"] for each in objects}


def assert_only_gated_pods_on_the_manager(fleet, job):
    assert all(map(is_gated, fleet.eventually(lambda: job.pods(fleet.manager))))


def delete_and_wait_until_nothing_is_left(fleet, job):
    job.delete()
    job.wait_withdrawn()
    fleet.eventually(lambda: not job.pods() and not any(each.list("Workload") for each in fleet.clusters))


@with_pods("Deployment")
def test_a_deployments_pods_are_dispatched_one_by_one_as_it_grows_and_shrinks(fleet):
    first, second = fleet.workers
    first.set_quota(cpu=2)
    second.set_quota(cpu=2)
    job = fleet.submit(jobs.deployment("web", replicas=3))

    for replicas in (3, 4, 2):
        job.patch({"spec": {"replicas": replicas}})
        job.wait_running()

        fleet.eventually(lambda n=replicas: len(job.pods()) == 2 * n, what="each pod to have just one copy")
        assert names(job.pods(first) + job.pods(second)) == names(job.pods(fleet.manager))
        assert sum(is_true(each, "Admitted") and not is_true(each, "Finished") for each in job.workloads) == replicas
        assert_only_gated_pods_on_the_manager(fleet, job)
    shown = job.on(fleet.manager)
    assert [shown["status"][each] for each in ("replicas", "readyReplicas", "updatedReplicas")] == [2, 2, 2]
    assert condition(shown, "Available")["reason"] == "MinimumReplicasAvailable"
    assert not any(map(job.on, fleet.workers))
    delete_and_wait_until_nothing_is_left(fleet, job)


@with_pods("StatefulSet")
def test_a_statefulset_becomes_ready_on_a_worker_while_the_managers_pods_stay_gated(fleet):
    job = fleet.submit(jobs.statefulset("store", replicas=3))

    worker = job.wait_running()

    assert job.on(worker)["status"]["readyReplicas"] == len(job.pods(worker)) == 3
    assert_only_gated_pods_on_the_manager(fleet, job)
    delete_and_wait_until_nothing_is_left(fleet, job)


@with_pods("LeaderWorkerSet")
def test_a_leaderworkersets_groups_become_ready_on_one_worker(fleet):
    job = fleet.submit(jobs.leaderworkerset("model", groups=2))

    worker = job.wait_running()

    assert (job.on(worker)["status"]["readyReplicas"], len(job.pods(worker))) == (2, 4)
    assert [is_true(worker.get("Workload", name), "Admitted") for name in names(job.workloads)] == [True, True]
    assert_only_gated_pods_on_the_manager(fleet, job)
    delete_and_wait_until_nothing_is_left(fleet, job)


@with_pods("LeaderWorkerSet")
def test_later_groups_wait_for_the_first_groups_worker_though_another_has_room(fleet):
    chosen, other = fleet.workers
    only_room_on(fleet, chosen).set_quota(cpu=2)
    job = fleet.submit(jobs.leaderworkerset("model", groups=3))
    assert job.wait_dispatched() is chosen

    other.set_quota(cpu=100)

    fleet.eventually(lambda: len(there := chosen.list("Workload")) == 3 and any(map(is_waiting, there)))
    assert not names(job.workloads[1:]) & names(
        each.object for each in fleet.history.changes("Workload", cluster=other)
    )
    chosen.set_quota(cpu=6)
    assert job.wait_running() is chosen
    assert [dig(each, "status.clusterName") for each in job.workloads] == [chosen.name] * 3
    delete_and_wait_until_nothing_is_left(fleet, job)


@pytest.mark.fleet(kinds=["RayService"])
def test_an_edit_of_a_rayservices_serve_configuration_reaches_the_same_copy(fleet):
    job = submit_with_no_room(fleet, jobs.rayservice("chat", spec={"serveConfigV2": "applications: []  # first"}))
    give_room_on(fleet, job, worker := fleet.workers[1])
    local, before = job.on(fleet.manager), job.on(worker)
    assert is_true(local, "Ready")
    assert not dig(local, "spec.rayClusterConfig.suspend")
    assert before["spec"]["serveConfigV2"].endswith("first")

    job.patch({"spec": {"serveConfigV2": "applications: []  # second"}})

    after = worker.wait("RayService", "chat", lambda copy: copy["spec"]["serveConfigV2"].endswith("second"))
    assert uid(after) == uid(before)
