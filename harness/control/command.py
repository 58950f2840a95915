"""The user's command: it has a process group of its own, gets each signal once, and may use the terminal."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from harness.errors import HarnessError
from harness.machine.workspace import Workspace, note_process

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGTSTP")
_NOT_EXECUTABLE, _NOT_FOUND, _SIGNALLED = 126, 127, 128
_KILL_GROUP = "import os, sys; os.killpg(int(sys.argv[1]), 9)"


class CannotRunError(HarnessError):
    """`status` is what a shell would exit with."""

    def __init__(self, program: str, reason: str, status: int) -> None:
        super().__init__(f"cannot run {program}: {reason}")
        self.status = status


class Command:
    def __init__(self, arguments: Sequence[str]) -> None:
        """Make it before any fleet, whose threads have a scheduling policy that the command must not inherit."""
        self._arguments, program = arguments, arguments[0]
        if not shutil.which(program):
            if os.sep in program and os.path.exists(program):
                raise CannotRunError(program, "it is not an executable file; try chmod +x", _NOT_EXECUTABLE)
            raise CannotRunError(program, "there is no such program; check its name and the PATH", _NOT_FOUND)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="mkharness command")
        self._thread.submit(threading.current_thread).result()

    @contextmanager
    def running(
        self, environment: Mapping[str, str], workspace: Workspace, on_exit: Callable[[], None]
    ) -> Iterator[Future[int]]:
        """On the main thread. Gives the exit status, as a shell tells it. Leaving kills what is left of its group."""
        with ExitStack() as stack:
            child = self._thread.submit(self._start, environment).result()
            note_process(workspace.folder, child.pid)
            workspace.if_killed([sys.executable, "-I", "-S", "-c", _KILL_GROUP, str(child.pid)])
            for number in (getattr(signal, name) for name in _PASSED_ON):
                if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup, which the command has inherited.
                    previous = signal.signal(number, lambda number, _: _signal(child.pid, number))
                    stack.callback(signal.signal, number, previous)
            stack.callback(_signal, child.pid, signal.SIGKILL)
            (status := self._thread.submit(_follow, child)).add_done_callback(lambda _: on_exit())
            yield status

    def _start(self, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        try:
            # The caller's own descriptors pass, such as make's jobserver. The harness's close by themselves.
            return subprocess.Popen(self._arguments, env=environment, process_group=0, close_fds=False)
        except OSError as error:
            reason = f"{error.strerror}; if it is a script, check its first line"
            raise CannotRunError(self._arguments[0], reason, _NOT_EXECUTABLE) from None


def _follow(child: subprocess.Popen[bytes]) -> int:
    """The terminal is handed over only when the command asks for it, since a pager in our pipeline may need it."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])  # Taking it back is done from the background.
    ours, theirs = os.getpgrp(), child.pid
    while os.WIFSTOPPED(status := os.waitpid(child.pid, os.WUNTRACED)[1]):
        if (cause := os.WSTOPSIG(status)) == signal.SIGSTOP:
            continue  # Whoever stopped it will let it go on.
        if cause == signal.SIGTSTP or not _pass_terminal(ours, theirs):
            _pass_terminal(theirs, ours)
            # The shell now sees its job stopped, and `fg` goes on from here. A signal to the whole process
            # would let this thread run on until the main one had taken it.
            signal.raise_signal(signal.SIGSTOP)
        _signal(theirs, signal.SIGCONT)
    _pass_terminal(theirs, ours)
    child.returncode = code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else _SIGNALLED - code


def _pass_terminal(holder: int, receiver: int) -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        if os.tcgetpgrp(terminal.fileno()) == holder:
            os.tcsetpgrp(terminal.fileno(), receiver)
            return True
    return False


def _signal(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
