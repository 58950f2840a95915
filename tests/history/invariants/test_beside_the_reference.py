"""Each invariant is tripped by a reconciler that does what it forbids, beside the reference controllers."""

import pytest

from harness import FleetError, Key, Trigger, Violation, is_true, jobs, set_condition
from harness.history.invariants import BUILT_IN
from tests.history.invariants.scene import node, pod
from tests.objects import config_map, judge, run_of


class Once:
    """A faulty reconciler that commits its misdeed when told to, and retries it like any other reconcile."""

    def __init__(self, client):
        self.client, self.now, self.misdeed, self.done = client, Trigger(), None, False

    def watches(self):
        return [self.now]

    def reconcile(self, key):
        self.misdeed(self.client)
        self.done = True


def commit(fleet, cluster, misdeed, name="faulty"):
    [faulty] = cluster.start(Once, name=name).reconcilers
    faulty.misdeed = misdeed
    faulty.now.fire(Key("Misdeed", "", "now"))
    fleet.eventually(lambda: faulty.done)


def running(fleet):
    fleet.workers[1].set_quota(cpu=0)
    job = fleet.submit(jobs.rayjob("train"))
    job.wait_running()
    return job


def started_copy(copy):
    metadata = {name: copy["metadata"][name] for name in ("name", "labels", "annotations")}
    return {**jobs.rayjob("train"), "metadata": metadata, "spec": {**copy["spec"], "suspend": False}}


def start_on(fleet, worker, copy):
    def start(client):
        client.apply(started_copy(copy))
        client.patch("RayJob", "train", {"spec": {"suspend": False}})

    # Or the manager would remove the copy before it had started.
    fleet.manager.controller().kill()
    commit(fleet, worker, start)


def runs_on_one_worker(fleet):
    start_on(fleet, fleet.workers[1], running(fleet).on(fleet.workers[0]))


def finished_stays_finished(fleet):
    job = running(fleet)
    copy = job.on(fleet.workers[0])
    job.succeed()
    job.wait_finished()
    start_on(fleet, fleet.workers[1], copy)


