"""What runs a fleet's jobs, and what a test can tell it."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import Install
from harness.downloads.binaries import PodPrograms
from harness.errors import InputError, UnavailableError
from harness.execution.endings import Endings
from harness.execution.operators.launching import announced_version, launch_of
from harness.execution.outcomes import Ending, JobOutcomes, Stall
from harness.execution.plan import NEEDS_PODS, ExecutionPlan
from harness.execution.pods import pod_controllers, register_nodes
from harness.execution.pods.teardown import HeldTeardown
from harness.execution.standins import stand_ins
from harness.history.families import Families
from harness.history.history import History
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube.objects import Obj
from harness.links.links import Links
from harness.planes.admission import install_webhooks
from harness.planes.plane import Plane
from harness.topology.topology import ClusterSpec

_NO_OPERATORS = "no stand-in operator runs; take `operators: false` out of the topology"


class Execution:
    """One for each fleet. A `job` is the copy on its worker."""

    def __init__(
        self, plan: ExecutionPlan, history: History, links: Links, programs: Callable[[], PodPrograms]
    ) -> None:
        self.plan = plan
        self.outcomes = JobOutcomes()
        self.families = Families(history)
        self._endings = Endings(self.outcomes, history, self.families)
        self._history, self._links, self._programs = history, links, programs
        if plan.pods:
            links.interceptors.append(HeldTeardown(self.outcomes, history, links.loop, plan.operator_names))

    @property
    def versions(self) -> dict[str, str]:
        """Of the real operators, by name. One that is not known is empty."""
        return {each.name: each.version or announced_version(each, self._links) for each in self.plan.operators}

    @property
    def label(self) -> str:
        return self.plan.label(self.versions)

    def controllers(self, env: ClusterEnv, kinds: Kinds, install: Install) -> list[ControllerSpec]:
        plan, specs = self.plan, []
        if plan.stand_ins:
            played = Kinds(each for each in kinds if not plan.is_real(each) and not plan.cannot_run(each))
            specs.append(stand_ins(env.name, played, self.outcomes))
        if plan.pods:
            specs += pod_controllers(env, self._programs(), self.outcomes)
        for each in (each for each in plan.operators if each.is_installed(install)):
            launch = launch_of(each, env, install, self.outcomes, self._history)
            specs.append(ControllerSpec(each.name, [env.name], launch, built_in=True))
        return specs

    def prepare(self, env: ClusterEnv, cluster: ClusterSpec, plane: Plane) -> None:
        """Create what is there before any controller starts."""
        if self.plan.pods:
            install_webhooks(plane)  # The last test's must be out of force.
            register_nodes(env, cluster.nodes, self._programs().version)

    def end(self, cluster: str, kind: JobKind, job: Obj, ending: Ending) -> None:
        if not self.plan.stand_ins and not self.plan.is_real(kind):
            raise InputError(f"ending a {kind.name}", _NO_OPERATORS)
        self._endings.end(cluster, kind, job, ending)

    def is_ending(self, kind: JobKind, job: Obj) -> bool:
        """Whether this attempt at the job has been told to end, though its status may not show it yet."""
        return self._endings.is_ending(kind, job)

    def stall(self, step: Stall) -> AbstractContextManager[None]:
        if not self.plan.stand_ins and not self.plan.pods:
            raise InputError("fleet.stall", _NO_OPERATORS)
        return self.outcomes.stall(step)

    def require_pods(self, kind: JobKind | None = None) -> None:
        if not self.plan.pods:
            raise UnavailableError(NEEDS_PODS)
        if kind and not self.plan.makes_pods(kind):
            remedy = "; pass --operator kuberay=VERSION" * (kind.resource.group == "ray.io")
            raise UnavailableError(f"needs the pods of a {kind.name}, and its stand-in operator makes none{remedy}")
