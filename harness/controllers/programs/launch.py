"""Working out how to start Kueue, or a user's executable, for one test."""

import base64
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson

from harness.controllers.installs import pointed_at, read_install
from harness.controllers.programs.controller import Launch
from harness.errors import InputError
from harness.kube.kueue import SYSTEM_NAMESPACE
from harness.kube.manifests import read_bytes
from harness.kube.resources import CRD
from harness.lifecycle.run import Rig
from harness.machine.ports import LOOPBACK, ReservedPort
from harness.planes.pki import Certificate
from harness.systems.kueue.configuration import CERTIFICATE_SECRET, confined
from harness.topology.schema import ReconcilerSpec
from harness.topology.topology import SYSTEM_NAME


def kueue_launch(rig: Rig, cluster: str) -> Launch:
    """Kueue's certificate management stays on, and finds already in place all that it would have made."""
    system, webhook_port, health_port = rig.systems[cluster], rig.planes[cluster].webhook_port, _port(rig)
    folder, certificate = _folder(rig, f"{SYSTEM_NAME}@{cluster}")
    (certificate.folder / "ca.key").write_bytes(rig.lab.webhook_pki[0].key_pem)
    config = confined(
        system.config, webhook_port=webhook_port.number, health_port=health_port.number, certificates=certificate.folder
    )
    (folder / "config.json").write_bytes(orjson.dumps(config))
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": CERTIFICATE_SECRET, "namespace": SYSTEM_NAMESPACE},
        "data": {path.name: base64.b64encode(path.read_bytes()).decode() for path in certificate.folder.iterdir()},
    }
    webhooks = [pointed_at(each, webhook_port.url, certificate.ca_bundle) for each in system.webhook_configurations]
    kubeconfig = rig.kubeconfig(f"{SYSTEM_NAME}@{cluster}", cluster)
    # Only its certificate rotator reads CRDs. It would spend seconds writing back the authority that they have.
    rig.links.link(f"{SYSTEM_NAME}@{cluster}", cluster).hidden = frozenset([CRD.plural])
    return Launch(
        command=[
            str(system.binary),
            f"--config={folder / 'config.json'}",
            f"--kubeconfig={kubeconfig}",
            "--zap-log-level=2",
        ],
        folder=folder,
        cwd=folder,
        kubeconfig=kubeconfig,
        ready_url=f"http://{LOOPBACK}:{health_port.number}/readyz",
        objects={cluster: [secret, *webhooks]},
    )


def executable_launch(rig: Rig, spec: ReconcilerSpec, clusters: Sequence[str]) -> Launch:
    import jinja2

    home = clusters[0]
    folder, certificate = _folder(rig, f"{spec.name}@{home}")
    ports = {name: _port(rig) for name in clusters}
    served: list[dict[str, Any]] = [
        {"name": name, "kubeconfig": rig.kubeconfig(f"{spec.name}@{name}", name), "webhook_port": ports[name].number}
        for name in clusters
    ]

    def kubeconfig_for(cluster: str) -> Path:
        if cluster not in rig.planes:
            raise jinja2.TemplateError(f"there is no cluster {cluster!r}")
        return rig.kubeconfig(f"{spec.name}@{home}", cluster)

    variables = {
        "cluster": home,
        "kubeconfig": served[0]["kubeconfig"],
        "webhook_port": served[0]["webhook_port"],
        "clusters": served,
        "workers": [each.name for each in rig.topology.workers],
        "kubeconfig_for": kubeconfig_for,
        "namespace": rig.topology.namespace,
        "port": _port(rig).number,
        "cert_dir": certificate.folder,
        "folder": folder,
        "config": folder / (spec.config.name.removesuffix(".j2") if spec.config else "config"),
        "python": sys.executable,
    }
    templates = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)

    def render(text: str, field: str, source: str | Path = f"the reconciler {spec.name}") -> str:
        try:
            return templates.from_string(text).render(variables)
        except jinja2.TemplateError as error:
            raise InputError(source, f"{error}; a template can use {', '.join(variables)}", field=field) from None

    if spec.config:
        text = read_bytes(spec.config).decode("utf-8-sig", errors="surrogateescape")
        Path(variables["config"]).write_bytes(render(text, "", spec.config).encode(errors="surrogateescape"))
    ready_url = spec.ready.http and render(spec.ready.http, "ready.http")
    if ready_url and urlsplit(ready_url).hostname not in (LOOPBACK, "localhost"):
        remedy = f"must be on loopback, such as http://{LOOPBACK}:{{{{ port }}}}/readyz"
        raise InputError(f"the reconciler {spec.name}", remedy, field="ready.http")
    configurations = read_install(spec.webhooks).webhook_configurations.values()
    return Launch(
        command=[render(each, f"command[{index}]") for index, each in enumerate(spec.command or ())],
        folder=folder,
        cwd=spec.folder,
        kubeconfig=served[0]["kubeconfig"],
        env={name: render(value, f"env.{name}") for name, value in spec.env.items()},
        ready_url=ready_url,
        ready_log=spec.ready.log,
        ready_timeout=spec.ready.timeout,
        objects={
            name: [pointed_at(each, ports[name].url, certificate.ca_bundle) for each in configurations]
            for name in clusters
        },
    )


def _port(rig: Rig) -> ReservedPort:
    port = ReservedPort()
    rig.teardown.callback(port.release)
    return port


def _folder(rig: Rig, name: str) -> tuple[Path, Certificate]:
    folder = rig.folder / name
    shutil.copytree(rig.lab.webhook_pki[1].folder, folder / "certs")
    return folder, Certificate(folder / "certs")
