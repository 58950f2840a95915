"""What a pristine plane holds, and the cache of that state."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import orjson

from harness.kube.objects import Obj, dig
from harness.paths import cache_folder
from harness.planes.policies import BINDING, POLICY

# Part of every key: raise it when the apiserver's arguments change what it stores.
_STATE_FORMAT = 2
_CRD_PREFIX = "/registry/apiextensions.k8s.io/customresourcedefinitions/"
# CRDs are stored in their v1beta1 shape.
_CONVERSION = re.compile(r'(?P<field>"strategy":"Webhook","webhookClientConfig":)(?P<config>{(?:[^{}]|{[^{}]*})*})')


@dataclass(frozen=True)
class Blueprint:
    """Planes of equal blueprints are interchangeable."""

    digest: str
    objects: tuple[Obj, ...] = field(compare=False, repr=False)
    """CRDs, Namespaces and admission policies."""
    conversion: bool = False
    """Whether a program answers conversion webhooks, on the plane's `webhook_port`."""
    access_digest: str = ""
    access: tuple[Obj, ...] = field(default=(), compare=False, repr=False)
    """Namespaces, accounts and roles. Each boot applies them, so clusters that differ only here share a state."""

    @classmethod
    def of(cls, objects: Iterable[Obj], conversion: bool = False) -> "Blueprint":
        listed = tuple(objects)
        return cls(_digest(listed), listed, conversion)

    def with_access(self, objects: Iterable[Obj]) -> "Blueprint":
        listed = tuple(objects)
        return replace(self, access_digest=_digest(listed), access=listed) if listed else self

    @cached_property
    def crds(self) -> list[Obj]:
        return [obj for obj in self.objects if obj["kind"] == "CustomResourceDefinition"]

    @cached_property
    def mutating_policies(self) -> list[Obj]:
        """With their bindings."""
        return [obj for obj in self.objects if obj["kind"] in (POLICY, BINDING)]

    def state_folder(self, kubernetes_version: str) -> Path:
        return cache_folder("states") / f"{_STATE_FORMAT}-{kubernetes_version}-{self.digest}"


def _digest(objects: tuple[Obj, ...]) -> str:
    return hashlib.sha256(orjson.dumps(objects)).hexdigest()[:20]


def with_conversion_at(state: dict[str, str], url: str, ca_bundle: str) -> dict[str, str]:
    """The state with each conversion webhook pointed at `url`. Editing a live CRD would cost seconds."""

    def pointed(found: re.Match[str]) -> str:
        path = dig(orjson.loads(found["config"]), "service.path", "/convert")
        return found["field"] + orjson.dumps({"url": url + path, "caBundle": ca_bundle}).decode()

    # The other bytes must stay as the apiserver wrote them, or an update that changes nothing would be stored.
    return {key: _CONVERSION.sub(pointed, text) if key.startswith(_CRD_PREFIX) else text for key, text in state.items()}
