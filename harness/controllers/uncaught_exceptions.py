"""Exceptions that nobody would hear of: those of threads, tasks, callbacks and servers' handlers."""

import asyncio
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.pool import ApplyResult
from socketserver import BaseServer
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from harness.kube.api import FAILED_REQUESTS
from harness.kube.errors import ClientClosedError
from harness.verdict import Problem, Problems, raised

_UNREAD = "running a task whose outcome nobody asked for"


class _Owner(NamedTuple):
    name: str
    is_stopping: Callable[[], bool]

    def is_excused(self, error: BaseException) -> bool:
        """A stop closes the clients before it calls `close()`, so a thread may meet a broken request."""
        is_clean_exit = isinstance(error, SystemExit) and not error.code
        is_cut_off = isinstance(error, FAILED_REQUESTS) and self.is_stopping()
        return is_clean_exit or is_cut_off or isinstance(error, ClientClosedError)


class UncaughtExceptions:
    """Python has only process-wide hooks for these, so they are in place just while a fleet is."""

    def __init__(self, problems: Problems) -> None:
        self.is_stopping = False
        self._problems = problems
        self._test = _Owner("the test", lambda: self.is_stopping)
        self._local = threading.local()
        self._owners: WeakKeyDictionary[threading.Thread, _Owner] = WeakKeyDictionary()
        self._unread: dict[Future[Any], Problem] = {}
        self._applied: dict[Any, _Owner] = {}
        self._tasks: list[tuple[asyncio.Task[Any], _Owner]] = []

    @contextmanager
    def acting(self, name: str, is_stopping: Callable[[], bool]) -> Iterator[None]:
        """What the calling thread starts in this block is that controller's."""
        outer, self._local.owner = self._owner(), _Owner(name, is_stopping)
        try:
            yield
        finally:
            self._local.owner = outer

    @contextmanager
    def listening(self) -> Iterator[None]:
        with ExitStack() as stack:
            for holder, name, hook in (
                (threading, "excepthook", self._thread_died),
                (sys, "unraisablehook", self._bare_thread_died),
                (threading.Thread, "start", self._start),
                (ThreadPoolExecutor, "submit", self._submit),
                (ProcessPoolExecutor, "submit", self._submit),
                (ApplyResult, "__init__", self._apply),
                (ApplyResult, "get", self._get),
                (BaseServer, "handle_error", self._handler_died),
                (asyncio.BaseEventLoop, "create_task", self._create_task),
            ):
                stack.callback(setattr, holder, name, original := getattr(holder, name))
                setattr(holder, name, _before(hook, original))
            # These report a callback's exception only to their log.
            for logger in map(logging.getLogger, ("asyncio", "concurrent.futures")):
                logger.addFilter(self._logged)
                stack.callback(logger.removeFilter, self._logged)
            try:
                yield
            finally:
                for problem in self.unread():
                    self._problems.add(problem)
                self._unread.clear()
                self._applied.clear()
                while self._tasks:
                    self._tasks.pop()[0]._log_traceback = False  # Or a later test would hear of it, as garbage.

    def unread(self) -> list[Problem]:
        """The tasks that have failed, and whose outcome nobody has asked for yet. Whoever asks has dealt with it."""
        # asyncio clears this flag when a task's exception is retrieved, and has no public way to ask.
        failed = [(task._exception, owner) for task, owner in [*self._tasks] if task._log_traceback]
        failed += [
            (each._value, owner) for each, owner in [*self._applied.items()] if each.ready() and not each.successful()
        ]
        tasks = [raised(owner.name, _UNREAD, error) for error, owner in failed if error and not owner.is_excused(error)]
        return [*self._unread.values(), *tasks]

    def _owner(self) -> _Owner:
        return getattr(self._local, "owner", None) or self._owners.get(threading.current_thread(), self._test)

    def _report(self, doing: str, error: BaseException | None) -> None:
        if error and not (owner := self._owner()).is_excused(error):
            self._problems.add(raised(owner.name, doing, error))

    def _thread_died(self, _: object, death: threading.ExceptHookArgs) -> None:
        self._report(f"running the thread {threading.current_thread().name}", death.exc_value)

    def _bare_thread_died(self, original: Callable[[Any], None], death: Any) -> None:
        if "thread started by" in (death.err_msg or ""):
            self._report("running a thread", death.exc_value)
        else:
            original(death)

    def _logged(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR and record.exc_info:
            self._report("running a callback", record.exc_info[1])
        return True

    def _start(self, original: Callable[[threading.Thread], None], thread: threading.Thread) -> None:
        self._owners[thread] = self._owner()
        original(thread)

    def _handler_died(self, original: Callable[..., None], *arguments: Any) -> None:
        if not isinstance(error := sys.exception(), ConnectionError):  # That is its client's doing.
            self._report("handling a request to a server", error)
        original(*arguments)

    def _apply(self, original: Callable[..., None], result: Any, *arguments: Any, **options: Any) -> None:
        original(result, *arguments, **options)
        if result._error_callback is None:
            self._applied[result] = self._owner()

    def _get(self, original: Callable[..., Any], result: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return original(result, *arguments, **options)
        finally:
            if result.ready():
                self._applied.pop(result, None)

    def _create_task(self, original: Callable[..., asyncio.Task[Any]], /, *arguments: Any, **options: Any) -> Any:
        self._tasks.append((task := original(*arguments, **options), self._owner()))
        return task

    def _submit(self, original: Callable[..., Future[Any]], /, *arguments: Any, **options: Any) -> Future[Any]:
        future, owner = original(*arguments, **options), self._owner()
        was_read = threading.Event()

        def read(method: Callable[..., Any], *timeout: Any, **named: Any) -> Any:
            try:
                return method(future, *timeout, **named)
            finally:
                if future.done():
                    was_read.set()
                    self._unread.pop(future, None)

        def done(_: object) -> None:
            error = None if future.cancelled() else Future.exception(future)
            if error and not owner.is_excused(error):
                self._unread[future] = raised(owner.name, _UNREAD, error)
            if was_read.is_set():
                self._unread.pop(future, None)

        vars(future).update(result=partial(read, Future.result), exception=partial(read, Future.exception))
        future.add_done_callback(done)
        return future


def _before(hook: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    """A plain function, so that it binds as a method does."""
    return lambda *arguments, **options: hook(original, *arguments, **options)
