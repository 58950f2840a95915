"""What becomes of each object in a cluster's `apply`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import Install, read_install, reading
from harness.errors import ConfigurationError, InputError
from harness.kube import kueue, rbac
from harness.kube.objects import Key, Obj, clone, dig, ensure, name_of
from harness.kube.resources import NAMESPACE, SECRET, group_of
from harness.systems.recognising import is_configuration
from harness.systems.wiring import kubeconfig_secret
from harness.topology.applied.written import Written
from harness.topology.topology import Topology

_NEED_PODS = ("Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "CronJob", "Pod", "Service", "APIService")
# Each comes after those that it refers to, so that its controller has to look at it only once.
_LAST = ("MultiKueueCluster", "MultiKueueConfig", "AdmissionCheck", "ClusterQueue", "LocalQueue", "Workload", "Job")


class Applying:
    """`namespace` is the system's, and `taken` are the objects that it puts in force by itself."""

    def __init__(
        self, topology: Topology, cluster: str, install: Install, namespace: str, taken: Collection[Key]
    ) -> None:
        self.access: list[Written] = []
        self.tried: list[Written] = []
        """The apiserver validates these, and stores none."""
        self._stored: list[Written] = []
        self._secrets: dict[str, str] = {}
        """Which cluster each Secret of ours leads to."""
        self._topology, self._cluster, self._install, self._namespace = topology, cluster, install, namespace
        self._changed: defaultdict[str, list[Key]] = defaultdict(list)
        self._add_release_namespaces()
        for key, obj in install.others.items():
            if key in install.applied:
                with reading(install.files[key], obj):
                    self._sort(key, obj, is_taken=key in taken)
        if webhooks := [key for key in install.webhook_configurations if key in install.applied and key not in taken]:
            answered = read_install(path for each in topology.reconcilers for path in each.webhooks)
            for key in (each for each in webhooks if each not in answered.webhook_configurations):
                self._changed["left out, since no program here answers them"].append(key)

    @property
    def departures(self) -> list[str]:
        return [listing(how, keys) for how, keys in self._changed.items()]

    def objects(self, env: ClusterEnv) -> Iterator[Written]:
        """Those that are stored once the system runs."""
        for name, worker in self._secrets.items():
            yield Written("the harness", kubeconfig_secret(env, worker, name, self._namespace))
        order = {kind: place for place, kind in enumerate(_LAST)}
        yield from sorted(self._stored, key=lambda each: order.get(each.obj["kind"], -1))

    def _add_release_namespaces(self) -> None:
        """As `helm install --create-namespace` does."""
        for entry in (each for spec in self._topology.clusters if spec.name == self._cluster for each in spec.apply):
            key = Key(NAMESPACE.kind, "", getattr(entry, "namespace", "default"))
            if key.name != "default" and key not in self._install.applied:
                self.access.append(Written("the topology", namespace_named(key.name)))
                self._changed["created for a Helm release"].append(key)

    def _sort(self, key: Key, obj: Obj, *, is_taken: bool) -> None:
        written, group = Written(self._install.files[key], obj), group_of(obj["apiVersion"])
        if not key.name and not is_configuration(obj):
            raise InputError(written.file, f"a {key.kind} has no name; add one", field="metadata.name")
        if rbac.grants_access(obj):
            self.access.append(written)
        elif key.kind in _NEED_PODS and group in ("", "apps", "batch", "apiregistration.k8s.io"):
            self.tried.append(written)
            if not is_taken:
                self._changed["validated but not created, since no container runs"].append(key)
        elif is_taken:
            return
        elif is_configuration(obj):
            self._changed["left out, since no Kueue here reads this Configuration"].append(key)
        elif key.kind == SECRET.kind and "kubeconfig" in {**dig(obj, "data", {}), **dig(obj, "stringData", {})}:
            self._changed["left out, so that nothing reaches a real cluster"].append(key)
        elif "sops" in obj:
            self._changed["left out, being encrypted"].append(key)
        elif (group, key.kind) == (kueue.GROUP, kueue.MULTIKUEUE_CLUSTER.kind):
            self._stored.append(written._replace(obj=self._connected(key, clone(obj))))
        else:
            self._stored.append(written)

    def _connected(self, key: Key, obj: Obj) -> Obj:
        peers = [each.name for each in self._topology.workers if each.name != self._cluster]
        if key.name not in peers:
            raise self._mistake(key, f"no worker of the topology has this name; rename it, or a worker: {peers}")
        source = ensure(obj, "spec" if obj["apiVersion"].endswith("/v1beta1") else "spec.clusterSource")
        if "clusterProfileRef" in source or dig(source, "kubeConfig.locationType") == "Path":
            source.pop("clusterProfileRef", None)
            source["kubeConfig"] = {"locationType": "Secret", "location": f"mkharness-{key.name}"}
            self._changed["given a Secret in place of a path or a ClusterProfile"].append(key)
        if name := dig(source, "kubeConfig.location"):
            if (other := self._secrets.setdefault(str(name), name_of(obj))) != key.name:
                raise self._mistake(
                    key, f"it has the Secret {name} of {other}, so both are one cluster; give it its own"
                )
            self._changed["supplied, with a worker's address"].append(Key(SECRET.kind, self._namespace, name))
        return obj

    def _mistake(self, key: Key, cause: str) -> ConfigurationError:
        return self._install.mistake(self._cluster, key, cause)


def namespace_named(name: str, **metadata: object) -> Obj:
    return {"apiVersion": "v1", "kind": NAMESPACE.kind, "metadata": {"name": name, **metadata}}


def listing(how: str, keys: Iterable[Key]) -> str:
    return f"{how}: {', '.join(map(str, dict.fromkeys(keys)))}"
