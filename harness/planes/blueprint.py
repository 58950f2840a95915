"""What a pristine plane holds, and the cache of that state."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import orjson

from harness.kube.objects import Obj, dig
from harness.paths import cache_folder
from harness.planes.pki import Certificate

# Part of every key: raise it when the apiserver's arguments change what it stores.
_STATE_FORMAT = 1
_CRD_PREFIX = "/registry/apiextensions.k8s.io/customresourcedefinitions/"
# CRDs are stored in their v1beta1 shape.
_CONVERSION = re.compile(r'(?P<field>"strategy":"Webhook","webhookClientConfig":)(?P<config>{(?:[^{}]|{[^{}]*})*})')


@dataclass(frozen=True)
class Blueprint:
    """Planes of equal blueprints are interchangeable."""

    digest: str
    objects: tuple[Obj, ...] = field(compare=False, repr=False)
    """CRDs, Namespaces and admission policies."""
    conversion: Certificate | None = None
    """Who answers conversion webhooks, on the plane's `webhook_port`."""

    @classmethod
    def of(cls, objects: Iterable[Obj], conversion: Certificate | None = None) -> "Blueprint":
        listed = tuple(objects)
        return cls(hashlib.sha256(orjson.dumps(listed)).hexdigest()[:20], listed, conversion)

    @cached_property
    def crds(self) -> list[Obj]:
        return [obj for obj in self.objects if obj["kind"] == "CustomResourceDefinition"]

    def state_path(self, kubernetes_version: str) -> Path:
        return cache_folder("states") / f"{_STATE_FORMAT}-{kubernetes_version}-{self.digest}.json"


def load_state(path: Path) -> dict[str, str] | None:
    """The saved etcd keys, or None if they are absent or damaged and so must be prepared again."""
    with suppress(OSError):
        digest, _, content = path.read_bytes().partition(b"\n")
        if digest.decode(errors="replace") == hashlib.sha256(content).hexdigest():
            state: dict[str, str] = orjson.loads(content)
            return state
    return None


def save_state(path: Path, state: dict[str, str]) -> None:
    content = orjson.dumps(state)
    partial = path.with_suffix(".partial")
    partial.write_bytes(hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
    os.replace(partial, path)


def with_conversion_at(state: dict[str, str], url: str, certificate: Certificate) -> dict[str, str]:
    """The state with each conversion webhook pointed at `url`. Editing a live CRD would cost seconds."""

    def pointed(found: re.Match[str]) -> str:
        path = dig(orjson.loads(found["config"]), "service.path", "/convert")
        return found["field"] + orjson.dumps({"url": url + path, "caBundle": certificate.ca_bundle}).decode()

    # The other bytes must stay as the apiserver wrote them, or an update that changes nothing would be stored.
    return {key: _CONVERSION.sub(pointed, text) if key.startswith(_CRD_PREFIX) else text for key, text in state.items()}
