"""How a program is started, and filling in the templates with which a topology describes that."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import pointed_at, read_install
from harness.controllers.metrics import Endpoint
from harness.documents import read_bytes
from harness.errors import InputError
from harness.kube.objects import Obj
from harness.machine.ports import LOOPBACK
from harness.topology.schema import ReconcilerSpec


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How to start a program, with every template filled in."""

    command: Sequence[str]
    folder: Path
    """Its own, which is also its home and its temporary folder."""
    cwd: Path
    kubeconfig: Path
    env: Mapping[str, str] = field(default_factory=dict)
    ready_url: str | None = None
    ready_log: re.Pattern[str] | None = None
    ready_watches: Sequence[str] = ()
    """The resources, by plural name, that it must be watching. A probe may pass before that."""
    ready_timeout: float = 120
    ready_timeout_if_refused: float | None = None
    """From the first request that RBAC refuses, for a program that is known to wait for ever then."""
    metrics: Endpoint | None = None
    objects: Mapping[str, Sequence[Obj]] = field(default_factory=dict)
    """By cluster, what must exist before the first start, such as its webhook configurations."""


def launch_of(spec: ReconcilerSpec, clusters: Sequence[str], envs: Mapping[str, ClusterEnv]) -> Launch:
    """One process for these clusters. `envs` has all of the fleet's, the manager first."""
    import jinja2

    home, links = clusters[0], envs[clusters[0]].links
    folder, certificate = envs[home].folder_for(spec.name)
    ports = {name: envs[name].free_port() for name in clusters}
    served: list[dict[str, Any]] = [
        {"name": name, "kubeconfig": links.kubeconfig(f"{spec.name}@{name}", name), "webhook_port": ports[name].number}
        for name in clusters
    ]

    def kubeconfig_for(cluster: str) -> Path:
        if cluster not in envs:
            raise jinja2.TemplateError(f"there is no cluster {cluster!r}")
        return links.kubeconfig(f"{spec.name}@{home}", cluster)

    variables = {
        "cluster": home,
        "kubeconfig": served[0]["kubeconfig"],
        "webhook_port": served[0]["webhook_port"],
        "clusters": served,
        "workers": list(envs)[1:],
        "kubeconfig_for": kubeconfig_for,
        "namespace": links.namespace,
        "port": envs[home].free_port().number,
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
