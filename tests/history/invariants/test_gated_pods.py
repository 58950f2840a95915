"""Pods that are queued by themselves, the sets that own such pods, and the slices of elastic jobs."""

import pytest

from harness import jobs
from tests.history.invariants.scene import (
    KUEUE,
    PREBUILT,
    QUEUE,
    Cases,
    admit,
    kueue_object,
    mark,
    owned_by,
    play,
    queue,
    with_metadata,
    withdraw,
    workload,
)

cases = Cases()
GATED = {"schedulingGates": [{"name": f"{KUEUE}/admission"}]}
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def gated(name, **metadata):
    labels = {QUEUE: "q", PREBUILT: "w", f"{KUEUE}/pod-group-name": "w"}
    return with_metadata(jobs.pod(name, spec=GATED), labels=labels, **metadata)


def ungate(client, name):
    client.patch("Pod", name, {"spec": {"schedulingGates": None}})


def set_status(client, name, status):
    client.patch("Pod", name, {"status": status}, subresource="status")


def group(s, *, pods=2, counted=None, quota=4):
    s.hub.create(queue("main", quota))
    s.home.create(workload("w", pods=counted or pods))
    made = [s.hub.create(gated(f"p{index}")) for index in range(pods)]
    owners = [owned_by(each)[0] | {"controller": False} for each in made]
    s.home.patch("Workload", "w", {"metadata": {"ownerReferences": owners}})


def running_group(s, **size):
    group(s, **size)
    admit(s.home, "w", cpu=size.get("counted", 2))
    for each in s.hub.list("Pod"):
        ungate(s.home, each["metadata"]["name"])


@cases.correct
def a_whole_group_starts_on_one_admission(s):
    running_group(s)


@cases.breaks("admitted_before_running", "Pod default/p1 was started on manager with no admitted Workload")
def a_gate_is_taken_off_with_no_admission(s):
    group(s)
    ungate(s.home, "p1")


@cases.breaks("admitted_before_running", "Pod default/late was started on manager with no admitted Workload")
def a_new_member_starts_on_an_admission_that_is_over(s):
    group(s)
    admit(s.home, "w", cpu=2)
    withdraw(s.home, "w")
    s.hub.create(gated("late"))
    ungate(s.home, "late")


@cases.breaks("quota_never_exceeded", "reserved 3 cpu of 2")
def more_pods_start_than_the_workload_counts(s):
    running_group(s, pods=3, counted=2, quota=2)


@cases.breaks("quota_comes_back", "still holds quota")
def a_group_keeps_its_quota_after_every_pod_has_succeeded(s):
    running_group(s)
    for name in ("p0", "p1"):
        set_status(s.hub, name, {"phase": "Succeeded"})


@cases.correct
def a_group_keeps_its_quota_for_a_pod_that_still_runs(s):
    running_group(s)
    set_status(s.hub, "p1", {"phase": "Succeeded"})


@cases.correct
def a_group_keeps_its_quota_for_the_successor_of_a_failed_pod(s):
    running_group(s)
    set_status(s.hub, "p0", {"phase": "Succeeded"})
    set_status(s.hub, "p1", {"phase": "Failed"})


def send(s, name="w"):
    """Admit the Workload through a MultiKueue check, for worker1."""
    if not s.hub.find("AdmissionCheck", "mk"):
        s.hub.create(kueue_object("AdmissionCheck", "mk", controllerName=f"{KUEUE}/multikueue"))
    status = {"admissionChecks": [{"name": "mk", "state": "Ready", "message": ""}], "clusterName": "worker1"}
    s.home.patch("Workload", name, {"status": status}, subresource="status")
    admit(s.home, name)


def dispatched_pod(s):
    group(s, pods=1)
    send(s)
    s.to_one.create(gated("p0"))
    ungate(s.one, "p0")
    set_status(s.one, "p0", READY)


@cases.correct
def a_gated_pod_shows_that_its_copy_runs(s):
    dispatched_pod(s)
    set_status(s.home, "p0", READY)


@cases.breaks("never_runs_on_manager", "Pod default/p0 is dispatched, but runs on the manager too")
def a_dispatched_pod_loses_its_gate_on_the_manager(s):
    dispatched_pod(s)
    ungate(s.home, "p0")


@cases.breaks("mirrors_only_real_statuses", "a status for Pod default/p0 that no worker had")
def a_gated_pod_shows_a_success_that_its_copy_never_had(s):
    dispatched_pod(s)
    set_status(s.home, "p0", {"phase": "Succeeded"})


