"""The kinds of Kubeflow's training operator and MPI operator."""

import pytest

from harness import condition, jobs

from ..journey import sent_to, wait_until_succeeded
from ..support import MULTIKUEUE

REPLICAS = {
    "MPIJob": {"Launcher": 1, "Worker": 3},
    "PaddleJob": {"Master": 1, "Worker": 3},
    "PyTorchJob": {"Master": 1, "Worker": 3},
    "TFJob": {"Chief": 1, "PS": 1, "Worker": 3},
    "XGBoostJob": {"Master": 1, "Worker": 3},
}


def counted(job, state):
    return {type: each[state] for type, each in job["status"]["replicaStatuses"].items() if each.get(state)}


@pytest.mark.parametrize(
    "name", [pytest.param(name, id=name.lower(), marks=pytest.mark.fleet(kinds=[name])) for name in REPLICAS]
)
def test_replica_counts_and_success_reach_the_manager(fleet, name):
    worker = fleet.workers[1]
    manifest = getattr(jobs, name.lower())("train", workers=3, spec={"runPolicy": {"managedBy": MULTIKUEUE}})
    job = sent_to(fleet, worker, manifest)

    assert job.wait_running() is worker
    assert counted(job.on(fleet.manager), "active") == REPLICAS[name]

    job.succeed("accuracy 0.93")

    finished = wait_until_succeeded(job, "Succeeded")
    assert condition(finished, "Succeeded")["message"] == "accuracy 0.93"
    assert (counted(finished, "active"), counted(finished, "succeeded")) == ({}, REPLICAS[name])
