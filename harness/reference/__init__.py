"""The built-in queueing and MultiKueue controllers. They speak Kueue's API, and are not Kueue."""

from harness.jobs.registry import Kinds
from harness.reference.clusters import ClusterConnections
from harness.reference.dispatcher import Dispatcher
from harness.reference.job_controller import JobController
from harness.reference.lifecycle import WorkloadLifecycle
from harness.reference.queues import QueueStatus
from harness.reference.scheduler import Scheduler
from harness.reference.settings import Settings
from harness.reference.workers import Workers
from harness.runtime.client import Client
from harness.runtime.reconciler import Reconciler


def reference_controllers(client: Client, *, kinds: Kinds, settings: Settings) -> list[Reconciler]:
    """The factory of one cluster's controllers. As with Kueue, any cluster could be a manager."""
    workers = Workers(client, kinds)
    return [
        QueueStatus(client),
        Scheduler(client),
        WorkloadLifecycle(client, kinds),
        JobController(client, kinds),
        ClusterConnections(client, workers),
        Dispatcher(client, kinds, workers, settings),
    ]
