"""What links report. Times are `time.monotonic()` until the history makes them relative."""

import time
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote

TEST_CLIENT = "test"
WRITE_VERBS = frozenset(("create", "update", "patch", "delete", "deletecollection"))
_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch"}


@dataclass(slots=True, kw_only=True)
class Request:
    """One API request. `client` is `name@home-cluster`, or `test`; `cluster` is where it was sent."""

    time: float
    """When it was passed on to the apiserver; or when it arrived, if it never was."""
    client: str
    cluster: str
    verb: str
    group: str = ""
    resource: str = ""
    """The plural name. Empty for discovery and other requests that are about no resource."""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    dry_run: bool = False
    is_conditional: bool = False
    """A write that names the resourceVersion that it expects, so that it can meet a conflict."""
    code: int = 0
    """The HTTP status; 0 if there was none."""
    revision: int = 0
    """For a write or a get, the resourceVersion in the answer."""
    uids: tuple[str, ...] | None = None
    """For a write that succeeded, the objects that its answer names. None if there was no answer that says."""

    @property
    def is_write(self) -> bool:
        return self.verb in WRITE_VERBS and not self.dry_run

    def __str__(self) -> str:
        what = "/".join(filter(None, (self.resource, self.subresource)))
        answer = f" -> {self.code}" if self.code else ""
        return f"{self.client} {self.verb} {what} {self.name}".rstrip() + f" on {self.cluster}{answer}"


@dataclass(slots=True, kw_only=True)
class Delivery:
    """One watch event, passed to a client."""

    time: float
    client: str
    cluster: str
    type: str
    group: str
    resource: str
    namespace: str
    name: str
    revision: int

    def __str__(self) -> str:
        return f"{self.client} sees {self.type} {self.resource} {self.name} on {self.cluster}"


@dataclass(slots=True, kw_only=True)
class Note:
    """Something that the harness or the test did: a `fault`, a `controller` event, a `step`, a `failure`."""

    time: float
    topic: str
    text: str
    cluster: str = ""
    client: str = ""

    def __str__(self) -> str:
        return f"[{self.topic}] {self.text}"


def parse_request(client: str, cluster: str, method: str, target: str) -> Request:
    """Read verb and resource from a request line, by the apiserver's own rules."""
    path, _, query_text = target.partition("?")
    query = parse_qs(query_text) if query_text else {}
    request = Request(time=time.monotonic(), client=client, cluster=cluster, verb=method.lower())
    match [unquote(part) for part in path.strip("/").split("/")]:
        case ["api", _, *rest] if rest:
            pass
        case ["apis", request_group, _, *rest] if rest:
            request.group = request_group
        case _:
            return request
    watching = query.get("watch", ["false"])[0].lower() not in ("false", "0")
    if rest[0] == "watch" and rest[1:]:
        watching, rest = True, rest[1:]
    if rest[0] == "namespaces" and rest[2:] and rest[2] not in ("status", "finalize"):
        request.namespace, rest = rest[1], rest[2:]
    request.resource, request.name, request.subresource = [*rest, "", ""][:3]
    request.dry_run = "dryRun" in query
    if method == "GET":
        request.verb = "watch" if watching and not request.subresource else "get" if request.name else "list"
    elif method == "DELETE":
        request.verb = "delete" if request.name else "deletecollection"
    else:
        request.verb = _VERBS.get(method, request.verb)
    return request
