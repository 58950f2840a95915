"""Starting, crashing and stopping all of a fleet's controllers."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from harness.controllers.controller import Controller
from harness.controllers.environment import ClusterEnv
from harness.controllers.group import ControllerGroup
from harness.controllers.programs.controller import ProgramController
from harness.controllers.programs.launch import Launch, launch_of
from harness.controllers.python.controller import PythonController
from harness.controllers.python.reconciler import Factory
from harness.controllers.services import ControllerServices
from harness.kube.objects import dig, key_of, merged, revision_of
from harness.kube.resources import Resource
from harness.planes.admission import install_webhooks
from harness.planes.pool import in_parallel
from harness.topology.topology import Topology
from harness.verdict import Rank, raised


class ControllerSpec(NamedTuple):
    name: str
    clusters: Sequence[str]
    """Only a program can serve several."""
    how: Factory | Launch
    built_in: bool = False
    """It is a System's or an Execution's, and not the user's own."""


def users_controllers(topology: Topology, envs: Mapping[str, ClusterEnv]) -> Iterator[ControllerSpec]:
    for spec in topology.reconcilers:
        names = topology.clusters_for(spec)
        for clusters in [names] if spec.shared else [[name] for name in names]:
            yield ControllerSpec(spec.name, clusters, spec.factory or launch_of(spec, clusters, envs))


class Controllers:
    """It works with the underscored half of `Controller`, which is kept from tests."""

    def __init__(self, services: ControllerServices) -> None:
        self.members: dict[tuple[str, str], Controller] = {}
        """By name and cluster."""
        self.users_own: list[Controller] = []
        self._groups: dict[tuple[str, str], Controller] = {}
        self._python: list[PythonController] = []
        self._programs: list[ProgramController] = []
        self._services = services
        self._crashes: list[threading.Thread] = []
        self._closing = False

    def start(self, specs: Iterable[ControllerSpec], clusters: Iterable[str]) -> None:
        """Return once they are ready, and once the webhooks in force on `clusters` are the fleet's own."""
        controllers = [self._add(spec) for spec in specs]
        python = [each for each in self._python if each in controllers]
        programs = [each for each in self._programs if each in controllers]
        for each in python:
            each._launch()
        in_parallel(partial(self._prepare_cluster, python, programs), clusters)
        for program in programs:
            program._launch()
        for controller in controllers:
            controller._wait_ready()

    def named(self, name: str, cluster: str) -> Controller | None:
        names = self._services.waiter.history.vocabulary.groups.get(name, [name])
        found = [self.members[each, cluster] for each in names if (each, cluster) in self.members]
        if found[1:] and (name, cluster) not in self._groups:
            self._groups[name, cluster] = ControllerGroup(name, found)
        return self._groups.get((name, cluster)) or next(iter(found), None)

    def replace(self, name: str, cluster: str, how: Factory | Launch) -> None:
        """Another program takes this one's place. Its webhooks are never out of force, so nothing slips past them."""
        program, plane = self.members[name, cluster], self._services.planes[cluster]
        if not isinstance(program, ProgramController) or not isinstance(how, Launch):
            raise TypeError("only a program can be replaced, and by another")
        program.kill()
        old = {key_of(each) for each in program._plan.objects[cluster]}
        for obj in how.objects[cluster]:
            kind, namespace, object_name = key_of(obj)
            if present := plane.admin.find(kind, object_name, namespace):
                plane.admin.update(merged(obj, {"metadata": {"resourceVersion": str(revision_of(present))}}))
            else:
                plane.admin.create(obj)
        for kind, namespace, object_name in old - set(map(key_of, how.objects[cluster])):
            plane.admin.delete(kind, object_name, namespace)
        install_webhooks(plane)
        program._plan = how
        program.start()

    def has_webhook_for(self, resource: Resource, cluster: str) -> bool:
        """Whether one of the user's own has a webhook there whose rules name the resource."""
        here = [each for each in self.users_own if cluster in each._clusters]
        configurations = [obj for each in self._programs if each in here for obj in each._plan.objects[cluster]]
        webhooks = [each for obj in configurations for each in obj["webhooks"]]
        for each in [each for each in self._python if each in here]:
            webhooks += [*each._webhooks(mutating=True), *each._webhooks(mutating=False)]
        return any(
            {resource.group, "*"} & {*dig(rule, "apiGroups", ())}
            and {resource.plural, "*", "*/*", f"{resource.plural}/*"} & {*dig(rule, "resources", ())}
            for webhook in webhooks
            for rule in dig(webhook, "rules", ())
        )

    @property
    def is_restarting(self) -> bool:
        return any(each.is_alive() for each in self._crashes)

    def has_work(self, within: float) -> bool:
        return any(each._has_work(within) for each in self._python)

    def retrying(self) -> list[str]:
        """The errors on which some controller is backing off."""
        return [line for each in self._python for line in each._retrying()]

    def crash(self, client: str, restart: bool) -> None:
        """It does not block."""
        name, _, cluster = client.partition("@")

        def crash() -> None:
            try:
                controller = self.members[name, cluster]
                controller.kill()
                if restart and not self._closing:
                    controller.start()
            except Exception as error:
                self._services.problems.add(raised(client, "restarting after a crash", error))

        if (name, cluster) not in self.members:
            text = f"a `crash` fault chose {client}, which the harness did not start; narrow the fault's `client`"
            self._services.problems.report(Rank.MISUSE, text)
            threading.Thread(target=self._services.links.drop_connections, args=[client], daemon=True).start()
        elif not self._closing:
            thread = threading.Thread(target=crash, name=f"mkharness crashes {client}", daemon=True)
            self._crashes.append(thread)
            thread.start()

    def settle(self) -> None:
        """Wait for crashed controllers to be back, and look through the programs' logs."""
        for thread in self._crashes:
            thread.join()
        for program in self._programs:
            program._scan_log()

    def close(self) -> None:
        """The newest stops first, and one that fails to does not keep the others running."""
        self._closing = self._services.uncaught.is_stopping = True
        with ExitStack() as stack:
            for program in self._programs:
                stack.callback(program._close_output)
            for controller in dict.fromkeys(self.members.values()):
                stack.callback(controller._close)
            for thread in self._crashes:
                thread.join()

    def _add(self, spec: ControllerSpec) -> Controller:
        name, clusters, how, built_in = spec
        controller: Controller
        if (name, clusters[0]) in self.members:
            raise ValueError(f"{clusters[0]} already has a controller named {name!r}; pass another name=")
        if isinstance(how, Launch):
            self._programs.append(controller := ProgramController(self._services, name, clusters, how))
        else:
            self._python.append(controller := PythonController(self._services, name, clusters[0], how, built_in))
        self.members.update({(name, cluster): controller for cluster in clusters})
        self.users_own += [] if built_in else [controller]
        return controller

    def _prepare_cluster(self, python: list[PythonController], programs: list[ProgramController], cluster: str) -> None:
        plane, here = self._services.planes[cluster], [each for each in python if cluster in each._clusters]
        install = partial(install_webhooks, plane)
        if objects := [obj for each in programs for obj in each._plan.objects.get(cluster, ())]:
            install()  # The last test's webhooks must be out of force before anything is created.
            for obj in objects:
                plane.admin.create(obj)
        install(
            mutating=[entry for each in here for entry in each._webhooks(mutating=True)],
            validating=[entry for each in here for entry in each._webhooks(mutating=False)],
        )
