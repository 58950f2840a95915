"""The links and kubeconfigs of a program that the harness does not restart for each test."""

import re
from pathlib import Path

from harness.errors import InputError
from harness.kube.connection import kubeconfig
from harness.kube.spelling import unknown
from harness.lifecycle.host import FleetHost
from harness.lifecycle.run import FleetRun
from harness.links.lasting import LastingLink
from harness.links.records import TEST_CLIENT
from harness.systems.spec import FleetSpec
from harness.topology.topology import OPERATORS_NAME, SYSTEM_NAME

MOST_LINKS = 200
_CLIENT = re.compile(r"(?P<name>[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?)(@(?P<home>.+))?")


def clients_of(client: str, spec: FleetSpec, source: str) -> dict[str, str]:
    """Who `client` is on each cluster: `mine` is that cluster's own, and `mine@manager` is the same on all."""
    topology = spec.topology
    if client == TEST_CLIENT:
        return dict.fromkeys(spec.systems, client)
    if not (parts := _CLIENT.fullmatch(client)) or parts["name"] == TEST_CLIENT:
        remedy = "write NAME or NAME@CLUSTER, with up to 40 lower-case letters, digits and dashes in the name"
        raise InputError(source, f"{client!r:.80} is no controller's name; {remedy}")
    if (home := parts["home"]) and home not in spec.systems:
        raise unknown("cluster", home[:80], spec.systems)
    taken = {*spec.execution.names, *(each.name for each in topology.reconcilers)}
    taken |= {SYSTEM_NAME} if topology.system != "none" else set()
    taken |= {OPERATORS_NAME} if topology.operators else set()
    if (name := parts["name"]) in taken:
        raise InputError(source, f"the name {name!r} is taken by one of the fleet's own controllers; choose another")
    return {cluster: f"{name}@{home or cluster}" for cluster in spec.systems}


class Clients:
    def __init__(self, host: FleetHost, spec: FleetSpec) -> None:
        self._host, self._spec = host, spec
        self._folder = host.workspace.new_folder("kubeconfigs")
        self._links: dict[tuple[str, str], LastingLink] = {}

    def kubeconfig(self, run: FleetRun, client: str, cluster: str | None) -> Path:
        """With a context for each cluster. The current one is `cluster`, else the client's own, else the manager."""
        wanted = [(who, where) for where, who in clients_of(client, self._spec, "client").items()]
        current = run.history.vocabulary.cluster(
            cluster if cluster is not None else client.partition("@")[2] or self._spec.topology.manager.name
        )
        if len({*self._links, *wanted}) > MOST_LINKS:
            raise InputError("client", f"would take this run past the limit of {MOST_LINKS} links; use a name again")
        for key in [each for each in wanted if each not in self._links]:
            self._links[key] = LastingLink(*key, self._host.links.identity)
            _join(run, self._links[key])
        contexts = {key[1]: self._links[key].connection for key in sorted(wanted, key=lambda key: key[1] != current)}
        if not (path := self._folder / f"{client}.{current}.kubeconfig").exists():
            path.touch(mode=0o600)
            path.write_text(kubeconfig(contexts, self._spec.topology.namespace), "utf-8")
        return path

    def join(self, run: FleetRun) -> None:
        """Lead every link into the fleet of the next test."""
        for link in self._links.values():
            _join(run, link)

    def close(self) -> None:
        for link in self._links.values():
            self._host.links.loop.call(link.listener.close)


def _join(run: FleetRun, link: LastingLink) -> None:
    if link.client not in (known := run.history.vocabulary.clients):
        known.append(link.client)
    run.links.adopt(link)
