"""How each operator is started, so that it listens only on loopback and writes only in its own folder."""

import re
import shutil
from pathlib import Path

import orjson

from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import Install, pointed_at
from harness.controllers.programs.launch import Launch
from harness.execution.operators.dashboard import Dashboard
from harness.execution.operators.operator import Operator
from harness.execution.operators.projects import KUBERAY, TRAINER
from harness.execution.outcomes import JobOutcomes
from harness.history.history import History
from harness.kube.objects import Obj
from harness.links.links import Links
from harness.machine.ports import LOOPBACK
from harness.planes.backend import GO_TUNING

# With its default of one, a request that a test holds would stop all its other jobs too.
_KUBERAY_WORKERS = 8
_ANNOUNCED = re.compile(r"[\w-]+/(v\d+\.\d+\.\d+[-\w.]*)")


def launch_of(operator: Operator, env: ClusterEnv, install: Install, outcomes: JobOutcomes, history: History) -> Launch:
    project, health = operator.project, f"{LOOPBACK}:{env.free_port().number}"
    variables, webhooks = dict(GO_TUNING), []
    if project is KUBERAY:
        folder = env.new_folder(operator.name)
        dashboard = Dashboard(env.name, outcomes, history, env.links.loop)
        env.on_close(dashboard.close)
        variables["HTTP_PROXY"] = dashboard.as_proxy
        flags = ["--metrics-addr=0", f"--health-probe-bind-address={health}", "--enable-leader-election=false"]
        flags.append(f"--reconcile-concurrency={_KUBERAY_WORKERS}")
    else:
        (folder, tls), port = env.folder_for(operator.name), env.free_port()
        # Trainer reads its certificate from here, whatever it is told.
        certificates = shutil.copytree(tls.folder, folder / "k8s-webhook-server" / "serving-certs")
        fields = _configuration(operator, health, port.number, certificates)
        (config := folder / "config.json").write_bytes(orjson.dumps(fields))
        flags = [f"--config={config}"]
        webhooks = [pointed_at(each, port.url, tls.ca_bundle) for each in install.operator_webhooks[operator.name]]
    return Launch(
        command=[str(operator.binary), *flags],
        folder=folder,
        cwd=folder,
        kubeconfig=env.links.kubeconfig(f"{operator.name}@{env.name}", env.name),
        env=variables,
        ready_url=f"http://{health}/readyz",
        ready_watches=[each.plural for each in project.runs],
        objects={env.name: webhooks},
    )


def announced_version(operator: Operator, links: Links) -> str:
    """As its requests' User-Agent tells it. client-go says v0.0.0 for a program that sets none."""
    agents = [each.user_agent for each in links.links if each.client.partition("@")[0] == operator.name]
    versions = [found[1] for found in map(_ANNOUNCED.match, agents) if found]
    return next((each for each in versions if not each.startswith("v0.0.0")), "")


def _configuration(operator: Operator, health: str, port: int, certificates: Path) -> Obj:
    """Both rotate certificates into one fixed folder unless that is turned off."""
    common: Obj = {
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": health},
        "metrics": {"bindAddress": "0"},
        "webhook": {"host": LOOPBACK, "port": port},
    }
    if operator.project is TRAINER:
        return {"apiVersion": "config.trainer.kubeflow.org/v1alpha1", **common, "certManagement": {"enable": False}}
    common["webhook"]["certDir"] = str(certificates)
    own = {"internalCertManagement": {"enable": False}, "leaderElection": {"leaderElect": False}}
    return {"apiVersion": "config.jobset.x-k8s.io/v1alpha1", **common, **own}
