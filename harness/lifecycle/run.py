"""The machinery of one test: its planes, their record, its links and their faults."""

import secrets
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from harness.controllers.python.strays import Strays
from harness.controllers.tracer import ClientTracer
from harness.errors import InfrastructureError
from harness.execution.standins.outcomes import JobOutcomes
from harness.history.activity import Activity
from harness.history.changes import Change
from harness.history.credentials import CredentialListener
from harness.history.history import History
from harness.history.scrubbing import Scrubber
from harness.history.vocabulary import Vocabulary
from harness.history.waiting import Waiter
from harness.history.watcher import EtcdWatcher
from harness.kube.connection import kubeconfig
from harness.lifecycle.host import FleetHost
from harness.lifecycle.last_seen import last_seen
from harness.links.injector import FaultInjector
from harness.links.link import Link
from harness.links.links import Links
from harness.links.records import TEST_CLIENT
from harness.systems.spec import refuse_unread_settings
from harness.systems.system import System
from harness.topology.topology import Topology
from harness.verdict import Problem, Problems, Rank, raised


class Rig:
    """Nothing runs on it until a `Fleet` is started on it."""

    def __init__(
        self,
        lab: FleetHost,
        topology: Topology,
        systems: dict[str, System],
        problems: Problems,
        *,
        test: str,
        evidence: Path,
    ) -> None:
        refuse_unread_settings(lab.settings, topology, systems, test)
        self.lab = lab
        self.topology = topology
        self.systems = systems
        self.test = test
        self.evidence = evidence
        """This test's folder under the artifacts. Recording moves it to one that holds no other bundle."""
        self.tracer = ClientTracer()
        self.outcomes = JobOutcomes()
        self.problems = problems
        self.strays = Strays(problems)
        self.scrubber = Scrubber(public=[*systems, topology.namespace])
        self.retrying: list[Callable[[], list[str]]] = []
        """Each gives the errors on which some controller is backing off."""
        self.on_crash: Callable[[str, bool], None] = lambda client, restart: None
        self.feeds: dict[str, EtcdWatcher] = {}
        self._kubeconfigs: dict[Link, Path] = {}
        self._unsafe: set[str] = set()
        self._lock = threading.Lock()
        self._closed = False
        with ExitStack() as stack:
            self.planes = dict(zip(systems, lab.acquire(list(systems.values())), strict=True))
            stack.callback(self._release_planes)
            job_kinds = {kind.name: kind.resource for system in systems.values() for kind in system.kinds}
            self.vocabulary = Vocabulary({name: plane.catalog for name, plane in self.planes.items()}, job_kinds)
            self.history = History(self.vocabulary, self.catch_up)  # A boot is no part of the test's story.
            self.folder = lab.workspace.new_folder("test")
            stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            stack.enter_context(lab.loop.reporting_to(self._loop_failed))
            upstreams = {name: lab.upstream(plane) for name, plane in self.planes.items()}
            self.links = Links(lab.loop, lab.identity, upstreams, self.history.record, self.history.sent_writes)
            self.board = FaultInjector(
                self.links,
                crash=lambda client, restart: self.on_crash(client, restart),
                touch=lambda cluster, ending: self.planes[cluster].etcd.touch(ending),
            )
            credentials = CredentialListener(self.scrubber)
            self.links.interceptors += [self.board, credentials]
            for name, plane in self.planes.items():
                self.feeds[name] = EtcdWatcher(name, plane, lab.loop, self._record, credentials.learn_secret)
                stack.callback(self.feeds[name].close)
            stack.callback(self._revoke_links)
            self.teardown = stack.pop_all()
            """Runs newest first, so controllers stop before links are revoked."""
        self.activity = Activity(lambda: self.board.is_holding)
        self.history.subscribe(self.activity.hear)
        self.waiter = Waiter(
            self.history,
            self.activity,
            self.board.stalled,
            lab.sources,
            timeout=lab.settings.timeout,
            raise_findings=self.check,
            catch_up=self.catch_up,
            last_seen=lambda: last_seen(self),
        )
        problems.on_report = self._note

    @property
    def closed(self) -> bool:
        return self._closed

    def catch_up(self) -> None:
        try:
            for feed in self.feeds.values():
                feed.catch_up()
        except InfrastructureError as error:
            text = self.look_at_planes() or str(error)
            self.problems.report(Rank.INFRASTRUCTURE, text)
            raise InfrastructureError(text) from None

    def check(self) -> None:
        """Raise what has been found since the last call."""
        __tracebackhide__ = True
        self.look_at_planes()
        self.problems.raise_new()

    def look_at_planes(self) -> str | None:
        """Report a control plane's death, and give that report."""
        for name, plane in () if self._closed else self.planes.items():
            if death := plane.death():
                text = f"infrastructure failure, which says nothing about the system under test: {name}'s {death}"
                self.problems.report(Rank.INFRASTRUCTURE, text, key=f"the death of {name}")
                return text
        return None

    def kubeconfig(self, client: str, cluster: str) -> Path:
        """A file for the client's link to the cluster."""
        link = self.links.link(client, cluster)
        with self._lock:
            if link not in self._kubeconfigs:
                # The test's own outlive it, with their retired links.
                folder = self.lab.workspace.folder if client == TEST_CLIENT else self.folder
                path = self._kubeconfigs[link] = folder / f"{cluster}-{secrets.token_hex(6)}.kubeconfig"
                path.touch(mode=0o600)
                path.write_text(kubeconfig({cluster: link.connection}, self.topology.namespace), "utf-8")
            return self._kubeconfigs[link]

    def close(self) -> None:
        self.strays.is_stopping = True
        try:
            self.teardown.close()
        finally:
            self._closed, self.problems.on_report = True, None

    def _record(self, change: Change) -> None:
        self.history.record(change)
        self.board.observe(change.cluster, change.object, change.deleted)

    def _loop_failed(self, error: BaseException) -> None:
        self.problems.add(replace(raised("the harness", "running the links", error), rank=Rank.INFRASTRUCTURE))

    def _note(self, problem: Problem) -> None:
        """This also wakes the waits."""
        self.history.note("failure", problem.text, client=problem.client, cluster=problem.client.partition("@")[2])

    def _revoke_links(self) -> None:
        def retire(link: Link) -> None:
            if link.client == TEST_CLIENT and link in self._kubeconfigs:
                self.lab.retired.keep(link, self.test, self._kubeconfigs[link])
            else:
                link.listener.close()

        self._unsafe = self.links.close(retire)

    def _release_planes(self) -> None:
        # The apiserver remembers for 10 s that a token was valid, though its ServiceAccount has gone.
        self._unsafe |= {each.cluster for each in self.history.sent_writes if each.subresource == "token"}
        self.lab.release(list(self.planes.values()), unsafe=[self.planes[name] for name in self._unsafe])
