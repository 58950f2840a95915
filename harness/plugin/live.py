"""A fleet with no test: what `mkharness up` runs in place of a pytest session."""

import shlex
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from harness.errors import FleetError
from harness.fleet.fleet import Fleet
from harness.kube.connection import kubeconfig
from harness.kube.kueue import QUEUE_LABEL
from harness.lifecycle.run import Rig
from harness.links.records import TEST_CLIENT
from harness.plugin.fixtures import host_of
from harness.plugin.options import SETTINGS
from harness.plugin.resolution import resolver
from harness.systems.spec import has_kueue, unread_options
from harness.systems.system import describe
from harness.verdict import Problems

_CHECK_INTERVAL = 1.0


class Live:
    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        if extra := config.getoption("file_or_dir"):
            raise pytest.UsageError(f"{extra[0]}: give one topology, before the options: mkharness up TOPOLOGY ...")
        try:
            with suppress(KeyboardInterrupt):
                config._do_configure()
                _serve(config)
        finally:
            config._ensure_unconfigure()
        return pytest.ExitCode.OK


def _serve(config: pytest.Config) -> None:
    resolved = resolver(config).default()
    if not has_kueue(resolved.systems) and (error := unread_options(config.stash[SETTINGS], resolved.topology)):
        raise error
    print(f"Starting {', '.join(resolved.systems)}", file=sys.stderr)
    lab = host_of(config)
    evidence = lab.workspace.new_folder("up")
    with closing(
        Rig(lab, resolved.topology, resolved.systems, Problems(), test="mkharness up", evidence=evidence)
    ) as rig:
        Fleet(rig, resolver(config).kinds, config.stash[SETTINGS].seed)._start()
        connections = {name: rig.links.link(TEST_CLIENT, name).connection for name in rig.planes}
        (path := evidence / "kubeconfig").touch(mode=0o600)
        path.write_text(kubeconfig(connections, rig.topology.namespace), "utf-8")
        print(_directions(rig, path), flush=True)
        while True:
            rig.history.wait_for_news(rig.history.news_count, _CHECK_INTERVAL)
            # A controller's failure is worth exploring. The death of a control plane ends the fleet.
            try:
                rig.check()
            except FleetError as failure:
                print(failure, file=sys.stderr)


def _directions(rig: Rig, path: Path) -> str:
    topology = rig.topology
    system = describe(rig.systems)
    lines = [
        f"Up: {system}, on Kubernetes {rig.lab.binaries.kubernetes_version}. In another shell:\n",
        f"  export KUBECONFIG={shlex.quote(str(path))}",
        *(f"  kubectl --context {name} get workloads" for name in rig.planes),
        "",
    ]
    if topology.system != "none":
        lines.append(
            f"A job on {topology.manager.name} is dispatched if it has the label {QUEUE_LABEL}={topology.queue}."
        )
    if topology.operators:
        lines.append("Operators are stand-ins: no pod runs, and a job runs until it is deleted.")
    if (logs := rig.evidence / "logs").exists():
        lines.append(f"Controllers' logs: {logs}")
    return "\n".join([*lines, "Ctrl-C removes everything."])
