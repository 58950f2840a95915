"""The CRDs, webhooks, admission policies and configuration that install manifests hold."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from harness.documents import read_bytes
from harness.downloads.cache import cached_json
from harness.errors import InputError
from harness.kube.manifests import parse_mapping, read_manifests, read_objects
from harness.kube.objects import Key, Obj, dig, merged
from harness.kube.resources import CONFIG_MAP, CRD, group_of
from harness.paths import cache_folder
from harness.planes.admission import MUTATING, VALIDATING, sparing_probes

_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
_WORTH_CACHING = 100_000
# Part of the cache's keys: raise it when a file would be read otherwise.
_READER = 2


@dataclass
class Install:
    sources: tuple[Path, ...]
    crds: dict[str, Obj] = field(default_factory=dict)
    webhook_configurations: dict[Key, Obj] = field(default_factory=dict)
    policies: dict[Key, Obj] = field(default_factory=dict)
    """With their bindings."""
    kueue_config: Obj = field(default_factory=dict)
    others: list[Key] = field(default_factory=list)
    """Deployments, Services, RBAC and the like, which are passed over: nothing here runs pods."""
    files: dict[Key, Path] = field(default_factory=dict)

    def error(self, key: Key, problem: str) -> InputError:
        return InputError(self.files[key], problem, field=str(key))


def read_install(paths: Iterable[Path]) -> Install:
    install = Install(tuple(paths))
    for path, obj in read_manifests(install.sources, _cached_objects):
        key = Key(obj["kind"], str(dig(obj, "metadata.namespace", "")), str(dig(obj, "metadata.name", "")))
        if key.kind == CRD.kind:
            if not dig(obj, "spec.versions") or not dig(obj, "spec.names.plural"):
                problem = "needs spec.names and spec.versions, as in apiextensions.k8s.io/v1"
                raise InputError(path, problem, field=key.name)
            install.crds[key.name] = obj
        elif group_of(obj["apiVersion"]) == MUTATING.group or key.kind in (MUTATING.kind, VALIDATING.kind):
            key = key._replace(namespace="")
            _add_admission(install, key, obj, path)
        elif key.kind == CONFIG_MAP.kind and (config := kueue_config_in(obj, path)):
            install.kueue_config = config
        else:
            install.others.append(key)
        install.files[key] = path
    _check_parameters(install)
    return install


def kueue_config_in(config_map: Obj, path: Path) -> Obj | None:
    name = "controller_manager_config.yaml"
    text = str(dig(config_map, "data", {}).get(name, ""))
    return parse_mapping(f"{path}: {name}", text) if "config.kueue.x-k8s.io" in text else None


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


def _add_admission(install: Install, key: Key, obj: Obj, path: Path) -> None:
    kinds = (MUTATING.kind, VALIDATING.kind, _POLICY, _BINDING)
    if obj["apiVersion"] != MUTATING.api_version or key.kind not in kinds:
        served = f"{', '.join(kinds)} at {MUTATING.api_version}"
        raise InputError(path, f"cannot be put in force; take it out: the clusters serve {served}", field=str(key))
    if not key.name:
        raise InputError(path, f"a {key.kind} has no name; add one", field="metadata.name")
    if key.kind == _BINDING:
        obj = merged(obj, {"spec": {"matchResources": sparing_probes(dig(obj, "spec.matchResources", {}))}})
    (install.policies if key.kind in (_POLICY, _BINDING) else install.webhook_configurations)[key] = obj


def _check_parameters(install: Install) -> None:
    """A policy may let everything through when its parameters are missing."""
    for policy, obj in install.policies.items():
        if key := next((each for each in install.others if each.kind == dig(obj, "spec.paramKind.kind")), None):
            problem = f"is not created from here, and {policy} may need it; move it to the topology's `objects`"
            raise install.error(key, problem)


def _cached_objects(path: Path) -> list[Obj]:
    """Upstream's manifests take seconds to parse as YAML, and milliseconds as JSON."""
    data = read_bytes(path)
    if len(data) < _WORTH_CACHING:
        return read_objects(path)
    folder = cache_folder("manifests") / f"{_READER}-{hashlib.sha256(data).hexdigest()}"
    objects: list[Obj] = cached_json(folder, lambda: read_objects(path))
    return objects
