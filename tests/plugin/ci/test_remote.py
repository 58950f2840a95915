"""xdist's socket workers, each with a folder of its own, as if on another machine."""

import re
import sys
from pathlib import Path

from harness.bundles.bundle import open_bundle
from tests.inner import run_pytest
from tests.processes import copy_case


def test_a_bundle_comes_back_from_a_socket_worker_and_the_junit_report_points_to_it(start, tmp_path):
    here, workers = tmp_path / "controller", []
    here.mkdir()
    case = copy_case("elsewhere", tmp_path)
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        server = start(sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0", cwd=tmp_path / name)
        port = server.wait_for(lambda server=server: re.search(r"127.0.0.1', (\d+)", server.output))[1]
        workers += ["--tx", f"socket=127.0.0.1:{port}//chdir={tmp_path / name}"]

    run = run_pytest(here, "--fleet-suites", "-d", *workers, "-v", case)

    assert {name: each.outcome for name, each in run.cases.items()} == {
        "test_fails": "failure",
        "test_passes": "passed",
    }, run.output
    assert "[gw0]" in run.output.partition("scheduling")[2]
    assert "[gw1]" in run.output.partition("scheduling")[2]
    arrived = Path(run.cases["test_fails"].properties["fleet_bundle"])
    [written] = [each.parent for name in ("one", "two") for each in tmp_path.glob(f"{name}/*/*/bundle.json")]
    assert arrived.parent == here / "fleet-artifacts"
    assert open_bundle(arrived).manifest.outcome == "failed"
    for name in ("timeline.html", "history.jsonl"):
        assert (arrived / name).read_bytes() == (written / name).read_bytes()
    assert str(arrived) in run.output.partition("bundles from remote workers")[2]
    assert not list(tmp_path.glob("tmp/mkharness-*"))
