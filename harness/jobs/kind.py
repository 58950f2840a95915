"""The one description of a job kind that queueing, dispatch, stand-ins and invariants all use."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Protocol

from harness.jobs.pods import Placement, Requests, restore
from harness.jobs.usage import Amounts, pod_set_usage
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Key, Obj, annotations_of, dig, ensure, uid_of
from harness.kube.resources import Resource

_POLICY_PREFIX = "mkharness.test/"


class Reader(Protocol):
    """Access to the job's own cluster. It is always an argument, so that no kind can keep the wrong one."""

    def find(self, kind: Resource, name: str, namespace: str | None = None, /) -> Obj | None:
        """Return an object that the job refers to, such as its runtime, or None if the cluster has none."""


class MissingDependencyError(LookupError):
    """The job refers to an object, such as a runtime, that its cluster does not have."""

    def __init__(self, message: str, key: Key | None = None) -> None:
        super().__init__(message)
        self.key = key or Key("An object", "", f"({message})")
        """For the harness. Which object."""


@dataclass(frozen=True)
class Component:
    """A group of a job's pods that are alike: one of Kueue's pod sets."""

    name: str
    """What the Workload calls the pod set, such as `head`."""
    count: int
    """How many pods it has."""
    template: Obj
    """The pod template of each, from which its requests are read."""
    topology_request: Obj | None = None
    """The pod set's `topologyRequest` in the Workload. By default it has none."""

    @property
    def total(self) -> Amounts:
        """What all its pods take from a quota, as a dict from each resource's name to a `Fraction`."""
        return pod_set_usage(self.template, self.count)


@dataclass(frozen=True)
class Example:
    """A job for the suites that every kind gets. Work its figures out by hand: `components` is checked against them."""

    manifest: Obj
    """The job, as `Fleet.submit` takes it."""
    pods: Mapping[str, int]
    """The count of each component, by name."""
    total: Requests
    """What all the pods ask for together, such as `{"cpu": 6, "gpu": 2}`."""


@dataclass(frozen=True)
class Outcome:
    """How a job has ended, as `JobKind.outcome` reads it from the status."""

    succeeded: bool
    """False if the job has failed."""
    message: str = ""
    """The status's explanation, if it has one."""


class Phase(StrEnum):
    """Where a stand-in operator has brought a job. `JobKind.simulate` is given one."""

    SUSPENDED = "suspended"
    """The job is told not to run, and has no pods."""
    STARTING = "starting"
    """Its pods are not ready yet. A job is in this phase only during `fleet.stall("startup")`."""
    RUNNING = "running"
    """All of its pods are ready."""
    SUCCEEDED = "succeeded"
    """The test has called `Job.succeed`."""
    FAILED = "failed"
    """The test has called `Job.fail` or `Job.stop`."""


