"""Version 1 of the control API: what each request does to the session, and which status each error gets."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from http import HTTPStatus
from typing import Any

import orjson
from pydantic import Field

from harness.control.session import Session
from harness.control.steps import step_of
from harness.documents import validated
from harness.errors import FleetError, HarnessError, InfrastructureError, InputError, UnavailableError
from harness.kube.errors import RequestError
from harness.topology.schema import Section

VERSION = 1
MOST_BYTES = 64 * 1024
MOST_NESTING = 32
_BODY = "the request"
_NOT_TEXT = ("code", "revision", "time", "dry_run", "is_conditional", "is_write")
_STATUSES = (
    (InputError, HTTPStatus.BAD_REQUEST),
    (UnavailableError, HTTPStatus.NOT_IMPLEMENTED),
    (FleetError, HTTPStatus.CONFLICT),
    (AssertionError, HTTPStatus.GATEWAY_TIMEOUT),
    (RequestError, HTTPStatus.BAD_GATEWAY),
    (HarnessError, HTTPStatus.SERVICE_UNAVAILABLE),
)
Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: list[tuple[str, str]]
    body: bytes


class _LinkRequest(Section):
    client: str
    cluster: str | None = None


class _RewindRequest(Section):
    test: str = Field(default="", max_length=500)
    failed: bool = Field(default=False, strict=True)


def answer(session: Session, call: Call) -> tuple[int, Json]:
    """Whatever is wrong with the call, the session goes on."""
    routes = {f"/v{VERSION}/{path}": (method, serve) for method, path, serve in _routes()}
    if call.path not in routes:
        listed = ", ".join(f"{method} {path}" for path, (method, _) in routes.items())
        return HTTPStatus.NOT_FOUND, {"error": f"there is no {call.path!r:.80}; this release serves {listed}"}
    method, serve = routes[call.path]
    if call.method != method:
        return HTTPStatus.METHOD_NOT_ALLOWED, {"error": f"{call.path} takes {method}, not {call.method}"}
    try:
        return HTTPStatus.OK, serve(session, _arguments(call))
    except Exception as error:
        status = next((status for sort, status in _STATUSES if isinstance(error, sort)), None)
        text = str(error) if status else "".join(traceback.format_exception(error))
        with suppress(InfrastructureError):
            text = session.run.scrubber.text(text)
        return status or HTTPStatus.INTERNAL_SERVER_ERROR, {"error": text}


def _routes() -> Iterator[tuple[str, str, Callable[[Session, Json], Json]]]:
    yield "GET", "fleet", _fleet
    yield "POST", "links", _link
    yield "POST", "steps", lambda session, given: session.perform(step_of(given, "the step"))
    for sort in ("changes", "requests", "deliveries", "notes"):
        yield "GET", f"history/{sort}", partial(_history, sort)
    yield "GET", "verdict", lambda session, _: session.verdict()
    yield "POST", "rewind", _rewind


def _arguments(call: Call) -> Json:
    if call.query and "/history/" not in call.path:
        raise InputError(_BODY, f"{call.path} takes no query; leave it out")
    if call.method == "GET":
        if len(query := dict(call.query)) < len(call.query):
            raise InputError(_BODY, "names a filter twice; write alternatives as `a|b`")
        if call.body:
            raise InputError(_BODY, "a GET takes no body; put filters into the query")
        return {name: _typed(value) if name in _NOT_TEXT else value for name, value in query.items()}
    try:
        given = orjson.loads(call.body.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except orjson.JSONDecodeError as error:
        raise InputError(_BODY, f"is not JSON ({error}); send one object") from None
    if not isinstance(given, dict):
        raise InputError(_BODY, "is not a JSON object; send one")
    level: list[Any] = [given]
    for _ in range(MOST_NESTING):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    if level:
        raise InputError(_BODY, f"is nested deeper than the limit of {MOST_NESTING} levels; flatten it")
    return given


def _typed(text: str) -> object:
    try:
        return orjson.loads(text) if len(text) < MOST_NESTING else text
    except orjson.JSONDecodeError:
        return text


def _fleet(session: Session, _: Json) -> Json:
    fleet, topology = session.run.fleet, session.run.spec.topology
    return {
        "version": VERSION,
        "system": fleet.system,
        "manager": fleet.manager.name,
        "workers": [each.name for each in fleet.workers],
        "namespace": topology.namespace,
        "queue": topology.default_queue if topology.system != "none" else None,
        "seed": fleet.seed,
    }


def _link(session: Session, given: Json) -> Json:
    wanted = validated(_LinkRequest, given, _BODY)
    path = session.clients.kubeconfig(session.run, wanted.client, wanted.cluster)
    return {"path": str(path), "kubeconfig": path.read_text("utf-8")}


def _history(sort: str, session: Session, filters: Mapping[str, object]) -> Json:
    history = session.run.history
    if "self" in filters:
        raise InputError("filter", "there is no filter 'self'")
    events = getattr(history, sort)(**filters)
    shown = (
        {field.name: getattr(each, field.name) for field in fields(each) if field.name != "uids"} for each in events
    )
    return {"items": [each | {"time": round(each["time"] - history.started, 6)} for each in shown]}


def _rewind(session: Session, given: Json) -> Json:
    wanted = validated(_RewindRequest, given, _BODY)
    ended = session.end(wanted.test, "it failed, as the command has told" if wanted.failed else "")
    session.begin()
    return {"passed": not ended.findings, "findings": ended.findings, "bundle": ended.bundle and str(ended.bundle)}
