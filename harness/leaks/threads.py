"""Whose code each thread is running, and which threads outlive their test."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from harness.leaks.findings import Finding, Findings
from harness.leaks.scope import Scope
from harness.leaks.stack import is_importing, users_line
from harness.machine.thread_stacks import current_frames

# For a thread that has been told to stop, and not joined.
_GRACE = 1.0
_IDLE_IN_A_POOL = ("concurrent.futures.thread", "_worker")


class Origin(NamedTuple):
    instance: str | None
    line: str


class Threads:
    def __init__(self, scope: Scope) -> None:
        self.started: dict[threading.Thread, Origin] = {}
        """Those that the user's code started during the test."""
        self._scope = scope
        self._local = threading.local()

    @property
    def actor(self) -> str | None:
        """The instance that the calling thread works for."""
        if hasattr(self._local, "actor"):
            return self._local.actor  # type: ignore[no-any-return]
        origin = self.started.get(threading.current_thread())
        return origin.instance if origin else None

    @contextmanager
    def acting(self, instance: str | None) -> Iterator[None]:
        outer, self._local.actor = self.actor, instance
        try:
            yield
        finally:
            self._local.actor = outer

    @contextmanager
    def excusing(self) -> Iterator[None]:
        earlier = set(self.started)
        try:
            yield
        finally:
            for thread in set(self.started) - earlier:
                del self.started[thread]

    def wrappers(self) -> list[tuple[object, str, object]]:
        """Python tells nobody who started a thread, so `start` has to be wrapped."""
        start, submit = threading.Thread.start, ThreadPoolExecutor.submit

        def noting_start(thread: threading.Thread) -> None:
            parent = self.started.get(threading.current_thread())
            line = users_line(self._scope, through_harness=False) or (parent and parent.line)
            if line and not is_importing():
                self.started[thread] = Origin(self.actor, line)
            start(thread)

        def noting_submit(pool: ThreadPoolExecutor, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            # A pool's thread works for whoever gave it the task, and not for whoever happened to start it.
            return submit(pool, self._run_as, self.actor, lambda: task(*args, **kwargs))

        return [(threading.Thread, "start", noting_start), (ThreadPoolExecutor, "submit", noting_submit)]

    def residue(self, findings: Findings) -> Iterator[Finding]:
        deadline = time.monotonic() + _GRACE
        for thread, (instance, line) in self.started.copy().items():
            subject = f"thread:{thread.name}"
            text = f"a thread is still running ({subject}); {instance or 'the test'} started it at {line}"
            finding = Finding(text, [subject])
            while not findings.is_allowed(finding) and _is_at_work(thread) and time.monotonic() < deadline:
                thread.join(0.01)
            if _is_at_work(thread):
                yield finding

    def _run_as(self, instance: str | None, task: Callable[[], Any]) -> Any:
        with self.acting(instance):
            return task()


def _is_at_work(thread: threading.Thread) -> bool:
    """A pool's idle thread holds nothing of the test, and the pool may well be a wider fixture's."""
    if not thread.is_alive():
        return False
    frame = current_frames().get(thread.ident or 0)
    return bool(frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != _IDLE_IN_A_POOL)
