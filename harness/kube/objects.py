"""Kubernetes objects as plain dicts, and the few ways the harness reads and edits them."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import orjson

Obj = dict[str, Any]
_T = TypeVar("_T")


class Key(NamedTuple):
    """A named tuple that stands for one object within a cluster. `Reconciler.reconcile` is given one."""

    kind: str
    """As the object spells it, such as `ConfigMap`."""
    namespace: str
    """It is empty for a cluster-scoped kind."""
    name: str
    """The object's `metadata.name`."""

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def key_of(obj: Obj) -> Key:
    return Key(obj["kind"], namespace_of(obj), name_of(obj))


def name_of(obj: Obj) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: Obj) -> str:
    return str(obj["metadata"].get("namespace") or "")


def uid_of(obj: Obj) -> str:
    return str(obj["metadata"]["uid"])


def revision_of(obj: Obj) -> int:
    return int(obj["metadata"]["resourceVersion"])


def labels_of(obj: Obj) -> Mapping[str, str]:
    return obj.get("metadata", {}).get("labels") or {}


def annotations_of(obj: Obj) -> Mapping[str, str]:
    return obj.get("metadata", {}).get("annotations") or {}


def is_terminating(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def dig(obj: Any, path: str, default: Any = None) -> Any:
    """The value at a dotted path such as `status.jobsStatus.0.active`, or `default` if it is absent."""
    for step in path.split("."):
        if isinstance(obj, dict):
            obj = obj.get(step)
        elif isinstance(obj, list) and step.isdigit() and int(step) < len(obj):
            obj = obj[int(step)]
        else:
            return default
    return default if obj is None else obj


def ensure(obj: Obj, path: str) -> Obj:
    """The mapping at a dotted path, created if it is absent."""
    for step in path.split("."):
        if obj.get(step) is None:
            obj[step] = {}
        obj = obj[step]
    return obj


def clone(value: _T) -> _T:
    """A deep copy of JSON data, ten times quicker than `copy.deepcopy`."""
    copied: _T = orjson.loads(orjson.dumps(value))
    return copied


def merged(base: Obj, overlay: Obj) -> Obj:
    """`overlay` laid over `base`: mappings merge, anything else replaces."""
    result = dict(base)
    for field, value in overlay.items():
        both_mappings = isinstance(value, dict) and isinstance(base.get(field), dict)
        result[field] = merged(base[field], value) if both_mappings else value
    return result


def changed_fields(before: object, after: object, path: str = "") -> Iterator[str]:
    """The dotted path of each value in `before` that `after` does not have."""
    if isinstance(before, dict):
        for name, value in before.items():
            yield from changed_fields(
                value, after.get(name) if isinstance(after, dict) else None, f"{path}.{name}".lstrip(".")
            )
    elif (
        isinstance(before, list)
        and isinstance(after, list)
        and len(before) == len(after)
        and isinstance(dig(before, "0"), dict)
    ):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from changed_fields(*pair, f"{path}.{index}")
    elif before != after:
        yield path


def controller_of(obj: Obj) -> Obj | None:
    """The owner reference that has `controller: true`."""
    return next((ref for ref in dig(obj, "metadata.ownerReferences", []) if ref.get("controller")), None)


def owner_reference(owner: Obj) -> Obj:
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name_of(owner),
        "uid": uid_of(owner),
        "controller": True,
        "blockOwnerDeletion": True,
    }


def has_finalizer(obj: Obj, finalizer: str) -> bool:
    return finalizer in dig(obj, "metadata.finalizers", [])


def with_finalizer(obj: Obj, finalizer: str, present: bool) -> Obj:
    """A copy of `obj` that has, or does not have, the finalizer."""
    others = [each for each in dig(obj, "metadata.finalizers", []) if each != finalizer]
    return merged(obj, {"metadata": {"finalizers": [*others, finalizer] if present else others}})


def timestamp(seconds: float | None = None) -> str:
    """A Kubernetes timestamp for a time since the epoch; by default, now."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
