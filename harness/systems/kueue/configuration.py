"""The Configuration that a Kueue process is given, and checking a binary against it."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from harness.controllers.installs import kueue_config_in
from harness.errors import InputError, UnavailableError
from harness.jobs.registry import Kinds
from harness.kube.kueue import SYSTEM_NAMESPACE, WEBHOOK_SERVICE
from harness.kube.manifests import read_mapping
from harness.kube.objects import Obj, dig, merged
from harness.machine.ports import LOOPBACK
from harness.settings import Settings
from harness.topology.topology import Topology

CERTIFICATE_SECRET = "kueue-webhook-server-cert"
_PREFLIGHT_TIMEOUT = 20


class Configurations:
    """Each binary is asked only once about each configuration."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._versions: dict[tuple[Path, bytes], str] = {}

    def checked(self, binary: Path, released: Obj, kinds: Kinds, topology: Topology) -> tuple[Obj, str]:
        """A configuration that the binary accepts, and the binary's version."""
        config = configuration(released, kinds, self._settings, topology)
        if (key := (binary, orjson.dumps(config))) not in self._versions:
            source = str(self._settings.kueue_config or "the Kueue configuration")
            try:
                self._versions[key] = _preflight(binary, config, source)
            except InputError as refusal:
                # The harness wrote that field, so the user has nothing to correct.
                if topology.incremental_step and 'unknown field "multiKueue.incrementalDispatcher' in str(refusal):
                    too_old = f"{binary.name} is too old for `incremental_step`; give a newer Kueue"
                    raise UnavailableError(too_old) from None
                raise
        return config, self._versions[key]


def configuration(released: Obj, kinds: Kinds, settings: Settings, topology: Topology) -> Obj:
    """Each layer wins over the one before: the manifest's, ours, the user's file, the topology's."""
    config = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **released}
    config["integrations"] = {"frameworks": [kind.kueue_framework for kind in kinds]}
    if settings.kueue_config:
        written = read_mapping(settings.kueue_config)
        config = merged(config, kueue_config_in(written, settings.kueue_config) or written)
    multikueue = {
        "workerLostTimeout": _duration(topology.worker_lost_timeout),
        "gcInterval": _duration(topology.gc_interval),
        "dispatcherName": topology.dispatcher,
        "origin": topology.origin,
        "incrementalDispatcherConfig": topology.incremental_step and {"stepSize": topology.incremental_step},
    }
    chosen = {
        "multiKueue": {name: value for name, value in multikueue.items() if value},
        "featureGates": (settings.kueue_feature_gates or {}) | topology.feature_gates,
    }
    return merged(merged(config, topology.kueue_config), chosen)


def confined(config: Obj, webhook_port: int, health_port: int, certificates: Path) -> Obj:
    """The defaults listen on fixed ports on every interface, and read and write outside our folders."""
    ours = {
        "namespace": SYSTEM_NAMESPACE,
        "webhook": {"host": LOOPBACK, "port": webhook_port, "certDir": str(certificates)},
        "health": {"healthProbeBindAddress": f"{LOOPBACK}:{health_port}", "readinessEndpointName": "/readyz"},
        "metrics": {"bindAddress": "0"},
        "pprofBindAddress": "",
        "leaderElection": {"leaderElect": False},
        "featureGates": {"VisibilityOnDemand": False},
        # Turning this off would make Kueue read a fixed folder under /etc.
        "internalCertManagement": {
            "enable": True,
            "webhookServiceName": WEBHOOK_SERVICE,
            "webhookSecretName": CERTIFICATE_SECRET,
        },
    }
    return merged(config, ours)


def uncounted_by(config: Obj) -> tuple[str, ...]:
    if dig(config, "resources.quotaCheckStrategy") == "IgnoreUndeclared":
        return ("",)
    changed = dig(config, "resources.transformations", [])
    replaced = [each["input"] for each in changed if each.get("strategy") == "Replace"]
    return (*dig(config, "resources.excludeResourcePrefixes", []), *replaced)


def _preflight(binary: Path, config: Obj, config_source: str) -> str:
    """The binary's version. Given no cluster, Kueue checks its configuration, logs its version, and exits."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = folder / "config.json"
        path.write_bytes(orjson.dumps(confined(config, webhook_port=1, health_port=1, certificates=folder)))
        command = [str(binary), f"--config={path}", f"--kubeconfig={folder / 'none'}"]
        try:
            answer = subprocess.run(
                command, env={"HOME": name}, cwd=folder, input=b"", capture_output=True, timeout=_PREFLIGHT_TIMEOUT
            )
            output = (answer.stderr + answer.stdout).decode(errors="replace")
        except OSError as error:
            raise InputError(
                binary, f"cannot be run ({error.strerror}); give the Kueue manager built for this machine"
            ) from None
        except subprocess.TimeoutExpired:
            output = f"(it was still running after {_PREFLIGHT_TIMEOUT} s)"
    for entry in _log_entries(output):
        if "gitVersion" in entry:
            return str(entry["gitVersion"])
        if entry.get("logger") == "setup" and "error" in entry:
            raise InputError(
                config_source, f"{binary.name} refuses it: {entry['error']}. Correct or remove that field."
            )
    said = f" It said: {output.strip()[:300]}" if output.strip() else ""
    raise InputError(binary, f"is not the Kueue manager; give the program built from cmd/kueue.{said}")


def _log_entries(output: str) -> Iterator[Obj]:
    for line in output.splitlines():
        with suppress(ValueError):
            yield from [orjson.loads(line)] if line.startswith("{") else ()


def _duration(seconds: float | None) -> str | None:
    return None if seconds is None else f"{round(seconds * 1000)}ms"
