"""A manager and its workers: what the `fleet` fixture gives."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from harness.errors import InfrastructureError
from harness.fleet.cluster import Cluster
from harness.fleet.crew import Crew
from harness.fleet.expecting import expecting
from harness.fleet.faults import ActiveFault, LinkHandle
from harness.fleet.initial_objects import start_among
from harness.fleet.invariants import Invariants
from harness.fleet.job import Job, require_controller_manager
from harness.fleet.rig import Rig
from harness.fleet.submission import Manifest, Submitter, objects_in
from harness.fleet.systems import describe, require_kind
from harness.fleet.topology import ClusterSpec
from harness.fleet.validation import validated
from harness.fleet.wiring import wiring
from harness.history.history import History
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.manifests import read_manifests
from harness.kube.objects import Obj, name_of, namespace_of
from harness.links.faults import Fault
from harness.operators.stage import Stall
from harness.planes.pool import in_parallel

_T = TypeVar("_T")
_REPORTS_ACTIVE = (kueue.MULTIKUEUE_CLUSTER, kueue.ADMISSION_CHECK, kueue.CLUSTER_QUEUE, kueue.LOCAL_QUEUE)
# How long `consistently` watches by default. Kueue batches events for a second before it acts on them.
_WINDOW_ON_REFERENCE = 0.3
_WINDOW_ON_KUEUE = 1.5


class Fleet:
    def __init__(self, rig: Rig, known: Kinds, seed: int) -> None:
        self._rig = rig
        self._known = known
        self._crew = Crew(rig)
        self._invariants = Invariants(rig, self._crew, known)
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

    def cluster(self, name: str) -> Cluster:
        if name not in self._rig.planes:
            raise LookupError(f"there is no cluster {name!r}; the fleet has {', '.join(self._rig.planes)}")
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
        """`check` must pass now, and after each change for `seconds`: by default, long enough for the system to act."""
        __tracebackhide__ = True
        on_kueue = any(system.binary for system in self._rig.systems.values())
        usual = _WINDOW_ON_KUEUE if on_kueue else _WINDOW_ON_REFERENCE
        self._rig.waiter.consistently(check, what, usual if seconds is None else seconds)

    def stall(self, step: Stall) -> AbstractContextManager[None]:
        """Within the block, stand-in operators leave every job at this step."""
        return self._rig.stage.stall(step)

    def link(self, cluster: Cluster, *, client: str | None = None) -> LinkHandle:
        """The links into a cluster from `client`: by default, from every controller on the manager."""
        return LinkHandle(self.inject, client or f"*@{self.manager.name}", cluster.name)

    def inject(self, action: str | Fault, **settings: Any) -> ActiveFault:
        """Put a fault in force. `settings` are the fields of `Fault`, and `cluster` may be a `Cluster`."""
        __tracebackhide__ = True
        if isinstance(settings.get("cluster"), Cluster):
            settings["cluster"] = settings["cluster"].name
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
        return expecting(self._rig, self._crew, self._invariants, re.compile(match), timeout)

    def require(self, *features: str) -> None:
        """Skip the test, with the reason, unless the run has `controller-manager`, or the named job kinds."""
        for feature in features:
            if feature == "controller-manager":
                require_controller_manager(self._rig)
            elif feature in [kind.name for kind in self._known]:
                require_kind(self._rig.systems, feature)
            else:
                raise ValueError(f"{feature!r} is neither a job kind nor `controller-manager`")

    def __repr__(self) -> str:
        return f"<Fleet of {', '.join(self._rig.planes)}: {self.system}>"

    # The plugin calls these around the test.

    def _start(self) -> None:
        __tracebackhide__ = True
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
        self._crew.settle()
        if not rig.look_at_planes():
            with suppress(InfrastructureError):  # It has been reported.
                self._invariants.check(settle=settle and not rig.problems.standing())