def never_runs_on_manager(fleet):
    owner = running(fleet).on(fleet.manager)
    child = jobs.raycluster("train-local")
    reference = {"apiVersion": "ray.io/v1", "kind": "RayJob", "name": "train", "uid": owner["metadata"]["uid"]}
    child["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    commit(fleet, fleet.manager, lambda client: client.create(child))


def admitted_before_running(fleet):
    fleet.manager.set_quota(cpu=0)
    fleet.submit(jobs.rayjob("train"))
    commit(fleet, fleet.manager, lambda client: client.patch("RayJob", "train", {"spec": {"suspend": False}}))


def set_status(**status):
    return lambda client: client.patch("RayJob", "train", {"status": status}, subresource="status")


def mirrors_only_real_statuses(fleet):
    running(fleet)
    commit(fleet, fleet.manager, set_status(message="all is well, probably"))


def legal_rayjob_transitions(fleet):
    running(fleet)
    commit(fleet, fleet.workers[0], set_status(jobDeploymentStatus="Initializing"))


def quota_never_exceeded(fleet):
    fleet.manager.set_quota(cpu=1)
    name = fleet.submit(jobs.rayjob("train")).workload["metadata"]["name"]
    understated = {"flavors": {"cpu": "default-flavor"}, "resourceUsage": {"cpu": "100m"}}

    def reserve(client):
        workload = client.get("Workload", name)
        set_condition(workload, "QuotaReserved", True, "QuotaReserved", "without looking")
        shares = [{"name": each["name"], "count": each["count"], **understated} for each in workload["spec"]["podSets"]]
        workload["status"]["admission"] = {"clusterQueue": "cluster-queue", "podSetAssignments": shares}
        client.update_status(workload)

    commit(fleet, fleet.manager, reserve)


class Idle:
    """Takes the place of a controller, and does nothing at all."""

    def __init__(self, client):
        pass

    def watches(self):
        return []

    def reconcile(self, key):
        pass


def stop_working(cluster):
    controller = cluster.controller()
    controller.kill()
    controller._factory = Idle
    controller.start()


def quota_comes_back(fleet):
    job = running(fleet)
    stop_working(fleet.manager)
    stop_working(fleet.workers[0])
    job.succeed()
    fleet.workers[0].wait("RayJob", "train", lambda copy: copy["status"]["jobDeploymentStatus"] == "Complete")


def nothing_orphaned(fleet):
    job = running(fleet)
    stop_working(fleet.manager)
    job.patch_workload({"metadata": {"finalizers": None}})
    fleet.manager.delete("Workload", job.workload["metadata"]["name"])


def foreign_objects_untouched(fleet):
    fleet.workers[0].create(jobs.job("bystander"))
    commit(fleet, fleet.manager, lambda client: client.peer("worker1").delete("Job", "bystander"))


def add_pod(fleet, worker, **fields):
    copy = worker.get("RayJob", "train")
    commit(fleet, worker, lambda client: client.create(pod("extra", copy, **fields)), name="pod-maker")


def pods_on_one_worker(fleet):
    runs_on_one_worker(fleet)
    for worker in fleet.workers:
        add_pod(fleet, worker)


def pods_within_reservation(fleet):
    running(fleet)
    add_pod(fleet, fleet.workers[0], requests={"cpu": 3})


def pods_on_assigned_flavor(fleet):
    fleet.workers[0].patch("ResourceFlavor", "default-flavor", {"spec": {"nodeLabels": {"pool": "fast"}}})
    fleet.workers[0].create(node("cheap", pool="slow"))
    running(fleet)
    add_pod(fleet, fleet.workers[0], nodeName="cheap")


def no_pod_outlives_eviction(fleet):
    job = running(fleet)
    add_pod(fleet, fleet.workers[0])
    stop_working(fleet.workers[0])
    job.patch_workload({"spec": {"active": False}})
    fleet.eventually(lambda: is_true(job.workload, "Evicted"))


MESSAGES = {
    runs_on_one_worker: "RayJob default/train ran on worker1 and worker2 at once",
    finished_stays_finished: "finished on worker1, then ran on worker2",
    never_runs_on_manager: "runs on the manager too: faulty@manager started RayCluster default/train-local",
    admitted_before_running: "was started on manager with no admitted Workload",
    mirrors_only_real_statuses: "that no worker had",
    legal_rayjob_transitions: "went from Running to Initializing on worker1",
    quota_never_exceeded: "cluster-queue on manager reserved 2500m cpu of 1",
    quota_comes_back: "still holds quota on worker1",
    nothing_orphaned: "was left on worker1",
    foreign_objects_untouched: "faulty@manager touched Job default/bystander on worker1",
    pods_on_one_worker: "RayJob default/train had pods on worker1 and worker2 at once",
    pods_within_reservation: "on worker1 requested 3 cpu, and its Workload reserved 2500m",
    pods_on_assigned_flavor: "landed on cheap, which lacks pool=fast of the flavor default-flavor",
    no_pod_outlives_eviction: "still has pods on worker1, though its Workload was evicted on manager",
}
NAMES = [each.__name__ for each in BUILT_IN]


def test_every_invariant_has_a_case():
    assert sorted(each.__name__ for each in MESSAGES) == sorted(NAMES)


@pytest.mark.parametrize("breach", MESSAGES, ids=lambda each: each.__name__)
def test_a_faulty_reconciler_trips_the_invariant(fleets, breach):
    with fleets(skip_invariants=[name for name in NAMES if name != breach.__name__]) as fleet:
        breach(fleet)
        # Nothing will ever settle some of these, so there is no use in the usual patience.
        run_of(fleet).waiter.timeout = 0.3
        with pytest.raises(FleetError) as verdict:
            judge(fleet)

    headline, *proof = str(verdict.value).splitlines()
    assert headline.startswith(f"invariant {breach.__name__} is broken: ")
    assert MESSAGES[breach] in headline
    assert 1 <= len(proof) <= 7


def test_a_copy_that_waits_for_its_killed_operator_is_waived(fleets):
    with fleets() as fleet:
        job, worker = running(fleet), fleet.workers[0]
        worker.controller("operators").kill()
        job.delete()
        worker.wait("RayJob", "train", lambda copy: "deletionTimestamp" in copy["metadata"])
        judge(fleet)

    assert run_of(fleet).problems.waivers["invariant nothing_orphaned"].startswith("operators@worker1 was left killed")


def no_config_maps(timeline):
    for change in timeline.changes:
        if change.key.kind == "ConfigMap":
            yield Violation(f"{change.key} exists", [change])


def test_a_user_can_add_an_invariant_and_opt_out_of_it(fleets):
    with fleets(topology="bare", invariants=[no_config_maps]) as fleet:
        fleet.manager.create(config_map("a"))
        with pytest.raises(
            FleetError, match=r"no_config_maps is broken: .*\n.*manager: ADDED ConfigMap default/a by test"
        ):
            judge(fleet)

    with fleets(topology="bare", invariants=[no_config_maps], skip_invariants=["no_config_maps"]) as fleet:
        fleet.manager.create(config_map("a"))
        judge(fleet)
