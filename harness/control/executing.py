"""Running one command on a private fleet, and turning its status and the verdict into one exit status."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from harness.bundles.bundle import TIMELINE, open_bundle
from harness.bundles.page.index import entry_of, write_index
from harness.bundles.recorder import never_fatal
from harness.control.clients import clients_of
from harness.control.command import Command
from harness.control.routes import answer
from harness.control.server import ControlServer
from harness.control.session import Session
from harness.lifecycle.host import FleetHost
from harness.paths import remover_of
from harness.systems.spec import FleetSpec

CONTROL_VARIABLE = "MKHARNESS_CONTROL"
_FINDING, _NO_VERDICT = 1, 2


def execute(spec: FleetSpec, arguments: Sequence[str], client: str, tell: Callable[[str], None]) -> int:
    """`client` is who the command is through `KUBECONFIG`."""
    clients_of(client, spec, "--as")
    command, name = Command(arguments), Path(arguments[0]).name
    with ExitStack() as stack:
        stack.callback(remover_of(spec.settings.artifacts))
        host = stack.enter_context(closing(FleetHost(spec.settings)))
        session = stack.enter_context(closing(Session(host, spec, f"exec {name}", tell)))
        try:
            session.begin()
        except Exception:
            if not session.ended:
                raise
            return _report(session, tell) or _NO_VERDICT
        tell(f"running {name} on {spec.label}. {session.run.execution.label}")
        with closing(ControlServer(host.workspace)) as server:
            environment = {
                # kubectl would leave a folder for each port in the user's home, and trust it when the port is reused.
                "KUBECACHEDIR": str(host.workspace.new_folder("kubectl")),
                **os.environ,
                "KUBECONFIG": str(session.clients.kubeconfig(session.run, client, spec.topology.manager.name)),
                CONTROL_VARIABLE: str(server.path),
            }

            def stop_serving() -> None:
                session.interrupt("the command has exited")
                server.stop()

            with command.running(environment, host.workspace, stop_serving) as exit_status:
                server.serve(partial(answer, session))
                status = exit_status.result()
        # A command that has named its failed tests has the bundles that it needs.
        has_bundle = any(each.bundle for each in session.ended)
        if session.has_fleet:
            session.end(failure=f"{name} exited with status {status}" if status else "", keeps_failure=not has_bundle)
        verdict = _report(session, tell)
        return status or verdict


def _report(session: Session, tell: Callable[[str], None]) -> int:
    for remark in session.remarks:
        tell(remark)
    for each in (each for each in session.ended if each.error):
        which = f"{each.test}: " if session.ended[1:] else ""
        tell(f"{which}{each.error}" + (f"\nTimeline: {each.bundle / TIMELINE}" if each.bundle else ""))
    if (kept := [(each.test, each.bundle) for each in session.ended if each.bundle])[1:]:
        with never_fatal(tell):
            entries = [entry_of(open_bundle(folder))._replace(test=test) for test, folder in kept]
            tell(f"Failures, by cause: {write_index(kept[0][1].parent, entries)}")
    types = {finding.type for each in session.ended for finding in each.findings}
    return _NO_VERDICT if "infrastructure" in types else _FINDING if types else 0
