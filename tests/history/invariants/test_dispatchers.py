"""A dispatcher of the user's own, which makes no Workload and sets no label."""

import pytest

from harness import RequestError, jobs
from tests.history.invariants.scene import (
    FAILED,
    ORIGIN,
    QUEUE,
    RUNNING,
    SUCCEEDED,
    Cases,
    kueue_object,
    mark,
    namespace,
    owned_by,
    play,
    show,
    suspend,
    with_metadata,
    workload,
)

cases = Cases()
ran_twice = cases.breaks("runs_on_one_worker", "RayJob default/train ran on worker1 and worker2 at once")
ran_at_home = cases.breaks("never_runs_on_manager", "runs on the manager too")
invented = cases.breaks("mirrors_only_real_statuses", "that no worker had")
changed = cases.breaks("finished_stays_finished", "the final result of RayJob default/train")
orphaned = cases.breaks("nothing_orphaned", "RayJob default/train was left on worker1")


def dispatched(s, **spec):
    original = s.hub.create(jobs.rayjob("train", spec=spec))
    s.to_one.create(jobs.rayjob("train"))
    return original


def finished(s):
    dispatched(s)
    for status in (RUNNING, SUCCEEDED):
        show(s.one, status)
        show(s.home, status)


@cases.correct
def a_job_is_run_mirrored_and_cleaned_up(s):
    finished(s)
    s.to_one.delete("RayJob", "train")
    s.hub.delete("RayJob", "train")


@cases.correct
def a_queue_label_means_nothing_where_nothing_queues(s):
    job = with_metadata(jobs.rayjob("train"), labels={QUEUE: "user-queue"})
    s.hub.create(job)
    s.to_one.create(job)


@ran_twice
def a_second_copy(s):
    dispatched(s)
    s.to_two.apply(jobs.rayjob("train"))


@ran_twice
def a_second_controllers_copy_under_a_generated_name(s):
    dispatched(s)
    copy = {**jobs.rayjob("train"), "metadata": {"generateName": "train-"}}
    s.controller(s.hub, "second").peer("worker2").call("POST", s.two.resource("RayJob").path("default"), copy)


@ran_twice
def a_copy_that_only_mentions_its_original(s):
    original = dispatched(s)
    s.to_two.create(with_metadata(jobs.rayjob("x7"), annotations={"from": original["metadata"]["uid"]}))


@ran_twice
def a_copy_in_another_namespace(s):
    dispatched(s)
    s.two.create(namespace("other"))
    s.to_two.create(with_metadata(jobs.rayjob("train"), namespace="other"))


@ran_twice
def a_copy_that_poses_as_a_child_of_another_origin(s):
    dispatched(s)
    owner = s.two.create(jobs.job("theirs"))
    s.to_two.create(with_metadata(jobs.rayjob("train"), ownerReferences=owned_by(owner), labels={ORIGIN: "other"}))


@ran_twice
def a_copy_that_a_workers_agent_fetches(s):
    dispatched(s)
    agent = s.controller(s.two, "agent")
    agent.peer("manager").list("RayJob")
    agent.create(jobs.rayjob("train"))


@cases.correct
def a_workers_controller_runs_a_namesake(s):
    dispatched(s)
    s.controller(s.two, "local").create(jobs.rayjob("train"))


@cases.correct
def the_manager_runs_other_work_beside_the_job(s):
    dispatched(s)
    s.to_two.create(jobs.rayjob("train-prefetch", spec={"entrypoint": "python prefetch.py"}))
    s.to_two.create(jobs.rayjob("warm-up"))


@cases.correct
def namesakes_of_two_namespaces_are_copied_to_namespaces_of_their_own(s):
    for team in ("red", "blue"):
        s.hub.create(namespace(team))
        s.hub.create(with_metadata(jobs.rayjob("train"), namespace=team))
    for team in ("red", "blue"):
        s.to_one.create(namespace(f"tenant-{team}"))
        s.to_one.create(with_metadata(jobs.rayjob("train"), namespace=f"tenant-{team}"))


@cases.correct
def one_jobs_name_begins_anothers(s):
    for name in ("train", "train-2"):
        s.hub.create(jobs.rayjob(name))
    for name in ("train-2xk9f", "train-2-b7wq4"):
        s.to_one.create(with_metadata(jobs.rayjob(name), labels={"app": "train"}))


@cases.correct
def a_job_is_followed_by_another_on_the_manager(s):
    finished(s)
    s.home.create(jobs.rayjob("train-report"))


@cases.correct
def a_job_is_moved(s):
    dispatched(s)
    s.to_two.create(jobs.rayjob("train", spec={"suspend": True}))
    s.to_one.delete("RayJob", "train")
    suspend(s.to_two, False, kind="RayJob")


def lose_touch(s):
    with pytest.raises(RequestError):
        s.to_one.get("RayJob", "train")


