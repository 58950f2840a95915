"""One change to one object, as etcd committed it."""

from dataclasses import dataclass
from typing import NamedTuple

from harness.kube.conditions import describe_conditions
from harness.kube.objects import Key, Obj, dig, is_terminating, key_of, name_of, namespace_of
from harness.kube.resources import group_of
from harness.links.records import Request

_TELLING_FIELDS = (
    "spec.suspend",
    "spec.runPolicy.suspend",
    "status.jobDeploymentStatus",
    "status.jobStatus",
    "status.state",
    "status.active",
    "status.clusterName",
    "status.phase",
    "spec.nodeName",
)


class Slot(NamedTuple):
    """Names one object within a fleet."""

    cluster: str
    group: str
    kind: str
    namespace: str
    name: str


def slot_of(cluster: str, obj: Obj) -> Slot:
    return Slot(cluster, group_of(obj["apiVersion"]), obj["kind"], namespace_of(obj), name_of(obj))


@dataclass(slots=True, kw_only=True)
class Change:
    """One change to one object, as etcd committed it. `History.changes` and `Timeline.changes` give these."""

    time: float
    """When the harness heard of it, as a reading of `time.monotonic()`."""
    cluster: str
    """The name of the cluster on which it happened."""
    revision: int
    """Its resourceVersion as a number. That orders the changes of one cluster, but not those of several."""
    type: str
    """`ADDED`, `MODIFIED` or `DELETED`."""
    object: Obj
    """The object after the change or, for a deletion, as it last was. Do not edit it."""
    previous: Obj | None = None
    """The object before the change. It is None for one that has just been added."""
    writer: str = ""
    """The client that made it, such as `kueue@manager` or `test`.

    It is empty if that was the control plane itself, such as its garbage collector.
    """

    @property
    def deleted(self) -> bool:
        """Whether `type` is `DELETED`."""
        return self.type == "DELETED"

    @property
    def key(self) -> Key:
        """The object's kind, namespace and name, as a `Key`."""
        return key_of(self.object)

    @property
    def slot(self) -> Slot:
        """For the harness. What tells the object from all others in the fleet."""
        return slot_of(self.cluster, self.object)

    def is_served_at(self, request: Request) -> bool:
        """For the harness. Whether the request is about this kind of object, on whichever cluster."""
        kind = self.object["kind"].lower()
        plurals = (kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies")
        return request.resource in plurals and request.group == group_of(self.object["apiVersion"])

    def __str__(self) -> str:
        state = "" if self.deleted else f": {summary(self.object)}".rstrip(": ")
        return f"{self.cluster}: {self.type} {self.key} by {self.writer or 'the control plane'}{state}"


def summary(obj: Obj) -> str:
    """The few facts about an object that usually explain a failure."""
    facts = ["terminating"] if is_terminating(obj) else []
    facts += [f"{path.rpartition('.')[2]}={value}" for path in _TELLING_FIELDS if (value := dig(obj, path))]
    for counts in dig(obj, "status.jobsStatus") or dig(obj, "status.replicatedJobsStatus", []):
        facts.append(f"{counts.get('name')}(active={counts.get('active')} ready={counts.get('ready')})")
    facts += [f"check {each['name']}={each['state']}" for each in dig(obj, "status.admissionChecks", [])]
    return " ".join(filter(None, [*facts, describe_conditions(obj)]))
