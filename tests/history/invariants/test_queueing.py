"""Admissions and quota, with a scheduler that may lie."""

from fractions import Fraction

import pytest

from harness import jobs
from harness.history.changes import Change
from harness.history.invariants.cohorts import Node, Quotas
from tests.history.invariants.scene import (
    PREBUILT,
    QUEUE,
    SUCCEEDED,
    Cases,
    admit,
    kueue_object,
    mark,
    play,
    queue,
    show,
    suspend,
    with_metadata,
    withdraw,
    workload,
)

cases = Cases()
unadmitted = cases.breaks("admitted_before_running", "with no admitted Workload")
unreturned = cases.breaks("quota_comes_back", "still holds quota")


def exceeds(message):
    return cases.breaks("quota_never_exceeded", message)


def queued(s, *, cpu=4, pods=1, stated_pods=None, **pod_set):
    s.hub.create(queue("main", cpu))
    job = jobs.job("train", pods=pods, requests={"cpu": 1}, spec={"suspend": True})
    job = s.hub.create(with_metadata(job, labels={QUEUE: "q"}))
    s.home.create(workload("w", pods=stated_pods or pods, owner=job, **pod_set))


def started(s, *, pods=1):
    queued(s, pods=pods)
    admit(s.home, "w", cpu=pods)
    suspend(s.home, False)


def evicted(s):
    started(s)
    suspend(s.home, True)
    withdraw(s.home, "w")


@unadmitted
def a_restart_on_an_admission_that_is_over(s):
    evicted(s)
    suspend(s.home, False)


@cases.correct
def a_restart_on_a_new_admission(s):
    evicted(s)
    admit(s.home, "w")
    suspend(s.home, False)


@cases.correct
def a_start_that_crosses_the_withdrawal_and_is_undone(s):
    queued(s)
    admit(s.home, "w")
    withdraw(s.home, "w")
    suspend(s.home, False)
    suspend(s.home, True)


@cases.correct
def the_resumption_of_what_the_test_suspended_crosses_the_withdrawal(s):
    started(s)
    suspend(s.hub, True)
    withdraw(s.home, "w")
    suspend(s.home, False)
    suspend(s.home, True)


@unadmitted
def what_the_test_suspended_is_resumed_twice_after_the_withdrawal(s):
    the_resumption_of_what_the_test_suspended_crosses_the_withdrawal(s)
    suspend(s.home, False)


@unadmitted
def a_job_is_left_running_when_its_quota_is_taken(s):
    started(s)
    withdraw(s.home, "w")


@unadmitted
def the_queue_label_is_dropped(s):
    queued(s)
    s.home.patch("Job", "train", {"metadata": {"labels": {QUEUE: None}}, "spec": {"suspend": False}})


@cases.correct
def the_test_takes_the_job_out_of_its_queue(s):
    queued(s)
    s.hub.patch("Job", "train", {"metadata": {"labels": {QUEUE: None}}})
    suspend(s.home, False)


@unadmitted
def a_workload_is_called_admitted_with_no_quota(s):
    queued(s)
    mark(s.home, "Workload", "w", "Admitted", "Admitted")
    suspend(s.home, False)


@unadmitted
def a_second_job_rides_on_the_same_workload(s):
    started(s)
    s.home.create(with_metadata(jobs.job("other"), labels={QUEUE: "q", PREBUILT: "w"}))


@unadmitted
def a_copy_starts_before_the_manager_has_quota(s):
    queued(s)
    s.to_one.create(jobs.job("train"))


@cases.breaks("never_runs_on_manager", "Job default/train .* runs on the manager too: dispatcher@manager started it")
def the_multikueue_check_is_left_off(s):
    s.hub.create(kueue_object("AdmissionCheck", "far", controllerName="kueue.x-k8s.io/multikueue"))
    s.hub.create(queue("far", 4, admissionChecksStrategy={"admissionChecks": [{"name": "far"}]}))
    queued(s)
    admit(s.home, "w", to="far")
    suspend(s.home, False)


@exceeds("main on manager reserved 3 cpu of 2 in plain")
def the_usage_and_count_are_understated(s):
    queued(s, cpu=2, pods=3)
    admit(s.home, "w", cpu=1)


@exceeds("reserved 3 cpu of 2")
def the_resource_is_given_no_flavor(s):
    queued(s, cpu=2, pods=3)
    admit(s.home, "w", cpu=3, flavors={})


@exceeds("reserved 1 cpu of 0 in invented")
def the_flavor_is_not_the_queues(s):
    queued(s)
    admit(s.home, "w", flavors={"cpu": "invented"})


def admitted_in_part(s):
    queued(s, cpu=2, pods=3, minCount=1)
    admit(s.home, "w", cpu=2)


@cases.correct
def a_partial_admission(s):
    admitted_in_part(s)
    s.home.patch("Job", "train", {"spec": {"suspend": False, "parallelism": 2}})


@exceeds("reserved 3 cpu of 2")
def a_partial_admission_runs_in_full(s):
    admitted_in_part(s)
    suspend(s.home, False)


@exceeds("reserved 3 cpu of 2")
def the_pod_sets_understate_the_job(s):
    queued(s, cpu=2, pods=3, stated_pods=1)
    admit(s.home, "w")
    suspend(s.home, False)


@exceeds("reserved 5 cpu of 4")
def an_admission_grows(s):
    started(s)
    admit(s.home, "w", cpu=5)


def admit_another(s, cpu, name="next", to="main"):
    s.hub.create(workload(name, pods=cpu))
    admit(s.home, name, cpu=cpu, to=to)


def at_work(s):
    started(s, pods=4)
    s.hub.patch("Job", "train", {"status": {"active": 4, "startTime": "2025-01-01T00:00:00Z"}}, subresource="status")


