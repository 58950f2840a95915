"""Faults as data: what to do, to which traffic, and when."""

from fnmatch import fnmatchcase
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig, name_of
from harness.links.records import TEST_CLIENT, WRITE_VERBS, Delivery, Request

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
_VERBS = ("*", "read", "write", "get", "list", "watch", *sorted(WRITE_VERBS))


def _matches(pattern: str, value: str) -> bool:
    return pattern == "*" or any(fnmatchcase(value, each) for each in pattern.split("|"))


class State(BaseModel):
    """Something that becomes true of an object. Patterns are as in `Fault`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: str
    cluster: str = "*"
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
            and _matches(self.kind, obj["kind"])
            and _matches(self.cluster, cluster)
            and _matches(self.name, name_of(obj))
            and (self.condition is None or is_true(obj, self.condition))
            and all(dig(obj, path) == value for path, value in self.fields.items())
        )


class Fault(BaseModel):
    """Selectors are shell patterns, with `|` between alternatives."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    action: Action
    client: str = "*"
    """`kueue@manager`, or `kueue` for every cluster's. The test's own client matches only as `test`."""
    cluster: str = "*"
    """The cluster that the traffic goes to."""
    verb: str = "*"
    resource: str = "*"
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
        if unknown := [verb for verb in self.verb.split("|") if verb not in _VERBS]:
            raise ValueError(f"{unknown[0]!r} is not a verb; choose from {', '.join(_VERBS)}")
        narrowed = {self.verb, self.resource, self.subresource, self.name} != {"*"}
        if self.action in ("cut", "refuse") and narrowed:
            raise ValueError(f"`{self.action}` acts on whole links; select only by client and cluster")
        return self

    def selects_link(self, client: str, cluster: str) -> bool:
        if client == TEST_CLIENT:
            named = TEST_CLIENT in self.client.split("|")
        else:
            named = _matches(self.client, client) or _matches(self.client, client.partition("@")[0])
        return named and _matches(self.cluster, cluster)

    def selects(self, traffic: Request | Delivery) -> bool:
        if isinstance(traffic, Request):
            verb, subresource = traffic.verb, traffic.subresource
        else:
            verb, subresource = "watch", ""
        family = "write" if verb in WRITE_VERBS else "read"
        return (
            self.selects_link(traffic.client, traffic.cluster)
            and (_matches(self.verb, verb) or _matches(self.verb, family))
            and _matches(self.resource, traffic.resource)
            and _matches(self.subresource, subresource)
            and _matches(self.name, traffic.name)
        )

    def __str__(self) -> str:
        settings = self.model_dump(exclude_defaults=True, exclude={"action"})
        return " ".join([self.action, *(f"{name}={value}" for name, value in settings.items())])
