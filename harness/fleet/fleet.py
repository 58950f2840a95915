"""A manager and its workers: what the `fleet` fixture gives."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, get_args

from harness.controllers.controller import Controller
from harness.documents import validated
from harness.errors import WrongTypeError
from harness.execution.execution import Execution, Stall
from harness.fleet.cluster import Cluster
from harness.fleet.faults import ActiveFault, Faults, LinkHandle
from harness.fleet.job import Job
from harness.fleet.submission import Manifest, Submitter, objects_in
from harness.fleet.with_blocks import Block
from harness.history.history import History
from harness.kube.resources import Catalog
from harness.kube.spelling import as_text, unknown
from harness.links.faults import Fault
from harness.systems.spec import FleetSpec

_T = TypeVar("_T")
# A controller of the user's own may batch its events, as Kueue does.
_LOOK_WITH_USERS_CONTROLLERS = 1.5


class Fleet:
    def __init__(
        self,
        spec: FleetSpec,
        seed: int,
        clusters: list[Cluster],
        execution: Execution,
        faults: Faults,
        expecting: Callable[[re.Pattern[str], float | None], AbstractContextManager[None]],
    ) -> None:
        self.clusters = clusters
        self.manager, *self.workers = clusters
        self.history: History = faults.waiter.history
        self.seed = seed
        """This test's own, derived from the run's seed and the test's id."""
        self.system = spec.label
        """What is under test, as reports name it."""
        self.kueue_version: str | None = spec.manager.version or None
        """The manager's, such as `v0.19.2`. None on the reference."""
        self._spec = spec
        self._waiter = faults.waiter
        self._execution = execution
        self._faults = faults
        self._expecting = expecting
        self._blocks: list[Block] = []
        self._submitter = Submitter(spec, clusters, self._waiter, execution)

    def cluster(self, name: str | Cluster) -> Cluster:
        name = self.history.vocabulary.cluster(name)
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
        return self._waiter.eventually(check, what, timeout)

    def consistently(
        self, check: Callable[[], object], *, what: str | None = None, seconds: float | None = None
    ) -> None:
        """`check` must pass now, and after each change for `seconds`.

        By default that is until the controllers have finished with what has happened, and been idle for a while.
        """
        __tracebackhide__ = True
        usual = max(self._spec.quiet.look, _LOOK_WITH_USERS_CONTROLLERS if self.manager._controllers.users_own else 0)
        self._waiter.consistently(check, what, usual if seconds is None else seconds, outlasts=seconds is None)

    def stall(self, step: Stall) -> AbstractContextManager[None]:
        """Within the `with` block, stand-in operators leave every job at this step."""
        if as_text(step, "step") not in get_args(Stall):
            raise unknown("step", step, get_args(Stall))
        return self._block(f"fleet.stall({step!r})", self._execution.stall(step))

    def link(self, cluster: Cluster | str, *, client: Controller | str | None = None) -> LinkHandle:
        """The links into a cluster from `client`: by default, from every controller on the manager."""
        words = self.history.vocabulary
        return LinkHandle(
            self.inject, words.client(f"*@{self.manager.name}" if client is None else client), words.clusters(cluster)
        )

    def inject(self, action: str | Fault, **settings: Any) -> ActiveFault:
        """Put a fault in force. `settings` are the fields of `Fault`, and `cluster` may be a `Cluster`."""
        __tracebackhide__ = True
        fields = action.model_dump(exclude_unset=True) if isinstance(action, Fault) else {"action": action}
        return self._faults.inject(validated(Fault, fields | settings, "the fault"))

    def expect_problem(
        self, match: str | re.Pattern[str], *, timeout: float | None = None
    ) -> AbstractContextManager[None]:
        """A `with` block in which a finding must come whose text `match`, a regular expression, is found in.

        That finding then does not fail the test. A wait that it interrupts ends the block. At the block's end it is
        waited for, and the test fails if none comes.
        """
        if not isinstance(match, str | re.Pattern) or (pattern := re.compile(match)).search(""):
            raise WrongTypeError("match", f"{match!r} would excuse any finding; give some of the expected one's text")
        return self._block(f"fleet.expect_problem({pattern.pattern!r})", self._expecting(pattern, timeout))

    def require(self, *features: str) -> None:
        """Skip the test, with the reason, unless the run has `controller-manager`, or the named job kinds."""
        catalog = Catalog(kind.resource for kind in self._spec.kinds)
        for feature in [as_text(each, "kind") for each in features]:
            found = catalog.find(feature)
            if feature == "controller-manager":
                self.manager._binaries.require_controller_manager()
            elif names := [kind.name for kind in self._spec.kinds if kind.name == feature or kind.resource == found]:
                self._spec.require_kind(feature if feature in names else names[0])
            else:
                raise unknown("feature", feature, ["controller-manager", *(kind.name for kind in self._spec.kinds)])

    def __repr__(self) -> str:
        return f"<Fleet of {', '.join(self._spec.systems)}: {self.system}>"

    def _block(self, call: str, inner: AbstractContextManager[None]) -> Block:
        self._blocks.append(Block(call, inner))
        return self._blocks[-1]
