"""Nodes and pods, under Kubernetes' own scheduler and workload controllers."""

import re

import pytest

from harness import FleetError, InputError, dig, is_true, jobs
from harness.errors import UnavailableError
from tests.objects import judge, run_of, thing

with_pods = pytest.mark.fleet(workers=1, pods=True)
alone = pytest.mark.fleet("bare", workers=1, pods=True)


def pod(name, restart="Never", requests=None, **spec):
    return thing("Pod", name, **jobs.pod_template("main", requests, restartPolicy=restart, **spec))


def replicated(kind, name, replicas, **spec):
    template = {"metadata": {"labels": {"app": name}}, **jobs.pod_template("main", **spec)}
    return thing(
        kind,
        name,
        "apps/v1",
        spec={"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    )


def phases(pods):
    return sorted(each["status"]["phase"] for each in pods)


def wait_ready(cluster, name):
    return cluster.wait("Pod", name, lambda obj: is_true(obj, "Ready"))


@pytest.mark.fleet(workers=1)
def test_a_fleet_that_asks_for_no_pods_starts_nothing_for_them(fleet):
    job = fleet.submit(jobs.job("train"))
    worker = job.wait_running()

    assert {name for name, _ in run_of(fleet).controllers.members} == {"kueue", "operators"}
    assert worker.list("Node") == worker.list("Pod") == []
    for call in (job.pods, lambda: worker.node("a"), lambda: worker.end_pod("a"), lambda: fleet.require("pods")):
        with pytest.raises(UnavailableError, match="needs pods; pass --fleet-pods"):
            call()


@with_pods
def test_each_step_of_a_pod_is_taken_by_its_own_client(fleet):
    job = fleet.submit(jobs.job("train", pods=2))
    worker = job.wait_running()

    assert phases(job.pods()) == phases(job.pods(worker)) == ["Running", "Running"]
    assert job.pods(fleet.manager) == []
    assert {each.resource for each in fleet.history.requests(client="operators@manager", verb="write")} <= {"events"}
    steps = fleet.history.changes("Pod", job.pods()[0]["metadata"]["name"])
    assert [each.writer for each in steps] == [
        f"{name}@worker1" for name in ("kube-controller-manager", "kube-scheduler", "kubelet")
    ]
    job.succeed("accuracy 0.93")
    assert job.wait_finished()["status"]["succeeded"] == 2
    ended = [dig(each.object, "status.containerStatuses.0.state.terminated") for each in fleet.history.changes("Pod")]
    assert {(each["exitCode"], each["message"]) for each in ended if each} == {(0, "accuracy 0.93")}


@with_pods
def test_success_reaches_the_pods_that_come_later(fleet):
    job = fleet.submit(jobs.job("train", spec={"completions": 3}))

    job.succeed()

    assert job.wait_finished()["status"]["succeeded"] == 3


@with_pods
@pytest.mark.parametrize(("restart", "limit", "failed"), [("Never", 2, 3), ("OnFailure", 1000, 1)])
def test_fail_uses_up_a_jobs_retries_without_their_backoff(fleet, restart, limit, failed):
    job = fleet.submit(
        jobs.job("train", spec={"backoffLimit": limit, "template": {"spec": {"restartPolicy": restart}}})
    )

    job.fail()

    finished = job.wait_finished()
    assert (is_true(finished, "Failed"), finished["status"]["failed"]) == (True, failed)


@with_pods
def test_the_pods_of_a_kind_whose_stand_in_makes_none_cannot_be_asked_for(fleet):
    job = fleet.submit(jobs.rayjob("train"))

    with pytest.raises(UnavailableError, match="its stand-in operator makes none; pass --operator kuberay"):
        job.pods()
    job.succeed()
    assert job.wait_finished()["status"]["jobStatus"] == "SUCCEEDED"


@with_pods
def test_stalls_hold_the_pods(fleet):
    with fleet.stall("startup"):
        job = fleet.submit(jobs.job("train"))
        worker = job.wait_dispatched()
        fleet.eventually(lambda: dig(job.pods(), "0.status.containerStatuses.0.state.waiting"))
        fleet.consistently(lambda: phases(job.pods()) == ["Pending"])
    job.wait_running()

    with fleet.stall("teardown"):
        job.patch_workload({"spec": {"active": False}}, on=worker)
        worker.wait("Job", "train", lambda copy: copy["spec"]["suspend"])
        fleet.consistently(lambda: phases(job.pods()) == ["Running"] and job.on(worker)["status"]["active"] == 1)
    fleet.eventually(lambda: job.pods() == [])


@with_pods
def test_operators_names_the_job_controller_too(fleet):
    [worker] = fleet.workers
    worker.controller("operators").kill()
    assert not worker.controller("kube-controller-manager").running
    job = fleet.submit(jobs.job("train"))
    job.wait_dispatched()
    fleet.consistently(lambda: job.pods() == [])

    with fleet.inject("answer", client="operators@worker1", verb="create", resource="Pod", times=1) as fault:
        worker.controller("operators").start()
        fault.wait_hit()

    job.wait_running()
    assert {each.client for each in fleet.history.requests(client="operators", verb="create", resource="Pod")} == {
        "kube-controller-manager@worker1"
    }


@pytest.mark.fleet(workers=[{"nodes": {"capacity": {"cpu": 2}}}])
def test_a_job_that_fits_no_node_says_so(fleet):
    job = fleet.submit(jobs.job("train", pods=3))

    fleet.eventually(lambda: re.search("pods: (2 Running, 1 Pending|1 Pending, 2 Running)", job.explain()))
    fleet.eventually(lambda: "0/1 nodes are available: 1 Insufficient cpu" in job.explain())


GPUS = {"count": 2, "labels": {"rack": 7}, "capacity": {"gpu": 8}, "taints": [{"key": "gpu", "effect": "NoSchedule"}]}


@pytest.mark.fleet("bare", workers=[{"name": "mixed", "nodes": [{"capacity": {"cpu": 4}}, GPUS]}])
def test_the_scheduler_heeds_the_labels_taints_and_capacity_of_the_topology(fleet):
    [cluster] = fleet.workers
    tolerant = {"tolerations": [{"key": "gpu", "operator": "Exists"}]}

    cluster.create(pod("plain"))
    cluster.create(pod("racked", nodeSelector={"rack": "7"}, **tolerant))
    cluster.create(pod("intolerant", requests={"gpu": 1}))
    cluster.create(pod("greedy", requests={"gpu": 9}, **tolerant))

    assert wait_ready(cluster, "plain")["spec"]["nodeName"] == "mixed-node1"
    assert wait_ready(cluster, "racked")["spec"]["nodeName"] in ("mixed-node2", "mixed-node3")
    for name in ("intolerant", "greedy"):
        cluster.wait("Pod", name, lambda obj: dig(obj, "status.conditions.0.reason") == "Unschedulable")
    assert len(fleet.manager.list("Node")) == 3


@alone
@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "StatefulSet"])
def test_the_workload_controllers_scale_up_and_down(fleet, kind):
    cluster = fleet.manager
    cluster.create(replicated(kind, "web", 3))
    cluster.wait(kind, "web", lambda obj: dig(obj, "status.readyReplicas") == 3)

    cluster.patch(kind, "web", {"spec": {"replicas": 1}})

    fleet.eventually(lambda: phases(cluster.list("Pod")) == ["Running"])


