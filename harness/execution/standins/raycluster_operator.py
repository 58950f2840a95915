"""The stand-in for KubeRay's RayCluster controller."""

from harness.execution.standins.ray_children import head_service
from harness.execution.standins.raycluster_status import next_status
from harness.execution.standins.raycluster_validation import cluster_error
from harness.execution.standins.stand_in import SERVICE, StandIn
from harness.kube.objects import Obj, is_terminating


class RayClusterOperator(StandIn):
    def operate(self, job: Obj) -> None:
        if is_terminating(job) or cluster_error(job):
            return
        service, stalled = self.create_if_absent(job, SERVICE, head_service(job)), self.outcomes.is_stalled
        status = next_status(job, service, startup_stalled=stalled("startup"), teardown_stalled=stalled("teardown"))
        self.save_status(job, {**job, "status": status})
