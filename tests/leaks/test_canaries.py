"""The canaries on one process for three clusters: each way of sharing state is named, and nothing else is accused."""

import re

import pytest

from harness import FleetError, InputError, WaitTimeoutError, run_canaries
from tests.cases.leaks.gallery.common import workload
from tests.cases.leaks.gallery.rayjob import Corrected
from tests.inner import CASES

NAMESAKES = "4 times in 4, creating a RayJob on {0} with the name of one on {1} made mine@{2} write a Workload for {3}"


def serving(mode):
    kubeconfigs = [f"{{{{ clusters[{number}].kubeconfig }}}}" for number in range(3)]
    command = ["{{ python }}", CASES / "leaks" / "one_process.py", mode, *kubeconfigs]
    reconciler = {"name": "mine", "shared": True, "command": command, "ready": {"log": "serving"}}
    return pytest.mark.fleet("bare", reconcilers=[reconciler])


def case(mode, *values):
    return pytest.param(*values, marks=serving(mode), id=mode)


def experiments(fleet):
    return [each for each in fleet.history.notes(topic="fault") if each.text.startswith("injected")]


@pytest.mark.parametrize(
    ("pairs", "proof"),
    [
        case(
            "misdirected",
            "manager and worker2, and between worker1 and worker2",
            "mine@manager was told of RayJob canary-rayjob-only-0, which only manager has, and wrote no Workload\n    "
            + NAMESAKES.format("manager", "worker2", "worker2", "worker2's job"),
        ),
        case(
            "rotated",
            "manager and worker1, and between worker1 and worker2, and between worker2 and manager",
            NAMESAKES.format("worker2", "manager", "manager", "manager's job"),
        ),
        case(
            "gated",
            "manager and worker2, and between worker1 and worker2",
            NAMESAKES.format("manager", "worker2", "manager", "it"),
        ),
        case("reading", "manager and worker2", "on manager whose owner has the UID of worker2's RayJob"),
        case("writing", "worker2 and ", "mine@worker2 wrote a Workload on worker2 whose owner has the UID of"),
    ],
)
def test_shared_state_is_named_with_its_kind_and_clusters(fleet, pairs, proof):
    with fleet.expect_problem("shared state"), pytest.raises(FleetError) as finding:
        run_canaries(fleet, "RayJob")

    assert str(finding.value).startswith(f"shared state: the RayJob reconcilers share state between {pairs}")
    assert proof in str(finding.value)


@serving("slow")
def test_a_slow_controller_passes_though_it_was_suspected(fleet):
    run_canaries(fleet, "RayJob")

    assert experiments(fleet)


@pytest.mark.parametrize(
    ("silent", "why"),
    [
        case("idle", "manager, worker1, worker2", "mine@manager was told of"),
        case("stuck", "manager", "mine@manager was told of"),
        case("polling", "manager", "mine@manager was told of"),
        case("deaf", "manager", "no watch told any controller of"),
    ],
)
def test_a_controller_that_ignores_jobs_fails_and_is_not_accused(fleet, silent, why):
    fleet._waiter.timeout = 3

    with pytest.raises(WaitTimeoutError, match=f"the Workload of a RayJob on {silent}") as timeout:
        run_canaries(fleet, "RayJob")

    assert re.search(rf"{why} .*\n(.*\n)*Nothing shows that state is shared", str(timeout.value))
    assert experiments(fleet)


@pytest.mark.parametrize(
    "seen",
    [
        case("off-by-one", "on manager has 12 'node' pods, as in worker1's"),
        case("capped", "on worker1 has 11 'node' pods, as in manager's"),
    ],
)
def test_a_controller_that_miscounts_fails_and_is_not_accused(fleet, seen):
    with pytest.raises(AssertionError, match=rf"(?s)wrong number of pods.*{seen}.*Nothing shows that state is shared"):
        run_canaries(fleet, "TrainJob")


class CarelessCopier(Corrected):
    """It leaves the owner on the copy that it sends to a worker."""

    def reconcile(self, key):
        super().reconcile(key)
        if "worker1" in self.client.peer_names and (job := self.client.cache.find("RayJob", key.name, key.namespace)):
            copy = workload(job, {"head": 1})
            copy["metadata"]["name"] = job["metadata"]["uid"]
            self.client.peer("worker1").apply(copy)


@pytest.mark.fleet("bare", reconcilers=[{"name": "mine", "factory": CarelessCopier}], skip_invariants=["all"])
def test_a_copy_through_a_link_to_a_peer_is_no_shared_state(fleet):
    run_canaries(fleet, "RayJob")

    assert fleet.history.changes("Workload", cluster="worker1", writer="mine@manager", type="ADDED")


@pytest.mark.fleet(operators=False)
def test_multikueue_comes_through_the_experiment(fleet):
    late = {"client": "kueue@manager", "verb": "create", "resource": "Workload", "times": 1}
    fleet.inject("hold", **late, until={"kind": "RayJob", "cluster": "manager", "name": "*-none-*"})

    run_canaries(fleet, "RayJob")

    assert experiments(fleet)[1:]


def test_what_they_cannot_test_is_refused(fleet):
    with pytest.raises(InputError, match="none for 'Job'; use RayJob, RayService, TrainJob"):
        run_canaries(fleet, "Job")
    with pytest.raises(InputError, match="set `operators: false`"):
        run_canaries(fleet, "RayJob")
