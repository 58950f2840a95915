"""The one description of a job kind that queueing, dispatch, stand-ins and invariants all use."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Protocol

from harness.jobs.pods import Placement, Requests, restore
from harness.jobs.usage import Amounts, pod_set_usage
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, annotations_of, dig, ensure, uid_of
from harness.kube.resources import Resource

_POLICY_PREFIX = "mkharness.test/"


class Reader(Protocol):
    """Access to the job's own cluster. It is always an argument, so that no kind can keep the wrong one."""

    def find(self, kind: Resource, name: str, namespace: str | None = None, /) -> Obj | None: ...


class MissingDependencyError(LookupError):
    """The job refers to an object, such as a runtime, that its cluster does not have."""


@dataclass(frozen=True)
class Component:
    """Identical pods of a job: one of Kueue's pod sets."""

    name: str
    count: int
    template: Obj
    topology_request: Obj | None = None

    @property
    def total(self) -> Amounts:
        return pod_set_usage(self.template, self.count)


@dataclass(frozen=True)
class Example:
    """A job for the suites that every kind gets. Work its figures out by hand: `components` is held to them."""

    manifest: Obj
    pods: Mapping[str, int]
    """The count of each component, by name."""
    total: Requests


@dataclass(frozen=True)
class Outcome:
    succeeded: bool
    message: str = ""


class Phase(StrEnum):
    """Where a stand-in operator has brought a job."""

    SUSPENDED = "suspended"
    STARTING = "starting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class JobKind(ABC):
    """Subclasses keep no state. Methods that return None edit the job in place."""

    resource: ClassVar[Resource]
    operator: ClassVar[str]
    """The value of `managedBy` that means the kind's own controller."""
    kueue_framework: ClassVar[str | None] = None
    """The kind's name in Kueue's `integrations.frameworks`, if MultiKueue can dispatch it."""
    needs: ClassVar[tuple[Resource, ...]] = ()
    """The other resources that its jobs refer to or own."""
    policy_path: ClassVar[str] = "spec"
    """Where `suspend` and `managedBy` are."""
    annotated_policy: ClassVar[tuple[str, ...]] = ()
    """Those of `suspend` and `managedBy` that the kind's API lacks. An annotation then stands in for each."""
    finishes: ClassVar[bool] = True
    """False for a kind that runs until it is deleted."""
    success_condition: ClassVar[str] = "Complete"
    failure_condition: ClassVar[str] = "Failed"

    @property
    def name(self) -> str:
        return self.resource.kind

    @property
    def _as_kind(self) -> str:
        return self.resource._as_kind

    @abstractmethod
    def example(self, name: str) -> Example:
        """It should have several pods, and ask for cpu, and for GPUs in one component only."""

    # Reading

    @abstractmethod
    def components(self, job: Obj, cluster: Reader) -> list[Component]: ...

    @abstractmethod
    def is_active(self, job: Obj) -> bool:
        """Whether the status shows pods that may be using resources."""

    @abstractmethod
    def is_running(self, job: Obj) -> bool:
        """Whether the status shows the job at work, with every pod ready."""

    def pods_ready(self, job: Obj) -> bool:
        """The Workload's `PodsReady`."""
        outcome = self.outcome(job)
        return self.is_running(job) or bool(outcome and outcome.succeeded)

    def outcome(self, job: Obj) -> Outcome | None:
        """None until the job has finished."""
        for type in (self.success_condition, self.failure_condition):
            if is_true(job, type):
                return Outcome(type == self.success_condition, dig(condition(job, type), "message", ""))
        return None

    def is_suspended(self, job: Obj) -> bool:
        return self._policy(job, "suspend") in (True, "true")

    def managed_by(self, job: Obj) -> str:
        return str(self._policy(job, "managedBy") or self.operator)

    def _policy(self, job: Obj, field: str) -> Any:
        if field in self.annotated_policy:
            return annotations_of(job).get(_POLICY_PREFIX + field)
        return dig(job, f"{self.policy_path}.{field}")

    def run_id(self, job: Obj) -> str:
        """Tells one attempt from the next, for a kind that retries within one object."""
        return uid_of(job)

    def prerequisites(self, job: Obj) -> list[Obj]:
        """What a builder's job needs on every cluster, which `fleet.submit` then provides."""
        return []

    def drop_generated(self, job: Obj) -> None:
        """Remove what a cluster added to an exported job, and would refuse in a new one."""
        return

    # Queueing

    def is_queueable(self, job: Obj) -> bool:
        return True

    def is_on_hold(self, job: Obj) -> bool:
        """Whether the job can never run, and so should give its quota back without finishing."""
        return False

    def problems(self, job: Obj) -> list[str]:
        """Why a queued job must be refused."""
        return []

    def prepare_for_queueing(self, job: Obj) -> None:
        self.set_policy(job, suspend=True)

    def set_policy(self, job: Obj, **fields: object) -> None:
        """None removes a field."""
        for field, value in fields.items():
            annotated = field in self.annotated_policy
            holder = ensure(job, "metadata.annotations" if annotated else self.policy_path)
            name = _POLICY_PREFIX + field if annotated else field
            if value is None:
                holder.pop(name, None)
            else:
                holder[name] = str(value).lower() if annotated and isinstance(value, bool) else value

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        """The pod templates inside `job` itself, by component name, for `start` and `stop` to edit."""
        return {}

    def start(self, job: Obj, placements: Mapping[str, Placement]) -> None:
        for name, template in self.templates(job).items():
            placements[name].apply_to(template)
        self.set_policy(job, suspend=False)

    def restore(self, job: Obj, originals: Mapping[str, Obj]) -> None:
        """Undo the placements of a job that has been suspended again."""
        for name, template in self.templates(job).items():
            restore(template, originals.get(name, template))

    def unlock_templates(self, job: Obj) -> None:
        """Clear whatever in a suspended job's status stops its templates from being edited."""
        return

    # Dispatch

    def prepare_remote_copy(self, job: Obj) -> None:
        self.set_policy(job, managedBy=None)

    def can_mirror(self, local: Obj, remote: Obj) -> bool:
        """Whether the manager's job may take the worker's status yet."""
        return True

    # Standing in for the operator

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        """Set the status that the real operator would show. Doing so twice must change nothing.

        Only a kind that has a stand-in operator of its own can do without this.
        """
        raise NotImplementedError(f"{type(self).__name__} must define simulate() for its stand-in operator")
