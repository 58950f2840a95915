"""Reported bugs in what Kueue writes into a TrainJob as it starts it."""

import pytest

from harness import dig, jobs

from ..releases import UP_TO_V0_19_2

pytestmark = pytest.mark.fleet(kinds=["TrainJob"], workers=1)

POD = "replicatedJobs.0.template.spec.template.spec"


def tolerating(taint):
    return [{"key": taint, "operator": "Equal", "value": "true", "effect": "NoSchedule"}]


def test_a_trainjobs_pods_tolerate_what_its_runtime_does_and_what_its_flavor_does(fleet, known_bug):
    fleet.workers[0].patch("ResourceFlavor", "default-flavor", {"spec": {"tolerations": tolerating("spot")}})
    runtime = jobs.training_runtime("dedicated")
    dig(runtime, f"spec.template.spec.{POD}")["tolerations"] = tolerating("dedicated")

    worker = fleet.submit([runtime, jobs.trainjob("train", runtime=runtime)]).wait_running()

    tolerated = sorted(each["key"] for each in dig(worker.get("JobSet", "train"), f"spec.{POD}.tolerations"))
    assert "spot" in tolerated
    known_bug("the flavor's tolerations replace the runtime's (#15161)", releases=UP_TO_V0_19_2)
    assert tolerated == ["dedicated", "spot"]


@pytest.mark.slow
def test_a_trainjob_with_the_flux_policy_runs(fleet, known_bug):
    runtime = jobs.training_runtime("flux", spec={"mlPolicy": {"flux": {}}})
    manifest = jobs.trainjob("solve", runtime=runtime, nodes=3, spec={"trainer": {"command": ["solver", "--fast"]}})

    job = fleet.submit([runtime, manifest])
    worker = job.wait_dispatched()
    fleet.eventually(lambda: worker.reserved() == {"cpu": "3"})

    known_bug("it changes spec.trainer as it resumes the job, which is refused", releases=UP_TO_V0_19_2)
    assert job.wait_running(timeout=10) is worker
