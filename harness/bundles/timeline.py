"""A bundle as people read it: the timeline page, the last events for the terminal, and faults in words."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
import orjson
import yaml

from harness.bundles.bundle import OBJECTS, TIMELINE, Bundle
from harness.bundles.traffic_points import EVENT, Point
from harness.documents import write_whole
from harness.history.changes import Change, summary
from harness.history.ordering import Event
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, is_terminating
from harness.links.faults import Fault, State
from harness.links.records import TEST_CLIENT, Delivery, Note, Request

_NOISE = ("resourceVersion", "generation", "observedGeneration", "lastTransitionTime", "lastProbeTime")
_LONGEST_VALUE = 2000
_DEEPEST = 30
_ROUTINE_KINDS = ("Event", "Lease")
_QUEUES = ("ClusterQueue", "LocalQueue")
_SHOWN = 12
_WIDEST = 200
_SENTENCES = (
    ("hold", "{what} is held back {until}"),
    ("hold-response", "the answer to {what} is held back {until}"),
    ("hold-events", "{what} is held back {until}{then}"),
    ("conflict", "someone else writes the object just before {what}"),
    ("answer", "{what} is answered with {code}"),
    ("drop-response", "{what} takes effect, but its answer is lost"),
    ("crash", "{what} takes effect, and the controller crashes and restarts before it hears so"),
)
_ENDINGS = (("end-watch", ", and then the watch ends"), ("expire-watch", ", and then the watch expires (410)"))


def present(bundle: Bundle) -> None:
    """Add the files that are for people, all of which derive from the history."""
    last = sorted({each.slot: each for each in bundle.events if isinstance(each, Change)}.items())
    objects = [
        (slot.cluster, yaml.dump(each.object, Dumper=yaml.CSafeDumper)) for slot, each in last if not each.deleted
    ]
    write_whole(bundle.folder / OBJECTS, "".join(f"--- # on {cluster}\n{text}" for cluster, text in objects))
    _write_timeline(bundle)


def _write_timeline(bundle: Bundle) -> None:
    manifest = bundle.manifest
    rows = [_row(event) for event in bundle.events]
    failed = manifest.ended if manifest.ended is not None else rows[-1]["time"] if rows else 0.0
    headline = manifest.failure.headline if manifest.failure else "The test did not finish: it hung, or was killed."
    rows.append({"time": failed, "sort": "failure", "cluster": "", "title": headline, "key": True})
    rows.sort(key=lambda row: row["time"])
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")), autoescape=True)
    data = {"clusters": manifest.clusters, "began": manifest.began or 0, "rows": rows}
    page = pages.get_template("timeline.html").render(manifest=manifest, headline=headline, data=data)
    write_whole(bundle.folder / TIMELINE, page)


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


def is_key(event: Event) -> bool:
    """Notes, and changes other than the bookkeeping that follows every step of a job."""
    if not isinstance(event, Change):
        return isinstance(event, Note)
    obj, previous = event.object, event.previous
    if obj["kind"] in _ROUTINE_KINDS:
        return False
    if event.type != "MODIFIED" or previous is None or event.writer == TEST_CLIENT:
        return True
    if obj["kind"] in _QUEUES:
        return is_true(obj, "Active") != is_true(previous, "Active")
    # An object of which the summary knows nothing is the user's own, and any change to it may matter.
    return not summary(obj) or summary(obj) != summary(previous)


def last_events(events: Sequence[Event], began: float | None) -> list[str]:
    """For the terminal. Faults are shown however long ago they were."""
    key = [each for each in events if each.time >= (began or 0) and is_key(each)]
    faults = [each for each in key[:-_SHOWN] if isinstance(each, Note) and each.topic == "fault"]
    lines = [f"{each.time:8.3f} s  {str(each).splitlines()[0]}"[:_WIDEST] for each in faults[-4:] + key[-_SHOWN:]]
    if key[:-_SHOWN]:
        lines.insert(len(lines) - _SHOWN, f"{'...':>8}")
    return lines


def describe_fault(fault: Fault) -> str:
    """A fault of a shape that no hunt makes is given as it was written."""
    sentence = dict(_SENTENCES).get(fault.action)
    is_hold = fault.action.startswith("hold")
    if not sentence or fault.times != 1 or fault.after or not fault.restart or (is_hold and not fault.quiet):
        return str(fault)
    verb = EVENT if fault.action == "hold-events" else fault.verb.replace("*", "request")
    subresource, name = ("" if each == "*" else each for each in (fault.subresource, fault.name))
    point = Point(fault.client, fault.cluster, verb, fault.resource, subresource, name)
    return sentence.format(
        what=f"the {_ordinal(fault.occurrence)} {point}",
        until=f"until {_state(fault.until)}" if fault.until else "until all else is quiet",
        then=dict(_ENDINGS).get(fault.then, ""),
        code=fault.code,
    )


def _state(state: State) -> str:
    fields = [f"has {path}={value}" for path, value in state.fields.items()]
    facts = ["is deleted"] if state.deleted else [f"is {state.condition}"] if state.condition else []
    return f"{state.kind} {state.name} on {state.cluster} {' and '.join([*facts, *fields]) or 'exists'}"


def _ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"
