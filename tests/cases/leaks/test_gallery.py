"""No assertion here notices a leak: whatever fails is the detectors' doing."""

from pathlib import Path

import pytest

from harness import dig, jobs

EXHIBITS = sorted({path.stem for path in Path(__file__).with_name("gallery").glob("*.py")} - {"__init__", "common"})


def running(exhibit, factory):
    reconciler = {"name": "mine", "factory": f"gallery.{exhibit}:{factory}"}
    marker = pytest.mark.fleet("bare", reconcilers=[reconciler])
    return pytest.param(exhibit, marks=marker, id=f"{exhibit}-{factory}")


@pytest.mark.parametrize("exhibit", [running(each, factory) for each in EXHIBITS for factory in ("Leaky", "Corrected")])
def test_exhibit(fleet, attempt, exhibit):
    for cluster in fleet.clusters:
        cluster.create(jobs.training_runtime("torch") if exhibit == "trainjob" else jobs.raycluster("ray"))
    for cluster in fleet.clusters:
        if exhibit == "trainjob":
            cluster.create(jobs.trainjob("train", runtime=jobs.training_runtime("torch")))
            cluster.wait("Workload", "train")
        elif exhibit == "rayjob":
            cluster.create(jobs.rayjob("train", workers={"workers": 5}))
            cluster.patch("RayJob", "train", {"status": {"rayClusterName": "ray"}}, subresource="status")
            cluster.wait("Workload", "train", lambda workload: dig(workload, "spec.podSets.0.count") == 1)
        else:
            config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "train"}}
            cluster.create({**config_map, "data": {"state": "new"}})
            cluster.wait("ConfigMap", "train", lambda found: found["data"]["state"] == "done")
