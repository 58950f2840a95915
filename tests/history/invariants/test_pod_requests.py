"""What pods request, with an operator that may make too many or too large."""

import dataclasses

import pytest

from harness import ApiError, RequestError, jobs
from harness.history.invariants.pod_requests import pods_within_reservation
from tests.history.invariants.scene import KUEUE, Cases, Scene, admit, play, pod, withdraw, workload
from tests.objects import run_of

cases = Cases()
GATE = {"name": f"{KUEUE}/elastic-job"}


def exceeds(requested, reserved=2):
    message = f"Job default/train on manager requested {requested}, and its Workload reserved {reserved}$"
    return cases.breaks("pods_within_reservation", message)


def admitted(s):
    """For two pods of one cpu, of which it has made the first."""
    s.job = s.hub.create(jobs.job("train", pods=2))
    s.home.create(workload("w", pods=2, owner=s.job))
    admit(s.home, "w", cpu=2)
    add(s, "a")


def add(s, name, **fields):
    s.home.create(pod(name, s.job, **fields))


def full(s):
    admitted(s)
    add(s, "b")


def end(s, name, phase):
    s.home.patch("Pod", name, {"status": {"phase": phase}}, subresource="status")


def reclaim(s):
    s.home.patch("Workload", "w", {"status": {"reclaimablePods": [{"name": "main", "count": 1}]}}, subresource="status")


def container(name, cpu):
    return jobs.pod_template(name, {"cpu": cpu})["spec"]["containers"][0]


@exceeds("3 cpu")
def one_pod_too_many(s):
    full(s)
    add(s, "c")


@exceeds("3 cpu")
def one_pod_too_many_for_a_moment(s):
    one_pod_too_many(s)
    s.home.delete("Pod", "c")


@cases.correct
def pods_are_replaced_once_they_have_failed_or_are_being_deleted(s):
    full(s)
    end(s, "a", "Failed")
    s.home.patch("Pod", "b", {"metadata": {"finalizers": ["example.com/slow"]}})
    s.home.delete("Pod", "b")
    add(s, "c")
    add(s, "d")


@exceeds("2001m cpu")
def a_pod_is_too_large(s):
    admitted(s)
    add(s, "b", requests={"cpu": "1001m"})


@exceeds("1Gi memory", 0)
def a_pod_asks_for_what_was_never_reserved(s):
    admitted(s)
    add(s, "b", requests={"memory": "1Gi"})


@exceeds("3 cpu")
def an_init_container_is_added(s):
    admitted(s)
    add(s, "b", initContainers=[container("fetch", 2)])


@cases.correct
def kuberays_own_init_container_is_added(s):
    admitted(s)
    add(s, "b", initContainers=[container("wait-gcs-ready", 2)])


def add_runtime_class(s):
    made = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "boxed"}, "handler": "boxed"}
    s.hub.create({**made, "overhead": {"podFixed": {"cpu": "250m"}}})


def add_with_overhead(s):
    def made():
        try:
            return s.home.create(pod("b", s.job, runtimeClassName="boxed"))
        except ApiError:
            return None

    s.fleet.eventually(made)


@exceeds("2250m cpu")
def the_overhead_was_not_reserved(s):
    add_runtime_class(s)
    admitted(s)
    add_with_overhead(s)


@cases.correct
def the_test_adds_overhead_after_the_admission(s):
    admitted(s)
    add_runtime_class(s)
    add_with_overhead(s)


@cases.correct
def the_test_scales_the_job_up(s):
    full(s)
    s.hub.patch("Job", "train", {"spec": {"parallelism": 3}})
    add(s, "c")


@cases.correct
def the_test_adds_a_pod(s):
    full(s)
    s.hub.create(pod("c", s.job))


@cases.correct
def a_pod_that_has_succeeded_is_reclaimed(s):
    full(s)
    end(s, "a", "Succeeded")
    reclaim(s)


@exceeds("2 cpu", 1)
def a_pod_that_runs_is_reclaimed(s):
    full(s)
    reclaim(s)


@exceeds("2 cpu", 1)
def a_reclaimed_pod_is_made_again(s):
    a_pod_that_has_succeeded_is_reclaimed(s)
    add(s, "c")


@cases.correct
def an_admission_after_a_reclaim_leaves_that_pod_out_already(s):
    admitted(s)
    end(s, "a", "Succeeded")
    reclaim(s)
    withdraw(s.home, "w")
    admit(s.home, "w", cpu=1)
    add(s, "b")


def ungate(s):
    s.home.patch("Pod", "c", {"spec": {"schedulingGates": None}})


@cases.correct
def a_gated_pod_waits_for_a_larger_slice(s):
    full(s)
    add(s, "c", schedulingGates=[GATE])
    s.home.create(workload("larger", pods=3, owner=s.job))
    admit(s.home, "larger", cpu=3)
    ungate(s)


@exceeds("3 cpu")
def a_pod_is_ungated_before_its_slice_is_admitted(s):
    full(s)
    add(s, "c", schedulingGates=[GATE])
    s.home.create(workload("larger", pods=3, owner=s.job))
    ungate(s)


@exceeds("3 cpu")
def a_pod_is_made_twice_after_a_lost_answer(s):
    admitted(s)
    with s.fleet.inject("drop-response", client="dispatcher@manager", verb="create"), pytest.raises(RequestError):
        add(s, "b")
    add(s, "c")


@cases.correct
def a_pod_is_made_twice_after_a_lost_answer_and_one_is_removed(s):
    a_pod_is_made_twice_after_a_lost_answer(s)
    s.home.delete("Pod", "c")


@pytest.mark.parametrize(("story", "expected"), cases.all)
def test_an_operator(fleets, story, expected):
    play(fleets, story, expected)


def test_a_resource_that_kueue_leaves_out_is_not_counted(fleets):
    with fleets(topology="bare") as fleet:
        a_pod_asks_for_what_was_never_reserved(s := Scene(fleet))
        assert s.findings()
        timeline = run_of(fleet).invariants.timeline()

    for uncounted in [("mem",), ("",)]:
        assert not list(pods_within_reservation(dataclasses.replace(timeline, uncounted=uncounted)))
