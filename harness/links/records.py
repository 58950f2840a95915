"""What links report. Times are `time.monotonic()`; a bundle makes them relative."""

import re
import time
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote

from harness.links.encodings import delete_options, identify_object

TEST_CLIENT = "test"
WRITE_VERBS = frozenset(("create", "update", "patch", "delete", "deletecollection"))
_VERBS = {"GET": "get", "HEAD": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_SELECTOR_TERMS = re.compile(r"(?:\\.?|[^\\,])+", re.DOTALL)
_SELECTOR_TERM = re.compile(r"(?P<field>[^=]*?)(?P<operator>!=|==|=)(?P<value>(?:\\[\\,=]|[^\\,=])*)")


@dataclass(slots=True, kw_only=True)
class Request:
    """One API request, as `History.requests` returns it."""

    time: float
    """The `time.monotonic()` at which it was passed on to the apiserver, or at which it arrived if it never was."""
    client: str
    """Who sent it: a controller and its cluster, such as `kueue@manager`, or `test`."""
    cluster: str
    """The name of the cluster that it was sent to."""
    verb: str
    """Such as `get`, `list`, `watch`, `create`, `update`, `patch` or `delete`."""
    group: str = ""
    """The API group, such as `ray.io`. It is empty for the core group."""
    resource: str = ""
    """The plural name. Empty for discovery and other requests that are about no resource."""
    subresource: str = ""
    """Such as `status`. It is empty for the object itself."""
    namespace: str = ""
    """It is empty for a cluster-scoped kind, and for a request that spans all namespaces."""
    name: str = ""
    """The object's name. A list or a watch has one only if it selects by `metadata.name`."""
    dry_run: bool = False
    """Whether the client asked that nothing be stored."""
    is_conditional: bool = False
    """Whether it is a write that names the resourceVersion that it expects, so that it can meet a conflict."""
    code: int = 0
    """The HTTP status; 0 if there was none."""
    message: str = ""
    """For a status of 400 or more, the apiserver's explanation."""
    user: str = ""
    """The ServiceAccount that it was made as, such as `system:serviceaccount:a:b`. Empty for an administrator."""
    revision: int = 0
    """For a write or a get, the resourceVersion in the answer."""
    uids: tuple[str, ...] | None = None
    """For the harness. The objects that a successful write's answer names. None if there was no answer that says."""

    @property
    def is_write(self) -> bool:
        """Whether it asks to create, change or delete something, and is no dry run."""
        return self.verb in WRITE_VERBS and not self.dry_run

    def __str__(self) -> str:
        what = "/".join(filter(None, (self.resource, self.subresource)))
        answer = f" -> {self.code}" if self.code else ""
        return f"{self.client} {self.verb} {what} {self.name}".rstrip() + f" on {self.cluster}{answer}"


@dataclass(slots=True, kw_only=True)
class Delivery:
    """One watch event that a client was given, as `History.deliveries` returns it."""

    time: float
    """The `time.monotonic()` at which it was passed to the client."""
    client: str
    """Who was watching, such as `kueue@manager`."""
    cluster: str
    """The name of the cluster that it came from."""
    type: str
    """`ADDED`, `MODIFIED` or `DELETED`."""
    group: str
    """The object's API group, such as `ray.io`. It is empty for the core group."""
    resource: str
    """The plural name of the object's kind, such as `rayjobs`."""
    namespace: str
    """The object's namespace. It is empty for a cluster-scoped kind."""
    name: str
    """The object's `metadata.name`."""
    revision: int
    """The object's resourceVersion in this event, as a number."""

    def __str__(self) -> str:
        return f"{self.client} sees {self.type} {self.resource} {self.name} on {self.cluster}"


@dataclass(slots=True, kw_only=True)
class Note:
    """Something that the harness or the test did, as `History.notes` returns it."""

    time: float
    """The `time.monotonic()` at which it happened."""
    topic: str
    """`fault` for what a fault did, `controller` for a kill or a restart, `step` for the test's, or `failure`."""
    text: str
    """What happened, in words for a reader."""
    cluster: str = ""
    """The name of the cluster that it concerns. It is empty if it concerns the whole fleet."""
    client: str = ""
    """The client that it concerns, if any."""

    def __str__(self) -> str:
        return f"[{self.topic}] {self.text}"


def parse_request(client: str, cluster: str, method: str, target: str) -> Request:
    """Read verb and resource from a request line, by the apiserver's own rules."""
    path, _, query_text = target.partition("?")
    # Go drops a parameter that has a semicolon.
    query = parse_qs("&".join(each for each in query_text.split("&") if ";" not in each), keep_blank_values=True)
    request = Request(time=time.monotonic(), client=client, cluster=cluster, verb=method.lower())
    match unquote(path).strip("/").split("/"):
        case ["api", _, *rest] if rest:
            pass
        case ["apis", request_group, _, *rest] if rest:
            request.group = request_group
        case _:
            return request
    request.verb = _VERBS.get(method, request.verb)
    if rest[0] == "watch" and rest[1:]:
        request.verb, rest = "watch", rest[1:]
    if rest[0] == "namespaces" and rest[2:] and rest[2] not in ("status", "finalize"):
        request.namespace, rest = rest[1], rest[2:]
    request.resource, request.name, request.subresource = [*rest, "", ""][:3]
    request.dry_run = "dryRun" in query
    if request.verb == "get" and not request.name:
        request.verb = "list" if query.get("watch", ["false"])[0].lower() in ("false", "0") else "watch"
        request.name = _selected_name(query.get("fieldSelector", [""])[0])
    elif request.verb == "delete" and not request.name:
        request.verb = "deletecollection"
    return request


def read_body(request: Request, body: bytes) -> None:
    """Fill in what only the body says."""
    if request.verb in ("delete", "deletecollection") and body:
        # The apiserver then ignores the options in the query, even `dryRun`.
        request.dry_run, names_revision = delete_options(body)
        request.is_conditional = names_revision and request.verb == "delete"
    elif request.verb == "create":
        request.name = request.name or identify_object(body).name
        if request.subresource == "eviction":
            request.dry_run |= delete_options(body, in_eviction=True).dry_run
    elif request.verb == "update":
        request.is_conditional = bool(identify_object(body).revision)
    elif request.verb == "patch":
        request.is_conditional = b"resourceVersion" in body


def _selected_name(selector: str) -> str:
    """The name that a field selector demands. Of several, the apiserver takes the first term in sorted order."""
    names = []
    for text in sorted(_SELECTOR_TERMS.findall(selector)):
        if not (term := _SELECTOR_TERM.fullmatch(text)):
            return ""
        if term["field"] == "metadata.name" and term["operator"] != "!=":
            names.append(re.sub(r"\\(.)", r"\1", term["value"]))
    name = names[0] if names else ""
    return "" if name in (".", "..") or "/" in name or "%" in name else name
