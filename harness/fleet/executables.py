"""A controller that is a program: one new process per test."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import urllib3

from harness.errors import FleetError, InfrastructureError, InputError
from harness.fleet.controllers import Controller
from harness.fleet.rig import Rig
from harness.kube.objects import Obj
from harness.planes.process import Process, obituary, wait_until
from harness.verdict import Rank

# controller-runtime recovers from a panic in a reconcile, and the race detector does not end the process.
_TROUBLE = re.compile(r"^panic: |^fatal error: |Observed a panic|WARNING: DATA RACE", re.MULTILINE)
_TROUBLE_SHOWN = 4000
_NOT_INHERITED = re.compile(r"(https?|all|no)_proxy|kubernetes_(service_|master).*|xdg_.*", re.IGNORECASE)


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
    ready_timeout: float = 120
    objects: Mapping[str, Sequence[Obj]] = field(default_factory=dict)
    """By cluster, what must exist before the first start, such as its webhook configurations."""


class ExecutableController(Controller):
    def __init__(self, rig: Rig, name: str, clusters: Sequence[str], plan: Launch) -> None:
        super().__init__(rig, name, clusters)
        self._label = f"{name}@{'+'.join(clusters)}"
        self._plan = plan
        self._log = rig.evidence / "logs" / f"{self._label}.log"
        self._process: Process | None = None
        self._monitor: threading.Thread | None = None
        self._log_start = 0
        self._ready = False

    @property
    def running(self) -> bool:
        return self._process is not None

    @property
    def log(self) -> str:
        return self._log_from(0)

    def _launch(self) -> None:
        plan = self._plan
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._log.touch()
        self._log_start, self._ready = self._log.stat().st_size, False
        inherited = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.fullmatch(name)}
        ours = {"HOME": str(plan.folder), "TMPDIR": str(plan.folder), "KUBECONFIG": str(plan.kubeconfig)}
        # The apiserver has WatchList off, and client-go would try it once for every kind that it watches.
        ours["KUBE_FEATURE_WatchListClient"] = "false"
        try:
            self._process = process = self._rig.lab.workspace.spawn(
                self._label, plan.command, log=self._log, environment={**inherited, **ours, **plan.env}, cwd=plan.cwd
            )
        except InfrastructureError as error:
            remedy = f"{error}; give an executable file, on the PATH or relative to {plan.cwd}"
            raise InputError(f"the reconciler {self.name}", remedy, field="command[0]") from None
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
            self._rig.problems.report(Rank.CONTROLLER, text := f"{error}\nIts whole log: {self._log}")
            raise FleetError(text) from None
        self._ready = True

    def _halt(self) -> None:
        process, self._process = self._process, None
        if process and self._monitor:
            process.kill()
            self._monitor.join()
            self._drop_connections()
            self._scan_log()

    def _scan_log(self) -> None:
        """Fail the test if this process has exited, panicked or raced."""
        text = self._log_from(self._log_start)
        if trouble := _TROUBLE.search(text):
            self._log_start += len(text.encode())
            start = text.rfind("\n", 0, trouble.start()) + 1
            excerpt = text[start : start + _TROUBLE_SHOWN]
            self._rig.problems.report(
                Rank.CONTROLLER, f"{self._label} reported trouble:\n{excerpt}\nIts whole log: {self._log}"
            )
        elif self._ready and self._process and (death := obituary(self._process)):
            self._rig.problems.report(Rank.CONTROLLER, f"{death}\nIts whole log: {self._log}")

    def _is_ready(self) -> bool:
        plan = self._plan
        if plan.ready_log and not plan.ready_log.search(self._log_from(self._log_start)):
            return False
        try:
            with urllib3.PoolManager(retries=False, timeout=5) as pool:
                return not plan.ready_url or pool.request("GET", plan.ready_url).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def _watch(self, process: Process) -> None:
        process.wait()
        if self._process is process and self._ready:
            self._rig.problems.report(Rank.CONTROLLER, f"{obituary(process)}\nIts whole log: {self._log}")

    def _log_from(self, offset: int) -> str:
        return self._log.read_bytes()[offset:].decode(errors="replace")
