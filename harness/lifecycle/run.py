"""One fleet while it is open. This is the only place that joins its history, links, controllers, problems and waits."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from re import Pattern
from typing import Literal

from harness.controllers.client_tracer import ClientTracer
from harness.controllers.controllers import Controllers
from harness.controllers.environment import ClusterEnv
from harness.controllers.services import ControllerServices
from harness.controllers.uncaught_exceptions import UncaughtExceptions
from harness.errors import HarnessError, InfrastructureError
from harness.execution.execution import Execution
from harness.fleet.cluster import Cluster
from harness.fleet.faults import Faults
from harness.fleet.fleet import Fleet
from harness.fleet.with_blocks import Blocks
from harness.history.activity import Activity
from harness.history.changes import Change
from harness.history.credentials import CredentialListener
from harness.history.history import History
from harness.history.refusals import Refusals
from harness.history.scrubbing import Scrubber
from harness.history.vocabulary import Vocabulary
from harness.history.waiting import Waiter, last_seen
from harness.history.watcher import EtcdWatcher
from harness.lifecycle.expecting import expecting
from harness.lifecycle.host import FleetHost
from harness.lifecycle.invariants import Invariants
from harness.lifecycle.progress import Progress
from harness.lifecycle.unimplemented import Unimplemented
from harness.lifecycle.upgrading import Upgrade
from harness.links.injector import FaultInjector
from harness.links.links import Links
from harness.systems.spec import FleetSpec
from harness.topology.topology import OPERATORS_NAME
from harness.verdict import Problem, Problems, Rank, raised

Outcome = Literal["passed", "failed", "been skipped"]
# At a test's end, for its own controllers: the quiet that shows them to have finished, and the most that is waited.
_LAST_QUIET, _LONGEST_FINISH = 0.1, 2.0

BODY_ENDED = "the test's body has "


class FleetRun:
    """Its planes are up and recorded, and nothing runs on them yet. `run_fleet` makes it, and closes `teardown`."""

    def __init__(
        self,
        host: FleetHost,
        spec: FleetSpec,
        name: str,
        seed: int,
        problems: Problems,
        tracer: ClientTracer,
        evidence: Callable[[], Path],
        teardown: ExitStack,
    ) -> None:
        spec = replace(spec, systems=dict(spec.systems))  # An upgrade changes them.
        self.host, self.spec, self.name, self.problems = host, spec, name, problems
        self.scrubber = Scrubber(public=[*spec.systems, spec.topology.namespace])
        self.uncaught = UncaughtExceptions(problems)
        self.interruption = ""
        """While it is set, from any thread, a wait that heeds findings ends with this reason."""
        self._closed = False
        self._open_planes(teardown)
        self.evidence = evidence()
        """The folder for its logs and its bundle."""
        activity = Activity(lambda: self.injector.is_holding, lambda within: self.controllers.has_work(within))
        self.refusals = Refusals(lambda refusal: problems.refusals.setdefault(str(refusal)))
        for listener in (activity.hear, self.refusals.hear):
            self.history.subscribe(listener)
        self._unimplemented = Unimplemented(self.history, spec.systems)
        self.waiter = Waiter(
            self.history,
            activity,
            self.injector.stalled,
            host.sources,
            timeout=spec.settings.timeout,
            raise_findings=self.raise_findings,
            last_seen=lambda: last_seen(self.history, self.controllers.retrying(), [*problems.refusals], self.evidence),
        )
        services = ControllerServices(
            planes=self.planes,
            watchers=self.watchers,
            links=self.links,
            waiter=self.waiter,
            problems=problems,
            tracer=tracer,
            uncaught=self.uncaught,
            scrubber=self.scrubber,
            workspace=host.workspace,
            evidence=self.evidence,
            upgrade=self._upgrade,
        )
        self.controllers: Controllers = Controllers(services)
        self.execution = Execution(spec.execution, self.history, self.links, host.pod_programs)
        self._blocks = Blocks()
        self.faults = Faults(self.injector, self.waiter, problems, self.controllers.crash)
        self.invariants = Invariants(spec, self.waiter, self.controllers, problems)
        self.progress = Progress(spec, self.waiter, self.controllers, self.invariants, self._hindrances)
        teardown.callback(shutil.rmtree, folder := host.workspace.new_folder("test"), ignore_errors=True)
        self.envs, clusters = {}, []
        for each, plane in self.planes.items():
            self.envs[each] = ClusterEnv(
                each, self.links, plane.webhook_port, plane.webhook_authority, folder, teardown
            )
            cluster = Cluster(
                spec.systems[each],
                plane,
                self.links,
                self.waiter,
                self.controllers,
                tracer,
                self.execution,
                self._blocks,
            )
            for departure in spec.systems[each].departures:
                self.depart(each, departure)
            clusters.append(teardown.enter_context(closing(cluster)))
        self.fleet = Fleet(spec, seed, clusters, self.execution, self.faults, self._expecting, self.progress)

    def judge(self, outcome: Outcome, *, settle: bool) -> None:
        """Report what can be judged only once the test's body has ended. `settle` is for one that may yet pass.

        Raises `UnavailableError` if the test has used what its system lacks, since its result then means nothing.
        """
        __tracebackhide__ = True
        if not self.look_at_planes():
            with suppress(InfrastructureError):  # It has been reported.
                self._catch_up()
        if lacking := self._unimplemented.error if outcome != "been skipped" else None:
            outcome, settle = "been skipped", False
        self.history.note("step", f"{BODY_ENDED}{outcome}")
        for fault in self.faults.injected:
            fault._conclude(judged=outcome != "been skipped")
        for error in self.history.vocabulary.never_started() if outcome == "passed" else ():
            self.problems.report(Rank.MISUSE, f"a fault or a query named a controller that never ran: {error}")
        for block in [each for each in self._blocks if not each.was_entered and outcome != "been skipped"]:
            text = f"{block.call} was never entered, so it did nothing; put `with` before it"
            self.problems.report(Rank.MISUSE, text)
        if not self.look_at_planes():
            with suppress(InfrastructureError):  # It has been reported.
                if settle and (self.controllers.users_own or self.links.has_adopted_controller):
                    self.waiter.let_finish(_LAST_QUIET, _LONGEST_FINISH)
                self.controllers.settle()
                self._catch_up()
                self.invariants.check(settle=settle and not self.problems.standing())
        if lacking and not self.problems.standing():
            raise lacking

    def depart(self, cluster: str, how: str) -> None:
        """Have the report say that the cluster is not as its files are."""
        self.problems.departures.setdefault(how, []).append(cluster)

    def raise_findings(self) -> None:
        """Raise what has been found since the last call."""
        __tracebackhide__ = True
        self.look_at_planes()
        if self.interruption:
            raise HarnessError(self.interruption)
        self.problems.raise_new()
        self._unimplemented.raise_new()

    def look_at_planes(self) -> str | None:
        """Report a control plane's death, and give that report."""
        for name, plane in () if self._closed else self.planes.items():
            if death := plane.death():
                text = f"infrastructure failure, which says nothing about the system under test: {name}'s {death}"
                self.problems.report(Rank.INFRASTRUCTURE, text, key=f"the death of {name}")
                return text
        return None

    def _open_planes(self, teardown: ExitStack) -> None:
        """`teardown` runs newest first: links are revoked, then recording stops, and then the planes are rewound."""
        host, systems = self.host, self.spec.systems
        self.planes = dict(zip(systems, host.acquire(systems.values()), strict=True))
        job_kinds = {kind.name: kind.resource for system in systems.values() for kind in system.kinds}
        vocabulary = Vocabulary({name: plane.catalog for name, plane in self.planes.items()}, job_kinds)
        vocabulary.namespaces += [name for system in systems.values() for name in system.namespaces]
        vocabulary.groups[OPERATORS_NAME] = self.spec.execution.operator_names
        self.history = history = History(vocabulary, self._catch_up)  # A boot is no part of the test's story.
        self.problems.on_report = self._note
        unsafe: set[str] = set()
        teardown.callback(self._release_planes, unsafe)
        teardown.enter_context(host.links.loop.reporting_to(self._loop_failed))
        self.links = Links(
            host.links,
            self.planes,
            self.spec.topology.namespace,
            history.record,
            history.sent_writes,
            self.spec.account_of,
        )
        self.injector = FaultInjector(self.links, lambda cluster, ending: self.planes[cluster].etcd.touch(ending))
        self.links.interceptors += [self.injector, credentials := CredentialListener(self.scrubber)]
        self.watchers: dict[str, EtcdWatcher] = {}
        for name, plane in self.planes.items():
            watcher = EtcdWatcher(name, plane, self.links.loop, self._record, credentials.learn_secret)
            self.watchers[name] = teardown.enter_context(closing(watcher))
        teardown.callback(lambda: unsafe.update(self.links.close(self.name)))

    def _release_planes(self, unsafe: set[str]) -> None:
        self._closed, self.problems.on_report = True, None
        # The apiserver remembers for 10 s that a token was valid, though its ServiceAccount has gone.
        unsafe |= {each.cluster for each in self.history.sent_writes if each.subresource == "token"}
        self.host.release(self.planes.values(), unsafe=[self.planes[name] for name in unsafe])

    def _catch_up(self) -> None:
        try:
            for watcher in self.watchers.values():
                watcher.catch_up()
        except InfrastructureError as error:
            text = self.look_at_planes() or str(error)
            self.problems.report(Rank.INFRASTRUCTURE, text)
            raise InfrastructureError(text) from None

    def _expecting(self, pattern: Pattern[str], timeout: float | None) -> AbstractContextManager[None]:
        def findings() -> list[tuple[Problem, bool]]:
            self.controllers.settle()
            return [*self.invariants.broken(), *((each, False) for each in self.uncaught.unread())]

        return expecting(pattern, timeout, findings, self.problems, self.waiter)

    def _hindrances(self) -> list[str]:
        faults = [each.fault for each in self.injector.injections if not (each.ended or each.planned)]
        return [*(f"the fault `{each}`" for each in faults), *(each.call for each in self._blocks if each.hinders)]

    def _upgrade(self, cluster: str, release: str | None, binary: object, manifests: Sequence[object]) -> None:
        __tracebackhide__ = True
        old = self.spec.systems[cluster]
        new = Upgrade(self.spec, self.planes[cluster], self.envs[cluster], self.controllers).to(
            release, binary, manifests
        )
        text = f"upgraded from {old.label} to {new.label}"
        self.history.note("step", f"{cluster} is {text}", cluster=cluster)
        for departure in (text, *new.departures):
            self.depart(cluster, departure)

    def _record(self, change: Change) -> None:
        self.history.record(change)
        self.injector.observe(change.cluster, change.object, change.deleted)

    def _loop_failed(self, error: BaseException) -> None:
        self.problems.add(replace(raised("the harness", "running the links", error), rank=Rank.INFRASTRUCTURE))

    def _note(self, problem: Problem) -> None:
        """This also wakes the waits."""
        self.history.note("failure", problem.text, client=problem.client, cluster=problem.client.partition("@")[2])
