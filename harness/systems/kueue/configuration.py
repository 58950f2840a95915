"""The Configuration that a Kueue process is given."""

from dataclasses import dataclass
from pathlib import Path

from durationpy import from_str

from harness.controllers.installs import Install
from harness.errors import UnavailableError
from harness.execution.plan import runs_pods
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.manifests import read_mapping
from harness.kube.objects import Key, Obj, changed_fields, dig, merged
from harness.machine.ports import LOOPBACK
from harness.settings import Settings
from harness.systems.kueue.deployment import Deployment
from harness.systems.recognising import CONFIG_GROUP, configuration_in, is_configuration
from harness.systems.system import Timers
from harness.topology.topology import Topology

_IN_EVERY_VERSION = ("kind", "namespace", "clientConnection", "controller", "integrations")
_FRAMEWORKS = "integrations.frameworks"


@dataclass(frozen=True)
class Configuration:
    """As the user's files and options have it."""

    fields: Obj
    gates: str
    """For the command line. Kueue takes gates either there or in its file."""
    key: Key | None
    """The object that it started from."""
    file: str
    overridden: list[str]
    """The fields of that object that an option or the harness has changed."""
    has_our_frameworks: bool
    gates_off: tuple[str, ...] = ("VisibilityOnDemand",)
    """Those that the harness turns off."""

    @property
    def frameworks(self) -> list[str]:
        return list(dig(self.fields, _FRAMEWORKS, ["batch/job"]))

    @property
    def uncounted(self) -> tuple[str, ...]:
        if dig(self.fields, "resources.quotaCheckStrategy") == "IgnoreUndeclared":
            return ("",)
        changed = dig(self.fields, "resources.transformations", [])
        replaced = [each["input"] for each in changed if each.get("strategy") == "Replace"]
        return (*dig(self.fields, "resources.excludeResourcePrefixes", []), *replaced)

    @property
    def timers(self) -> Timers:
        """It connects again 5 s after it has lost a worker."""
        lost, sweep = (
            dig(self.fields, "multiKueue.workerLostTimeout", "15m"),
            dig(self.fields, "multiKueue.gcInterval", "1m"),
        )
        return Timers(8.0, from_str(lost).total_seconds(), from_str(sweep).total_seconds())

    def confined(self, deployment: Deployment, ports: tuple[int, int, int], certificates: Path) -> tuple[Obj, str]:
        """Its fields and its gates. The defaults listen on fixed ports on every interface, and use fixed folders."""
        webhook, health, metrics = ports
        ours = {
            "webhook": {"host": LOOPBACK, "port": webhook, "certDir": str(certificates)},
            "health": {"healthProbeBindAddress": f"{LOOPBACK}:{health}", "readinessEndpointName": "/readyz"},
            "metrics": {"bindAddress": f"{LOOPBACK}:{metrics}"},
            "pprofBindAddress": "",
            "leaderElection": {"leaderElect": False},
            # Turning this off would make Kueue read a fixed folder under /etc.
            "internalCertManagement": {
                "enable": True,
                "webhookServiceName": deployment.service,
                "webhookSecretName": deployment.secret,
            },
        }
        return _with_gates(merged(self.fields, ours), self.gates, dict.fromkeys(self.gates_off, False))


def configuration(
    install: Install, deployment: Deployment, kinds: Kinds, settings: Settings, topology: Topology
) -> Configuration:
    """Each layer wins over the one before: the install's, the user's file, the topology's."""
    key, installed, namespace = _installed(install, deployment)
    is_own = (key or deployment.key) in install.applied
    fields = installed if key and is_own else {"apiVersion": f"{CONFIG_GROUP}/v1beta2", **installed}
    layers = [topology.kueue_config, {"multiKueue": _multikueue(topology)} if _multikueue(topology) else {}]
    if settings.kueue_config:
        written = read_mapping(settings.kueue_config)
        layers.insert(0, configuration_in(written, str(settings.kueue_config)))
        namespace = dig(written, "metadata.namespace", namespace)
    has_our_frameworks = not is_own and not any(dig(each, _FRAMEWORKS) for each in layers)
    if has_our_frameworks:
        runnable = [kind for kind in kinds if not kind.needs_pods or runs_pods(settings, topology)]
        frameworks = [kind.kueue_framework for kind in runnable if kind.kueue_framework]
        layers.insert(0, {"integrations": {"frameworks": frameworks}})
    for layer in layers:
        fields = _overlaid(fields, layer)
    if topology.incremental_step and str(fields.get("apiVersion")).endswith("/v1beta1"):
        raise UnavailableError("a v1beta1 Configuration cannot hold `incremental_step`; move it to v1beta2")
    fields = {"kind": "Configuration", **fields, "namespace": fields.get("namespace") or namespace}
    fields, gates = _with_gates(fields, deployment.gates, (settings.kueue_feature_gates or {}) | topology.feature_gates)
    source = key or deployment.key
    file = str(settings.kueue_config or (install.files[source] if source else "the Kueue configuration"))
    return Configuration(fields, gates, key, file, list(changed_fields(installed, fields)), has_our_frameworks)


def _installed(install: Install, deployment: Deployment) -> tuple[Key | None, Obj, str]:
    """The one that the Deployment mounts, unless another was given after it. Its namespace is then Kueue's."""
    after = install.layers[deployment.key] if deployment.key else -1
    later = [key for key, obj in install.others.items() if install.layers[key] > after and is_configuration(obj)]
    key = max(reversed(later), key=install.layers.__getitem__, default=deployment.config_map)
    if key is None or key == deployment.config_map:
        return key, deployment.config, deployment.namespace
    namespace = deployment.namespace if key.namespace == "default" else key.namespace
    return key, configuration_in(install.others[key], install.files[key]), namespace


def _overlaid(fields: Obj, layer: Obj) -> Obj:
    """Kueue refuses a field of another version, and the settings of a dispatcher that is not in use."""
    if layer.get("apiVersion", fields.get("apiVersion")) != fields.get("apiVersion"):
        fields = {name: fields[name] for name in _IN_EVERY_VERSION if name in fields}
    if dig(layer, "multiKueue.dispatcherName", kueue.INCREMENTAL) != kueue.INCREMENTAL:
        below = dig(fields, "multiKueue", {}).items()
        fields = {**fields, "multiKueue": {name: each for name, each in below if name != "incrementalDispatcherConfig"}}
    return merged(fields, layer)


def _multikueue(topology: Topology) -> Obj:
    chosen = {
        "workerLostTimeout": _duration(topology.worker_lost_timeout),
        "gcInterval": _duration(topology.gc_interval),
        "dispatcherName": topology.dispatcher,
        "origin": topology.origin,
        "incrementalDispatcherConfig": topology.incremental_step and {"stepSize": topology.incremental_step},
    }
    return {name: value for name, value in chosen.items() if value}


def _with_gates(fields: Obj, argument: str, gates: dict[str, bool]) -> tuple[Obj, str]:
    if argument:
        return fields, ",".join([argument, *(f"{name}={str(on).lower()}" for name, on in gates.items())])
    return merged(fields, {"featureGates": gates}) if gates else fields, ""


def _duration(seconds: float | None) -> str | None:
    return None if seconds is None else f"{round(seconds * 1000)}ms"