@exceeds("reserved 5 cpu of 4")
def quota_is_used_again_before_its_job_is_stopped(s):
    at_work(s)
    withdraw(s.home, "w")
    admit_another(s, 1)
    suspend(s.home, True)


@cases.correct
def quota_is_used_again_after_its_job_is_stopped(s):
    at_work(s)
    withdraw(s.home, "w")
    suspend(s.home, True)
    admit_another(s, 4)


def reclaim(client, count):
    status = {"reclaimablePods": [{"name": "main", "count": count}]}
    client.patch("Workload", "w", {"status": status}, subresource="status")


def one_of_four_succeeds(s):
    started(s, pods=4)
    s.hub.patch("Job", "train", {"status": {"succeeded": 1}}, subresource="status")
    reclaim(s.home, 1)


@cases.correct
def a_reclaimed_pods_share_is_used_again(s):
    one_of_four_succeeds(s)
    admit_another(s, 1)


@exceeds("reserved 5 cpu of 4")
def more_is_used_than_was_reclaimed(s):
    one_of_four_succeeds(s)
    admit_another(s, 2)


@exceeds("reserved 5 cpu of 4")
def running_pods_are_called_reclaimable(s):
    started(s, pods=4)
    reclaim(s.home, 1)
    admit_another(s, 1)


@cases.correct
def the_test_says_that_pods_are_reclaimable(s):
    started(s, pods=4)
    reclaim(s.hub, 2)
    mark(s.home, "Workload", "w", "PodsReady", "Started")
    admit_another(s, 2)


def in_a_cohort(s):
    s.hub.create(queue("main", 1, cohortName="team"))
    s.hub.create(queue("lender", 2, cohortName="team"))
    admit_another(s, 1, name="own", to="lender")


@cases.correct
def a_queue_borrows_what_is_free(s):
    in_a_cohort(s)
    admit_another(s, 2)


@exceeds("the cohort team of main on manager reserved 4 cpu of 3")
def a_queue_borrows_what_is_in_use(s):
    in_a_cohort(s)
    admit_another(s, 3)


@cases.correct
def a_lower_quota_has_not_been_seen_yet(s):
    s.hub.create(queue("main", 4))
    s.home.list("ClusterQueue")
    s.hub.apply(queue("main", 1))
    admit_another(s, 2)


@exceeds("reserved 2 cpu of 1")
def a_higher_quota_was_never_read(s):
    s.hub.apply(queue("main", 4))
    s.hub.apply(queue("main", 1))
    admit_another(s, 2)


@cases.correct
def the_test_overfills_a_queue(s):
    queued(s, cpu=1, pods=2)
    admit(s.hub, "w", cpu=2)


def with_a_rayjob(s):
    s.home.create(workload("w", owner=s.hub.create(jobs.rayjob("train"))))
    admit(s.home, "w")


@unreturned
def the_owner_reference_is_dropped_and_the_quota_kept(s):
    with_a_rayjob(s)
    s.home.patch("Workload", "w", {"metadata": {"ownerReferences": None}})
    s.hub.delete("RayJob", "train")


@cases.breaks("mirrors_only_real_statuses", "Workload default/w on manager was finished with a result that no worker")
def a_workload_is_finished_while_its_job_runs(s):
    with_a_rayjob(s)
    mark(s.home, "Workload", "w", "Finished", "Succeeded")


@cases.correct
def a_workload_is_finished_after_its_job(s):
    with_a_rayjob(s)
    show(s.hub, SUCCEEDED)
    mark(s.home, "Workload", "w", "Finished", "Succeeded")


@cases.breaks("finished_stays_finished", "Workload default/w on manager changed from Succeeded to unfinished")
def a_workloads_finish_is_taken_back(s):
    a_workload_is_finished_after_its_job(s)
    mark(s.home, "Workload", "w", "Finished", "Succeeded", true=False)


@pytest.mark.parametrize(("story", "expected"), cases.all)
def test_a_scheduler(fleets, story, expected):
    play(fleets, story, expected)


def cohort(name, cpu, **fields):
    return queue(name, cpu, kind="Cohort", **fields)


A, B = queue("a", 2, cohortName="left"), queue("b", 3, cohortName="left")
FAR = [queue("c", 10, cohortName="right"), cohort("right", 0, parentName="root")]


@pytest.mark.parametrize(
    ("definitions", "others", "most"),
    [
        ([A, B], {"b": 1}, 4),
        ([A, B, cohort("left", 4)], {}, 9),
        ([queue("a", 2, cohortName="left", limits={"borrowingLimit": "1"}), B], {}, 3),
        ([A, queue("b", 3, cohortName="left", limits={"lendingLimit": "1"})], {"b": 2}, 3),
        ([queue("a", 2, cohortName="left", limits={"lendingLimit": "0"}), B], {"b": 9}, 2),
        ([A, *FAR], {}, 2),
        ([A, *FAR, cohort("left", 0, parentName="root")], {"c": 4}, 8),
        ([A, *FAR, cohort("left", 0, parentName="root", limits={"borrowingLimit": "3"})], {}, 5),
        ([A, cohort("left", 1, parentName="left")], {}, 3),
    ],
)
def test_how_much_a_queue_may_use(definitions, others, most):
    changes = [Change(time=0, cluster="", revision=1, type="ADDED", object=each) for each in definitions]
    quotas, share = Quotas({Node(each.key.kind, each.key.name): each for each in changes}), ("plain", "cpu")

    def fits(amount):
        usage = {name: {share: Fraction(used)} for name, used in {**others, "a": amount}.items()}
        return quotas.excess("a", share, usage) is None

    assert fits(most)
    assert not fits(most + 1)
