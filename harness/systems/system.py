"""What is under test on one cluster."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import Install, without_conversion
from harness.errors import InputError
from harness.history.waiting import Waiter
from harness.jobs.crds import compact_crds
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube.api import Api
from harness.kube.objects import Key, Obj
from harness.planes.admission import MUTATING, VALIDATING
from harness.topology.topology import Topology

DEFAULT_ORIGIN = "multikueue"
KUEUE_WEBHOOKS = (
    Key(MUTATING.kind, "", "kueue-mutating-webhook-configuration"),
    Key(VALIDATING.kind, "", "kueue-validating-webhook-configuration"),
)


class Quiet(NamedTuple):
    """Seconds in which nothing happens."""

    look: float
    """For how long `consistently` looks by default."""
    settle: float
    """After which the system has no write left to make."""


class System:
    """It is worked out, and checked, with nothing booted, and holds no state of a fleet.

    This base runs nothing, for `system: none`. `Reference` and `Kueue` override what they do.
    """

    label = "no built-in system"
    version: str | None = None
    quiet = Quiet(look=0.3, settle=0.8)
    uncounted: tuple[str, ...] = ()
    """Prefixes of the resources that it is configured to leave out of quotas, or to count as others."""
    answers_conversions = False
    """Whether it serves the CRDs' conversion webhooks, on `ClusterEnv.webhook_port`."""

    def __init__(self, topology: Topology, known: Kinds, install: Install) -> None:
        self.install = install
        self.origin = topology.origin or DEFAULT_ORIGIN
        self._topology = topology
        self._known = known
        names = [kind.name for kind in known]
        if unknown := set(topology.kinds or ()) - set(names):
            problem = f"{min(unknown)!r} is not a job kind; choose from {', '.join(names)}"
            raise InputError("the topology", problem, field="kinds")
        listed = [kind for kind in known if topology.kinds is None or kind.name in topology.kinds]
        children = {resource for kind in listed for resource in kind.needs}
        left_out = [kind.name for kind in known if kind not in listed and kind.resource not in children]
        self.unsupported = dict.fromkeys(left_out, "the topology's `kinds` leaves it out; add it there")
        """Why each known kind that is not in `kinds` cannot be tested."""

    @property
    def kinds(self) -> Kinds:
        return Kinds(kind for kind in self._known if kind.name not in self.unsupported)

    @property
    def passed_over(self) -> Counter[str]:
        """How many objects of each kind in the manifests are not put in force."""
        kinds = [key.kind for key in self.install.others]
        kinds += [f"{key.kind} of Kueue" for key in KUEUE_WEBHOOKS if key in self.install.webhook_configurations]
        return Counter([*kinds, *["Configuration of Kueue"] * bool(self.install.kueue_config)])

    def crds(self) -> Sequence[Obj]:
        """What its plane is booted with."""
        return [without_conversion(crd) for crd in (compact_crds(self._known) | self.install.crds).values()]

    def controllers(self, env: ClusterEnv) -> list[ControllerSpec]:
        return []

    def wire(self, env: ClusterEnv, cluster: Api, waiter: Waiter) -> list[Obj]:
        """Create its queues and connections, which need not be Active yet, and give them."""
        return []

    def before_submit(self, kind: JobKind, job: Obj, manager: Api, waiter: Waiter) -> None:
        """Return once it is ready to be given this job."""
