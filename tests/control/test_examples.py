"""The programs in examples/ that run under `mkharness exec`. LEAK_ROUNDS=10 repeats the Go tests that many times."""

import os
import re
import shutil
import subprocess

import pytest

from harness.paths import cache_folder
from tests.inner import ROOT
from tests.processes import MKHARNESS, assert_nothing_left, tool

GO = ROOT / "examples" / "go"
UNREADABLE = "whoever reads this fails: ["
ROUNDS = int(os.environ.get("LEAK_ROUNDS", "1"))


def test_the_shell_script_passes_and_leaves_the_users_kubeconfig_alone(start, tmp_path):
    if not shutil.which("curl") or "--fail-with-body" not in subprocess.getoutput("curl --help all"):
        pytest.skip("needs curl 7.76 or newer")
    path = os.pathsep.join([str(tool("kubectl").parent), os.environ["PATH"]])
    (own := tmp_path / "home" / ".kube" / "config").parent.mkdir(parents=True)
    own.write_text(UNREADABLE)
    user = {"HOME": tmp_path / "home", "KUBECONFIG": own, "MKHARNESS_CACHE": cache_folder("")}

    run = start(*MKHARNESS, "exec", "--", ROOT / "examples" / "outage.sh", PATH=path, **user)

    assert run.finish() == 0, run.output
    assert run.output.endswith("rewound\n")
    assert not (tmp_path / "fleet-artifacts").exists()
    assert (list(own.parent.iterdir()), own.read_text()) == ([own], UNREADABLE)
    assert_nothing_left(run.processes(), tmp_path)


@pytest.fixture
def go_test(tmp_path):
    needed = re.search(r"^go (\d+)\.(\d+)", (GO / "go.mod").read_text(), re.MULTILINE).groups()
    # In the module's folder, an older Go may switch to the version that is needed.
    told = subprocess.run("go version", shell=True, cwd=GO, capture_output=True, text=True).stdout
    found = re.search(r"go version go(\d+)\.(\d+)", told)
    if not found or [*map(int, found.groups())] < [*map(int, needed)]:
        pytest.skip(f"needs Go {'.'.join(needed)} or newer")
    subprocess.run(["go", "test", "-c", "-vet=off", "-o", tmp_path / "sizer.test"], cwd=GO, check=True)
    return (*MKHARNESS, "exec", "bare", "--", tmp_path / "sizer.test", "-test.v", f"-test.count={ROUNDS}")


def test_the_go_tests_pass_and_their_buggy_twin_is_named(start, go_test):
    correct = start(*go_test)
    assert correct.finish() == 0, correct.output
    assert len(re.findall(r"^ *--- PASS", correct.output, re.MULTILINE)) == 5 * ROUNDS

    twin = start(*go_test, "-test.run=ShareNoState", "-buggy")

    assert twin.finish() == 1
    named = r"^mkharness: TestTheClustersShareNoState/(\w+): shared state: the \1 reconcilers share state between (.*)$"
    pairs = "manager and worker2, and between worker1 and worker2"
    found = re.findall(named, twin.output, re.MULTILINE)
    assert found == [("RayJob", pairs), ("TrainJob", pairs)] * ROUNDS, twin.output
