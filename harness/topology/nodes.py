"""A cluster's `nodes`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from harness.kube.quantities import parse_quantity
from harness.topology.schema import Quota, Section

MOST_NODES = 1000
_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_WORD}", re.ASCII)
_VALUE = re.compile(rf"({_WORD})?", re.ASCII)
_STANDARD_RESOURCES = ("cpu", "memory", "gpu", "ephemeral-storage", "pods")


def _key(text: str) -> str:
    if not _KEY.fullmatch(text):
        raise ValueError(f"{text!r:.80} is not a label's key; write one such as example.com/rack")
    return text


def _value(written: object) -> str:
    if type(written) not in (str, int):
        raise ValueError(f"{written!r:.80} is no text; put it in quotes")
    if not _VALUE.fullmatch(text := str(written)):
        raise ValueError(f"{text!r:.80} is not a label's value; use up to 63 letters, digits, dots, dashes and _")
    return text


_Key = Annotated[str, AfterValidator(_key)]
_Value = Annotated[str, BeforeValidator(_value)]


class Taint(Section):
    key: _Key
    value: _Value = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class NodeGroup(Section):
    """Nodes that are alike."""

    count: int = Field(default=1, ge=0, le=MOST_NODES, strict=True)
    labels: dict[_Key, _Value] = {}
    taints: tuple[Taint, ...] = ()
    capacity: Quota = {}
    """Of each node. What it leaves out is ample, but for GPUs."""

    @field_validator("taints")
    @classmethod
    def _each_once(cls, taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
        if len({(each.key, each.effect) for each in taints}) < len(taints):
            raise ValueError("two have the same key and effect; remove one")
        return taints

    @field_validator("capacity")
    @classmethod
    def _known_resources(cls, capacity: dict[str, str]) -> dict[str, str]:
        for name, amount in capacity.items():
            if name not in _STANDARD_RESOURCES and not re.match(r"hugepages-|.+/", _key(name)):
                known = ", ".join(_STANDARD_RESOURCES)
                raise ValueError(f"{name!r} is no resource; choose from {known}, or write example.com/{name}")
            if (name in ("gpu", "pods") or "/" in name) and parse_quantity(amount).denominator != 1:
                raise ValueError(f"{name} is counted in whole numbers; round {amount}")
        return capacity
