"""Faults as data: what to do, to which traffic, and when."""

from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from harness.errors import InputError
from harness.kube.conditions import is_true
from harness.kube.helpers import dig
from harness.kube.objects import Obj, name_of
from harness.kube.resources import group_of
from harness.kube.spelling import spelt
from harness.links.patterns import check_verb, matches, matches_client, matches_kind, matches_verb
from harness.links.records import Delivery, Request

Action = Literal[
    "hold",
    "hold-response",
    "hold-events",
    "delay",
    "delay-events",
    "answer",
    "conflict",
    "drop-response",
    "end-watch",
    "expire-watch",
    "refuse",
    "reset",
    "hang",
    "cut",
    "crash",
]
ClientPattern = Annotated[str, BeforeValidator(partial(spelt, role="client"))]
ClusterPattern = Annotated[str, BeforeValidator(partial(spelt, role="cluster"))]
KindPattern = Annotated[str, BeforeValidator(partial(spelt, role="kind"))]


class State(BaseModel):
    """Something that becomes true of an object. Patterns are as in `Fault`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: KindPattern
    cluster: ClusterPattern = "*"
    name: str = "*"
    condition: str | None = None
    """A condition type whose status is True."""
    fields: dict[str, Any] = {}
    """Dotted paths, with the values that they must have."""
    deleted: bool = False

    def __hash__(self) -> int:
        """Without `fields`, whose values may be lists and dicts."""
        return hash((self.kind, self.cluster, self.name, self.condition, self.deleted))

    def holds_for(self, cluster: str, obj: Obj, deleted: bool) -> bool:
        return (
            deleted == self.deleted
            and matches_kind(self.kind, obj["kind"], group_of(obj["apiVersion"]))
            and matches(self.cluster, cluster)
            and matches(self.name, name_of(obj))
            and (self.condition is None or is_true(obj, self.condition))
            and all(_at(obj, path) == value for path, value in self.fields.items())
        )


def _at(obj: Obj, path: str) -> Any:
    """This runs for every change, on the links' thread. A path that fits nothing shows as a fault that never fires."""
    try:
        return dig(obj, path)
    except InputError:
        return None


class Fault(BaseModel):
    """Selectors are shell patterns, with `|` between alternatives."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    action: Action
    client: ClientPattern = "*"
    """`kueue@manager`, or `kueue` for every cluster's. The test's own client matches only as `test`."""
    cluster: ClusterPattern = "*"
    """The cluster that the traffic goes to."""
    verb: str = "*"
    resource: KindPattern = "*"
    subresource: str = "*"
    name: str = "*"
    occurrence: int = Field(default=1, ge=1)
    """The first match to affect."""
    times: int | None = Field(default=None, ge=1)
    """How many matches to affect; by default all, except that `crash` happens once."""
    after: State | None = None
    """Do nothing before this."""
    until: State | None = None
    """End, and release everything, at this."""
    code: Literal[409, 429, 500] = 500
    seconds: float | None = Field(default=None, gt=0, le=600)
    """The length of a delay."""
    quiet: float | None = Field(default=None, gt=0, le=60)
    """Release a hold once nothing else has happened for this many seconds."""
    then: Literal["deliver", "end-watch", "expire-watch"] = "deliver"
    """What becomes of held events when they are released."""
    restart: bool = True
    """Whether a crashed controller comes back."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.action.startswith("delay") and self.seconds is None:
            raise ValueError(f"`{self.action}` needs `seconds`")
        try:
            check_verb(self.verb)
        except InputError as error:
            raise ValueError(error) from None
        narrowed = {self.verb, self.resource, self.subresource, self.name} != {"*"}
        if self.action in ("cut", "refuse") and narrowed:
            raise ValueError(f"`{self.action}` acts on whole links; select only by client and cluster")
        return self

    def selects_link(self, client: str, cluster: str) -> bool:
        return matches_client(self.client, client) and matches(self.cluster, cluster)

    def selects(self, traffic: Request | Delivery) -> bool:
        if isinstance(traffic, Request):
            verb, subresource = traffic.verb, traffic.subresource
        else:
            verb, subresource = "watch", ""
        return (
            self.selects_link(traffic.client, traffic.cluster)
            and matches_verb(self.verb, verb)
            and matches_kind(self.resource, traffic.resource, traffic.group)
            and matches(self.subresource, subresource)
            and matches(self.name, traffic.name)
        )

    def __str__(self) -> str:
        settings = self.model_dump(exclude_defaults=True, exclude={"action"})
        return " ".join([self.action, *(f"{name}={value}" for name, value in settings.items())])
