"""Stand-ins for KubeRay, Trainer, JobSet and the other operators. They write statuses, and run no pods."""

from harness.jobs.rayjob import RayJob
from harness.jobs.registry import Kinds
from harness.jobs.trainjob import TrainJob
from harness.operators.rayjob import RayJobOperator
from harness.operators.stage import Stage
from harness.operators.stand_in import Dispatching, StandIn, StatusOperator
from harness.operators.trainjob import TrainJobOperator
from harness.runtime.client import Client
from harness.runtime.reconciler import Reconciler


def stand_in_operators(client: Client, *, kinds: Kinds, stage: Stage) -> Reconciler:
    """The factory of one cluster's operators."""
    special: dict[type, type[StandIn]] = {RayJob: RayJobOperator, TrainJob: TrainJobOperator}
    return Dispatching([special.get(type(kind), StatusOperator)(kind, client, stage) for kind in kinds], stage)