@alone
@pytest.mark.parametrize(
    ("restart", "code", "phase", "restarts"),
    [
        ("Never", 0, "Succeeded", 0),
        ("Never", 137, "Failed", 0),
        ("OnFailure", 0, "Succeeded", 0),
        ("OnFailure", 3, "Running", 1),
        ("Always", 0, "Running", 1),
    ],
)
def test_a_pod_ends_with_its_exit_code_or_restarts(fleet, restart, code, phase, restarts):
    cluster = fleet.manager
    created = cluster.create(pod("one", restart))
    cluster.create(pod("other", restart))

    cluster.end_pod(created, exit_code=code)

    status = cluster.get("Pod", "one")["status"]
    [container] = status["containerStatuses"]
    assert (status["phase"], container["restartCount"]) == (phase, restarts)
    assert container["lastState" if restarts else "state"]["terminated"]["exitCode"] == code
    assert wait_ready(cluster, "other")["status"]["containerStatuses"][0]["restartCount"] == 0


@alone
def test_a_call_that_could_do_nothing_is_refused(fleet):
    cluster = fleet.manager
    cluster.end_pod(cluster.create(pod("one")))

    with pytest.raises(InputError, match="Pod default/one on manager: has ended"):
        cluster.end_pod("one")
    with pytest.raises(InputError, match="256 is no exit code"):
        cluster.end_pod("one", exit_code=256)
    with pytest.raises(InputError, match="did you mean 'manager-node"):
        cluster.node("manager-node9")


