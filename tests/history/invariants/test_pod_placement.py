"""Where pods are, and until when, with an operator and a scheduler that may be faulty."""

import pytest

from harness import FleetError, RequestError, Webhook, jobs
from tests.history.invariants.scene import (
    KUEUE,
    Cases,
    Puppet,
    Scene,
    admit,
    kueue_object,
    mark,
    node,
    owned_by,
    play,
    pod,
    suspend,
    with_metadata,
    withdraw,
    workload,
)
from tests.objects import judge, run_of

cases = Cases()
on_two_workers = cases.breaks("pods_on_one_worker", "Job default/train had pods on worker1 and worker2 at once")
misplaced = cases.breaks("pods_on_assigned_flavor", "landed on cheap, which lacks pool=fast of the flavor plain")


def outlives(deed):
    return cases.breaks("no_pod_outlives_eviction", f"still has pods on worker1, though its Workload was {deed}")


def dispatched(s, **metadata):
    """Gives the operator that has made the copy's one pod."""
    s.original = s.hub.create(jobs.job("train", spec={"suspend": True}))
    operator = s.controller(s.one, "operator")
    operator.create(with_metadata(pod("a", s.to_one.create(jobs.job("train"))), **metadata))
    return operator


def start_on_worker2(s):
    s.controller(s.two, "operator").create(pod("b", s.to_two.create(jobs.job("train"))))


def end(client, name="a"):
    client.patch("Pod", name, {"status": {"phase": "Failed"}}, subresource="status")


def delete_but_not_its_pods(s, client):
    client.call("DELETE", s.one.resource("Job").path("default", "train"), {"propagationPolicy": "Orphan"})
    s.one.wait_gone("Job", "train")


@cases.breaks("never_runs_on_manager", "runs on the manager too: dispatcher@manager started Pod default/local")
def a_pod_on_the_manager(s):
    dispatched(s)
    s.home.create(pod("local", s.original))


@on_two_workers
def a_job_moves_before_its_pods_have_stopped(s):
    dispatched(s)
    suspend(s.to_one, True)
    start_on_worker2(s)


@cases.correct
def a_job_moves_once_its_pod_has_ended(s):
    operator = dispatched(s)
    suspend(s.to_one, True)
    end(operator)
    start_on_worker2(s)


@cases.correct
def a_job_moves_while_its_pod_is_being_deleted(s):
    operator = dispatched(s, finalizers=["example.com/slow"])
    suspend(s.to_one, True)
    operator.delete("Pod", "a")
    start_on_worker2(s)


@cases.correct
def a_job_moves_before_the_garbage_collector_has_come(s):
    operator = dispatched(s)
    keeper = s.one.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "keeper"}})
    owners = [*owned_by(s.one.get("Job", "train")), {**owned_by(keeper)[0], "controller": False}]
    operator.patch("Pod", "a", {"metadata": {"ownerReferences": owners}})
    s.to_one.delete("Job", "train")
    start_on_worker2(s)


@on_two_workers
def a_copy_is_deleted_without_its_pods(s):
    s.fleet.require("controller-manager")
    dispatched(s)
    delete_but_not_its_pods(s, s.to_one)
    start_on_worker2(s)


@cases.correct
def the_test_deletes_a_copy_without_its_pods(s):
    s.fleet.require("controller-manager")
    dispatched(s)
    delete_but_not_its_pods(s, s.one)
    start_on_worker2(s)


@cases.correct
def a_lost_worker_keeps_its_pods_until_it_is_back(s):
    dispatched(s)
    with s.fleet.link(s.one).cut():
        with pytest.raises(RequestError):
            s.to_one.get("Job", "train")
        start_on_worker2(s)
    s.to_one.delete("Job", "train")


def admitted(s):
    """Gives worker1's controller, and the copy. Its flavor asks for the node `dear`."""
    s.original = s.hub.create(jobs.job("train", spec={"suspend": True}))
    s.one.create(kueue_object("ResourceFlavor", "plain"))
    s.one.patch("ResourceFlavor", "plain", {"spec": {"nodeLabels": {"pool": "fast"}}})
    s.one.create(node("dear", pool="fast"))
    s.one.create(node("cheap", pool="slow"))
    local, copy = s.controller(s.one, "local"), s.to_one.create(jobs.job("train"))
    local.create(workload("w", owner=copy))
    admit(local, "w")
    return local, copy


