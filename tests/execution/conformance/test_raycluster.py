"""The RayCluster stand-in, against KubeRay."""

import pytest

from harness import dig, jobs


@pytest.fixture
def both(against):
    return against("kuberay")


def test_a_raycluster_starts_is_suspended_and_resumes(both):
    with both.stall("startup"):
        both.create(jobs.raycluster("serve", workers={"gpu": 2}, requests={"cpu": "250m", "memory": "1Gi", "gpu": 1}))
        both.wait_for("status.desiredWorkerReplicas", 2)
        both.agree()
    both.wait_running()
    both.agree()
    with both.stall("teardown"):
        both.edit(suspend=True)
        both.wait_states("RayClusterSuspending")
        both.agree()
    both.wait_for("status.state", "suspended")
    both.agree()

    both.edit(suspend=False)

    both.wait_running()
    both.agree()


def test_a_raycluster_is_created_suspended(both):
    both.create(jobs.raycluster("serve", spec={"suspend": True}))

    both.wait_states("RayClusterSuspending", "RayClusterSuspended", "not RayClusterSuspending")
    both.agree()


def test_workers_are_counted_within_their_groups_limits(both):
    cluster = jobs.raycluster("serve", workers={"few": 2, "many": 1, "paused": 3})
    few, many, paused = cluster["spec"]["workerGroupSpecs"]
    few["replicas"], many["replicas"], paused["suspend"] = 0, 5, True

    both.create(cluster)

    assert [each["status"]["readyWorkerReplicas"] for each in both.wait_running()] == [3, 3]
    both.agree()


def test_a_raycluster_is_scaled(both):
    cluster = jobs.raycluster("serve")
    group = cluster["spec"]["workerGroupSpecs"][0]
    group["maxReplicas"] = 3
    both.create(cluster)
    both.wait_running()

    both.edit(workerGroupSpecs=[group | {"replicas": 2}])

    both.wait_for("status.readyWorkerReplicas", 2)
    both.agree()


def test_an_invalid_raycluster_is_left_alone(both):
    cluster = jobs.raycluster("serve")
    dig(cluster, "spec.workerGroupSpecs.0")["minReplicas"] = 2
    both.create(cluster)
    both.create(jobs.raycluster("n" * 54))

    both.stay()

    both.agree()


def test_what_only_rays_pods_need_is_not_made(both):
    spec = {"enableInTreeAutoscaling": True, "authOptions": {"mode": "token"}, "rayVersion": "2.52.0"}
    cluster = jobs.raycluster("serve", spec=spec | {"gcsFaultToleranceOptions": {"redisAddress": "redis:6379"}})
    dig(cluster, "spec.workerGroupSpecs.0")["numOfHosts"] = 2

    both.create(cluster)

    both.wait_running()
    both.agree()
