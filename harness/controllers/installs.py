"""The objects that one cluster is given, sorted by what can be done with them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from harness.errors import ConfigurationError, InputError
from harness.kube.manifests import read_manifests
from harness.kube.objects import Key, Obj, dig, merged
from harness.kube.resources import CRD, group_of
from harness.planes import policies
from harness.planes.admission import MUTATING, VALIDATING, sparing_probes
from harness.topology.applied.parsing import cached_objects
from harness.topology.applied.written import Written

_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
_AT_V1 = (MUTATING.kind, VALIDATING.kind, _POLICY, _BINDING)
_AT_ANY_VERSION = (policies.POLICY, policies.BINDING)
_ADMISSION_KINDS = (*_AT_V1, *_AT_ANY_VERSION)
_CLUSTER_SCOPED = (
    *("Namespace", "ClusterRole", "ClusterRoleBinding", CRD.kind, "PriorityClass", "RuntimeClass", "StorageClass"),
    *("APIService", "FlowSchema", "PriorityLevelConfiguration", "Node", "PersistentVolume", "DeviceClass"),
)


@dataclass(eq=False)
class Install:
    sources: Sequence[Path] = ()
    """The manifests that it was read from."""
    crds: dict[str, Obj] = field(default_factory=dict)
    webhook_configurations: dict[Key, Obj] = field(default_factory=dict)
    operator_webhooks: dict[str, list[Obj]] = field(default_factory=dict)
    """The configurations of the real operators, by their names. They are in none of the other fields."""
    policies: dict[Key, Obj] = field(default_factory=dict)
    """With their bindings."""
    others: dict[Key, Obj] = field(default_factory=dict)
    """Each that is namespaced names its namespace."""
    files: dict[Key, str] = field(default_factory=dict)
    layers: dict[Key, int] = field(default_factory=dict)
    """Which of the manifests it came from. All that is in `apply` is one layer, the last."""
    applied: set[Key] = field(default_factory=set)
    """Those from the cluster's `apply`."""

    def error(self, key: Key, problem: str) -> InputError:
        return InputError(self.files[key], problem, field=str(key))

    def mistake(self, cluster: str, key: Key, cause: str) -> ConfigurationError:
        return ConfigurationError(cluster, str(key), cause, self.files[key])


@contextmanager
def reading(file: str, obj: Obj) -> Iterator[None]:
    """For an object that is read before any apiserver has validated it."""
    try:
        yield
    except (TypeError, AttributeError, KeyError) as error:
        problem = (
            f"has a field that is missing or of the wrong type ({error}); `kubectl apply --dry-run=server` names it"
        )
        raise InputError(file, problem, field=f"{obj['kind']} {dig(obj, 'metadata.name', '')}".strip()) from None


def read_layer(path: Path) -> list[Written]:
    return [Written(str(file), obj) for file, obj in read_manifests([path], cached_objects)]


def read_install(paths: Iterable[Path]) -> Install:
    return install_of([read_layer(each) for each in paths])


def install_of(given: Sequence[Sequence[Written]], applied: Sequence[Written] = ()) -> Install:
    """Of two objects with one name, the later wins."""
    install, layers = Install(), [*given, applied]
    crds = [each.obj for layer in layers for each in layer if each.obj["kind"] == CRD.kind]
    unscoped = {*_CLUSTER_SCOPED, *(dig(crd, "spec.names.kind") for crd in crds if dig(crd, "spec.scope") == "Cluster")}
    for number, layer in enumerate(layers):
        for file, obj, usual_namespace in layer:
            is_admission = group_of(obj["apiVersion"]) == MUTATING.group or obj["kind"] in _ADMISSION_KINDS
            namespace = str(dig(obj, "metadata.namespace") or usual_namespace)
            namespace = "" if is_admission or obj["kind"] in unscoped else namespace
            key = Key(obj["kind"], namespace, str(dig(obj, "metadata.name", "")))
            install.files[key], install.layers[key] = file, number
            if layer is applied:
                install.applied.add(key)
            if key.kind == CRD.kind:
                _add_crd(install, key, obj)
            elif is_admission:
                with reading(file, obj):
                    _add_admission(install, key, obj)
            else:
                install.others[key] = merged(obj, {"metadata": {"namespace": namespace}})
    _check_parameters(install)
    return install


def without_conversion(crd: Obj) -> Obj:
    """The CRD with its storage version alone, for when nothing will answer its conversion webhook."""
    if dig(crd, "spec.conversion.strategy") != "Webhook":
        return crd
    stored = [version for version in crd["spec"]["versions"] if version["storage"]]
    return {**crd, "spec": {**crd["spec"], "versions": stored, "conversion": {"strategy": "None"}}}


def converting_at(crd: Obj, url: str, ca_bundle: str) -> Obj:
    if not (webhook := dig(crd, "spec.conversion.webhook")):
        return crd
    webhook = {**webhook, "clientConfig": {"url": url + path_of(webhook), "caBundle": ca_bundle}}
    return {**crd, "spec": {**crd["spec"], "conversion": {"strategy": "Webhook", "webhook": webhook}}}


def pointed_at(configuration: Obj, url: str, ca_bundle: str) -> Obj:
    """The webhook configuration with each webhook sent to the same path at `url`."""

    def pointed(webhook: Obj) -> Obj:
        return {**sparing_probes(webhook), "clientConfig": {"url": url + path_of(webhook), "caBundle": ca_bundle}}

    return {**configuration, "webhooks": [pointed(each) for each in configuration.get("webhooks") or []]}


def path_of(webhook: Obj) -> str:
    return str(dig(webhook, "clientConfig.service.path") or urlsplit(dig(webhook, "clientConfig.url", "")).path)


def _add_crd(install: Install, key: Key, obj: Obj) -> None:
    if not dig(obj, "spec.versions") or not dig(obj, "spec.names.plural"):
        problem = "needs spec.names and spec.versions, as in apiextensions.k8s.io/v1"
        raise InputError(install.files[key], problem, field=key.name)
    install.crds[key.name] = obj


def _add_admission(install: Install, key: Key, obj: Obj) -> None:
    versions = policies.API_VERSIONS if key.kind in _AT_ANY_VERSION else [MUTATING.api_version]
    if obj["apiVersion"] not in versions or key.kind not in _ADMISSION_KINDS:
        served = f"{', '.join(_ADMISSION_KINDS)} at {MUTATING.api_version}"
        raise install.error(key, f"cannot be put in force; take it out: the clusters serve {served}")
    if not key.name:
        raise InputError(install.files[key], f"a {key.kind} has no name; add one", field="metadata.name")
    if key.kind in (_BINDING, policies.BINDING):
        obj = merged(obj, {"spec": {"matchResources": sparing_probes(dig(obj, "spec.matchResources", {}))}})
    (install.webhook_configurations if key.kind in (MUTATING.kind, VALIDATING.kind) else install.policies)[key] = obj


def _check_parameters(install: Install) -> None:
    """A policy may let everything through when its parameters are missing."""
    passed_over = [each for each in install.others if each not in install.applied]
    for policy, obj in install.policies.items():
        kind = dig(obj, "spec.paramKind.kind")
        if policy not in install.applied and (key := next((each for each in passed_over if each.kind == kind), None)):
            problem = f"is not created from here, and {policy} may need it; move it to the topology's `objects`"
            raise install.error(key, problem)
