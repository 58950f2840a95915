"""The errors that a link gives in the apiserver's place, in the form that the apiserver gives them."""

import orjson

from harness.kube.objects import Obj
from harness.links.encodings import error_event
from harness.links.records import Request
from harness.links.wire import Wire, json_head

INJECTED = "injected by the test"
_REASONS = {401: "Unauthorized", 409: "Conflict", 410: "Expired", 429: "TooManyRequests", 500: "InternalError"}
# The least that the apiserver asks for. Without it, client-go would hand its caller the error at once.
_RETRY_AFTER_SECONDS = 1


def send_status(wire: Wire, code: int, message: str) -> None:
    wire.send(json_head(code), orjson.dumps(_status(code, message)))


def send_injected(wire: Wire, request: Request) -> None:
    """Answer with the request's `code` and `message`."""
    head = json_head(request.code)
    details: Obj
    if request.code == 429:
        head.headers.append((b"Retry-After", b"%d" % _RETRY_AFTER_SECONDS))
        details = {"retryAfterSeconds": _RETRY_AFTER_SECONDS}
    elif request.code == 409:
        about = {"name": request.name, "group": request.group, "kind": request.resource}
        details = {key: value for key, value in about.items() if value}
    else:
        details = {"causes": [{"message": request.message}]}
    wire.send(head, orjson.dumps({**_status(request.code, request.message), "details": details}))


def send_expiry(wire: Wire, protobuf: bool) -> None:
    """The apiserver cannot be asked for this event: with no watch cache, as for Events, it replays etcd's history."""
    wire.send_chunk(error_event(_status(410, f"too old resource version: {INJECTED}"), protobuf))


def _status(code: int, message: str) -> Obj:
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "code": code}
    return {**status, "reason": _REASONS.get(code, ""), "message": message}
