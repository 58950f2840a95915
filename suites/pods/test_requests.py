"""A job's pods request what its Workload reserved on the worker."""

import pytest

from .shapes import JOB, added_up, requested, reserved, use_default_requests

pytestmark = pytest.mark.fleet(pods=True, workers=1)


def test_the_pods_request_what_was_reserved(fleet, shape):
    [worker] = fleet.workers
    job = shape.submit(fleet)

    pods = shape.wait_for_pods(fleet, job, worker)

    assert requested(pods) == reserved(job, worker)
    assert requested(pods)["cpu"] == 4


def test_defaults_and_overhead_are_reserved_too(fleet):
    [worker] = fleet.workers
    use_default_requests(fleet, memory="1Gi")
    boxed = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "boxed"}, "handler": "boxed"}
    fleet.apply({**boxed, "overhead": {"podFixed": {"cpu": "250m"}}})
    job = JOB.submit(fleet, runtimeClassName="boxed")

    pods = JOB.wait_for_pods(fleet, job, worker)

    assert requested(pods) == reserved(job, worker) == added_up([{"cpu": "4500m", "memory": "2Gi"}])
