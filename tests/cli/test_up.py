"""`mkharness up`, explored with the real kubectl."""

import os
import re
import signal
import subprocess

import pytest

from tests.inner import ROOT
from tests.processes import MKHARNESS, assert_nothing_left, tool, until


def test_kubectl_can_apply_get_watch_and_describe_until_ctrl_c(start, tmp_path):
    (tmp_path / "pair.yaml").write_text("workers: [east]\n")
    program = tool("kubectl")
    up = start(*MKHARNESS, "up", "pair.yaml", "--fleet-seed", "1")
    kubeconfig = up.wait_for(lambda: re.search(r"export KUBECONFIG=(\S+)(?s:.*)Ctrl-C", up.output))[1]
    command = [program, f"--kubeconfig={kubeconfig}", f"--cache-dir={tmp_path / 'kubectl'}"]

    def kubectl(*arguments):
        return subprocess.check_output([*command, *arguments], text=True, env={"HOME": tmp_path})

    assert kubectl("config", "get-contexts", "-o", "name").split() == ["east", "manager"]
    watch = start(*command, "--context=east", "get", "rayjobs", "--watch", "-v=6", "-o=jsonpath={.status.jobStatus} ")
    watch.wait_for(lambda: "watch=true" in watch.output)
    assert "created" in kubectl("apply", "-f", ROOT / "suites" / "manifests" / "rayjob.yaml")
    watch.wait_for(lambda: "RUNNING" in watch.output)
    assert until(lambda: kubectl("get", "rayjobs", "-o=jsonpath={..jobStatus}") == "RUNNING")
    assert re.search(r"Cluster Name: +east", kubectl("describe", "workloads"))

    os.killpg(up.child.pid, signal.SIGINT)

    assert_nothing_left(up.processes(), tmp_path)
    assert up.finish() == 0
    assert "Traceback" not in up.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "there is no 'nowhere'; give a path, or one of"),
        (["--fleet-backend", "container"], "no Docker engine answers at unix://"),
        (["--fleet-shard=1/2"], "unrecognized arguments: --fleet-shard"),
        (["--kueue-image=kueue"], "or pass --kueue-binary"),
    ],
)
def test_what_is_missing_is_named_before_anything_boots(start, tmp_path, no_engine, arguments, message):
    up = start(*MKHARNESS, "up", *arguments, **no_engine)

    assert up.finish() == 2
    assert message in up.output
    assert "Traceback" not in up.output
    assert list((tmp_path / "tmp").iterdir()) == []


def test_the_help_lists_the_options_that_shape_a_fleet(start):
    up = start(*MKHARNESS, "up", "--help")

    assert up.finish() == 0
    assert ("--kueue-binary PATH" in up.output, "--fleet-shard" in up.output) == (True, False)
