"""A TrainJob's pods come from its runtime."""

import pytest

from harness import ApiError, dig, jobs

from ..support import pod_sets


@pytest.mark.parametrize("namespaced", [False, True], ids=["cluster", "namespaced"])
def test_a_trainjob_takes_its_pod_sets_from_its_runtime(fleet, namespaced):
    runtime = jobs.training_runtime("torch", namespaced=namespaced, nodes=3, initializer={"cpu": "500m"})
    decoy = jobs.training_runtime("torch", namespaced=not namespaced, nodes=7)
    job = fleet.submit([decoy, runtime, jobs.trainjob("train", runtime=runtime)])

    worker = job.wait_running()

    assert pod_sets(job.workload) == {"dataset-initializer": 1, "node": 3}
    assert dig(worker.get("JobSet", "train"), "spec.replicatedJobs.1.template.spec.parallelism") == 3
    fleet.eventually(lambda: worker.reserved() == {"cpu": "3500m"})


@pytest.mark.fleet(operators=False)
def test_a_trainjobs_own_nodes_and_resources_replace_its_runtimes(fleet):
    """In what is reserved. Trainer v2.3.0 merges them, which suites/pods has as a known bug."""
    runtime = jobs.training_runtime("torch", nodes=1, requests={"cpu": 1, "memory": "1Gi"})
    job = fleet.submit([runtime, jobs.trainjob("train", runtime=runtime, nodes=4, requests={"cpu": 2, "gpu": 1})])

    worker = job.wait_dispatched()

    assert pod_sets(job.workload) == {"node": 4}
    fleet.eventually(lambda: worker.reserved() == {"cpu": "8", "nvidia.com/gpu": "4"})


def test_a_trainjob_whose_runtime_is_missing_is_refused(fleet):
    with pytest.raises(ApiError, match=r"[Rr]untime\S* .absent. not found"):
        fleet.submit(jobs.trainjob("train", runtime="absent"))
