"""Nothing that one test does reaches the next."""

import pytest

from harness import ApiError, InfrastructureError, jobs
from harness.machine.capacity import Capacity
from harness.planes.pool import SPARE_FOR_TESTS
from tests.objects import config_map, run_of
from tests.processes import until

WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}


def planes_of(fleet):
    return list(run_of(fleet).planes.values())


def assert_works(fleet):
    job = fleet.submit(jobs.rayjob("train"))
    job.succeed()
    assert job.wait_finished()["status"]["jobStatus"] == "SUCCEEDED"


def test_a_running_job_is_gone_and_the_same_planes_serve_the_next_test(fleets, request):
    with fleets() as first:
        first.submit(jobs.rayjob("train")).wait_running()
        first.workers[0].set_quota(cpu=0)

    with fleets() as second:
        reused = request.config.getoption("fleet_isolation") != "fresh"
        assert (planes_of(second) == planes_of(first)) == reused
        for cluster in second.clusters:
            assert [cluster.list(kind) for kind in ("RayJob", "RayCluster", "Workload", "Job")] == [[]] * 4
            stale = cluster.call("GET", cluster.resource("Workload").path(), query={"resourceVersion": "0"})
            assert stale["items"] == []
        assert_works(second)


def test_a_plane_that_only_a_larger_fleet_needed_is_kept_for_a_while_and_then_ended(fleets, request):
    if request.config.getoption("fleet_isolation") == "fresh":
        pytest.skip("`fresh` keeps no planes")
    with fleets(topology="bare") as large:
        *needed, spare = planes_of(large)

    for _ in range(SPARE_FOR_TESTS):
        assert spare.death() is None
        with fleets(topology="bare", workers=1) as small:
            assert planes_of(small) == needed

    assert all(program.exit_code() is not None for program in spare.programs.values())
    assert [plane.death() for plane in needed] == [None, None]


def test_no_spare_or_grown_plane_is_kept_while_memory_is_short(fleets, request, monkeypatch):
    if request.config.getoption("fleet_isolation") == "fresh":
        pytest.skip("`fresh` keeps no planes")
    with fleets(topology="bare") as large:
        needed, grown, spare = planes_of(large)

    monkeypatch.setattr("harness.planes.pool.capacity", lambda: Capacity(cores=2, free_gib=0.01))
    with fleets(topology="bare", workers=1):
        needed.megabytes_at_boot, grown.megabytes_at_boot = needed.megabytes(), 1

    assert [each.destroyed for each in (needed, grown, spare)] == [False, True, True]


def test_a_plane_that_has_grown_serves_until_its_successor_has_booted(fleets, request, monkeypatch):
    if request.config.getoption("fleet_isolation") == "fresh":
        pytest.skip("`fresh` keeps no planes")
    with fleets(topology="bare", workers=1) as first:
        grown, _ = planes_of(first)
        grown.megabytes_at_boot = 1
    monkeypatch.undo()

    def manager_of_the_next_fleet():
        with fleets(topology="bare", workers=1) as fleet:
            assert fleet.manager.list("Namespace")
            return planes_of(fleet)[0]

    assert until(lambda: manager_of_the_next_fleet() is not grown)
    assert all(program.exit_code() is not None for program in grown.programs.values())
    assert not grown.folder.exists()


def test_stuck_finalizers_do_not_reach_the_next_test(fleets):
    stuck = config_map("stuck")
    stuck["metadata"]["finalizers"] = ["example.com/never"]
    with fleets(topology="bare") as first:
        for cluster in first.clusters:
            cluster.create(stuck)
            cluster.delete("ConfigMap", "stuck")
            assert "deletionTimestamp" in cluster.get("ConfigMap", "stuck")["metadata"]

    with fleets(topology="bare") as second:
        assert [cluster.find("ConfigMap", "stuck") for cluster in second.clusters] == [None] * 3


@pytest.mark.parametrize("side", ["Mutating", "Validating"])
def test_a_fail_closed_webhook_does_not_reach_the_next_test(fleets, side):
    webhook = {
        "name": "dead.example.com",
        "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"], "operations": ["*"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": f"{side}WebhookConfiguration"}

    def refuses(cluster):
        try:
            cluster.apply(config_map("probe"))
        except ApiError as error:
            return "dead.example.com" in error.message
        return False

    with fleets(topology="bare") as first:
        for cluster in first.clusters:
            cluster.create({**kind, "metadata": {"name": "dead"}, "webhooks": [webhook]})
        first.eventually(lambda: all(map(refuses, first.clusters)))

    with fleets() as second:
        assert not any(map(refuses, second.clusters))
        assert_works(second)


def test_edited_and_deleted_built_in_objects_and_added_crds_do_not_reach_the_next_test(fleets):
    with fleets(topology="bare") as first:
        edited, deleted, extended = first.clusters
        edited.patch("Namespace", "default", {"metadata": {"labels": {"left": "behind"}}})
        deleted.delete("ClusterRole", "view")
        extended.create(WIDGETS)
        first.eventually(lambda: extended.discover().find("Widget"))

    with fleets(topology="bare") as second:
        for cluster in second.clusters:
            assert "left" not in cluster.get("Namespace", "default")["metadata"]["labels"]
            assert cluster.find("ClusterRole", "view")
            assert cluster.discover().find("Widget") is None


def test_a_killed_apiserver_and_a_stuck_namespace_do_not_reach_the_next_test(fleets):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team", "finalizers": ["a.b/never"]}}
    with fleets() as first:
        first.manager.create(namespace)
        first.manager.delete("Namespace", "team")
        run_of(first).planes["worker1"].programs["kube-apiserver"].kill()
        with pytest.raises(InfrastructureError, match="worker1's kube-apiserver exited"):
            first.eventually(lambda: False)

    with fleets() as second:
        assert [cluster.find("Namespace", "team") for cluster in second.clusters] == [None] * 3
        second.workers[1].set_quota(cpu=0)
        assert_works(second)


def test_each_test_and_cluster_gets_reconcilers_of_its_own(fleets):
    def instances(fleet):
        return [each for cluster in fleet.clusters for each in cluster.controller().reconcilers]

    with fleets() as first:
        made = instances(first)
    with fleets() as second:
        made += instances(second)

    assert len({id(each) for each in made}) == len(made) >= 6
