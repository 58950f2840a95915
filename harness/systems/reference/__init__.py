"""The built-in queueing and MultiKueue controllers. They speak Kueue's API, and are not Kueue."""

from collections.abc import Callable
from functools import cached_property, partial

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import Install
from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Reconciler
from harness.history.waiting import Waiter
from harness.jobs.gated import GatedKind
from harness.jobs.registry import Kinds
from harness.kube.api import Api
from harness.kube.objects import Key, Obj
from harness.systems.reference.clusters import ClusterConnections
from harness.systems.reference.config import ReferenceConfig
from harness.systems.reference.dispatcher import Dispatcher
from harness.systems.reference.gaps import gap_met_by
from harness.systems.reference.job_controller import JobController
from harness.systems.reference.lifecycle import WorkloadLifecycle
from harness.systems.reference.priorities import PriorityClasses
from harness.systems.reference.queues import QueueStatus
from harness.systems.reference.scheduler import Scheduler
from harness.systems.reference.workers import Workers
from harness.systems.report_names import REFERENCE
from harness.systems.system import System, Timers
from harness.systems.wiring import wiring
from harness.topology.topology import SYSTEM_NAME, ClusterSpec, Topology


class Reference(System):
    label = REFERENCE

    def __init__(self, topology: Topology, cluster: ClusterSpec, known: Kinds, install: Install) -> None:
        super().__init__(topology, cluster, known, install)
        gated = [kind.name for kind in known if isinstance(kind, GatedKind)]
        self.unsupported |= dict.fromkeys(gated, "they do not gate pods; pass --kueue VERSION")
        self._config = config = ReferenceConfig.of(topology, self.origin)
        self.timers = Timers(lost=config.worker_lost_timeout, sweep=config.gc_interval)

    def controllers(self, env: ClusterEnv) -> list[ControllerSpec]:
        factory = partial(_reconcilers, self.kinds, self._config)
        return [ControllerSpec(SYSTEM_NAME, [env.name], factory, built_in=True)]

    def wire(self, env: ClusterEnv, cluster: Api, waiter: Waiter) -> list[Obj]:
        return [cluster.create(obj) for obj in wiring(self._topology, env, self.namespace)]

    def cannot_honour(self, obj: Obj, exists: Callable[[Key], bool]) -> str:
        gap = gap_met_by(obj, self._served, exists)
        return gap and f"the reference has no {gap}; pass --kueue VERSION"

    @cached_property
    def _served(self) -> Kinds:
        return self.kinds


def _reconcilers(kinds: Kinds, config: ReferenceConfig, client: Client) -> list[Reconciler]:
    """The factory of one cluster's controllers. As with Kueue, any cluster could be a manager."""
    workers = Workers(client, kinds)
    return [
        QueueStatus(client),
        Scheduler(client),
        PriorityClasses(client),
        WorkloadLifecycle(client, kinds),
        JobController(client, kinds),
        ClusterConnections(client, workers),
        Dispatcher(client, kinds, workers, config),
    ]
