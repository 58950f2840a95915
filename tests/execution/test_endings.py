"""Where no operator could obey a test that ends a job, the test is told."""

import pytest

from harness import InputError, jobs
from tests.objects import Copier


@pytest.mark.fleet(operators=False, workers=1)
def test_with_no_operators_no_job_can_be_ended_or_stalled(fleet):
    job = fleet.submit(jobs.rayjob("train"))
    running = {"status": {"jobDeploymentStatus": "Running", "jobStatus": "RUNNING"}}
    job.wait_dispatched().patch("RayJob", "train", running, subresource="status")

    for call in (job.succeed, job.fail, job.stop, lambda: fleet.stall("startup")):
        with pytest.raises(InputError, match="take `operators: false` out of the topology"):
            call()


def test_a_kind_that_never_finishes_cannot_be_ended(fleet):
    job = fleet.submit(jobs.raycluster("serve"))

    for call in (job.succeed, job.fail, job.stop):
        with pytest.raises(InputError, match="RayCluster default/serve: a RayCluster never ends"):
            call()


@pytest.mark.fleet("bare", workers=1)
def test_with_no_stand_ins_their_name_is_free(fleet):
    assert fleet.manager.start(Copier, name="operators") is fleet.manager.controller("operators")
