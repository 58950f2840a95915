"""MultiKueueClusters, and the admission checks that rest on them."""

import base64
from collections.abc import Iterable
from pathlib import Path

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Trigger, Watch
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.connection import InsecureKubeconfigError
from harness.kube.kueue import ADMISSION_CHECK, MULTIKUEUE_CLUSTER, MULTIKUEUE_CONFIG
from harness.kube.objects import Key, Obj, clone, dig, key_of
from harness.kube.resources import SECRET
from harness.systems.reference.gaps import UNAPPLIED_KUBECONFIG
from harness.systems.reference.workers import Workers
from harness.systems.reference.workloads import save_status, set_observed

_CHECKS = Key(ADMISSION_CHECK.kind, "", "all")
_FILE_POLL = 1.0


def configured_clusters(client: Client, check: Obj | None) -> list[str] | None:
    """The clusters of a MultiKueue admission check, in order. None if its config is missing."""
    if dig(check, "spec.parameters.kind") != MULTIKUEUE_CONFIG.kind:
        return None
    config = client.cache.find(MULTIKUEUE_CONFIG, dig(check, "spec.parameters.name"))
    clusters: list[str] | None = dig(config, "spec.clusters")
    return clusters


class ClusterConnections:
    def __init__(self, client: Client, workers: Workers) -> None:
        self._client = client
        self._workers = workers
        self._clusters = client.cache.informer(MULTIKUEUE_CLUSTER)

    def watches(self) -> Iterable[Watch | Trigger]:
        return [
            self._workers.health_changed,
            Watch(MULTIKUEUE_CLUSTER, lambda cluster: [key_of(cluster), _CHECKS]),
            Watch(SECRET, lambda _: map(key_of, self._clusters.objects())),
            Watch(MULTIKUEUE_CONFIG, lambda _: [_CHECKS]),
            Watch(ADMISSION_CHECK, lambda _: [_CHECKS]),
        ]

    def reconcile(self, key: Key) -> float | None:
        if key == _CHECKS:
            for check in self._client.cache.list(ADMISSION_CHECK):
                if dig(check, "spec.controllerName") == kueue.MULTIKUEUE:
                    self._set_active(check, *self._check_state(check))
            return None
        cluster = self._client.cache.find(MULTIKUEUE_CLUSTER, key.name)
        if cluster is None:
            self._workers.disconnect(key.name)
            return None
        source = dig(cluster, "spec.clusterSource.kubeConfig", {})
        if state := self._connect(key.name, source):
            self._set_active(cluster, *state)
        return _FILE_POLL if source.get("locationType") == "Path" else None

    def _connect(self, name: str, source: Obj) -> tuple[str, str] | None:
        """The cluster's reason and message; None while the first attempt is still under way."""
        try:
            worker = self._workers.connect(name, self._read_kubeconfig(source))
        except NotImplementedError as error:
            return UNAPPLIED_KUBECONFIG, str(error)
        except (LookupError, OSError, InsecureKubeconfigError) as error:
            self._workers.disconnect(name)
            insecure = isinstance(error, InsecureKubeconfigError)
            return "InsecureKubeConfig" if insecure else "BadKubeConfig", str(error)
        if worker.workloads.last_error:
            return "ClientConnectionFailed", "The watch on the cluster's Workloads has failed"
        return ("Active", "Connected") if worker.connected else None

    def _read_kubeconfig(self, source: Obj) -> bytes:
        location = source.get("location", "")
        if source.get("locationType") == "Path":
            return Path(location).read_bytes()
        cached = self._client.cache.find(SECRET, location, kueue.SYSTEM_NAMESPACE)
        secret = cached or (location and self._client.find(SECRET, location, kueue.SYSTEM_NAMESPACE))
        if not (encoded := dig(secret, "data.kubeconfig")):
            raise LookupError(f'there is no Secret "{location}" with the key "kubeconfig"')
        return base64.b64decode(encoded)

    def _check_state(self, check: Obj) -> tuple[str, str]:
        names = configured_clusters(self._client, check)
        if names is None:
            return "BadConfig", "Cannot load the AdmissionCheck's parameters"
        clusters = {name: self._clusters.find("", name) for name in names}
        unusable = {
            "Missing": [name for name, each in clusters.items() if each is None],
            "Inactive": [name for name, each in clusters.items() if each and not is_true(each, "Active")],
        }
        message = ", ".join(f"{why} clusters: [{' '.join(which)}]" for why, which in unusable.items() if which)
        if not message:
            return "Active", "The admission check is active"
        usable = any(is_true(each, "Active") for each in clusters.values())
        return "SomeActiveClusters" if usable else "NoUsableClusters", message

    def _set_active(self, obj: Obj, reason: str, message: str) -> None:
        updated = clone(obj)
        set_observed(updated, "Active", reason in ("Active", "SomeActiveClusters"), reason, message)
        save_status(self._client, obj, updated)
