"""A bundle's timeline page: one file, which draws itself from the data inside it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import orjson

from harness.flakes.bundle import TIMELINE, Bundle
from harness.flakes.relevance import is_key
from harness.history.changes import Change, summary
from harness.history.ordering import Event
from harness.kube.objects import Obj, is_terminating
from harness.links.records import Delivery, Request

_NOISE = ("resourceVersion", "generation", "observedGeneration", "lastTransitionTime", "lastProbeTime")
_LONGEST_VALUE = 2000
_DEEPEST = 30


def write_timeline(bundle: Bundle) -> None:
    manifest = bundle.manifest
    rows = [_row(event) for event in bundle.events]
    failed = manifest.ended if manifest.ended is not None else rows[-1]["time"] if rows else 0.0
    headline = manifest.failure.headline if manifest.failure else "The test did not finish: it hung, or was killed."
    rows.append({"time": failed, "sort": "failure", "cluster": "", "title": headline, "key": True})
    rows.sort(key=lambda row: row["time"])
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")), autoescape=True)
    data = {"clusters": manifest.clusters, "began": manifest.began or 0, "rows": rows}
    page = pages.get_template("timeline.html").render(manifest=manifest, headline=headline, data=data)
    (bundle.folder / TIMELINE).write_text(page, "utf-8", "replace")


def _row(event: Event) -> Obj:
    row: Obj = {"time": round(event.time, 4), "cluster": event.cluster, "key": is_key(event)}
    if isinstance(event, Change):
        return row | _change(event)
    if isinstance(event, Request):
        return row | {"sort": "request", "by": event.client, "title": str(event), "bad": not 0 < event.code < 400}
    if isinstance(event, Delivery):
        return row | {"sort": "delivery", "by": event.client, "title": str(event)}
    return row | {"sort": event.topic, "by": event.client, "title": event.text}


def _change(change: Change) -> Obj:
    obj, previous = change.object, change.previous or {}
    verb = {"ADDED": "created", "DELETED": "deleted"}.get(change.type, "changed")
    if verb == "changed" and is_terminating(obj) and previous and not is_terminating(previous):
        verb = "deleting"
    return {
        "sort": "change",
        "verb": verb,
        "kind": obj["kind"],
        "title": str(change.key),
        "by": change.writer or "the control plane",
        "news": _news(previous, obj),
        "state": summary(obj),
        "diff": [] if change.deleted else list(differences(previous, obj)),
    }


def _news(previous: Obj, obj: Obj) -> str:
    before, after = (re.findall(r"(?:check )?\S+", summary(each)) if each else [] for each in (previous, obj))
    still_named = {fact.partition("=")[0] for fact in after}
    gone = [f"no longer {fact}" for fact in before if fact.partition("=")[0] not in still_named]
    return ", ".join([*(fact for fact in after if fact not in before), *gone])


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
