"""Stand-ins for KubeRay, Trainer, JobSet and the other operators. They write statuses, and run no pods."""

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Reconciler
from harness.execution.standins.outcomes import JobOutcomes
from harness.execution.standins.rayjob import RayJobOperator
from harness.execution.standins.stand_in import Dispatching, StandIn, StatusOperator
from harness.execution.standins.trainjob import TrainJobOperator
from harness.jobs.kinds.rayjob import RayJob
from harness.jobs.kinds.trainjob import TrainJob
from harness.jobs.registry import Kinds


def stand_in_operators(client: Client, *, kinds: Kinds, outcomes: JobOutcomes) -> Reconciler:
    """The factory of one cluster's operators."""
    special: dict[type, type[StandIn]] = {RayJob: RayJobOperator, TrainJob: TrainJobOperator}
    return Dispatching([special.get(type(kind), StatusOperator)(kind, client, outcomes) for kind in kinds], outcomes)
