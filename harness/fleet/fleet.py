"""A manager and its workers: what the `fleet` fixture gives."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from harness.controllers.controllers import Controllers
from harness.controllers.python.controller import Controller
from harness.documents import validated
from harness.errors import InfrastructureError, InputError, WrongTypeError
from harness.execution.standins.outcomes import Stall
from harness.fleet.blocks import Block
from harness.fleet.cluster import Cluster
from harness.fleet.faults import ActiveFault, LinkHandle
from harness.fleet.job import Job, require_controller_manager
from harness.fleet.submission import Manifest, Submitter, objects_in
from harness.history.history import History
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.manifests import read_manifests
from harness.kube.objects import Obj, name_of, namespace_of
from harness.kube.resources import Catalog
from harness.kube.spelling import as_text, unknown
from harness.lifecycle.expecting import expecting
from harness.lifecycle.initial_objects import start_among
from harness.lifecycle.invariants import Invariants
from harness.lifecycle.run import Rig
from harness.links.faults import Fault
from harness.planes.pool import in_parallel
from harness.systems.system import describe, require_kind
from harness.systems.wiring import wiring
from harness.topology.topology import ClusterSpec
from harness.verdict import Rank

_T = TypeVar("_T")
_REPORTS_ACTIVE = (kueue.MULTIKUEUE_CLUSTER, kueue.ADMISSION_CHECK, kueue.CLUSTER_QUEUE, kueue.LOCAL_QUEUE)
# How long `consistently` watches by default. Kueue batches events for a second, and a user's controller may too.
_WINDOW_ON_REFERENCE = 0.3
_WINDOW_ON_OTHERS = 1.5
# At a test's end, for its own controllers: the quiet that shows them to have finished, and the most that is waited.
_LAST_QUIET, _LONGEST_FINISH = 0.1, 2.0


class Fleet:
    def __init__(self, rig: Rig, known: Kinds, seed: int) -> None:
        self._rig = rig
        self._known = known
        self._crew = Controllers(rig)
        self._invariants = Invariants(rig, self._crew, known)
        self._blocks: list[Block] = []
        self._faults: list[ActiveFault] = []
        self.clusters = [Cluster(rig, self._crew, name) for name in rig.planes]
        self.manager, *self.workers = self.clusters
        self.history: History = rig.history
        self.seed = seed
        """This test's own, derived from the run's seed and the test's id."""
        self.system = describe(rig.systems)
        """What is under test, as reports name it."""
        self.kueue_version: str | None = rig.systems[self.manager.name].version or None
        """The manager's, such as `v0.19.2`. None on the reference."""
        self._submitter = Submitter(rig, known, self.clusters)

    def cluster(self, name: str | Cluster) -> Cluster:
        name = self._rig.vocabulary.cluster(name)
        return next(each for each in self.clusters if each.name == name)

    def submit(self, manifest: Manifest, *, queue: str | None = None) -> Job:
        """Create a job on the manager, from a dict, a list of dicts or a YAML file.

        Whatever else the manifest holds, such as a runtime, is applied to every cluster first. The job goes to
        `queue`, else the queue that it names, else the fleet's; `queue=""` adds no queue label.
        """
        __tracebackhide__ = True
        return self._submitter.submit(manifest, queue)

    def apply(self, manifest: Manifest) -> None:
        """Apply objects to every cluster."""
        self._submitter.apply_everywhere(*objects_in(manifest))

    def eventually(self, check: Callable[[], _T], *, what: str | None = None, timeout: float | None = None) -> _T:
        """Call `check` after each change until it passes, and return its result.

        It passes by returning something true or, if it is a `def` that returns no value, by not raising. Only
        `AssertionError` and `NotFoundError` mean "not yet": any other exception is a bug, and is raised at once.
        """
        __tracebackhide__ = True
        return self._rig.waiter.eventually(check, what, timeout)

    def consistently(
        self, check: Callable[[], object], *, what: str | None = None, seconds: float | None = None
    ) -> None:
        """`check` must pass now, and after each change for `seconds`.

        By default that is until the controllers have finished with what has happened, and been idle for a while.
        """
        __tracebackhide__ = True
        is_unknown = self._crew.has_users_own or any(system.binary for system in self._rig.systems.values())
        usual = _WINDOW_ON_OTHERS if is_unknown else _WINDOW_ON_REFERENCE
        self._rig.waiter.consistently(check, what, usual if seconds is None else seconds, outlasts=seconds is None)

    def stall(self, step: Stall) -> AbstractContextManager[None]:
        """Within the `with` block, stand-in operators leave every job at this step."""
        if as_text(step, "step") not in get_args(Stall):
            raise unknown("step", step, get_args(Stall))
        if not self._rig.topology.operators:
            raise InputError("fleet.stall", "no stand-in operator runs; take `operators: false` out of the topology")
        return self._block(f"fleet.stall({step!r})", self._rig.outcomes.stall(step))

    def link(self, cluster: Cluster | str, *, client: Controller | str | None = None) -> LinkHandle:
        """The links into a cluster from `client`: by default, from every controller on the manager."""
        words = self._rig.vocabulary
        return LinkHandle(
            self.inject, words.client(f"*@{self.manager.name}" if client is None else client), words.clusters(cluster)
        )

    def inject(self, action: str | Fault, **settings: Any) -> ActiveFault:
        """Put a fault in force. `settings` are the fields of `Fault`, and `cluster` may be a `Cluster`."""
        __tracebackhide__ = True
        fields = action.model_dump(exclude_unset=True) if isinstance(action, Fault) else {"action": action}
        self._faults.append(ActiveFault(self._rig, validated(Fault, fields | settings, "the fault", Path.cwd())))
        return self._faults[-1]

    def expect_problem(
        self, match: str | re.Pattern[str], *, timeout: float | None = None
    ) -> AbstractContextManager[None]:
        """A `with` block in which a finding must come whose text `match`, a regular expression, is found in.

        That finding then does not fail the test. A wait that it interrupts ends the block. At the block's end it is
        waited for, and the test fails if none comes.
        """
        if not isinstance(match, str | re.Pattern) or (pattern := re.compile(match)).search(""):
            raise WrongTypeError("match", f"{match!r} would excuse any finding; give some of the expected one's text")
        block = expecting(self._rig, self._crew, self._invariants, pattern, timeout)
        return self._block(f"fleet.expect_problem({pattern.pattern!r})", block)

    def require(self, *features: str) -> None:
        """Skip the test, with the reason, unless the run has `controller-manager`, or the named job kinds."""
        catalog = Catalog(kind.resource for kind in self._known)
        for feature in [as_text(each, "kind") for each in features]:
            found = catalog.find(feature)
            if feature == "controller-manager":
                require_controller_manager(self._rig)
            elif names := [kind.name for kind in self._known if kind.name == feature or kind.resource == found]:
                require_kind(self._rig.systems, feature if feature in names else names[0])
            else:
                raise unknown("feature", feature, ["controller-manager", *(kind.name for kind in self._known)])

    def __repr__(self) -> str:
        return f"<Fleet of {', '.join(self._rig.planes)}: {self.system}>"

    def _block(self, call: str, inner: AbstractContextManager[None]) -> Block:
        self._blocks.append(Block(call, inner))
        return self._blocks[-1]

    # The plugin calls these around the test.

    def _start(self) -> None:
        __tracebackhide__ = True
        self._rig.teardown.enter_context(self._rig.strays.listening())
        topology = self._rig.topology
        objects = [(str(path), obj, each) for path, obj in read_manifests(topology.objects) for each in self.clusters]
        objects_first = bool(objects and topology.reconcilers)
        self._crew.start(with_own=not objects_first)
        wired = [obj for made in in_parallel(self._wire, topology.clusters) for obj in made]
        if objects_first:
            own = [("the fleet's wiring", obj, cluster) for cluster, obj in wired]
            start_among(objects, own, self._rig, self._crew, self._submitter)
        else:
            for each in objects:
                self._submitter.apply(*each)
        self._wait_active(wired)
        self.history.note("step", "the fleet is ready, and the test begins")

    def _wire(self, spec: ClusterSpec) -> list[tuple[Cluster, Obj]]:
        cluster = self.cluster(spec.name)
        if cluster.namespace != "default":
            cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": cluster.namespace}})
        if self._rig.topology.system == "none":
            return []
        # Kueue would look again at a queue with an inactive check only after a second. `objects` may be what it needs.
        check_first = self._rig.systems[spec.name].binary and not self._rig.topology.objects
        made = []
        for obj in wiring(self._rig, spec):
            made.append((cluster, cluster.create(obj)))
            if check_first and obj["kind"] == kueue.ADMISSION_CHECK.kind:
                self._wait_active(made)
        return made

    def _wait_active(self, wired: list[tuple[Cluster, Obj]]) -> None:
        __tracebackhide__ = True

        def all_active() -> bool:
            return all(
                is_true(cluster._latest(resource, name_of(obj), namespace_of(obj)), "Active")
                for cluster, obj in wired
                for resource in _REPORTS_ACTIVE
                if resource.kind == obj["kind"]
            )

        self.eventually(all_active, what="the queues and the workers' connections to be Active")

    def _conclude(self, outcome: Literal["passed", "failed", "been skipped"], *, settle: bool) -> None:
        """Report what can be judged only once the test's body has ended. `settle` is for one that may yet pass."""
        __tracebackhide__ = True
        rig = self._rig
        self.history.note("step", f"the test's body has {outcome}")
        for fault in self._faults:
            fault._conclude(judged=outcome != "been skipped")
        for error in rig.vocabulary.never_started() if outcome == "passed" else ():
            rig.problems.report(Rank.MISUSE, f"a fault or a query named a controller that never ran: {error}")
        for block in self._blocks if outcome != "been skipped" else ():
            if not block.was_entered:
                rig.problems.report(
                    Rank.MISUSE, f"{block.call} was never entered, so it did nothing; put `with` before it"
                )
        if not rig.look_at_planes():
            with suppress(InfrastructureError):  # It has been reported.
                if settle and self._crew.has_users_own:
                    rig.waiter.let_finish(_LAST_QUIET, _LONGEST_FINISH)
                self._crew.settle()
                rig.catch_up()
                self._invariants.check(settle=settle and not rig.problems.standing())