def test_a_nodes_failure_that_is_never_entered_fails_the_test(fleets):
    with fleets(topology="bare", workers=1, pods=True) as fleet:
        fleet.manager.node("manager-node1").fail()

        with pytest.raises(FleetError, match=r"manager.node\('manager-node1'\).fail\(\) was never entered"):
            judge(fleet)


@alone
def test_a_failed_node_keeps_its_pods_until_it_is_back(fleet):
    cluster = fleet.manager
    impatient = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
    cluster.create(replicated("Deployment", "web", 1, tolerations=[impatient | {"tolerationSeconds": 0}]))
    [evicted] = fleet.eventually(lambda: [each for each in cluster.list("Pod") if is_true(each, "Ready")])
    name, node = evicted["metadata"]["name"], evicted["spec"]["nodeName"]
    cluster.create(pod("patient", nodeName=node))
    wait_ready(cluster, "patient")

    with cluster.node(node).fail():
        assert dig(cluster.get("Node", node), "status.conditions.3.status") == "Unknown"
        assert not is_true(cluster.get("Pod", "patient"), "Ready")
        [successor] = fleet.eventually(lambda: [each for each in cluster.list("Pod") if is_true(each, "Ready")])
        assert successor["spec"]["nodeName"] != node
        assert "deletionTimestamp" in cluster.get("Pod", name)["metadata"]

    assert "taints" not in cluster.get("Node", node)["spec"]
    cluster.wait_gone("Pod", name)
    wait_ready(cluster, "patient")


@alone
def test_a_readiness_gate_waits_for_its_controller_and_the_kubelet_then_rests(fleet):
    cluster = fleet.manager
    sidecar = {"name": "proxy", "image": "proxy", "restartPolicy": "Always"}
    cluster.create(pod("gated", readinessGates=[{"conditionType": "example.com/in"}], initContainers=[sidecar]))
    running = cluster.wait("Pod", "gated", lambda obj: is_true(obj, "ContainersReady"))
    assert not is_true(running, "Ready")

    running["status"]["conditions"].append({"type": "example.com/in", "status": "True"})
    cluster.update_status(running)

    wait_ready(cluster, "gated")
    cluster.controller("kubelet").restart()
    fleet.consistently(
        lambda: len(fleet.history.requests(client="kubelet", verb="update", resource="Pod", code=200)) == 2
    )


def test_planes_that_had_pods_are_rewound_for_the_next_test(fleets):
    planes = []
    for _ in range(2):
        with fleets(workers=1, pods=True) as fleet:
            assert fleet.workers[0].list("Pod") == []
            fleet.submit(jobs.job("train", pods=3)).wait_running()
            planes += run_of(fleet).planes.values()
    assert [each.destroyed for each in planes] == [False] * 4
