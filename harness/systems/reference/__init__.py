"""The built-in queueing and MultiKueue controllers. They speak Kueue's API, and are not Kueue."""

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Reconciler
from harness.jobs.registry import Kinds
from harness.systems.reference.clusters import ClusterConnections
from harness.systems.reference.config import ReferenceConfig
from harness.systems.reference.dispatcher import Dispatcher
from harness.systems.reference.job_controller import JobController
from harness.systems.reference.lifecycle import WorkloadLifecycle
from harness.systems.reference.queues import QueueStatus
from harness.systems.reference.scheduler import Scheduler
from harness.systems.reference.workers import Workers


def reference_controllers(client: Client, *, kinds: Kinds, config: ReferenceConfig) -> list[Reconciler]:
    """The factory of one cluster's controllers. As with Kueue, any cluster could be a manager."""
    workers = Workers(client, kinds)
    return [
        QueueStatus(client),
        Scheduler(client),
        WorkloadLifecycle(client, kinds),
        JobController(client, kinds),
        ClusterConnections(client, workers),
        Dispatcher(client, kinds, workers, config),
    ]
