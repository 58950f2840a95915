"""Nodes and pods: Kubernetes' own scheduler and workload controllers, on a simulated kubelet."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.programs.launch import Launch
from harness.downloads.binaries import CONTROLLER_MANAGER, SCHEDULER, PodPrograms
from harness.execution.outcomes import JobOutcomes
from harness.execution.pods.kubelet import Kubelet
from harness.execution.pods.nodes import nodes_of
from harness.planes.backend import GO_TUNING
from harness.topology.nodes import NodeGroup

__all__ = ["CONTROLLER_MANAGER", "KUBELET", "SCHEDULER", "pod_controllers"]

KUBELET = "kubelet"
_CONTROLLERS = ("job", "deployment", "replicaset", "statefulset", "taint-eviction")
_COMMON_FLAGS = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000")


def pod_controllers(
    env: ClusterEnv, groups: Sequence[NodeGroup] | None, programs: PodPrograms, outcomes: JobOutcomes
) -> list[ControllerSpec]:
    """They are new for each test, and have links. The plane's own controller manager would race the rewind."""

    def program(name: str, binary: Path, watches: Sequence[str], *flags: str) -> ControllerSpec:
        folder, kubeconfig = env.new_folder(name), env.links.kubeconfig(f"{name}@{env.name}", env.name)
        command = [str(binary), f"--kubeconfig={kubeconfig}", *_COMMON_FLAGS, *flags]
        launch = Launch(
            command=command, folder=folder, cwd=folder, kubeconfig=kubeconfig, env=GO_TUNING, ready_watches=watches
        )
        return ControllerSpec(name, [env.name], launch, built_in=True)

    controllers = f"--controllers={','.join(f'{each}-controller' for each in _CONTROLLERS)}"
    kubelet = partial(Kubelet, nodes_of(env.name, groups, programs.version), outcomes)
    return [
        ControllerSpec(KUBELET, [env.name], kubelet, built_in=True),
        program(SCHEDULER, programs.scheduler, ["pods", "nodes"]),
        program(CONTROLLER_MANAGER, programs.controller_manager, ["pods", "jobs", "statefulsets"], controllers),
    ]
