"""What a running controller uses of its fleet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.controllers.client_tracer import ClientTracer
from harness.controllers.uncaught_exceptions import UncaughtExceptions
from harness.history.scrubbing import Scrubber
from harness.history.waiting import Waiter
from harness.history.watcher import EtcdWatcher
from harness.links.links import Links
from harness.machine.workspace import Workspace
from harness.planes.plane import Plane
from harness.verdict import Problems


@dataclass(frozen=True, kw_only=True)
class ControllerServices:
    planes: Mapping[str, Plane]
    watchers: Mapping[str, EtcdWatcher]
    links: Links
    waiter: Waiter
    problems: Problems
    tracer: ClientTracer
    uncaught: UncaughtExceptions
    scrubber: Scrubber
    workspace: Workspace
    evidence: Path
    upgrade: Callable[[str, str | None, object, Sequence[object]], None]
    """Given the cluster, and the arguments of `Controller.upgrade`."""
