"""Each cluster's controller hears of, reads and writes that cluster alone. This needs no view into its process."""

import pytest

from harness import run_canaries

# No operator may add to, or replace, what is planted here.
pytestmark = pytest.mark.fleet(operators=False)


def test_a_trainjob_gets_its_workload_from_its_own_cluster(fleet):
    run_canaries(fleet, "TrainJob")


def test_a_rayjob_gets_its_workload_from_its_own_cluster(fleet):
    run_canaries(fleet, "RayJob")


@pytest.mark.needs_kueue("autoscaling of RayServices")
def test_a_rayservice_gets_its_workload_from_its_own_cluster(fleet):
    run_canaries(fleet, "RayService")
