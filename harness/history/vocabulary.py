"""What the names in a fault, a query or a lookup mean in one fleet. Each value is judged by itself."""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase

from harness.errors import UnknownNameError
from harness.history.changes import Change
from harness.history.ordering import Event
from harness.kube.objects import dig, name_of
from harness.kube.resources import CRD, NAMESPACE, Catalog, Resource
from harness.kube.spelling import as_text, check_name, check_namespace, no_such_kind, slip_of, unknown
from harness.links.patterns import among, matches_client
from harness.links.records import TEST_CLIENT, Request

_IS_PATTERN = re.compile(r"[*?\[]")
_WILDCARDS = re.compile(r"[*?]|\[[^]]*]")
_CONTROLLER_NAME = re.compile(r"[-a-z0-9]+")
SUBRESOURCES = (
    *("", "status", "scale", "finalize", "token", "eviction", "binding", "approval", "resize"),
    *("ephemeralcontainers", "log", "exec", "attach", "portforward", "proxy"),
)
_BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease", "kueue-system")


class Vocabulary:
    """Each method gives a value's pattern for `links.selectors`, or raises an error that suggests its spelling."""

    def __init__(self, catalogs: Mapping[str, Catalog], job_kinds: Mapping[str, Resource]) -> None:
        """`catalogs` are by cluster. A job kind's name need not be its resource's, as with `VolcanoJob`."""
        self.cluster_names = list(catalogs)
        self.job_kinds = job_kinds
        self.clients = [TEST_CLIENT]
        """Each controller adds its own."""
        self.groups: dict[str, Sequence[str]] = {}
        """Controllers' names that stand for several."""
        self.namespaces = list(_BUILT_IN_NAMESPACES)
        self._catalogs = catalogs
        self._added: list[Resource] = []
        self._requested: set[str] = set()
        self._doubted: list[str] = []

    def hear(self, event: Event) -> None:
        """Learn of the namespaces and kinds that a test adds, and of resources that were asked for in vain."""
        if isinstance(event, Request) and event.code == 404 and not event.name:
            self._requested.add(event.resource)
        elif isinstance(event, Change) and event.type == "ADDED":
            obj = event.object
            if obj["kind"] == NAMESPACE.kind:
                self.namespaces.append(name_of(obj))
            elif obj["kind"] == CRD.kind:
                version = f"{dig(obj, 'spec.group')}/{dig(obj, 'spec.versions.0.name')}"
                self._added.append(Resource(version, dig(obj, "spec.names.kind"), dig(obj, "spec.names.plural")))

    def cluster(self, value: object) -> str:
        """One cluster's name."""
        if (name := as_text(value, "cluster")) not in self._catalogs:
            raise unknown("cluster", name, self._catalogs)
        return name

    def clusters(self, value: object) -> str:
        return among(value, "cluster", self.cluster_names)

    def client(self, value: object) -> str:
        """A controller that has not started may yet be; `never_started` tells of those that were not."""
        pattern = "|".join(dict.fromkeys(map(self._with_members, as_text(value, "client").split("|"))))
        for each in pattern.split("|"):
            if self._is_client(each):
                continue
            name, at, home = each.partition("@")
            names = [client.partition("@")[0] for client in self.clients]
            if at:
                self.clusters(home)
            if name == TEST_CLIENT or not _CONTROLLER_NAME.fullmatch(_WILDCARDS.sub("x", name)) or slip_of(name, names):
                raise self._no_client(each)
            self._doubted.append(each)
        return pattern

    def never_started(self) -> list[UnknownNameError]:
        return [self._no_client(each) for each in self._doubted if not self._is_client(each)]

    def resource(self, value: object) -> str:
        """By plural, as requests and watch events name it."""
        return self._spelt(value, lambda each: each.plural, {"", *self._requested})

    def kind(self, value: object) -> str:
        """By kind, as objects name it."""
        return self._spelt(value, lambda each: each.kind, set())

    def subresource(self, value: object) -> str:
        return among(value, "subresource", SUBRESOURCES)

    def group(self, value: object) -> str:
        return among(value, "group", [each.group for each in self._served()])

    def name(self, value: object, kind: object = None) -> str:
        """`kind` is the same call's, since kinds differ in what they may be called."""
        pattern = as_text(value, "name")
        kinds = as_text(kind or "", "kind").split("|")
        for each in filter(None, pattern.split("|")):
            if each != "*":
                check_name(_WILDCARDS.sub("x", each), (found for one in kinds for found in self._named(one)))
        return pattern

    def namespace(self, value: object) -> str:
        pattern = as_text(value, "namespace")
        for each in filter(None, pattern.split("|")):
            check_namespace(_WILDCARDS.sub("x", each), () if _IS_PATTERN.search(each) else self.namespaces)
        return pattern

    def _with_members(self, pattern: str) -> str:
        name, at, home = pattern.partition("@")
        members = [f"{each}{at}{home}" for each in self.groups.get(name, ())]
        return "|".join(filter(self._is_client, members)) or pattern

    def _is_client(self, pattern: str) -> bool:
        return pattern == "*" or any(matches_client(pattern, each) for each in self.clients)

    def _no_client(self, pattern: str) -> UnknownNameError:
        short = [each.partition("@")[0] for each in self.clients]
        return unknown("client", pattern, [*self.clients, *short], f"the fleet has {', '.join(self.clients)}")

    def _spelt(self, value: object, word: Callable[[Resource], str], as_they_are: set[str]) -> str:
        alternatives: list[str] = []
        for each in as_text(value, "kind").split("|"):
            if each == "*" or (not (found := self._named(each)) and each in as_they_are):
                alternatives.append(each)
                continue
            if not found:
                raise self._no_kind(each)
            # A kind that two groups have, such as Job, means both unless its group is given.
            namesakes = {word(other) for one in found for other in self._named(word(one)) if other not in found}
            alternatives += [f"{word(one)}.{one.group}" if word(one) in namesakes else word(one) for one in found]
        return "|".join(dict.fromkeys(alternatives))

    def _named(self, name: str) -> list[Resource]:
        catalogs = [*self._catalogs.values(), Catalog(self._added)]
        names = [name.lower()]
        if _IS_PATTERN.search(name):
            names = [each for catalog in catalogs for each in catalog.names if fnmatchcase(each, name.lower())]
        found = [resource for catalog in catalogs for each in names for resource in catalog.find_all(each)]
        if not found and (own := self.job_kinds.get(name)):
            return self._named(f"{own.plural}.{own.group}")
        return found

    def _served(self) -> list[Resource]:
        return [*(each for catalog in self._catalogs.values() for each in catalog), *self._added]

    def _no_kind(self, name: str) -> UnknownNameError:
        if self._named(name.partition("/")[0]):
            resource, _, subresource = name.partition("/")
            return UnknownNameError(
                "kind", f"there is no kind {name!r}; give {resource!r}, and subresource={subresource!r}"
            )
        return no_such_kind(name, self._served())
