"""A real Kueue, from its binary and its install manifests."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import orjson

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import Install, pointed_at
from harness.controllers.programs.launch import Launch
from harness.history.waiting import Waiter
from harness.jobs.kind import JobKind, MissingDependencyError
from harness.jobs.registry import Kinds
from harness.kube.api import Api
from harness.kube.errors import ApiError
from harness.kube.kueue import ADMISSION_CHECK, SYSTEM_NAMESPACE
from harness.kube.objects import Obj, dig, namespace_of
from harness.kube.resources import CRD
from harness.machine.ports import LOOPBACK
from harness.systems.kueue.configuration import CERTIFICATE_SECRET, Configurations, confined, uncounted_by
from harness.systems.kueue.manifests import check_install, unsupported_kinds
from harness.systems.system import DEFAULT_ORIGIN, KUEUE_WEBHOOKS, Quiet, System
from harness.systems.wiring import wait_active, wiring
from harness.topology.topology import SYSTEM_NAME, Topology


class Kueue(System):
    quiet = Quiet(look=1.5, settle=1.5)  # It batches events for a second.
    answers_conversions = True

    def __init__(
        self, topology: Topology, known: Kinds, install: Install, binary: Path, configs: Configurations
    ) -> None:
        super().__init__(topology, known, install)
        check_install(install, self.kinds, topology)
        self.unsupported |= unsupported_kinds(install, self.kinds)
        self._binary = binary
        self._config, self.version = configs.checked(binary, install.kueue_config, self.kinds, topology)
        self.label = f"Kueue {self.version}"
        self.origin = dig(self._config, "multiKueue.origin", DEFAULT_ORIGIN)
        self.uncounted = uncounted_by(self._config)

    @property
    def passed_over(self) -> Counter[str]:
        return Counter(key.kind for key in self.install.others)

    def crds(self) -> Sequence[Obj]:
        return list(self.install.crds.values())

    def controllers(self, env: ClusterEnv) -> list[ControllerSpec]:
        """Its certificate management stays on, and finds already in place all that it would have made."""
        client, health_port = f"{SYSTEM_NAME}@{env.name}", env.free_port().number
        folder, tls = env.folder_for(SYSTEM_NAME)
        (tls.folder / "ca.key").write_bytes(env.pki()[0].key_pem)
        config = confined(self._config, env.webhook_port.number, health_port, tls.folder)
        (config_file := folder / "config.json").write_bytes(orjson.dumps(config))
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": CERTIFICATE_SECRET, "namespace": SYSTEM_NAMESPACE},
            "data": {path.name: base64.b64encode(path.read_bytes()).decode() for path in tls.folder.iterdir()},
        }
        webhooks = [self.install.webhook_configurations[key] for key in KUEUE_WEBHOOKS]
        kubeconfig = env.links.kubeconfig(client, env.name)
        # Only its certificate rotator reads CRDs. It would spend seconds writing back the authority that they have.
        env.links.link(client, env.name).hidden = frozenset([CRD.plural])
        launch = Launch(
            command=[str(self._binary), f"--config={config_file}", f"--kubeconfig={kubeconfig}", "--zap-log-level=2"],
            folder=folder,
            cwd=folder,
            kubeconfig=kubeconfig,
            ready_url=f"http://{LOOPBACK}:{health_port}/readyz",
            objects={env.name: [secret, *(pointed_at(each, env.webhook_port.url, tls.ca_bundle) for each in webhooks)]},
        )
        return [ControllerSpec(SYSTEM_NAME, [env.name], launch, built_in=True)]

    def wire(self, env: ClusterEnv, cluster: Api, waiter: Waiter) -> list[Obj]:
        made = []
        for obj in wiring(self._topology, env):
            made.append(cluster.create(obj))
            # It would look again at a queue with an inactive check only after a second. `objects` may be what it needs.
            if obj["kind"] == ADMISSION_CHECK.kind and not self._topology.objects:
                wait_active({env.name: made}, waiter)
        return made

    def before_submit(self, kind: JobKind, job: Obj, manager: Api, waiter: Waiter) -> None:
        """Its webhook looks a runtime up in its cache, and refuses the job until that has caught up."""
        __tracebackhide__ = True

        def is_found() -> bool:
            try:
                manager.call("POST", kind.resource.path(namespace_of(job)), job, query={"dryRun": "All"})
            except ApiError as error:
                return not (
                    "runtime" in error.message and "not found" in error.message and _resolves(kind, job, manager)
                )
            return True

        if kind.needs:
            waiter.eventually(is_found, f"the manager's webhook to know the {kind.name}'s runtime")


def _resolves(kind: JobKind, job: Obj, cluster: Api) -> bool:
    try:
        kind.components(job, cluster)
    except MissingDependencyError:
        return False
    return True
