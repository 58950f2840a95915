"""Stand-ins for KubeRay, Trainer, JobSet and the other operators. They make children and statuses, but no pods."""

from collections.abc import Callable
from functools import partial

from harness.controllers.controllers import ControllerSpec
from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Reconciler
from harness.execution.outcomes import JobOutcomes
from harness.execution.standins.job_operator import JobOperator
from harness.execution.standins.jobset_operator import JobSetOperator
from harness.execution.standins.lws_operator import LeaderWorkerSetOperator
from harness.execution.standins.raycluster_operator import RayClusterOperator
from harness.execution.standins.rayjob_operator import RayJobOperator
from harness.execution.standins.stand_in import Dispatching, StandIn, StatusOperator
from harness.execution.standins.trainjob_operator import TrainJobOperator
from harness.jobs.kind import JobKind
from harness.jobs.kinds.batch_job import JOB, BatchJob
from harness.jobs.kinds.jobset import JobSet
from harness.jobs.kinds.leaderworkerset import LeaderWorkerSet
from harness.jobs.kinds.raycluster import RayCluster
from harness.jobs.kinds.rayjob import RayJob
from harness.jobs.kinds.trainjob import TrainJob
from harness.jobs.registry import Kinds
from harness.topology.topology import OPERATORS_NAME


def stand_ins(cluster: str, kinds: Kinds, outcomes: JobOutcomes) -> ControllerSpec:
    """`kinds` are those that nothing real runs."""
    return ControllerSpec(OPERATORS_NAME, [cluster], partial(_operators, kinds, outcomes), built_in=True)


def _operators(kinds: Kinds, outcomes: JobOutcomes, client: Client) -> Reconciler:
    special: dict[type, Callable[[JobKind, Client, JobOutcomes], StandIn]] = {
        BatchJob: JobOperator,
        JobSet: partial(JobSetOperator, jobs_have_pods=all(each.resource != JOB for each in kinds)),
        LeaderWorkerSet: LeaderWorkerSetOperator,
        RayCluster: RayClusterOperator,
        RayJob: RayJobOperator,
        TrainJob: TrainJobOperator,
    }
    return Dispatching([special.get(type(kind), StatusOperator)(kind, client, outcomes) for kind in kinds], outcomes)
