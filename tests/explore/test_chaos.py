"""--fleet-chaos and --fleet-keep, in one run."""

import re
import subprocess
from pathlib import Path

from harness.bundles.bundle import find_bundle
from harness.kube.api import Api
from harness.kube.connection import Connection
from tests.inner import environment, pytest_command, run_pytest
from tests.records import FLAKES


def orders_at(kubeconfig):
    api = Api(Connection.from_kubeconfig(Path(kubeconfig).read_text()))
    try:
        return [each["metadata"]["name"] for each in api.list("ConfigMap", "default")]
    finally:
        api.close()


def test_chaos_perturbs_each_test_and_keep_pauses_at_each_failure(tmp_path):
    command = pytest_command(FLAKES / "chaos.py", f"--rootdir={FLAKES}", "--fleet-chaos", "--fleet-keep", "-n2")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    output, seen = "", []

    with subprocess.Popen(command, cwd=tmp_path, env=environment(), text=True, **pipes) as run:
        for line in run.stdout:
            output += line
            if found := re.match(r"kubectl --kubeconfig=(\S+) .* # (\w+)", line):
                seen.append((found[2], orders_at(found[1])))
            elif line.startswith("Press Enter"):
                print(file=run.stdin, flush=True)

    assert seen == [("manager", []), ("worker1", ["order"]), ("manager", []), ("worker1", [])], output
    assert "2 failed, 2 passed" in output
    perturbed, plain = (find_bundle(each) for each in sorted(tmp_path.glob("fleet-artifacts/test_*"), reverse=True))
    assert [(each.cluster, each.verb, each.name) for each in perturbed.manifest.plan] == [
        ("worker1", "create", "order")
    ]
    assert plain.manifest.plan == []


def test_chaos_that_cannot_record_the_clean_run_is_no_pass(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest\n\n@pytest.mark.fleet('bare', workers=1)\ndef test_it(fleet):\n    assert fleet.manager\n"
    )
    (tmp_path / "a-file").touch()

    run = run_pytest(tmp_path, "--fleet-chaos", "--fleet-artifacts=a-file/artifacts")

    assert run.exit_code == 1, run.output
    assert "--fleet-chaos applied no fault" in run.cases["test_it"].text