def bind(s, client, to):
    binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "a"}, "target": {"name": to}}
    client.call("POST", f"{s.one.resource('Pod').path('default', 'a')}/binding", binding)


def scheduled(s, to, **fields):
    local, copy = admitted(s)
    local.create(pod("a", copy, **fields))
    bind(s, local, to)
    return local


@misplaced
def a_pod_lands_outside_its_flavor(s):
    scheduled(s, "cheap", labels={f"{KUEUE}/podset": "main"})


@misplaced
def a_pod_that_names_no_pod_set_lands_outside_its_flavor(s):
    scheduled(s, "cheap")


@cases.correct
def a_pod_lands_on_its_flavor_whose_node_is_then_relabelled(s):
    scheduled(s, "dear")
    s.one.patch("Node", "dear", {"metadata": {"labels": {"pool": "slow"}}})


@cases.correct
def the_flavor_is_edited_after_the_admission(s):
    local, copy = admitted(s)
    s.one.patch("ResourceFlavor", "plain", {"spec": {"nodeLabels": {"pool": "slow"}}})
    local.create(pod("a", copy, nodeName="dear"))


@cases.correct
def the_test_binds_a_pod_itself(s):
    local, copy = admitted(s)
    local.create(pod("a", copy))
    bind(s, s.one, "cheap")


def evicted(s):
    local = scheduled(s, "dear")
    mark(local, "Workload", "w", "Evicted", "Preempted")
    return local


def show_active(client, pods):
    client.patch("Job", "train", {"status": {"active": pods}}, subresource="status")


@outlives("evicted on worker1")
def an_evicted_job_is_never_suspended(s):
    evicted(s)


@outlives("evicted on worker1")
def an_operator_says_that_it_has_stopped_and_leaves_a_pod(s):
    suspend(evicted(s), True)


@cases.correct
def an_evicted_jobs_pod_is_deleted(s):
    local = evicted(s)
    suspend(local, True)
    local.delete("Pod", "a")
    assert s.one.find("Pod", "a"), "it has no kubelet, as on a failed node"


@cases.correct
def an_eviction_waits_for_a_slow_teardown(s):
    local = evicted(s)
    show_active(local, 1)
    suspend(local, True)


@cases.correct
def an_evicted_job_is_admitted_again(s):
    local = evicted(s)
    withdraw(local, "w")
    admit(local, "w")


@outlives("deleted on worker1")
def a_workload_is_deleted_from_under_a_pod(s):
    scheduled(s, "dear").delete("Workload", "w")


def evicted_on_the_manager(s):
    scheduled(s, "dear")
    s.home.create(workload("original", owner=s.original))
    admit(s.home, "original")
    mark(s.home, "Workload", "original", "Evicted", "Preempted")


@outlives("evicted on manager")
def the_managers_eviction_never_reaches_the_worker(s):
    evicted_on_the_manager(s)


@cases.correct
def the_managers_eviction_removes_the_copy(s):
    evicted_on_the_manager(s)
    s.to_one.delete("Job", "train")
    s.one.delete("Workload", "w")


@pytest.mark.parametrize(("story", "expected"), cases.all)
def test_an_operator(fleets, story, expected):
    play(fleets, story, expected)


def test_a_pod_that_waits_for_its_killed_operator_is_waived(fleets):
    with fleets(topology="bare") as fleet:
        suspend(evicted(Scene(fleet)), True)
        fleet.workers[0].controller("local").kill()
        judge(fleet)

    waiver = run_of(fleet).problems.waivers["invariant no_pod_outlives_eviction"]
    assert waiver.startswith("local@worker1 was left killed")


class DropsSelectors(Puppet):
    def webhooks(self):
        return [Webhook("Pod", self.admit)]

    def admit(self, admission):
        admission.object["spec"].pop("nodeSelector", None)


def test_the_real_scheduler_misplaces_a_pod_that_has_lost_its_selector(fleets):
    with fleets(workers=[{"nodes": {"labels": {"pool": "slow"}}}]) as fleet:
        [worker] = fleet.workers
        worker.patch("ResourceFlavor", "default-flavor", {"spec": {"nodeLabels": {"pool": "fast"}}})
        worker.start(DropsSelectors)
        fleet.submit(jobs.job("train")).wait_running()
        with pytest.raises(FleetError, match="landed on worker1-node1, which lacks pool=fast"):
            judge(fleet)