class JobKind(ABC):
    """Subclass it to describe a job kind of your own, and name the class with `--fleet-kind module:Class`.

    ```python
    from harness import is_true, jobs, set_condition


    class RenderJob(jobs.JobKind):
        resource = jobs.Resource("acme.example/v1", "RenderJob", "renderjobs")
        operator = "acme.example/render-operator"

        def example(self, name):
            spec = {"replicas": 3, "template": jobs.pod_template("main", {"cpu": 2})}
            manifest = {"apiVersion": "acme.example/v1", "kind": "RenderJob", "metadata": {"name": name}}
            return jobs.Example({**manifest, "spec": spec}, pods={"renderers": 3}, total={"cpu": 6})

        def components(self, job, cluster):
            return [jobs.Component("renderers", job["spec"]["replicas"], job["spec"]["template"])]

        def is_active(self, job):
            return is_true(job, "Running")

        def is_running(self, job):
            return is_true(job, "Running")

        def simulate(self, job, phase, message):
            set_condition(job, "Running", phase is jobs.Phase.RUNNING, phase.title())
            set_condition(job, "Complete", phase is jobs.Phase.SUCCEEDED, phase.title(), message)
            set_condition(job, "Failed", phase is jobs.Phase.FAILED, phase.title(), message)
    ```

    The kind then gets a schemaless CRD, a stand-in operator, support in the reference controllers, and the tests of
    `suites/kinds`. A package can register one under the entry point group `multikueue_harness.kinds` instead.

    The example defines all that is required. `StateFieldKind` and `ReplicaSpecsKind` do part of it for two common
    shapes. A subclass keeps no state. `job` is always a dict, and methods that return None edit it in place.
    """

    resource: ClassVar[Resource]
    """The `Resource` of the kind's jobs."""
    operator: ClassVar[str]
    """The value of `managedBy` that means the kind's own controller."""
    kueue_framework: ClassVar[str | None] = None
    """The kind's name in Kueue's `integrations.frameworks`, if MultiKueue can dispatch it."""
    needs: ClassVar[tuple[Resource, ...]] = ()
    """The other `Resource`s that its jobs refer to or own."""
    policy_path: ClassVar[str] = "spec"
    """The dotted path of the dict that holds `suspend` and `managedBy`."""
    annotated_policy: ClassVar[tuple[str, ...]] = ()
    """Those of `suspend` and `managedBy` that the kind's API lacks.

    The annotation `mkharness.test/suspend` or `mkharness.test/managedBy` then stands in. Real operators know neither.
    """
    ttl_field: ClassVar[str | None] = None
    """The field under `policy_path` that has the operator delete a job some time after its end, if there is one."""
    finishes: ClassVar[bool] = True
    """False for a kind that runs until it is deleted."""
    forwarded: ClassVar[tuple[str, ...]] = ()
    """The fields of `spec` whose edits on the manager are passed on to a copy that runs."""
    mirrors_status: ClassVar[bool] = True
    """False for a kind whose status on the manager does not follow its copy's, as with a StatefulSet."""
    needs_pods: ClassVar[bool] = False
    """Whether its jobs run only in a fleet with pods."""
    success_condition: ClassVar[str] = "Complete"
    """The type of the condition that is True once a job has succeeded."""
    failure_condition: ClassVar[str] = "Failed"
    """The type of the condition that is True once a job has failed."""

    @property
    def name(self) -> str:
        """What tests and reports call the kind: by default, its resource's `kind`. Override it if that is taken."""
        return self.resource.kind

    @property
    def _as_kind(self) -> str:
        return self.resource._as_kind

    @abstractmethod
    def example(self, name: str) -> Example:
        """Return an `Example` of that name, with several pods. It should ask for cpu, and for GPUs in one component."""

    # Reading

    @abstractmethod
    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        """Return a list with each `Component` of the job. `cluster` is a `Reader`, for objects that it refers to."""

    @abstractmethod
    def is_active(self, job: Obj) -> bool:
        """Return whether the status shows pods that may be using resources."""

    @abstractmethod
    def is_running(self, job: Obj) -> bool:
        """Return whether the status shows the job at work, with every pod ready."""

    def shows_running(self, local: Obj, copy: Obj) -> bool:
        """Return whether the manager's job, `local`, shows its running copy: by default, if it runs unsuspended."""
        return self.is_running(local) and not self.is_suspended(local)

    def pods_ready(self, job: Obj) -> bool:
        """Return the status of the Workload's `PodsReady`. By default it is true if the job runs or has succeeded."""
        outcome = self.outcome(job)
        return self.is_running(job) or bool(outcome and outcome.succeeded)

    def outcome(self, job: Obj) -> Outcome | None:
        """Return the job's `Outcome`, or None until it has finished. By default it reads the two conditions."""
        for type in (self.success_condition, self.failure_condition):
            if is_true(job, type):
                return Outcome(type == self.success_condition, dig(condition(job, type), "message", ""))
        return None

    def is_suspended(self, job: Obj) -> bool:
        """Return whether the job is told not to run. Its pods may not have gone yet."""
        return self._policy(job, "suspend") in (True, "true")

    def managed_by(self, job: Obj) -> str:
        """Return the job's `managedBy`, or `operator` if it has none."""
        return str(self._policy(job, "managedBy") or self.operator)

    def _policy(self, job: Obj, field: str) -> Any:
        if field in self.annotated_policy:
            return annotations_of(job).get(_POLICY_PREFIX + field)
        return dig(job, f"{self._policy_path(field)}.{field}")

    def _policy_path(self, field: str) -> str:
        return self.policy_path

    def run_id(self, job: Obj) -> str:
        """Return what tells one attempt from the next. The default, the UID, suits a kind that does not retry."""
        return uid_of(job)

    def prerequisites(self, job: Obj) -> list[Obj]:
        """Return the objects that `Fleet.submit` must first apply to every cluster for this job. By default, none."""
        return []

    def drop_generated(self, job: Obj) -> None:
        """Remove what a cluster added to an exported job, and would refuse in a new one. By default, nothing."""
        return

    # Queueing

    def is_queueable(self, job: Obj) -> bool:
        """Return False for a job that the reference must leave alone even if it names a queue. By default, True."""
        return True

    def is_on_hold(self, job: Obj) -> bool:
        """Return whether the job can never run, and so gives its quota back without finishing. By default, False."""
        return False

    def problems(self, job: Obj) -> list[str]:
        """Return a list of the reasons for which the reference must refuse a queued job. By default, none."""
        return []

    def prepare_for_queueing(self, job: Obj) -> None:
        """Edit a queued job as it is created. By default this suspends it."""
        self.set_policy(job, suspend=True)

    def set_policy(self, job: Obj, **fields: object) -> None:
        """Set `suspend` or `managedBy` in the job, or in the annotation that stands in for it. None removes one."""
        for field, value in fields.items():
            annotated = field in self.annotated_policy
            holder = ensure(job, "metadata.annotations" if annotated else self._policy_path(field))
            name = _POLICY_PREFIX + field if annotated else field
            if value is None:
                holder.pop(name, None)
            else:
                holder[name] = str(value).lower() if annotated and isinstance(value, bool) else value

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        """Return the pod templates inside `job` itself, by component name, for `start` and `restore` to edit.

        By default there are none, so an admission adds no label or node selector to the pods.
        """
        return {}

    def start(self, job: Obj, placements: Mapping[str, Placement]) -> None:
        """Edit a job that has been admitted: add to its templates what the admission decided, and unsuspend it.

        `placements` has one entry for each component's name, whose `apply_to(template)` makes the additions.
        """
        for name, template in self.templates(job).items():
            placements[name].apply_to(template)
        self.set_policy(job, suspend=False)

    def restore(self, job: Obj, originals: Mapping[str, Obj]) -> None:
        """Undo `start`'s additions in a job that is suspended again. `originals` are the Workload's templates."""
        for name, template in self.templates(job).items():
            restore(template, originals.get(name, template))

    def unlock_templates(self, job: Obj) -> None:
        """Clear whatever in a suspended job's status stops its templates from being edited. By default, nothing."""
        return

    # Dispatch

    def prepare_remote_copy(self, job: Obj) -> None:
        """Edit the copy that is about to be created on a worker. By default this removes `managedBy` and the TTL."""
        self.set_policy(job, managedBy=None)
        # A worker that removed the finished job could take the result with it before the manager has read it.
        dig(job, self.policy_path, {}).pop(self.ttl_field, None)

    def can_mirror(self, local: Obj, remote: Obj) -> bool:
        """Return whether the manager's job, `local`, may take the status of its copy yet. By default, True."""
        return True

    # Standing in for the operator

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        """Set the status that the real operator would show in this `Phase`. Doing so twice must change nothing.

        `message` is the one with which the test ended the job, and is empty before that. A kind of your own must define
        this, since the default raises `NotImplementedError`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define simulate() for its stand-in operator")