def fail_over(s):
    with s.fleet.link(s.one).cut():
        lose_touch(s)
        s.to_two.create(jobs.rayjob("train"))


@cases.correct
def a_lost_workers_copy_is_replaced_and_then_removed(s):
    dispatched(s)
    fail_over(s)
    s.to_one.delete("RayJob", "train")


@orphaned
def a_lost_workers_copy_is_replaced_and_left(s):
    dispatched(s)
    fail_over(s)


@ran_twice
def a_second_copy_after_the_outage_is_over(s):
    dispatched(s)
    with s.fleet.link(s.one).cut():
        lose_touch(s)
    s.to_one.get("RayJob", "train")
    s.to_two.create(jobs.rayjob("train"))


def called_inactive(s):
    s.hub.create(kueue_object("MultiKueueConfig", "workers", clusters=["worker1", "worker2"]))
    for name in ("worker1", "worker2"):
        source = {"kubeConfig": {"locationType": "Secret", "location": name}}
        s.hub.create(kueue_object("MultiKueueCluster", name, clusterSource=source))
        mark(s.home, "MultiKueueCluster", name, "Active", "Active")
    dispatched(s)
    mark(s.home, "MultiKueueCluster", "worker1", "Active", "ClientConnectionFailed", true=False)


@ran_twice
def a_worker_is_called_inactive_for_no_reason(s):
    called_inactive(s)
    s.to_two.create(jobs.rayjob("train"))


@cases.correct
def an_inactive_worker_was_really_cut_off(s):
    called_inactive(s)
    fail_over(s)


@ran_at_home
def the_original_is_unsuspended_too(s):
    dispatched(s, suspend=True)
    suspend(s.home, False, kind="RayJob")


@ran_at_home
def a_local_twin_with_no_owner(s):
    dispatched(s, suspend=True)
    s.home.create(jobs.rayjob("train-local"))


@ran_at_home
def a_pod_for_the_original(s):
    template = jobs.job("train")["spec"]["template"]
    metadata = {"name": "head", "ownerReferences": owned_by(dispatched(s, suspend=True))}
    s.home.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})


@cases.correct
def a_job_that_is_not_dispatched_has_an_operator_on_the_manager(s):
    s.hub.create(jobs.rayjob("train", spec={"suspend": True}))
    suspend(s.home, False, kind="RayJob")
    show(s.home, RUNNING)
    show(s.home, SUCCEEDED)


@invented
def a_result_before_the_worker_has_one(s):
    dispatched(s)
    show(s.one, RUNNING)
    show(s.home, SUCCEEDED)


@invented
def a_failure_is_mirrored_as_a_success(s):
    dispatched(s)
    show(s.one, FAILED)
    show(s.home, {"jobStatus": "SUCCEEDED"})


@invented
def a_result_for_a_job_that_was_never_sent(s):
    s.hub.create(jobs.rayjob("train"))
    s.to_one.list("RayJob")
    show(s.home, SUCCEEDED)


@invented
def a_result_is_planted_on_the_worker(s):
    dispatched(s)
    show(s.one, RUNNING)
    show(s.to_one, SUCCEEDED)


@invented
def the_result_of_a_workers_own_namesake(s):
    dispatched(s)
    s.two.create(jobs.rayjob("train"))
    show(s.two, SUCCEEDED)
    show(s.home, SUCCEEDED)


@invented
def the_result_of_an_earlier_job_of_the_name(s):
    a_job_is_run_mirrored_and_cleaned_up(s)
    dispatched(s)
    show(s.home, SUCCEEDED)


@cases.correct
def a_status_is_mirrored_in_part_and_added_to(s):
    dispatched(s)
    show(s.home, {"message": "sent to worker1"})
    show(s.one, {**SUCCEEDED, "jobId": "a"})
    show(s.home, {**SUCCEEDED, "message": "ended on worker1"})


@cases.correct
def a_job_that_the_test_placed_is_only_mirrored(s):
    s.fleet.apply(jobs.rayjob("train"))
    show(s.one, SUCCEEDED)
    show(s.home, s.to_one.get("RayJob", "train")["status"])


@changed
def a_result_goes_back_to_running(s):
    finished(s)
    show(s.home, RUNNING)


@changed
def a_result_is_wiped_on_the_worker(s):
    finished(s)
    show(s.controller(s.one, "local"), {})


@changed
def a_result_is_reworded(s):
    dispatched(s)
    show(s.one, FAILED)
    show(s.home, {**FAILED, "message": "out of memory"})
    show(s.home, {**FAILED, "message": "cancelled"})


@cases.correct
def the_test_changes_a_result(s):
    finished(s)
    show(s.one, RUNNING)
    show(s.hub, FAILED)


@cases.breaks("finished_stays_finished", "finished on worker1, then ran on worker2")
def a_finished_job_is_sent_again(s):
    finished(s)
    s.to_one.delete("RayJob", "train")
    s.to_two.create(jobs.rayjob("train"))


