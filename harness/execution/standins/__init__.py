"""Stand-ins for KubeRay, Trainer, JobSet and the other operators. They write statuses, and run no pods."""

from contextlib import AbstractContextManager
from functools import partial

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Reconciler
from harness.execution.execution import Ending, Execution, Stall
from harness.execution.standins.outcomes import JobOutcomes
from harness.execution.standins.rayjob_operator import RayJobOperator
from harness.execution.standins.stand_in import Dispatching, StandIn, StatusOperator
from harness.execution.standins.trainjob_operator import TrainJobOperator
from harness.jobs.kind import JobKind
from harness.jobs.kinds.rayjob import RayJob
from harness.jobs.kinds.trainjob import TrainJob
from harness.jobs.registry import Kinds
from harness.kube.objects import Obj
from harness.topology.topology import OPERATORS_NAME


class StandIns(Execution):
    def __init__(self) -> None:
        self._outcomes = JobOutcomes()

    def controllers(self, env: ClusterEnv, kinds: Kinds) -> list[ControllerSpec]:
        return [ControllerSpec(OPERATORS_NAME, [env.name], partial(self._operators, kinds), built_in=True)]

    def end(self, kind: JobKind, job: Obj, ending: Ending) -> None:
        self._outcomes.end(kind.run_id(job), ending)

    def is_ending(self, kind: JobKind, job: Obj) -> bool:
        return self._outcomes.ending(kind.run_id(job)) is not None

    def stall(self, step: Stall) -> AbstractContextManager[None]:
        return self._outcomes.stall(step)

    def _operators(self, kinds: Kinds, client: Client) -> Reconciler:
        special: dict[type, type[StandIn]] = {RayJob: RayJobOperator, TrainJob: TrainJobOperator}
        stand_ins = [special.get(type(kind), StatusOperator)(kind, client, self._outcomes) for kind in kinds]
        return Dispatching(stand_ins, self._outcomes)
