"""Signals, the terminal and leftovers, with no fleet to wait for."""

import os
import select
import signal
import subprocess
import sys

import psutil
import pytest

from tests.inner import environment
from tests.processes import Started, assert_nothing_left, until

RUNNING = """
import os, sys
from contextlib import closing
from harness.control.command import Command
from harness.machine.workspace import Workspace

with closing(Workspace()) as workspace, Command(sys.argv[1:]).running(os.environ, workspace, lambda: None) as status:
    print("following", flush=True)
    sys.exit(status.result())
"""
RUN = (sys.executable, "-c", RUNNING)
LISTENING = """
import signal
passed_on = [signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2]
signal.pthread_sigmask(signal.SIG_BLOCK, passed_on)
print("listening", flush=True)
while True:
    print(signal.sigwait(passed_on).name, flush=True)
"""


def test_each_signal_arrives_once_and_a_fatal_one_gives_the_status(start):
    run = start(*RUN, sys.executable, "-c", LISTENING)
    run.wait_for(lambda: "following" in run.output and "listening" in run.output)
    names = ["SIGINT", "SIGHUP", "SIGUSR1", "SIGUSR2"]
    for name in names:
        os.killpg(run.child.pid, signal.Signals[name])  # To the whole group, as a terminal sends it.
        run.wait_for(lambda name=name: name in run.output)

    run.child.terminate()

    assert run.finish() == 128 + signal.SIGTERM
    assert [each for each in run.output.split() if each.startswith("SIG")] == names


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_what_the_command_left_running_goes_with_it(start, tmp_path, ending):
    run = start(*RUN, "sh", "-c", "(trap '' TERM; sleep 600 & echo $! > orphan); echo started; exec sleep 600")
    run.wait_for(lambda: "following" in run.output and "started" in run.output)
    processes = [*run.processes(), psutil.Process(int((tmp_path / "orphan").read_text()))]

    getattr(run.child, ending)()

    assert_nothing_left(processes, tmp_path)


def test_it_reads_the_terminal_and_can_be_suspended(tmp_path):
    keyboard, terminal = os.openpty()
    (tmp_path / "run.py").write_text(RUNNING)
    shell = subprocess.Popen(
        ["bash", "--norc", "--noediting", "+o", "history", "-i"],
        cwd=tmp_path,
        env=environment(TMPDIR=tmp_path, PYTHON=sys.executable),
        preexec_fn=lambda: os.login_tty(terminal),
    )
    screen = bytearray()

    def type_until(keys, shown):
        def look():
            while select.select([keyboard], [], [], 0)[0]:
                screen.extend(os.read(keyboard, 4096))
            return shown in screen

        os.write(keyboard, keys)
        assert until(look, 120), screen

    try:
        script = b"read a; echo got-$a; read b; echo got-$b; exit 5"
        type_until(b"$PYTHON run.py sh -c '%b'\n" % script, b"following")
        type_until(b"one\n", b"got-one")
        type_until(b"\x1a", b"Stopped")
        type_until(b"fg; echo status-$?\ntwo\n", b"status-5")
        assert b"got-two" in screen
    finally:
        Started(shell, None).end()
        os.close(keyboard)
        os.close(terminal)
