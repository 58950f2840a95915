"""Nodes and pods: Kubernetes' own scheduler and workload controllers, on a simulated kubelet."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.programs.launch import Launch
from harness.downloads.binaries import CONTROLLER_MANAGER, SCHEDULER, PodPrograms
from harness.execution.outcomes import JobOutcomes
from harness.execution.pods.kubelet import Kubelet
from harness.execution.pods.nodes import nodes_of
from harness.kube.api import Api
from harness.kube.objects import name_of
from harness.kube.resources import NODE
from harness.planes.arguments import CONTROLLER_FLAGS, NO_WATCH_LIST
from harness.planes.backend import GO_TUNING
from harness.topology.nodes import NodeGroup

__all__ = ["CONTROLLER_MANAGER", "KUBELET", "SCHEDULER", "pod_controllers", "register_nodes"]

KUBELET = "kubelet"
_CONTROLLERS = ("job", "deployment", "replicaset", "statefulset", "taint-eviction", "node-lifecycle")
# Eviction by taint needs the node lifecycle controller's index. No node sends heartbeats, so it must not wait for any.
_NO_HEARTBEATS = tuple(f"--node-{each}-period=1000h" for each in ("monitor", "monitor-grace", "startup-grace"))


def pod_controllers(env: ClusterEnv, programs: PodPrograms, outcomes: JobOutcomes) -> list[ControllerSpec]:
    """They are new for each test, and have links. The plane's own controller manager would race the rewind."""

    def program(name: str, binary: Path, watches: Sequence[str], *flags: str) -> ControllerSpec:
        folder, kubeconfig = env.new_folder(name), env.links.kubeconfig(f"{name}@{env.name}", env.name)
        command = [str(binary), f"--kubeconfig={kubeconfig}", *CONTROLLER_FLAGS, *flags]
        launch = Launch(
            command=command, folder=folder, cwd=folder, kubeconfig=kubeconfig, env=GO_TUNING, ready_watches=watches
        )
        return ControllerSpec(name, [env.name], launch, built_in=True)

    controllers = ",".join(f"{each}-controller" for each in _CONTROLLERS)
    flags = (f"--controllers={controllers}", *_NO_HEARTBEATS, NO_WATCH_LIST)
    return [
        ControllerSpec(KUBELET, [env.name], partial(Kubelet, outcomes), built_in=True),
        program(SCHEDULER, programs.scheduler, ["pods", "nodes"]),
        program(CONTROLLER_MANAGER, programs.controller_manager, ["pods", "jobs", "statefulsets"], *flags),
    ]


def register_nodes(env: ClusterEnv, groups: Sequence[NodeGroup] | None, kubernetes: str) -> None:
    """Admission taints a new node as not ready. Undoing that here leaves the controllers nothing to write."""
    with closing(Api(env.links.link(f"{KUBELET}@{env.name}", env.name).connection)) as api:
        for node in nodes_of(env.name, groups, kubernetes):
            api.call("POST", NODE.path(), node)
            api.patch(NODE, name_of(node), {"spec": node["spec"]})
