import pytest

from ..flavours import ray_state

REMOVED = {"FailedToGetOrCreateRayCluster", "FailedJobDeploy", "WaitForK8sJob", "FailedToGetJobStatus"}


@pytest.fixture(autouse=True)
def _no_removed_status_appears(fleet):
    yield
    assert not REMOVED & {ray_state(change.object) for change in fleet.history.changes("RayJob")}
