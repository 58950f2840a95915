"""What Spark and Flink share: their own way to write sizes, and pods that are made from settings."""

import re
from collections.abc import Iterable
from fractions import Fraction

from harness.jobs.usage import Amounts, format_amounts
from harness.kube.objects import Obj, dig

MEBIBYTE = 2**20
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?) *(?:([kmgtp])i?)?(b?)")
_PLACEMENT_FIELDS = ("nodeSelector", "tolerations", "affinity", "priorityClassName", "runtimeClassName", "overhead")


def parse_size(written: object, field: str, *, bare_unit: int) -> Fraction:
    """Bytes. Every unit is a power of 1024, so `512m` is Kubernetes's `512Mi`."""
    match = _SIZE.fullmatch(str(written).strip().lower())
    if match is None:
        raise ValueError(f"{field}: {written!r} is not a size; write it like 512m or 2g")
    number, prefix, in_bytes = match.groups()
    unit: int = 1024 ** ("kmgtp".index(prefix) + 1) if prefix else 1 if in_bytes else bare_unit
    return Fraction(number) * unit


def parse_count(written: object, field: str) -> int:
    """Settings are strings, even when they hold a number."""
    if not re.fullmatch(r"[0-9]{1,9}", str(written).strip()):
        raise ValueError(f"{field}: {written!r} is not a count; write a whole number such as 2")
    return int(str(written))


def main_pod(container: str, amounts: Amounts, layers: Iterable[Obj]) -> Obj:
    """A template with what matters to queueing. `layers` are pod specs, and a later one wins, container by container.

    The main container asks for `amounts`, over whatever a layer gives it.
    """
    spec: Obj = {}
    groups: dict[str, dict[str, Obj]] = {"containers": {container: {"name": container}}, "initContainers": {}}
    for layer in layers:
        spec |= {field: layer[field] for field in _PLACEMENT_FIELDS if layer.get(field)}
        for group, by_name in groups.items():
            for each in dig(layer, group, []):
                kept = {field: each[field] for field in ("name", "resources", "restartPolicy") if each.get(field)}
                by_name.setdefault(each["name"], {}).update(kept)
    main = groups["containers"][container]
    written = dig(main, "resources.limits", {}) | dig(main, "resources.requests", {})
    main["resources"] = {"requests": written | format_amounts(amounts)}
    return {"spec": spec | {group: list(by_name.values()) for group, by_name in groups.items() if by_name}}
