"""What all stand-in operators share, and the one that suits most kinds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Trigger, Watch, Webhook
from harness.execution.outcomes import JobOutcomes, Result
from harness.jobs.kind import JobKind, Phase
from harness.kube.errors import ConflictError, NotFoundError
from harness.kube.objects import (
    Key,
    Obj,
    clone,
    controller_of,
    is_terminating,
    name_of,
    namespace_of,
    owner_reference,
    uid_of,
)
from harness.kube.resources import Resource

SERVICE = Resource("v1", "Service", "services")


def child_of(owner: Obj, resource: Resource, metadata: Obj, **fields: object) -> Obj:
    metadata = {**metadata, "namespace": namespace_of(owner), "ownerReferences": [owner_reference(owner)]}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, **fields}


class StandIn(ABC):
    """Plays one kind's operator on one cluster."""

    def __init__(self, kind: JobKind, client: Client, outcomes: JobOutcomes) -> None:
        self.kind = kind
        self.client = client
        self.outcomes = outcomes

    def keys(self, job: Obj) -> list[Key]:
        return [Key(self.kind.name, namespace_of(job), name_of(job))]

    def watches(self) -> Iterable[Watch]:
        return [Watch(self.kind.resource, self.keys)]

    def webhooks(self) -> Iterable[Webhook]:
        return []

    @abstractmethod
    def operate(self, job: Obj) -> float | None:
        """Reconcile a job that is this operator's to manage."""

    def child(self, job: Obj, resource: Resource, name: str) -> Obj | None:
        """The job's own child. Any other object of that name is an error until it has gone."""
        found = self.find_unless_left_over(job, resource, name)
        if found and (controller_of(found) or {}).get("uid") != uid_of(job):
            raise ConflictError(409, "AlreadyExists", f"{resource.kind} {name} belongs to something else")
        return found

    def find_unless_left_over(self, job: Obj, resource: Resource, name: str) -> Obj | None:
        """What an earlier job of the same name has left is deleted here, since there may be no garbage collector."""
        found = self.client.cache.find(resource, name, namespace_of(job))
        owner = (found and controller_of(found)) or {}
        is_namesakes = (owner.get("kind"), owner.get("name")) == (job["kind"], name_of(job))
        if found and is_namesakes and owner["uid"] != uid_of(job):
            self.delete(resource, found)
            raise ConflictError(409, "AlreadyExists", f"{resource.kind} {name} is left from an earlier {job['kind']}")
        return found

    def create_if_absent(self, job: Obj, resource: Resource, child: Obj) -> Obj:
        """For a child that the real operator uses whoever owns it."""
        return self.find_unless_left_over(job, resource, name_of(child)) or self.client.create(child)

    def delete(self, resource: Resource, obj: Obj, *, dependents_first: bool = False) -> None:
        if not is_terminating(obj):
            policy = "Foreground" if dependents_first else "Background"
            options = {"propagationPolicy": policy, "preconditions": {"uid": uid_of(obj)}}
            with suppress(NotFoundError):
                self.client.call("DELETE", resource.path(namespace_of(obj), name_of(obj)), options)

    def save_status(self, before: Obj, after: Obj) -> None:
        if after.get("status") != before.get("status"):
            self.client.update_status(after)


class StatusOperator(StandIn):
    """Makes no children, and shows the status that the kind gives for each phase."""

    def operate(self, job: Obj) -> float | None:
        if not is_terminating(job) and not self.kind.outcome(job):
            self.save_status(job, self.simulated(job))
        return None

    def simulated(self, job: Obj) -> Obj:
        """A copy with the status that the job is to show next."""
        ending, updated = self.outcomes.ending(self.kind.run_id(job)), clone(job)
        if self.kind.is_suspended(job):
            if self.outcomes.is_stalled("teardown") and self.kind.is_active(job):
                return updated
            phase = Phase.SUSPENDED
        elif ending:
            phase = Phase.SUCCEEDED if ending.result is Result.SUCCEEDED else Phase.FAILED
        elif self.outcomes.is_stalled("startup") and not self.kind.is_running(job):
            phase = Phase.STARTING
        else:
            phase = Phase.RUNNING
        self.kind.simulate(updated, phase, ending.message if ending else "")
        return updated


class Dispatching:
    """The reconciler that runs all of a cluster's stand-ins."""

    def __init__(self, stand_ins: Iterable[StandIn], outcomes: JobOutcomes) -> None:
        self._stand_ins = {each.kind.name: each for each in stand_ins}
        self._informers = {each: each.client.cache.informer(each.kind.resource) for each in self._stand_ins.values()}
        self._directions = Trigger()
        outcomes.subscribe(self._wake)

    def watches(self) -> Iterator[Watch | Trigger]:
        yield self._directions
        for stand_in in self._stand_ins.values():
            yield from stand_in.watches()

    def webhooks(self) -> list[Webhook]:
        return [webhook for each in self._stand_ins.values() for webhook in each.webhooks()]

    def reconcile(self, key: Key) -> float | None:
        if stand_in := self._stand_ins.get(key.kind):
            kind = stand_in.kind
            job = stand_in.client.cache.find(kind.resource, key.name, key.namespace)
            if job and kind.managed_by(job) == kind.operator:
                return stand_in.operate(job)
        return None

    def _wake(self, run_id: str | None) -> None:
        for stand_in, informer in self._informers.items():
            for job in informer.objects():
                if run_id in (None, stand_in.kind.run_id(job)):
                    self._directions.fire(stand_in.keys(job)[0])
