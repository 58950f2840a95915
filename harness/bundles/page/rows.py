"""One event as a row of the page's list."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import orjson

from harness.bundles.python_logs import LOG
from harness.bundles.sources import LINE, Place
from harness.bundles.timeline import is_key
from harness.history.changes import Change, summary
from harness.history.ordering import Event
from harness.kube.objects import Obj, dig, is_terminating
from harness.links.records import Delivery, Note, Request

Level = Literal["n", "k", "c", "r", "d", "l"]
"""A note, which is always shown; a key event; another change; a request; a delivery; a line of a log."""

_NOISE = ("resourceVersion", "generation", "observedGeneration", "lastTransitionTime", "lastProbeTime", "managedFields")
_LONGEST_VALUE = 2000
_DEEPEST = 30
# Every controller meets these, and tries again.
_ROUTINE_CODES = (404, 409)


def level_of(event: Event) -> Level:
    if isinstance(event, Note):
        return "l" if event.topic == LOG else "n"
    if isinstance(event, Request):
        return "k" if event.is_write and event.code >= 400 and event.code not in _ROUTINE_CODES else "r"
    return "d" if isinstance(event, Delivery) else "k" if is_key(event) else "c"


def row_of(event: Event) -> Obj:
    """`sort` is a class in `style.css`, `title` and `news` are its two lines, and `by` is who did it."""
    if isinstance(event, Change):
        return _change(event)
    if isinstance(event, Request):
        what = "/".join(filter(None, (event.resource, event.subresource)))
        title = f"{event.verb} {what} {event.name} → {event.code or 'no answer'}"
        sort = "request" if 0 < event.code < 400 else "refusal"
        return {"sort": sort, "by": event.client, "title": title, "news": event.message}
    if isinstance(event, Delivery):
        title = f"{event.client} sees {event.type} {event.resource} {event.name}"
        return {"sort": "delivery", "title": title, "news": f"at revision {event.revision}"}
    if event.topic == LINE:
        place = Place.of(event.text)
        return {"sort": LINE, "title": place.code, "news": f"{place.file}:{place.line}", "line": place.line}
    title, _, rest = event.text.partition("\n")
    by = {"by": event.client} if event.topic == LOG else {}
    return {"sort": "finding" if event.topic == "failure" else event.topic, "title": title, "news": rest, **by}


def _change(change: Change) -> Obj:
    obj, previous = change.object, change.previous or {}
    verb = {"ADDED": "created", "DELETED": "deleted"}.get(change.type, "changed")
    if verb == "changed" and is_terminating(obj) and previous and not is_terminating(previous):
        verb = "deleting"
    diff = list(differences(previous, obj)) if previous and not change.deleted else []
    news = _news(previous, obj) or " ".join(f"{path}={(now or '(removed)')[:60]}" for path, _, now in diff[:3])
    if obj["kind"] == "Event":
        news = f"{obj.get('reason')}: {obj.get('message') or obj.get('note')}"
    metadata = {name: each for name, each in obj["metadata"].items() if name != "managedFields"}
    return {
        "sort": verb,
        "title": f"{verb} {change.key}",
        "by": change.writer or "the control plane",
        "news": (summary(obj) and f"was: {summary(obj)}") if change.deleted else news,
        "diff": diff,
        "object": obj | {"metadata": metadata},
    }


def _news(previous: Obj, obj: Obj) -> str:
    before, after = (re.findall(r"(?:check )?\S+", summary(each)) if each else [] for each in (previous, obj))
    still_named = {fact.partition("=")[0] for fact in after}
    gone = [f"no longer {fact}" for fact in before if fact.partition("=")[0] not in still_named]
    checks = [each for each in dig(obj, "status.admissionChecks", []) if each["state"] in ("Retry", "Rejected")]
    why = [each.get("message", "") for each in checks if f"check {each['name']}={each['state']}" not in before]
    return ", ".join([*(fact for fact in after if fact not in before), *gone, *why])


def differences(old: Any, new: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, str | None, str | None]]:
    """Each field that differs: its path, and its old and new values as JSON. None stands for absent."""
    if old == new:
        return
    before, after = _members(old), _members(new)
    if before is None or after is None or not (before or after) or depth > _DEEPEST:
        yield path.lstrip("."), _shown(old), _shown(new)
        return
    for step in {**before, **after}:
        if step.lstrip(".") not in _NOISE:
            yield from differences(before.get(step), after.get(step), path + step, depth + 1)


def _members(value: Any) -> Obj | None:
    if value is None:
        return {}
    if isinstance(value, dict):
        return {f".{name}": each for name, each in value.items()}
    if not isinstance(value, list):
        return None
    # Conditions and the like go by name, so that one more does not show as a change to all.
    names = [isinstance(each, dict) and (each.get("type") or each.get("name")) for each in value]
    named = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return {f"[{names[index] if named else index}]": each for index, each in enumerate(value)}


def _shown(value: Any) -> str | None:
    return None if value is None else orjson.dumps(value).decode()[:_LONGEST_VALUE]
