"""How an install's Deployment would start Kueue, and whether it could."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from harness.controllers.installs import Install, reading
from harness.errors import ConfigurationError
from harness.kube import kueue
from harness.kube.objects import Key, Obj, dig, labels_of
from harness.systems.recognising import configuration_in, is_kueues_webhooks, manager_container

_DEFAULT_SECRET = "kueue-webhook-server-cert"
_WITH_VALUES = ("config", "kubeconfig", "feature-gates")


@dataclass
class Deployment:
    """The defaults are for manifests that have none."""

    key: Key | None = None
    namespace: str = kueue.SYSTEM_NAMESPACE
    account: str = ""
    image: str = ""
    variables: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=lambda: ["--zap-log-level=2"])
    """Without those that name files, and without the gates."""
    gates: str = ""
    config_map: Key | None = None
    config: Obj = field(default_factory=dict)
    service: str = kueue.WEBHOOK_SERVICE
    secret: str = _DEFAULT_SECRET


def deployment_in(install: Install, cluster: str) -> Deployment:
    """Raises `ConfigurationError` if Kueue would never have become ready in a real cluster."""
    found = [(key, container) for key, obj in install.others.items() if (container := manager_container(obj))]
    if not found:
        return Deployment()
    key, container = max(reversed(found), key=lambda each: install.layers[each[0]])
    with reading(install.files[key], install.others[key]):
        return _Reader(install, cluster, key, container).read()


class _Reader:
    def __init__(self, install: Install, cluster: str, key: Key, container: Obj) -> None:
        self._install, self._cluster, self._key, self._container = install, cluster, key, container
        self._pod: Obj = dig(install.others[key], "spec.template", {})
        self._volumes = {dig(each, "name"): each for each in dig(self._pod, "spec.volumes", [])}

    def read(self) -> Deployment:
        key, found = self._key, Deployment(self._key, self._key.namespace, arguments=[])
        if dig(self._install.others[key], "spec.replicas") == 0:
            raise self._mistake("it has no replica, so Kueue would not run; set `replicas` to 1 or more")
        account = dig(self._pod, "spec.serviceAccountName", "default")
        self._require("ServiceAccount", account, "runs as")
        found.account, found.image = f"{key.namespace}/{account}", dig(self._container, "image", "")
        found.variables = [dig(each, "name") for each in dig(self._container, "env", [])]
        words = map(str, [*dig(self._container, "command", [])[1:], *dig(self._container, "args", [])])
        values = {}
        for word in words:
            name, has_value, value = word.lstrip("-").partition("=")
            if name in _WITH_VALUES:
                values[name] = value if has_value else next(words, "")
            else:
                found.arguments.append(word)
        found.gates = values.get("feature-gates", "")
        if path := values.get("config"):
            found.config_map, found.config = self._mounted(PurePosixPath(path))
        self._check_probes(found.config)
        self._check_webhooks(found)
        return found

    def _mounted(self, path: PurePosixPath) -> tuple[Key, Obj]:
        for mount in dig(self._container, "volumeMounts", []):
            source, place = dig(self._volumes.get(dig(mount, "name")), "configMap"), dig(mount, "mountPath", "")
            if source and path.is_relative_to(place):
                key = self._require("ConfigMap", dig(source, "name"), "mounts")
                entry = str(PurePosixPath(dig(mount, "subPath", ""), path.relative_to(place)))
                entry = next((each["key"] for each in dig(source, "items", []) if dig(each, "path") == entry), entry)
                if entry not in dig(config_map := self._install.others[key], "data", {}):
                    raise self._mistake(f"it has no entry {entry}, which {self._key} reads; add it", key)
                return key, configuration_in(config_map, self._install.files[key], entry)
        raise self._mistake(f"no ConfigMap is mounted at its --config, {path}; correct one of them")

    def _check_probes(self, config: Obj) -> None:
        listening = str(dig(config, "health.healthProbeBindAddress") or ":8081").rpartition(":")[2]
        for probe in ("readinessProbe", "livenessProbe"):
            if (port := dig(self._container, f"{probe}.httpGet.port")) and self._number(port) != listening:
                cause = f"its {probe} asks port {port}, but health.healthProbeBindAddress has {listening}"
                raise self._mistake(f"{cause}; make them agree")

    def _check_webhooks(self, found: Deployment) -> None:
        webhooks = [obj for obj in self._install.webhook_configurations.values() if is_kueues_webhooks(obj)]
        services = [dig(each, "clientConfig.service") for obj in webhooks for each in dig(obj, "webhooks", [])]
        listening = str(dig(found.config, "webhook.port", 9443))
        for service in {repr(sorted({**each, "path": ""}.items())): each for each in services if each}.values():
            found.service = dig(service, "name")
            key = self._require("Service", found.service, "has webhooks at", dig(service, "namespace"))
            spec = dig(self._install.others[key], "spec", {})
            selects = key.namespace == found.namespace and dig(spec, "selector", {}).items()
            if not selects or not selects <= labels_of(self._pod).items():
                raise self._mistake(f"it selects no pod of {self._key}, so Kueue's webhooks would fail", key)
            ports = [each for each in dig(spec, "ports", []) if dig(each, "port") == dig(service, "port", 443)]
            if listening not in [self._number(dig(each, "targetPort", each["port"])) for each in ports]:
                raise self._mistake(f"it does not lead to Kueue's webhook.port, {listening}; make them agree", key)
        management = dig(found.config, "internalCertManagement", {})
        if services and dig(management, "enable", True):
            found.secret = dig(management, "webhookSecretName") or _DEFAULT_SECRET
            self._require("Secret", found.secret, "keeps its certificate in")
            if (named := dig(management, "webhookServiceName") or kueue.WEBHOOK_SERVICE) != found.service:
                cause = f"its certificate would be for the Service {named}, and its webhooks call {found.service}"
                raise self._mistake(f"{cause}; correct internalCertManagement.webhookServiceName", found.config_map)

    def _number(self, port: object) -> str:
        named = {dig(each, "name"): dig(each, "containerPort") for each in dig(self._container, "ports", [])}
        return str(named.get(port, port))

    def _require(self, kind: str, name: str, doing: str, namespace: str = "") -> Key:
        if (key := Key(kind, namespace or self._key.namespace, name)) not in self._install.others:
            raise self._mistake(f"it {doing} the {key}, which is not there; add that, or correct the name")
        return key

    def _mistake(self, cause: str, key: Key | None = None) -> ConfigurationError:
        return self._install.mistake(self._cluster, key or self._key, cause)
