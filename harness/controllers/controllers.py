"""Starting, crashing and stopping all of a test's controllers."""

import threading
from collections.abc import Iterable, Sequence
from functools import partial

from harness.controllers.programs.controller import ProgramController
from harness.controllers.programs.launch import executable_launch, kueue_launch
from harness.controllers.python.controller import Controller, PythonController
from harness.execution.standins import stand_in_operators
from harness.kube.kueue import ALL_AT_ONCE
from harness.kube.objects import Obj, dig
from harness.kube.resources import Resource
from harness.lifecycle.run import Rig
from harness.planes.admission import install_webhooks
from harness.planes.pool import in_parallel
from harness.systems.reference import reference_controllers
from harness.systems.reference.config import ReferenceConfig
from harness.topology.schema import ReconcilerSpec
from harness.topology.topology import OPERATORS_NAME, SYSTEM_NAME, Topology
from harness.verdict import raised

DEFAULT_ORIGIN = "multikueue"


class Controllers:
    """It works with the underscored half of `Controller`, which is kept from tests."""

    def __init__(self, rig: Rig) -> None:
        self.members: dict[tuple[str, str], Controller] = {}
        """By name and cluster."""
        self._rig = rig
        self._crashes: list[threading.Thread] = []
        self._closing = False
        rig.on_crash = self._crash

    def start(self, *, with_own: bool) -> None:
        built_in = [each for cluster in self._rig.planes for each in self._built_in(cluster)]
        self._bring_up([*built_in, *(self._of_topology() if with_own else ())], self._rig.planes)

    def start_own(self) -> None:
        """Start the topology's reconcilers, if `start` left them out."""
        self._bring_up(self._of_topology(), self._rig.planes)

    def has_webhook_for(self, resource: Resource, cluster: str) -> bool:
        """Whether one of the topology's reconcilers has a webhook there whose rules name the resource."""
        webhooks: list[Obj] = []
        for spec in self._rig.topology.reconcilers:
            controller = self.members.get((spec.name, cluster))
            if isinstance(controller, PythonController):
                webhooks += [*controller._webhooks(mutating=True), *controller._webhooks(mutating=False)]
            elif isinstance(controller, ProgramController):
                webhooks += [each for obj in controller._plan.objects[cluster] for each in obj["webhooks"]]
        return any(
            {resource.group, "*"} & {*dig(rule, "apiGroups", ())}
            and {resource.plural, "*", "*/*", f"{resource.plural}/*"} & {*dig(rule, "resources", ())}
            for webhook in webhooks
            for rule in dig(webhook, "rules", ())
        )

    def add(self, spec: ReconcilerSpec, cluster: str) -> Controller:
        if (spec.name, cluster) in self.members:
            raise ValueError(f"{cluster} already has a controller named {spec.name!r}; pass another name=")
        self._bring_up(self._own(spec, [cluster]), [cluster])
        return self.members[spec.name, cluster]

    @property
    def has_users_own(self) -> bool:
        return any(name not in (SYSTEM_NAME, OPERATORS_NAME) for name, _ in self.members) or bool(
            self._rig.topology.reconcilers
        )

    def settle(self) -> None:
        """Wait for crashed controllers to be back, and look through the executables' logs."""
        for thread in self._crashes:
            thread.join()
        for controller in self.members.values():
            if isinstance(controller, ProgramController):
                controller._scan_log()

    def _built_in(self, cluster: str) -> Iterable[Controller]:
        rig, system = self._rig, self._rig.systems[cluster]
        if system.binary:
            yield ProgramController(rig, SYSTEM_NAME, [cluster], kueue_launch(rig, cluster))
        elif rig.topology.system != "none":
            factory = partial(reference_controllers, kinds=system.kinds, config=_reference_settings(rig.topology))
            yield PythonController(rig, SYSTEM_NAME, cluster, factory, built_in=True)
        if rig.topology.operators:
            operators = partial(stand_in_operators, kinds=system.kinds, outcomes=rig.outcomes)
            yield PythonController(rig, OPERATORS_NAME, cluster, operators, built_in=True)

    def _of_topology(self) -> list[Controller]:
        topology = self._rig.topology
        return [each for spec in topology.reconcilers for each in self._own(spec, topology.clusters_for(spec))]

    def _own(self, spec: ReconcilerSpec, clusters: list[str]) -> list[Controller]:
        rig = self._rig
        if spec.factory:
            return [PythonController(rig, spec.name, cluster, spec.factory) for cluster in clusters]
        groups = [clusters] if spec.shared else [[cluster] for cluster in clusters]
        return [ProgramController(rig, spec.name, each, executable_launch(rig, spec, each)) for each in groups]

    def _bring_up(self, controllers: Sequence[Controller], clusters: Iterable[str]) -> None:
        for controller in controllers:
            self.members.update({(controller.name, cluster): controller for cluster in controller._clusters})
            self._rig.teardown.callback(controller._close)
        self._rig.teardown.callback(self._stop_crashing)
        python = [each for each in controllers if isinstance(each, PythonController)]
        executables = [each for each in controllers if isinstance(each, ProgramController)]
        for each in python:
            each._launch()
        in_parallel(partial(self._prepare_cluster, python, executables), clusters)
        for program in executables:
            program._launch()
        for controller in controllers:
            controller._wait_ready()

    def _prepare_cluster(
        self, python: list[PythonController], executables: list[ProgramController], cluster: str
    ) -> None:
        plane, here = self._rig.planes[cluster], [each for each in python if cluster in each._clusters]
        install = partial(install_webhooks, plane)
        if objects := [obj for each in executables for obj in each._plan.objects.get(cluster, ())]:
            install()  # The last test's webhooks must be out of force before anything is created.
            for obj in objects:
                plane.admin.create(obj)
        install(
            mutating=[entry for each in here for entry in each._webhooks(mutating=True)],
            validating=[entry for each in here for entry in each._webhooks(mutating=False)],
        )

    def _crash(self, client: str, restart: bool) -> None:
        name, _, cluster = client.partition("@")

        def crash() -> None:
            try:
                controller = self.members[name, cluster]
                controller.kill()
                if restart and not self._closing:
                    controller.start()
            except Exception as error:
                self._rig.problems.add(raised(client, "restarting after a crash", error))

        if not self._closing:
            self._crashes.append(
                thread := threading.Thread(target=crash, name=f"mkharness crashes {client}", daemon=True)
            )
            thread.start()

    def _stop_crashing(self) -> None:
        self._closing = True
        for thread in self._crashes:
            thread.join()


def _reference_settings(topology: Topology) -> ReferenceConfig:
    """Where the topology is silent, Kueue's defaults."""
    return ReferenceConfig(
        origin=topology.origin or DEFAULT_ORIGIN,
        dispatcher=topology.dispatcher or ALL_AT_ONCE,
        worker_lost_timeout=900 if topology.worker_lost_timeout is None else topology.worker_lost_timeout,
        gc_interval=60 if topology.gc_interval is None else topology.gc_interval,
        incremental_step=topology.incremental_step or 3,
    )
