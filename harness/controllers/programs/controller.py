"""A controller that is a program: one new process per test."""

import os
import re
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import urllib3

from harness.controllers.controller import Controller
from harness.controllers.metrics import Sample, scrape
from harness.controllers.programs.launch import Launch
from harness.controllers.programs.output import Output
from harness.controllers.services import ControllerServices
from harness.errors import FleetError, InfrastructureError, InputError
from harness.machine.process import Process, exit_report, last_lines, wait_until
from harness.paths import LOGS
from harness.verdict import Rank

# controller-runtime recovers from a panic in a reconcile, and the race detector does not end the process.
_TROUBLE = re.compile(rb"^(?:panic: |fatal error: |.*?(?:Observed a panic|WARNING: DATA RACE)).*", re.MULTILINE)
_TROUBLE_SHOWN = 4000
_VARYING = re.compile(rb"[0-9a-f-]{8,}|\d+")
# The rest may hold a CI job's credentials, or send a program's traffic or its race reports elsewhere.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "TZ")


class ProgramController(Controller):
    def __init__(self, services: ControllerServices, name: str, clusters: Sequence[str], plan: Launch) -> None:
        super().__init__(services, name, clusters)
        self._label = f"{name}@{'+'.join(clusters)}"
        self._plan = plan
        self._process: Process | None = None
        self._monitor: threading.Thread | None = None
        self._log_start = self._scanned = 0
        self._scanning = threading.Lock()
        self._ready = False
        self._refused_at = 0.0
        self._output = Output(services.evidence / LOGS / f"{self._label}.log", services.scrubber, self._report_trouble)

    @property
    def running(self) -> bool:
        return self._process is not None

    @property
    def log(self) -> str:
        return self._log_from(0)

    def metrics(self) -> list[Sample]:
        if self._plan.metrics is None:
            return super().metrics()
        return scrape(self._label, self._plan.metrics, self._services.planes[self._clusters[0]].connection.token)

    def _launch(self) -> None:
        plan = self._plan
        self._log_start, self._ready, self._refused_at = self._output.end_line(), False, 0.0
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        ours = {"HOME": str(plan.folder), "TMPDIR": str(plan.folder), "KUBECONFIG": str(plan.kubeconfig)}
        # The apiserver has WatchList off, and client-go would try it once for every kind that it watches.
        ours["KUBE_FEATURE_WatchListClient"] = "false"
        environment = {**inherited, **ours, **plan.env}
        try:
            child = self._services.workspace.start(
                self._label, plan.command, output=self._output.descriptor, environment=environment, cwd=plan.cwd
            )
        except InfrastructureError as error:
            remedy = f"{error}; give an executable file, on the PATH or relative to {plan.cwd}"
            raise InputError(f"the reconciler {self.name}", remedy, field="command[0]") from None
        self._process = process = Process(self._label, child, lambda: last_lines(self._shown_log()))
        self._monitor = threading.Thread(
            target=self._watch, args=[process], name=f"mkharness {self._label}", daemon=True
        )
        self._monitor.start()

    def _wait_ready(self) -> None:
        process = self._process
        if process is None:
            return
        try:
            wait_until(self._is_ready, f"{self._label} to be ready", [process], timeout=self._plan.ready_timeout)
        except InfrastructureError as error:
            self._halt()
            self._services.problems.report(Rank.CONTROLLER, text := f"{error}\n{self._output.whereabouts}")
            raise FleetError(text) from None
        self._ready = True

    def _halt(self) -> None:
        process, self._process = self._process, None
        if process and self._monitor:
            had_exited = process.exit_code() is not None
            process.kill()
            self._monitor.join()
            self._drop_connections()
            self._output.end_line()
            self._report_trouble()
            if self._ready and (had_exited or process.wait() != -signal.SIGKILL):
                self._report_exit(process)

    def _close_output(self) -> None:
        # A Secret that was sent as protobuf is known only from etcd, and the program may have logged it.
        with suppress(InfrastructureError):  # It has been reported.
            self._history.catch_up()
        self._output.close()

    def _scan_log(self) -> None:
        """Fail the test if the program has exited, panicked or raced."""
        self._report_trouble()
        if self._ready and (process := self._process):
            self._report_exit(process)

    def _report_trouble(self) -> None:
        """Each by itself, so that a test that expects one does not excuse the next."""
        with self._scanning:
            start, output = self._scanned, self._output.since(self._scanned)
            self._scanned += output.rfind(b"\n") + 1
            found = list(_TROUBLE.finditer(output))
            for trouble, end in zip(found, [*(each.start() for each in found[1:]), None], strict=False):
                excerpt = self._services.scrubber.text(output[trouble.start() : end].decode(errors="replace"))
                text = f"{self._label} reported trouble:\n{excerpt[:_TROUBLE_SHOWN]}\n{self._output.whereabouts}"
                # A reconcile that panics is retried, and panics again. A race is reported once.
                which = start + trouble.start() if b"DATA RACE" in trouble[0] else _VARYING.sub(b"", trouble[0])
                self._services.problems.report(Rank.CONTROLLER, text, key=f"trouble in {self._label}: {which!r}")

    def _report_exit(self, process: Process) -> None:
        if death := exit_report(process):
            text = f"{death}\n{self._output.whereabouts}"
            self._services.problems.report(Rank.CONTROLLER, text, key=f"the exit of {self._label}, {process.pid}")

    def _is_ready(self) -> bool:
        plan = self._plan
        if plan.ready_timeout_if_refused and (refused := self._refusal()):
            self._refused_at = self._refused_at or time.monotonic()
            if time.monotonic() - self._refused_at > plan.ready_timeout_if_refused:
                raise InfrastructureError(f"{self._label} does not become ready: {refused}")
        if plan.ready_log and not plan.ready_log.search(self._log_from(self._log_start)):
            return False
        if plan.ready_watches and not self._watched().issuperset(plan.ready_watches):
            return False
        try:
            with urllib3.PoolManager(retries=False, timeout=5) as pool:
                return not plan.ready_url or pool.request("GET", plan.ready_url).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def _watched(self) -> set[str]:
        links = self._services.links
        return links.loop.call(links.link(self._as_client, self._clusters[0]).watched)

    def _refusal(self) -> str:
        return next((each for each in [*self._services.problems.refusals] if each.startswith(f"{self._label},")), "")

    def _watch(self, process: Process) -> None:
        process.wait()
        if self._process is process and self._ready:
            self._report_exit(process)

    def _log_from(self, offset: int) -> str:
        return self._output.since(offset).decode(errors="replace")
