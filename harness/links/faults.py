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
    """Something that becomes true of an object, at which a `Fault` starts or ends. All of its fields must match.

    ```python
    admitted = State(kind="Workload", cluster="manager", condition="Admitted")
    delay = fleet.inject("delay", seconds=0.2, client="kueue@manager", verb="write", after=admitted)
    fleet.submit(jobs.job("train"))
    delay.wait_hit()
    ```

    `kind`, `cluster` and `name` take shell patterns, with `|` between alternatives.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")
    """For the harness. A state cannot be edited, and an unknown field is refused."""

    kind: KindPattern
    """Which objects to look at, such as `Workload`, `rayjobs.ray.io` or a `Resource`."""
    cluster: ClusterPattern = "*"
    """Where the object is, as a name or a `Cluster`. By default it may be anywhere."""
    name: str = "*"
    """The object's `metadata.name`, without the namespace. By default any object of the kind will do."""
    condition: str | None = None
    """The type of a condition whose status must be True, such as `Admitted`."""
    fields: dict[str, Any] = {}
    """Dotted paths, with the values that they must have, such as `{"spec.suspend": False}`."""
    deleted: bool = False
    """If true, the state is reached when the object is deleted, and not while it exists."""

    def __hash__(self) -> int:
        """Without `fields`, whose values may be lists and dicts."""
        return hash((self.kind, self.cluster, self.name, self.condition, self.deleted))

    def holds_for(self, cluster: str, obj: Obj, deleted: bool) -> bool:
        """For the harness. Whether this change to an object reaches the state."""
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
    """A fault as data: what to do, to which traffic, and when. `Fleet.inject` takes one, and a plan stores them.

    ```python
    busy = Fault(action="answer", code=429, client="kueue@manager", verb="create", resource="Job", times=1)
    fleet.inject(busy)
    fleet.submit(jobs.job("train")).wait_running()
    ```

    `client`, `cluster`, `verb`, `resource`, `subresource` and `name` choose the traffic. Each takes a shell pattern,
    with `|` between alternatives, and by default matches anything. A field that is unknown or out of range raises
    pydantic's `ValidationError`.

    `occurrence` and `times` narrow it to some of the matches, and `after` and `until` to the time between two `State`s.
    These are the actions:

    - `hold`, `hold-response` and `hold-events` keep back a request, its answer or a watch's events until they are
      released. Later events of that watch wait behind a held one.
    - `delay` and `delay-events` keep back a request or a watch's events for `seconds`.
    - `hang` keeps back both requests and watch events, so that the client hears nothing while the fault lasts. They go
      on when it ends.
    - `answer` answers with `code`, and does not pass the request on.
    - `conflict` touches the object just before a write, so that the apiserver refuses the write as stale. It ignores
      writes that name no `resourceVersion`.
    - `drop-response` lets a write commit, and then breaks the connection.
    - `end-watch` and `expire-watch` end the watches that are open when the fault starts: cleanly, or with 410.
    - `reset` breaks the chosen requests, including open watches.
    - `refuse` turns new connections away, and `cut` also resets the open ones. These two act on whole links, so they
      choose only by `client` and `cluster`.
    - `crash` kills the controller right after the chosen write has committed.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")
    """For the harness. A fault cannot be edited, and an unknown field is refused."""

    action: Action
    """What happens to the chosen traffic: one of the actions that the class lists, such as `hold`."""
    client: ClientPattern = "*"
    """Who sends the traffic: `kueue@manager`, `kueue` for that controller on every cluster, or a `Controller`.

    The test's own client matches only as `test`.
    """
    cluster: ClusterPattern = "*"
    """Where the traffic goes, as a name or a `Cluster`."""
    verb: str = "*"
    """A Kubernetes verb such as `create` or `watch`, or else `read` or `write`."""
    resource: KindPattern = "*"
    """A kind, such as `RayJob`, `rayjobs` or a `Resource`. `Job` means every group's, and `jobs.batch` only one."""
    subresource: str = "*"
    """Such as `status`. The empty text matches only requests for the object itself."""
    name: str = "*"
    """The object's `metadata.name`, without the namespace."""
    occurrence: int = Field(default=1, ge=1)
    """The first match to affect, counting from 1."""
    times: int | None = Field(default=None, ge=1)
    """How many matches to affect. By default it is all of them, except that `crash` happens once."""
    after: State | None = None
    """The fault does nothing until an object is in this `State`. By default it starts at once."""
    until: State | None = None
    """The fault ends, and releases everything, when a change leaves an object in this `State`."""
    code: Literal[409, 429, 500] = 500
    """The HTTP status that `answer` gives: 409, 429 or 500. A 429 has `Retry-After`, so client-go tries again."""
    seconds: float | None = Field(default=None, gt=0, le=600)
    """How long `delay` and `delay-events` keep each thing back, up to 600. Those two actions need it."""
    quiet: float | None = Field(default=None, gt=0, le=60)
    """Release a hold once nothing else has happened for this many seconds, up to 60.

    If the fleet never falls quiet, the hold is released after this time and 15 s more.
    """
    then: Literal["deliver", "end-watch", "expire-watch"] = "deliver"
    """What becomes of held events on release: `deliver` them, or drop them with `end-watch` or `expire-watch`."""
    restart: bool = True
    """Whether the controller starts again after a `crash`."""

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
        """For the harness. Whether the link from this client to this cluster is among the chosen ones."""
        return matches_client(self.client, client) and matches(self.cluster, cluster)

    def selects(self, traffic: Request | Delivery) -> bool:
        """For the harness. Whether this request or watch event is among the chosen traffic."""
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
