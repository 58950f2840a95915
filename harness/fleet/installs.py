"""The CRDs, webhooks and configuration that install manifests hold."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import orjson
import yaml

from harness.errors import InputError
from harness.kube.manifests import manifest_files, read_bytes, read_objects
from harness.kube.objects import Obj, dig
from harness.kube.resources import CRD
from harness.locations import cache_folder
from harness.runtime.admission import sparing_probes

_WORTH_CACHING = 100_000


@dataclass
class Install:
    """Deployments, Services, APIServices and RBAC are passed over: nothing here runs pods."""

    crds: dict[str, Obj] = field(default_factory=dict)
    webhook_configurations: dict[str, Obj] = field(default_factory=dict)
    kueue_config: Obj = field(default_factory=dict)


def read_install(paths: Iterable[Path]) -> Install:
    install = Install()
    for path in manifest_files(paths):
        for obj in _cached_objects(path):
            name = dig(obj, "metadata.name", "")
            if obj["kind"] == CRD.kind:
                if not dig(obj, "spec.versions") or not dig(obj, "spec.names.plural"):
                    raise InputError(
                        path, "needs spec.names and spec.versions, as in apiextensions.k8s.io/v1", field=name
                    )
                install.crds[name] = obj
            elif obj["kind"].endswith("WebhookConfiguration"):
                install.webhook_configurations[name] = obj
            elif obj["kind"] == "ConfigMap" and (config := kueue_config_in(obj)):
                install.kueue_config = config
    return install


def kueue_config_in(config_map: Obj) -> Obj | None:
    text = dig(config_map, "data", {}).get("controller_manager_config.yaml", "")
    config: Obj | None = yaml.load(text, yaml.CSafeLoader) if "config.kueue.x-k8s.io" in text else None
    return config


def without_conversion(crd: Obj) -> Obj:
    """The CRD with its storage version alone, for when nothing will answer its conversion webhook."""
    if dig(crd, "spec.conversion.strategy") != "Webhook":
        return crd
    stored = [version for version in crd["spec"]["versions"] if version["storage"]]
    return {**crd, "spec": {**crd["spec"], "versions": stored, "conversion": {"strategy": "None"}}}


def pointed_at(configuration: Obj, url: str, ca_bundle: str) -> Obj:
    """The webhook configuration with each webhook sent to the same path at `url`."""

    def pointed(webhook: Obj) -> Obj:
        path = dig(webhook, "clientConfig.service.path") or urlsplit(dig(webhook, "clientConfig.url", "")).path
        return {**sparing_probes(webhook), "clientConfig": {"url": url + path, "caBundle": ca_bundle}}

    return {**configuration, "webhooks": [pointed(each) for each in configuration.get("webhooks") or []]}


def _cached_objects(path: Path) -> list[Obj]:
    """Upstream's manifests take seconds to parse as YAML, and milliseconds as JSON."""
    data = read_bytes(path)
    if len(data) < _WORTH_CACHING:
        return read_objects(path)
    cached = cache_folder("manifests") / f"{hashlib.sha256(data).hexdigest()}.json"
    with suppress(OSError, ValueError):
        objects: list[Obj] = orjson.loads(cached.read_bytes())
        return objects
    objects = read_objects(path)
    with suppress(OSError):
        partial = cached.with_suffix(f".{os.getpid()}")
        partial.write_bytes(orjson.dumps(objects))
        partial.replace(cached)
    return objects
