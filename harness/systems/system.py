"""What is under test on one cluster."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import Install, without_conversion
from harness.errors import InputError, UnavailableError
from harness.history.waiting import Waiter
from harness.jobs.crds import compact_crds, missing_crds
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube import kueue, rbac
from harness.kube.api import Api
from harness.kube.manifests import read_manifests
from harness.kube.objects import Key, Obj, dig, merged
from harness.kube.resources import NAMESPACE
from harness.paths import shortened
from harness.systems.applying import Applying
from harness.systems.caches import knows_runtime
from harness.systems.recognising import is_configuration, is_kueues_webhooks
from harness.topology.applied.written import Written
from harness.topology.topology import ClusterSpec, Topology

DEFAULT_ORIGIN = "multikueue"


class Quiet(NamedTuple):
    """Seconds in which nothing happens."""

    look: float
    """For how long `consistently` looks by default."""
    settle: float
    """After which the system has no write left to make."""


class Timers(NamedTuple):
    """Seconds for which a system may rightly do nothing about a job."""

    retry: float = 3.0
    """More than its first pause after an error or a lost connection."""
    lost: float = 0.0
    """Until it gives a worker up."""
    sweep: float = 0.0
    """Between its searches for orphans."""


class System:
    """It is worked out, and checked, with nothing booted, and holds no state of a fleet.

    This base runs nothing, for `system: none`. `Reference` and `Kueue` override what they do.
    """

    label = "no built-in system"
    version: str | None = None
    quiet = Quiet(look=0.3, settle=0.8)
    timers = Timers()
    uncounted: tuple[str, ...] = ()
    """Prefixes of the resources that it is configured to leave out of quotas, or to count as others."""
    answers_conversions = False
    """Whether it serves the CRDs' conversion webhooks, on `ClusterEnv.webhook_port`."""
    checks_runtimes = False
    """Whether its webhook refuses a job whose runtime it has not seen yet."""
    namespace = kueue.SYSTEM_NAMESPACE
    account = ""
    """The ServiceAccount that it runs as. With none it is an administrator."""
    unexercised: tuple[tuple[str, str, str], ...] = ()
    """Each verb, group and resource that it would use in its namespace, but for what the harness turns off."""
    other_kinds: tuple[str, ...] = ()
    """What it is configured to queue, though the harness knows no such kind."""
    external: tuple[JobKind, ...] = ()
    """The kinds that the harness has set up in it as external frameworks."""

    def __init__(self, topology: Topology, cluster: ClusterSpec, known: Kinds, install: Install) -> None:
        self.cluster = cluster
        self.install = install
        self.origin = topology.origin or DEFAULT_ORIGIN
        self.dispatcher = topology.dispatcher or kueue.ALL_AT_ONCE
        self.namespace_selector: Obj = {}
        """Of the namespaces whose jobs it sees."""
        self._topology = topology
        self._known = known
        names = [kind.name for kind in known]
        if unknown := set(topology.kinds or ()) - set(names):
            problem = f"{min(unknown)!r} is not a job kind; choose from {', '.join(names)}"
            raise InputError("the topology", problem, field="kinds")
        listed = [kind for kind in known if topology.kinds is None or kind.name in topology.kinds]
        children = {resource for kind in listed for resource in kind.needs}
        self.left_out = [kind.name for kind in known if kind not in listed and kind.resource not in children]
        self.unsupported = dict.fromkeys(self.left_out, "the topology's `kinds` leaves it out; add it there")
        """Why each known kind that is not in `kinds` cannot be tested."""

    @property
    def kinds(self) -> Kinds:
        return Kinds(kind for kind in self._known if kind.name not in self.unsupported)

    def ignores(self, kind: JobKind) -> str:
        """Why it would not queue a kind that its cluster serves, if it would not."""
        return self.unsupported.get(kind.name, "")

    @property
    def configuration_file(self) -> str:
        """Where a Configuration of Kueue's was applied, if one was."""
        found = [key for key in self.install.applied if is_configuration(self.install.others.get(key, {}))]
        return self.install.files[min(found)] if found else ""

    @property
    def origins(self) -> str:
        """What to name as the file of an object that its cluster lacks."""
        places = [
            place
            for each in self.cluster.apply
            for place in getattr(each, "values", ()) or [getattr(each, "chart", each)]
        ]
        named = [shortened(each, Path.cwd()) if isinstance(each, Path) else str(each) for each in places]
        return ", ".join(named) or "the topology"

    @cached_property
    def applying(self) -> Applying:
        return Applying(self._topology, self.cluster.name, self.install, self.namespace, self._taken())

    @property
    def passed_over(self) -> Counter[str]:
        """How many objects of each kind in the manifests are not put in force."""
        install, unused = self.install, self.install.files.keys() - self.install.applied - self._taken()
        others = [each for key, each in install.others.items() if key in unused]
        kinds = ["Configuration of Kueue" if is_configuration(each) else each["kind"] for each in others]
        webhooks = [each for key, each in install.webhook_configurations.items() if key in unused]
        return Counter([*kinds, *(f"{each['kind']} of Kueue" for each in webhooks if is_kueues_webhooks(each))])

    @property
    def departures(self) -> list[str]:
        """Each way in which the cluster is not as its files say."""
        own = [key.name for key in self.install.applied]
        supplied = {name.partition(".")[2] for name in self.install.crds.keys() - own} - {kueue.GROUP}
        told = f"supplied, so the real cluster needs them too: the CRDs of {', '.join(sorted(supplied))}"
        return [*self.applying.departures, *([told] if supplied and self._topology.is_own else [])]

    def crds(self) -> Sequence[Obj]:
        """What its plane is booted with."""
        return [without_conversion(crd) for crd in (compact_crds(self._known) | self.install.crds).values()]

    def lacking_crds(self, kind: JobKind) -> list[str]:
        return missing_crds([kind.resource, *kind.needs], {dig(each, "metadata.name") for each in self.crds()})

    @cached_property
    def access(self) -> list[Written]:
        """The namespaces, accounts and roles that its plane is booted with, the namespaces first."""
        listed = read_manifests(self._topology.objects) if self._topology.names_accounts else []
        found = [*self._own_access(), *self.applying.access]
        found += [Written(str(file), obj) for file, obj in listed if rbac.grants_access(obj)]
        # Each apply of a namespace would take away the labels of the one before.
        namespaces: dict[str, Written] = {}
        for file, obj, _ in (each for each in found if each.obj["kind"] == NAMESPACE.kind):
            earlier = namespaces.get(name := dig(obj, "metadata.name"))
            namespaces[name] = Written(file, merged(earlier.obj if earlier else {}, obj))
        return [*namespaces.values(), *(each for each in found if each.obj["kind"] != NAMESPACE.kind)]

    @property
    def namespaces(self) -> list[str]:
        """Those in `access`."""
        return [dig(each.obj, "metadata.name") for each in self.access if each.obj["kind"] == NAMESPACE.kind]

    def controllers(self, env: ClusterEnv) -> list[ControllerSpec]:
        return []

    def wire(self, env: ClusterEnv, cluster: Api, waiter: Waiter) -> list[Obj]:
        """Create the harness's own queues and connections, which need not be Active yet, and give them."""
        return []

    def before_submit(self, kind: JobKind, job: Obj, manager: Api, waiter: Waiter) -> None:
        """Return once it is ready to be given this job."""
        __tracebackhide__ = True
        if kind.needs and (self.checks_runtimes or "trainer" in self.install.operator_webhooks):
            what = f"the manager's webhooks to know the {kind.name}'s runtime"
            waiter.eventually(lambda: knows_runtime(kind, job, manager), what)

    def cannot_honour(self, obj: Obj, exists: Callable[[Key], bool]) -> str:
        """Why a test that stores this object must skip, if it must. `exists` looks up one of Kueue's objects."""
        return ""

    def is_serving(self, cluster: Api) -> bool:
        """Whether, having started among queues that were there already, it would treat a new job rightly."""
        return True

    def upgraded(self, release: str | None, binary: object, manifests: Sequence[object]) -> ClusterSpec:
        """Its cluster's entry as it is after `Controller.upgrade`."""
        raise UnavailableError(f"{self.label} cannot be upgraded; pass --kueue VERSION")

    def _taken(self) -> set[Key]:
        """The objects that it puts in force by itself."""
        return set()

    def _own_access(self) -> list[Written]:
        return []
