"""`mkharness up`."""

import argparse
import shlex
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from harness.cli.fleet_options import parse
from harness.errors import FleetError, UnavailableError
from harness.paths import LOGS
from harness.verdict import Problems

if TYPE_CHECKING:
    from harness.lifecycle.run import FleetRun

_CHECK_INTERVAL = 1.0


def up(context: typer.Context) -> None:
    """Start a fleet to explore with kubectl, until Ctrl-C."""
    parser = argparse.ArgumentParser("mkharness up", description=up.__doc__, allow_abbrev=False)
    parser.add_argument("topology", nargs="?", help="a topology's name or path")
    settings, _ = parse(parser, context.args)
    from harness.lifecycle.host import FleetHost
    from harness.lifecycle.opening import run_fleet
    from harness.lifecycle.resolving import Resolver

    spec = Resolver(settings, [Path.cwd()]).default
    if error := spec.unread_options():
        raise error
    print(f"Starting {', '.join(spec.systems)}", file=sys.stderr)
    with suppress(KeyboardInterrupt), closing(FleetHost(settings)) as host:
        folder = host.workspace.new_folder("up")
        with run_fleet(host, spec, name="up", seed=settings.seed, problems=Problems(), evidence=lambda: folder) as run:
            print(_directions(run), flush=True)
            while True:
                run.history.wait_for_news(run.history.news_count, _CHECK_INTERVAL)
                # A controller's failure is worth exploring. The death of a control plane ends the fleet.
                try:
                    run.raise_findings()
                except (FleetError, UnavailableError) as failure:
                    print(failure, file=sys.stderr)


def _directions(run: "FleetRun") -> str:
    from harness.kube.connection import kubeconfig
    from harness.kube.kueue import QUEUE_LABEL

    topology = run.spec.topology
    (path := run.evidence / "kubeconfig").touch(mode=0o600)
    path.write_text(
        kubeconfig({each.name: each._connection for each in run.fleet.clusters}, topology.namespace), "utf-8"
    )
    lines = [
        f"Up: {run.spec.label}, on Kubernetes {run.host.binaries.kubernetes_version}. In another shell:\n",
        f"  export KUBECONFIG={shlex.quote(str(path))}",
        *(f"  kubectl --context {name} get workloads" for name in run.planes),
        "",
    ]
    if topology.system != "none":
        label = f"{QUEUE_LABEL}={topology.default_queue or 'LOCALQUEUE'}"
        lines.append(f"A job on {topology.manager.name} is dispatched if it has the label {label}.")
    if run.spec.execution.pods:
        lines.append(f"{run.execution.label} A job runs until it is deleted.")
    elif topology.operators:
        lines.append("Operators are stand-ins: no pod runs, and a job runs until it is deleted.")
    lines += run.problems.told_departures()
    if (logs := run.evidence / LOGS).exists():
        lines.append(f"Controllers' logs: {logs}")
    return "\n".join([*lines, "Ctrl-C removes everything."])
