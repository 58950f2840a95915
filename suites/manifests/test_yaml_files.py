"""Manifests as their users write them."""

from pathlib import Path

from harness import is_true, parse_quantity

from ..support import pod_sets

HERE = Path(__file__).parent


def amounts(cluster):
    return {name: parse_quantity(amount) for name, amount in cluster.reserved().items()}


def test_a_rayjob_from_a_file(fleet):
    job = fleet.submit(HERE / "rayjob.yaml")

    worker = job.wait_running()

    assert pod_sets(job.workload) == {"head": 1, "cpu-group": 2, "submitter": 1}
    fleet.eventually(lambda: amounts(worker) == {"cpu": parse_quantity("3700m"), "memory": 4 * 10**9 + 200 * 2**20})
    assert "CORPUS" in job.on(worker)["spec"]["runtimeEnvYAML"]
    assert "ray.init()" in worker.get("ConfigMap", "count-words-code")["data"]["count.py"]
    job.succeed()
    assert job.wait_finished()["status"]["jobStatus"] == "SUCCEEDED"


def test_a_trainjob_from_a_file(fleet):
    job = fleet.submit(HERE / "trainjob.yaml")

    worker = job.wait_running()

    assert pod_sets(job.workload) == {"node": 2}
    fleet.eventually(lambda: worker.reserved() == {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "4"})
    job.succeed()
    assert is_true(job.wait_finished(), "Complete")
