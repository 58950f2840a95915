"""What pods take from a quota, counted as Kubernetes and Kueue count it."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from harness.kube.objects import Obj, dig
from harness.kube.quantities import Quantity, format_amount, parse_quantity

Amounts = dict[str, Fraction]


def parse_number(written: object, field: str) -> Fraction:
    try:
        value = parse_quantity(str(written))
    except ValueError as error:
        raise ValueError(f"{field}: {error}") from None
    if value < 0:
        raise ValueError(f"{field}: {written!r} is negative; use 0 or more")
    return value


def parse_amounts(quantities: Mapping[str, Quantity] | None) -> Amounts:
    return {name: parse_quantity(quantity) for name, quantity in (quantities or {}).items()}


def format_amounts(amounts: Amounts) -> dict[str, str]:
    return {name: format_amount(name, amounts[name]) for name in sorted(amounts)}


def total(parts: Iterable[Amounts]) -> Amounts:
    result: Amounts = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = result.get(name, 0) + amount
    return result


def largest(parts: Iterable[Amounts]) -> Amounts:
    result: Amounts = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = max(result.get(name, amount), amount)
    return result


def pod_requests(template: Obj) -> Amounts:
    """One pod's effective requests."""
    sidecars: Amounts = {}
    peaks = []
    for container in dig(template, "spec.initContainers", []):
        peaks.append(total([sidecars, container_requests(container)]))
        if container.get("restartPolicy") == "Always":
            sidecars = peaks[-1]
    running = total([sidecars, *map(container_requests, dig(template, "spec.containers", []))])
    pod_level = {
        name: amount for name, amount in container_requests(dig(template, "spec", {})).items() if _is_pod_level(name)
    }
    return total([largest([running, *peaks]) | pod_level, parse_amounts(dig(template, "spec.overhead"))])


def pod_set_usage(template: Obj, count: int) -> Amounts:
    """Kueue rounds each pod up, to a millicore or to a whole unit, before it multiplies."""
    return {name: _rounded_up(name, amount) * count for name, amount in pod_requests(template).items()}


def container_requests(holder: Obj) -> Amounts:
    """A limit stands in for a missing request."""
    return parse_amounts(dig(holder, "resources.limits")) | parse_amounts(dig(holder, "resources.requests"))


def _is_pod_level(name: str) -> bool:
    return name in ("cpu", "memory") or name.startswith("hugepages-")


def _rounded_up(name: str, amount: Fraction) -> Fraction:
    steps = 1000 if name == "cpu" else 1
    return Fraction(-(-amount * steps // 1), steps)