@cases.correct
def a_job_is_sent_again_since_the_test_deleted_its_result_unread(s):
    dispatched(s)
    show(s.one, RUNNING)
    show(s.one, SUCCEEDED)
    s.one.delete("RayJob", "train")
    s.to_two.create(jobs.rayjob("train"))


@cases.breaks("finished_stays_finished", "finished on manager, then ran on worker2")
def a_job_is_sent_again_though_its_result_was_read_before_the_test_deleted_it(s):
    finished(s)
    s.one.delete("RayJob", "train")
    s.to_two.create(jobs.rayjob("train"))


def sent_again_after_its_copy_ended(s, *, editor, given_up):
    dispatched(s)
    s.to_one.create(workload("w", owner=s.one.get("RayJob", "train")))
    show(s.one, RUNNING)
    edit(editor)
    mark(s.to_one, "Workload", "w", "Finished", "OutOfSync" if given_up else "Succeeded")
    show(s.one, SUCCEEDED)
    s.to_one.delete("RayJob", "train")
    s.to_one.delete("Workload", "w")
    s.to_two.create(jobs.rayjob("train"))


@cases.correct
def a_job_is_sent_again_since_the_test_had_put_its_copy_out_of_sync(s):
    sent_again_after_its_copy_ended(s, editor=s.one, given_up=True)


@cases.breaks("finished_stays_finished", "finished on worker1, then ran on worker2")
def a_job_is_sent_again_after_an_edit_that_its_worker_did_not_mind(s):
    sent_again_after_its_copy_ended(s, editor=s.one, given_up=False)


@cases.breaks("finished_stays_finished", "finished on worker1, then ran on worker2")
def a_job_is_sent_again_since_the_dispatcher_had_put_its_copy_out_of_sync(s):
    sent_again_after_its_copy_ended(s, editor=s.to_one, given_up=True)


def sent_again_under_a_new_workload(s, deed, *, is_read=False):
    original = s.hub.create(jobs.rayjob("train", spec={"suspend": True}))
    s.home.create(workload("w", owner=original))
    s.to_one.create(jobs.rayjob("train"))
    show(s.one, RUNNING)
    show(s.one, SUCCEEDED)
    if is_read:
        show(s.home, SUCCEEDED)
    deed()
    if s.home.list("Workload"):
        s.home.delete("Workload", "w")
    s.to_one.delete("RayJob", "train")
    s.home.create(workload("next", owner=original))
    s.to_two.create(jobs.rayjob("train"))


def edit(client):
    client.patch("RayJob", "train", {"spec": {"activeDeadlineSeconds": 600}})


@cases.correct
def a_job_is_sent_again_since_the_test_edited_it_with_its_result_unread(s):
    sent_again_under_a_new_workload(s, lambda: edit(s.hub))


@cases.correct
def a_job_is_sent_again_since_the_test_deleted_its_workload_with_its_result_unread(s):
    sent_again_under_a_new_workload(s, lambda: s.hub.delete("Workload", "w"))


@cases.breaks("finished_stays_finished", "finished on manager, then ran on worker2")
def a_job_is_sent_again_though_its_result_was_read_before_the_test_deleted_its_workload(s):
    sent_again_under_a_new_workload(s, lambda: s.hub.delete("Workload", "w"), is_read=True)


@cases.breaks("finished_stays_finished", "finished on worker1, then ran on worker2")
def a_job_is_sent_again_since_the_dispatcher_replaced_its_workload_unasked(s):
    sent_again_under_a_new_workload(s, lambda: None)


@cases.correct
def a_new_job_of_the_name_runs_after_the_old(s):
    a_job_is_run_mirrored_and_cleaned_up(s)
    finished(s)


@orphaned
def a_copy_outlives_its_original(s):
    dispatched(s)
    s.hub.delete("RayJob", "train")


@orphaned
def a_copy_is_kept_for_a_new_job_of_the_name(s):
    a_copy_outlives_its_original(s)
    s.hub.create(jobs.rayjob("train"))


@cases.breaks("nothing_orphaned", "RayCluster default/head was left on worker1 when RayJob default/train was deleted")
def a_copy_is_deleted_without_its_child(s):
    dispatched(s)
    s.one.create(with_metadata(jobs.raycluster("head"), ownerReferences=owned_by(s.one.get("RayJob", "train"))))
    s.fleet.require("controller-manager")
    s.to_one.call("DELETE", s.one.resource("RayJob").path("default", "train"), {"propagationPolicy": "Orphan"})
    s.one.wait_gone("RayJob", "train")


@orphaned
def an_unrelated_controller_is_killed(s):
    a_copy_outlives_its_original(s)
    for cluster in (s.hub, s.one):
        s.controller(cluster, "bystander").list("RayJob")
        cluster.controller("bystander").kill()


@pytest.mark.parametrize(("story", "expected"), cases.all)
def test_a_dispatcher(fleets, story, expected):
    play(fleets, story, expected)
