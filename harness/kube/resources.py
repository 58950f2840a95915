"""Resource types, and the catalog that finds one by kind or plural."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from harness.kube.objects import Obj

DISCOVERY_TYPE = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


@dataclass(frozen=True)
class Resource:
    """One type of object at one API version. Any call that takes a kind takes one of these."""

    api_version: str
    """As in a manifest, such as `ray.io/v1`."""
    kind: str
    """As in a manifest, such as `RayJob`."""
    plural: str
    """Its name in URLs, such as `rayjobs`."""
    namespaced: bool = True
    """False for a cluster-scoped kind."""

    @property
    def group(self) -> str:
        """The part of `api_version` before the slash, such as `ray.io`. It is empty for the core group."""
        return group_of(self.api_version)

    @property
    def _as_kind(self) -> str:
        return f"{self.plural}.{self.group}"

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        """Return the URL path of an object or its subresource, for `Cluster.call`.

        With no `name` it is the path of the collection, which spans all namespaces if there is no `namespace` either.
        """
        parts = ["apis" if self.group else "api", self.api_version]
        if self.namespaced and namespace:
            parts += ["namespaces", quote(namespace, safe="")]
        return "/" + "/".join(filter(None, [*parts, self.plural, quote(name, safe=":"), subresource]))


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


NAMESPACE = Resource("v1", "Namespace", "namespaces", namespaced=False)
NODE = Resource("v1", "Node", "nodes", namespaced=False)
POD = Resource("v1", "Pod", "pods")
SECRET = Resource("v1", "Secret", "secrets")
CONFIG_MAP = Resource("v1", "ConfigMap", "configmaps")
PRIORITY_CLASS = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)
CRD = Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)


class Catalog:
    """What a cluster serves. A kind that two groups share resolves to the one that discovery lists first."""

    def __init__(self, resources: Iterable[Resource] = ()) -> None:
        self._resources = tuple(resources)
        self._by_name: dict[str, list[Resource]] = {}
        for each in self._resources:
            for name in {each.kind.lower(), each.plural}:
                self._by_name.setdefault(name, []).append(each)
                self._by_name.setdefault(f"{name}.{each.group}", []).append(each)

    @classmethod
    def from_discovery(cls, documents: Iterable[Obj]) -> "Catalog":
        return cls(
            Resource(
                f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/"),
                entry["responseKind"]["kind"],
                entry["resource"],
                entry["scope"] == "Namespaced",
            )
            for document in documents
            for group in document["items"]
            for version in group.get("versions", [])
            for entry in version.get("resources", [])
            if entry.get("responseKind")
        )

    def find(self, name: str, api_version: str | None = None) -> Resource | None:
        """Look up `RayJob`, `rayjobs` or `rayjobs.ray.io`."""
        return next((each for each in self.find_all(name) if api_version in (None, each.api_version)), None)

    def find_all(self, name: str) -> list[Resource]:
        return self._by_name.get(name.lower(), [])

    @property
    def names(self) -> Iterable[str]:
        return self._by_name

    def __iter__(self) -> Iterator[Resource]:
        return iter(self._resources)
