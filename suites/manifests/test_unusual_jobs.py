"""Jobs that are valid, or nearly, and that MultiKueue does not run."""

import pytest

from harness import ApiError, dig, is_true, jobs

from ..flavours import ray_state
from ..support import CLUSTER_QUEUE, MULTIKUEUE, check, drain, ever_had

pytestmark = pytest.mark.fleet(workers=1)


def test_a_job_that_asks_for_nothing_is_admitted_on_the_manager_and_sent_nowhere(fleet):
    # Kueue drops the check a moment late, and may offer the job meanwhile.
    drain(worker := fleet.workers[0], "Hold")
    fleet.eventually(lambda: not is_true(worker.get("ClusterQueue", CLUSTER_QUEUE), "Active"))

    job = fleet.submit(jobs.job("free", requests={}))

    # A check belongs to flavors, and this job is given none.
    fleet.eventually(lambda: is_true(job.workload, "Admitted") and not check(job.workload))
    drain(worker, "None")
    fleet.consistently(lambda: not ever_had(fleet, job) and not job.is_running_on(fleet.manager))


def test_a_rayjob_for_an_existing_cluster_stays_suspended_with_no_workload(fleet):
    manifest = jobs.rayjob("guest")
    manifest["spec"] = {"entrypoint": "python visit.py", "clusterSelector": {"ray.io/cluster": "host"}}

    job = fleet.submit(manifest)

    fleet.consistently(lambda: not fleet.manager.list("Workload") and not ray_state(job.on(fleet.manager)))
    spec = job.on(fleet.manager)["spec"]
    assert (spec["suspend"], spec["managedBy"]) == (True, MULTIKUEUE)


def test_a_queued_ray_group_without_start_parameters_is_refused(fleet):
    for build, cluster in ((jobs.rayjob, "spec.rayClusterSpec"), (jobs.raycluster, "spec")):
        for group in ("headGroupSpec", "workerGroupSpecs.0"):
            manifest = build("terse")
            del dig(manifest, f"{cluster}.{group}")["rayStartParams"]

            with pytest.raises(ApiError, match=rf"{group[:13]}\S*\.rayStartParams"):
                fleet.submit(manifest)


def test_a_rayjob_whose_least_size_is_above_its_greatest_fails_validation(fleet):
    manifest = jobs.rayjob("inverted")
    dig(manifest, "spec.rayClusterSpec.workerGroupSpecs.0").update(minReplicas=5, maxReplicas=4)

    fleet.submit(manifest)

    shown = fleet.manager.wait("RayJob", "inverted", lambda local: ray_state(local) == "ValidationFailed")
    assert "minReplicas" in shown["status"]["message"]
    assert not fleet.history.changes("RayCluster")
