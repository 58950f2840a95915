"""Failing a test that hangs, with every thread's stack, so that the run goes on."""

import faulthandler
import os
import signal
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Generator
from contextlib import ExitStack
from functools import partial
from types import FrameType

import pytest

from harness.machine.thread_stacks import current_frames
from harness.plugin.hooks import PROBLEMS, RUN, WhenOpened
from harness.plugin.options import settings_of
from harness.verdict import Problems, Rank

_FRAMES_SHOWN = 10
# For a test that has been failed to unwind.
_GRACE = 60.0


def register(config: pytest.Config) -> None:
    if settings_of(config).test_timeout:
        config.pluginmanager.register(Hangs(config))


class Hangs:
    """Each phase has its own clock, which stops between phases: an exception in pytest's own code would end the run."""

    def __init__(self, config: pytest.Config) -> None:
        self._seconds = settings_of(config).test_timeout
        self._clock = ExitStack()
        self._debugged = False
        # Capturing redirects the usual one.
        self._stderr = os.dup(2)
        config.add_cleanup(lambda: os.close(self._stderr))

    def pytest_fleet_observers(self, item: pytest.Item) -> WhenOpened:
        """Not from the start of the setup, which may include a download."""
        return WhenOpened(lambda _: self._start(item))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, object, object]:
        __tracebackhide__ = True
        with self._clock:
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        with self._clock:
            if RUN in item.stash:
                self._start(item)
            return (yield)

    pytest_runtest_teardown = pytest_runtest_call

    def pytest_enter_pdb(self) -> None:
        self._debugged = True
        self._clock.close()

    def _start(self, item: pytest.Item) -> None:
        self._clock.close()
        if self._debugged or "pydevd" in sys.modules:
            return
        # A timer that is running is pytest-timeout's, and so the user's own choice.
        if signal.getitimer(signal.ITIMER_REAL)[0]:
            return
        if threading.current_thread() is threading.main_thread():
            expire = partial(_expire, self._seconds, item.stash[PROBLEMS])
            self._clock.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, expire))
            signal.setitimer(signal.ITIMER_REAL, self._seconds, self._seconds)
            self._clock.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        # Code that swallows the failure, or that no signal interrupts, costs the process. xdist replaces a worker.
        faulthandler.dump_traceback_later(2 * self._seconds + _GRACE, exit=True, file=self._stderr)
        self._clock.callback(faulthandler.cancel_dump_traceback_later)


def _expire(seconds: float, problems: Problems, _: int, frame: FrameType | None) -> None:
    __tracebackhide__ = True
    headline = f"hung: still running after {seconds:g} s (--fleet-test-timeout)"
    problems.report(Rank.CONTROLLER, f"{headline}\n{_stacks(frame)}", key=headline)
    pytest.fail(headline)


def _stacks(interrupted: FrameType | None) -> str:
    """A fleet has dozens of threads, most of them waiting on the same few lines."""
    frames = current_frames() | {threading.get_ident(): interrupted}
    names: defaultdict[str, list[str]] = defaultdict(list)
    for thread in threading.enumerate():
        if frame := frames.get(thread.ident or 0):
            names["".join(traceback.format_stack(frame, _FRAMES_SHOWN))].append(thread.name)
    return "".join(f"\n{'; '.join(threads)}:\n{stack}" for stack, threads in names.items())
