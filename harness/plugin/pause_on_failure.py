"""Pausing at a failure, with the test's clusters and controllers alive."""

import shlex
import sys
from contextlib import nullcontext, suppress

import pytest

from harness.errors import HarnessError
from harness.plugin.bundles import RECORDER
from harness.plugin.hooks import RUN


class PauseOnFailure:
    def __init__(self, config: pytest.Config) -> None:
        # A worker of xdist has no terminal.
        config.option.dist, config.option.tx, config.option.numprocesses = "no", [], 0

    @pytest.hookimpl(trylast=True)
    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, report: pytest.TestReport) -> None:
        if not (run := node.stash.get(RUN, None)):
            return
        from harness.bundles.page.presenting import present

        if bundle := node.stash[RECORDER].bundle:
            with suppress(OSError, HarnessError):  # The last report says why there is no bundle.
                present(bundle)
        terminal, capture = node.config.get_terminal_writer(), node.config.pluginmanager.getplugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            if capture:
                capture.suspend_global_capture(in_=True)
            terminal.line()
            terminal.sep("=", f"{node.nodeid} has failed, and its clusters are kept")
            report.toterminal(terminal)
            terminal.line()
            for cluster in run.fleet.clusters:
                command = ["kubectl", f"--kubeconfig={cluster.kubeconfig}", "get", "workloads,jobs", "-A"]
                terminal.line(f"{shlex.join(command)}  # {cluster.name}")
            terminal.line("Press Enter to go on, or Ctrl-C to stop.")
            terminal.flush()
            sys.stdin.readline()