@cases.breaks("runs_on_one_worker", "Pod default/p0 ran on worker1 and worker2 at once")
def a_pod_starts_on_two_workers(s):
    dispatched_pod(s)
    s.to_two.create(gated("p0"))
    ungate(s.two, "p0")


def ends_and_starts_elsewhere(s):
    set_status(s.one, "p0", {"phase": "Failed"})
    s.home.patch("Workload", "w", {"status": {"clusterName": "worker2"}}, subresource="status")
    s.to_two.create(gated("p0"))
    ungate(s.two, "p0")


@cases.breaks("finished_stays_finished", "Pod default/p0 finished on worker1, then ran on worker2")
def a_pod_that_has_failed_starts_on_another_worker(s):
    dispatched_pod(s)
    ends_and_starts_elsewhere(s)


@cases.correct
def a_pod_that_was_killed_starts_on_another_worker(s):
    dispatched_pod(s)
    s.to_one.patch("Pod", "p0", {"metadata": {"finalizers": ["example.com/keep"]}})
    s.to_one.delete("Pod", "p0")
    ends_and_starts_elsewhere(s)
    s.to_one.patch("Pod", "p0", {"metadata": {"finalizers": None}})


def dispatched_set(s):
    manifest = with_metadata(jobs.statefulset("store"), labels={QUEUE: "q"})
    s.hub.create(queue("main", 4))
    s.home.create(workload("w", owner=(original := s.hub.create(manifest))))
    s.controller(s.hub, "maker").create(gated("store-0", ownerReferences=owned_by(original)))
    send(s)
    s.to_one.create(manifest)
    return manifest


@cases.correct
def a_dispatched_statefulset_has_a_gated_pod_on_the_manager(s):
    dispatched_set(s)


@cases.breaks("never_runs_on_manager", "StatefulSet default/store is dispatched, .* started Pod default/store-0")
def a_dispatched_statefulsets_pod_loses_its_gate_on_the_manager(s):
    dispatched_set(s)
    ungate(s.home, "store-0")


@cases.correct
def the_gate_is_taken_off_the_pod_of_a_statefulset_that_is_being_deleted(s):
    dispatched_set(s)
    s.hub.patch("StatefulSet", "store", {"metadata": {"finalizers": ["example.com/keep"]}})
    s.hub.delete("StatefulSet", "store")
    ungate(s.home, "store-0")


@cases.breaks("runs_on_one_worker", "StatefulSet default/store ran on worker1 and worker2 at once")
def a_statefulset_is_copied_to_two_workers(s):
    s.to_two.create(dispatched_set(s))


@cases.breaks("nothing_orphaned", "StatefulSet default/store was left on worker1")
def a_statefulsets_copy_outlives_its_admission(s):
    dispatched_set(s)
    withdraw(s.home, "w")


@cases.correct
def a_jobs_pod_that_has_only_inherited_the_queues_label(s):
    s.hub.create(queue("main", 4))
    owner = s.hub.create(jobs.job("train"))
    s.home.create(with_metadata(jobs.pod("child"), labels={QUEUE: "q"}, ownerReferences=owned_by(owner)))


def grown(s):
    job = s.hub.create(jobs.job("train", elastic=True, spec={"suspend": True}))
    for name in ("old", "new"):
        s.home.create(workload(name, owner=job))
        send(s, name)
        s.to_one.create(workload(name))
    admit(s.one, "old")
    mark(s.home, "Workload", "old", "Finished", "WorkloadSliceReplaced")


@cases.correct
def a_replaced_slice_runs_on_until_its_successor_is_admitted(s):
    grown(s)


@cases.correct
def a_replaced_slice_that_holds_no_quota_stays_after_the_job(s):
    grown(s)
    mark(s.one, "Workload", "old", "Finished", "WorkloadSliceReplaced")
    withdraw(s.home, "new")
    s.to_one.delete("Workload", "new")


@cases.breaks("nothing_orphaned", "Workload default/old was left on worker1")
def a_replaced_slice_holds_quota_after_the_job_has_left(s):
    grown(s)
    withdraw(s.home, "new")
    s.to_one.delete("Workload", "new")


@cases.breaks("nothing_orphaned", "Workload default/old was left on worker1")
def a_replaced_slice_outlives_its_original(s):
    grown(s)
    s.hub.delete("Workload", "old")


@pytest.mark.parametrize(("story", "expected"), cases.all)
def test_a_dispatcher_of_pods(fleets, story, expected):
    play(fleets, story, expected)
