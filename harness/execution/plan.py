"""What is to run a fleet's jobs, worked out with nothing booted."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness.execution.operators.operator import Operator
from harness.execution.operators.projects import KUBERAY
from harness.execution.pods import CONTROLLER_MANAGER, KUBELET, SCHEDULER
from harness.jobs.kind import JobKind
from harness.jobs.kinds.apps import DEPLOYMENT, STATEFULSET
from harness.jobs.kinds.batch_job import JOB
from harness.jobs.kinds.jobset import JOBSET
from harness.jobs.kinds.leaderworkerset import LEADERWORKERSET
from harness.jobs.kinds.rayservice import RAYSERVICE
from harness.jobs.kinds.trainjob import TRAINJOB
from harness.kube.resources import POD
from harness.settings import Settings
from harness.topology.topology import OPERATORS_NAME, Topology

_BATCHING = 1.5  # The Job controller batches events for a second.
_RUN_BY_KUBERNETES = (JOB, POD, DEPLOYMENT, STATEFULSET)
_RUN_AS_THOSE = (JOBSET, TRAINJOB, LEADERWORKERSET)
NEEDS_PODS = "needs pods; pass --fleet-pods, or give the topology `pods: true`"


def runs_pods(settings: Settings, topology: Topology) -> bool:
    return bool(settings.operator and topology.operators) or settings.pods or topology.has_pods


@dataclass(frozen=True)
class ExecutionPlan:
    stand_ins: bool
    """For the kinds that nothing real runs."""
    pods: bool
    operators: tuple[Operator, ...]

    @property
    def names(self) -> list[str]:
        """Of the controllers that it starts, apart from the stand-ins."""
        return [*self.operator_names[1:], *([KUBELET, SCHEDULER] if self.pods else [])]

    @property
    def operator_names(self) -> list[str]:
        """Of those that `operators` stands for. With no stand-ins, a controller of the user's may have that name."""
        return [OPERATORS_NAME, *([CONTROLLER_MANAGER] if self.pods else []), *(each.name for each in self.operators)]

    @property
    def pause(self) -> float:
        """The seconds that may pass between a cause and its effect, with nothing happening."""
        return max([_BATCHING * self.pods, *(each.project.pause for each in self.operators)])

    def is_real(self, kind: JobKind) -> bool:
        return any(kind.resource in each.project.runs for each in self.operators) or (
            self.pods and kind.resource in _RUN_BY_KUBERNETES
        )

    def cannot_run(self, kind: JobKind) -> str:
        """Why not, if it cannot."""
        if kind.needs_pods and not self.pods:
            return NEEDS_PODS
        if kind.resource == RAYSERVICE and any(each.project is KUBERAY for each in self.operators):
            return "needs Ray Serve, which the simulated dashboard lacks; leave out --operator kuberay"
        return ""

    def makes_pods(self, kind: JobKind) -> bool:
        """With no stand-ins, that is up to the user's own operator."""
        return self.pods and (self.is_real(kind) or kind.resource in _RUN_AS_THOSE or not self.stand_ins)

    def label(self, versions: Mapping[str, str] | None = None) -> str:
        """For reports. `versions` are those that the operators have told by now."""
        if not self.pods:
            return "Operators were stand-ins, and no pod ran." if self.stand_ins else "No operator and no pod ran."
        real = [each.label((versions or {}).get(each.name, "")) for each in self.operators]
        real.append("Kubernetes' scheduler and workload controllers")
        simulated = ["the kubelet", *(each.project.simulated for each in self.operators if each.project.simulated)]
        others = ["any other operator" if self.operators else "all operators"] * self.stand_ins
        return f"Real: {', '.join(real)}. Simulated: {', '.join([*simulated, *others])}."
