"""How one Kueue process is started."""

import base64
import shutil
from collections.abc import Sequence
from pathlib import Path

import orjson

from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import pointed_at
from harness.controllers.metrics import Endpoint
from harness.controllers.programs.launch import Launch
from harness.kube.objects import Obj
from harness.kube.resources import CRD
from harness.machine.ports import LOOPBACK
from harness.systems.kueue.configuration import Configuration
from harness.systems.kueue.deployment import Deployment
from harness.topology.topology import SYSTEM_NAME


def launch_of(
    env: ClusterEnv, binary: Path, deployment: Deployment, config: Configuration, webhooks: Sequence[Obj]
) -> Launch:
    """Its certificate management stays on, and finds already in place all that it would have made."""
    client, health, metrics = f"{SYSTEM_NAME}@{env.name}", env.free_port(), env.free_port()
    namespace = config.fields["namespace"]
    folder, tls = env.folder_for(SYSTEM_NAME, f"{deployment.service}.{namespace}.svc")
    shutil.copytree(tls.folder, folder / "k8s-metrics-server" / "serving-certs")
    (tls.folder / "ca.key").write_bytes(env.authority().key_pem)
    fields, gates = config.confined(deployment, (env.webhook_port.number, health.number, metrics.number), tls.folder)
    (config_file := folder / "config.json").write_bytes(orjson.dumps(fields))
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": deployment.secret, "namespace": namespace},
        "data": {path.name: base64.b64encode(path.read_bytes()).decode() for path in tls.folder.iterdir()},
    }
    kubeconfig = env.links.kubeconfig(client, env.name)
    # Only its certificate rotator reads CRDs. It would spend seconds writing back the authority that they have.
    env.links.link(client, env.name).hidden = frozenset([CRD.plural])
    return Launch(
        command=[str(binary), f"--config={config_file}", f"--kubeconfig={kubeconfig}", *arguments(deployment, gates)],
        folder=folder,
        cwd=folder,
        kubeconfig=kubeconfig,
        env={"GOGC": "400"},  # Its heap is small, and grows fast as it starts.
        ready_url=f"http://{LOOPBACK}:{health.number}/readyz",
        ready_timeout_if_refused=10,
        metrics=Endpoint(f"{metrics.url}/metrics", tls.ca),
        objects={env.name: [secret, *(pointed_at(each, env.webhook_port.url, tls.ca_bundle) for each in webhooks)]},
    )


def arguments(deployment: Deployment, gates: str) -> list[str]:
    return [*([f"--feature-gates={gates}"] if gates else []), *deployment.arguments]
