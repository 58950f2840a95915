"""Stand-ins for KubeRay, Trainer, JobSet and the other operators. They write statuses, and make no pods."""

from functools import partial

from harness.controllers.controllers import ControllerSpec
from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Reconciler
from harness.execution.outcomes import JobOutcomes
from harness.execution.standins.rayjob_operator import RayJobOperator
from harness.execution.standins.stand_in import Dispatching, StandIn, StatusOperator
from harness.execution.standins.trainjob_operator import TrainJobOperator
from harness.jobs.kinds.rayjob import RayJob
from harness.jobs.kinds.trainjob import TrainJob
from harness.jobs.registry import Kinds
from harness.topology.topology import OPERATORS_NAME


def stand_ins(cluster: str, kinds: Kinds, outcomes: JobOutcomes) -> ControllerSpec:
    return ControllerSpec(OPERATORS_NAME, [cluster], partial(_operators, kinds, outcomes), built_in=True)


def _operators(kinds: Kinds, outcomes: JobOutcomes, client: Client) -> Reconciler:
    special: dict[type, type[StandIn]] = {RayJob: RayJobOperator, TrainJob: TrainJobOperator}
    return Dispatching([special.get(type(kind), StatusOperator)(kind, client, outcomes) for kind in kinds], outcomes)
