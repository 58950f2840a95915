"""Plain pods and pod groups. On the manager they keep Kueue's gate, and only show what their copies do."""

import pytest

from harness import condition, dig, is_true, jobs

from ..support import check, pod_sets
from .journeys import give_room_on, is_gated, submit_with_no_room, wait_until_succeeded_and_cleared

pytestmark = [pytest.mark.needs_kueue("queueing by pods"), pytest.mark.fleet(kinds=["Pod"], pods=True)]


def test_a_pod_that_runs_on_a_worker_shows_as_scheduled_though_it_is_gated(fleet):
    job = fleet.submit(jobs.pod("solo"))

    worker = job.wait_running()

    local, copy = job.on(fleet.manager), job.on(worker)
    assert is_gated(local)
    assert (local["status"]["phase"], is_true(local, "PodScheduled")) == ("Running", True)
    assert (dig(local, "spec.nodeName"), bool(dig(copy, "spec.nodeName"))) == (None, True)
    job.delete()
    job.wait_withdrawn()
    fleet.manager.wait_gone("Pod", "solo")


def test_a_pod_ends_on_the_manager_with_the_conditions_of_its_copy(fleet):
    job = submit_with_no_room(fleet, jobs.pod("solo"))
    give_room_on(fleet, job, fleet.workers[0])

    job.succeed()

    local, _ = wait_until_succeeded_and_cleared(job)
    last = fleet.history.changes("Pod", "solo", cluster=fleet.workers[0])[-1].object
    assert is_gated(local)
    assert local["status"]["phase"] == "Succeeded"
    assert local["status"]["conditions"] == last["status"]["conditions"]
    assert (condition(local, "Ready")["reason"], is_true(local, "PodScheduled")) == ("PodCompleted", True)


def test_a_pod_group_shares_one_workload_and_one_worker_and_ends_together(fleet):
    job = submit_with_no_room(fleet, jobs.pod_group("team", pods=3))
    assert list(pod_sets(job.workload).values()) == [3]
    give_room_on(fleet, job, chosen := fleet.workers[1])
    assert len(job.pods(chosen)) == 3

    job.succeed()

    _, message = wait_until_succeeded_and_cleared(job)
    assert message == "Pods succeeded: 3/3."
    assert [(each["status"]["phase"], is_gated(each)) for each in job.pods()] == [("Succeeded", True)] * 3
    assert len(job.workloads) == 1


def test_a_pod_group_keeps_running_until_its_last_pod_has_ended(fleet):
    job = fleet.submit(jobs.pod_group("team", pods=2))
    worker = job.wait_running()

    worker.end_pod("team-0")

    fleet.manager.wait("Pod", "team-0", lambda pod: pod["status"]["phase"] == "Succeeded")
    assert job.wait_running() is worker
    job.fail()
    job.wait_finished()
    assert [each["status"]["phase"] for each in job.pods(fleet.manager)] == ["Succeeded", "Failed"]
    fleet.eventually(lambda: not any(each.reserved() for each in fleet.clusters))


def test_a_pod_group_is_offered_only_once_both_other_checks_are_ready(fleet):
    checks = [fleet.manager.add_check(name) for name in ("budget", "licence")]
    job = submit_with_no_room(fleet, jobs.pod_group("team", pods=3))
    names = ("multikueue", "budget", "licence")
    fleet.eventually(lambda: [check(job.workload, name).get("state") for name in names] == ["Pending"] * 3)

    for each in checks:
        fleet.consistently(lambda: not any(map(job.workload_on, fleet.workers)), what="no worker is offered the group")
        each.decide(job, "Ready")

    give_room_on(fleet, job, fleet.workers[0])
    job.succeed()
    assert wait_until_succeeded_and_cleared(job)[1] == "Pods succeeded: 3/3."
