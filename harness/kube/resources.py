"""Resource types, and the catalog that finds one by kind or plural."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from harness.kube.objects import Obj

DISCOVERY_TYPE = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


@dataclass(frozen=True)
class Resource:
    """One type of object at one API version."""

    api_version: str
    kind: str
    plural: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def _as_kind(self) -> str:
        return f"{self.plural}.{self.group}"

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        parts = ["apis" if self.group else "api", self.api_version]
        if self.namespaced and namespace:
            parts += ["namespaces", quote(namespace, safe="")]
        return "/" + "/".join(filter(None, [*parts, self.plural, quote(name, safe=":"), subresource]))


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


NAMESPACE = Resource("v1", "Namespace", "namespaces", namespaced=False)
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
