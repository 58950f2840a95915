"""A run goes on after a hang or a dead apiserver, and whatever its environment says of proxies and clusters."""

import json
import socket
from pathlib import Path

import pytest

from harness.downloads.binaries import resolve_binaries
from harness.kube.connection import Connection, kubeconfig
from tests.inner import run_pytest
from tests.processes import copy_case


def test_each_mishap_fails_its_own_test_alone_and_the_environment_changes_nothing(tmp_path):
    resolve_binaries()  # Only a download uses the proxy.
    copy_case("mishaps", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        address = f"127.0.0.1:{decoy.getsockname()[1]}"
        proxies = dict.fromkeys(["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "ALL_PROXY"], f"http://{address}")
        (users := tmp_path / "kubeconfig").write_text(
            text := kubeconfig({"a": Connection(f"https://{address}", "", "t")})
        )

        run = run_pytest(tmp_path, "-n1", **proxies, NO_PROXY="", no_proxy="", KUBECONFIG=users)

        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()
    assert users.read_text() == text
    assert run.cases["test_goes_on"].outcome == "passed", run.output
    assert run.cases["test_comes_last"].outcome == "passed", run.output

    hung = run.cases["test_hangs"]
    bundle = json.loads(Path(hung.properties["fleet_bundle"], "bundle.json").read_text())
    for told in (hung.text, bundle["failure"]["message"]):
        for expected in ("hung: still running after 2 s", "# the test hangs here", "# the reconciler hangs here"):
            assert expected in told
    assert "its thread did not stop" in run.cases["test_reconciler_hangs"].text
    assert "# the reconciler hangs here" in run.cases["test_reconciler_hangs"].text
    assert "fleet_bundle" in run.cases["test_reconciler_hangs"].properties
    assert "hung: still running after 2 s" in run.cases["test_teardown_hangs"].text
    assert "in test_swallows_the_failure\n" in run.output
    assert "crashed while running" in run.cases["test_swallows_the_failure"].text
    assert list(tmp_path.glob("fleet-artifacts/test_swallows_the_failure-*/timeline.html"))
    dead = run.cases["test_apiserver_dies"]
    assert dead.outcome == "failure"
    assert "infrastructure failure" in dead.text
    assert "worker1's kube-apiserver exited with code" in dead.text
