"""One cluster as a check reads it: its objects, and the files that they came from."""

from harness.checking.report import Finding
from harness.fleet.cluster import Cluster
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Key, Obj, dig, key_of, labels_of, namespace_of
from harness.kube.resources import NAMESPACE, Resource
from harness.systems.system import System


class Site:
    def __init__(self, cluster: Cluster, system: System) -> None:
        self.cluster, self.system, self.name = cluster, system, cluster.name
        self._listed: dict[Resource, dict[Key, Obj]] = {}

    def all(self, resource: Resource) -> list[Obj]:
        return list(self._by_key(resource).values())

    def find(self, resource: Resource, name: str, namespace: str | None = None, /) -> Obj | None:
        """As it was when its kind was first read. What a check reads this way does not change."""
        return self._by_key(resource).get(Key(resource.kind, (namespace or "") * resource.namespaced, name))

    def now(self, obj: Obj) -> Obj | None:
        kind, namespace, name = key_of(obj)
        return self.cluster._latest(self.cluster.resource(kind, obj["apiVersion"]), name, namespace)

    def is_active(self, obj: Obj | None) -> bool:
        return obj is not None and is_true(self.now(obj), "Active")

    def labels_of_namespace(self, name: str) -> dict[str, str]:
        return dict(labels_of(self.find(NAMESPACE, name) or {}))

    def limit_ranges(self, namespace: str) -> list[Obj]:
        return [each for each in self.all(self.cluster.resource("LimitRange")) if namespace_of(each) == namespace]

    def cluster_queue_of(self, local_queue: Obj | None) -> Obj | None:
        return self.find(kueue.CLUSTER_QUEUE, dig(local_queue, "spec.clusterQueue", ""))

    def configuration_of(self, check: Obj | None) -> Obj | None:
        """The MultiKueueConfig of an admission check."""
        parameters = dig(check, "spec.parameters", {})
        is_ours = (parameters.get("apiGroup"), parameters.get("kind")) == (kueue.GROUP, kueue.MULTIKUEUE_CONFIG.kind)
        is_ours &= dig(check, "spec.controllerName") == kueue.MULTIKUEUE
        return self.find(kueue.MULTIKUEUE_CONFIG, parameters["name"]) if is_ours else None

    def was_given(self, key: Key) -> bool:
        """If it is not there, it was refused, and that is a finding already."""
        return key in self.system.install.applied

    def file_of(self, key: Key) -> str:
        return self.system.install.files.get(key) or self.system.origins

    def finding(self, about: Obj | Key, cause: str) -> Finding:
        key = about if isinstance(about, Key) else key_of(about)
        return Finding(self.name, str(key), cause, self.file_of(key))

    def lacks(self, key: Key, cause: str, model: "Site") -> Finding:
        """`model` may have the object, and so show which file is missing here."""
        files = model.system.install.files
        hint = f" ({model.name} has it from {files[key]})" if key in files and model is not self else ""
        return Finding(self.name, str(key), f"it is not there, {cause}", self.system.origins + hint)

    def _by_key(self, resource: Resource) -> dict[Key, Obj]:
        if resource not in self._listed:
            is_served = self.cluster._catalog.find(resource.kind, resource.api_version)
            self._listed[resource] = {key_of(each): each for each in self.cluster.list(resource)} if is_served else {}
        return self._listed[resource]
