"""A fleet's final objects, less all that differs from one run to the next."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import orjson

from harness.history.changes import Slot
from harness.kube.objects import Obj

Snapshot = dict[str, dict[str, list[str]]]
"""By `role Kind namespace/name` and then by field, the values as JSON: one for each cluster that has the field."""

_PLUMBING = re.compile(r"Event|Lease|Secret|Namespace|CustomResourceDefinition|.*WebhookConfiguration")
_COUNTERS = frozenset(("resourceVersion", "generation", "observedGeneration", "accumulatedPastExecutionTimeSeconds"))
_IDENTIFYING = ("type", "name", "groupName", "reason", "manager")
_MASKS = (
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uid>"),
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "<time>"),
    (r"127\.0\.0\.1:\d+", "<address>"),
    (r"\b198\.1[89]\.\d+\.\d+", "<pod address>"),
    (r"(?<=-node)\d+\b", "<number>"),
    (r"(?<=-)([0-9a-f]{5}|[bcdfghjklmnpqrstvwxz2456789]{5})\b", "<hash>"),
)


def snapshot(objects: Mapping[Slot, Obj], manager: str, workers: Sequence[str]) -> Snapshot:
    """Workers are not told apart, since which of them wins a job is often a race."""
    masks = [*_MASKS, (rf"\b({'|'.join(map(re.escape, workers))})\b", "<worker>")]

    def masked(text: str) -> str:
        for pattern, mask in masks:
            text = re.sub(pattern, mask, text)
        return text

    taken: Snapshot = {}
    for slot, obj in objects.items():
        if not _PLUMBING.fullmatch(slot.kind):
            role = "manager" if slot.cluster == manager else "worker"
            name = masked(f"{slot.namespace}/{slot.name}".lstrip("/"))
            fields = taken.setdefault(f"{role} {slot.kind} {name}", {})
            for path, value in _leaves(obj, ""):
                fields.setdefault(masked(path), []).append(masked(orjson.dumps(value).decode()))
    return {name: {path: sorted(values) for path, values in fields.items()} for name, fields in taken.items()}


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Empty mappings and lists yield nothing: Go's types add some and drop others."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if name not in _COUNTERS:
                yield from _leaves(inner, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            known = inner if isinstance(inner, dict) else {}
            label = next((known[name] for name in _IDENTIFYING if name in known), index)
            yield from _leaves(inner, f"{path}[{label}]")
    elif value is not None:
        yield path, value
