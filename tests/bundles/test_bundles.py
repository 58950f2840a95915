"""From a failure in one checkout to the same failure in another."""

import base64
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness.bundles.bundle import open_bundle
from harness.bundles.provenance import replay_command
from harness.history.changes import Change
from tests.browser import text_of
from tests.inner import environment, pytest_command, run_pytest
from tests.records import FLAKES, bundle_of, mkharness


def checkout(folder, slow):
    shutil.copytree(FLAKES, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / f"slow-{slow}").touch()
    return folder


def test_a_failure_leaves_a_bundle_that_replays_in_another_checkout(tmp_path, subtests):
    there, here = checkout(tmp_path / "ci", slow="manager"), checkout(tmp_path / "laptop", slow="worker1")

    run = run_pytest(there, "evidence.py", "-n1", "--fleet-seed=7")

    def bundle(test):
        return open_bundle(Path(run.cases[test].properties["fleet_bundle"]))

    with subtests.test("a test that passes leaves nothing"):
        assert run.cases["test_passes"].outcome == "passed", run.output
        assert not list((there / "fleet-artifacts").glob("test_passes*"))

    with subtests.test("what a bundle holds"):
        leaky = bundle("test_leaks_credentials_and_markup")
        assert leaky.manifest.test == "evidence.py::test_leaks_credentials_and_markup"
        assert leaky.manifest.run_seed == 7
        assert leaky.manifest.ran_before[-1].endswith("::test_passes")
        assert leaky.manifest.clusters == ["manager", "worker1"]
        assert leaky.manifest.versions["Kubernetes"].startswith("1.")
        assert leaky.manifest.faults == ["delay client=test seconds=0.01 (hits: 1)"]
        assert "text: plain" in (leaky.folder / "objects.yaml").read_text()
        assert "logging in with (withheld) and (withheld)" in (leaky.folder / "logs" / "pytest.log").read_text()
        assert "<img" not in (leaky.folder / "timeline.html").read_text()

    with subtests.test("and what it does not"):
        password = "correct horse battery staple"
        secrets = [password, base64.b64encode(password.encode()).decode(), (there / "token").read_text()]
        texts = {path: text_of(path) for path in leaky.folder.rglob("*") if path.is_file()}
        assert [(path, secret) for path, text in texts.items() for secret in secrets if secret in text] == []

    with subtests.test("a process that dies leaves one too"):
        died = open_bundle(there / re.search(r"mkharness replay ([\w/-]+)", run.cases["test_dies"].text)[1])
        assert "last-words" in [each.key.name for each in died.events if isinstance(each, Change)]
        assert "last-words" in text_of(died.folder / "timeline.html")

    with subtests.test("a pinned plan is a regression test"):
        assert "assert 2 == 1" in run.cases["test_pinned[racy]"].text
        assert run.cases["test_pinned[mended]"].outcome == "passed"
        assert "It is one of the pinned plan" in run.cases["test_pinned_in_vain"].text

    claim = bundle("test_the_manager_claims_the_order")
    assert "MODIFIED ConfigMap default/order by claimant@worker1" in run.output
    assert f"Reproduce: mkharness replay fleet-artifacts/{claim.folder.name}\n" in run.output

    # Here the other claimant is the slow one, so that only the recorded order can make it win.
    copied = shutil.copytree(claim.folder, here / "download" / "artifact" / "bundle") / "bundle.json"
    manifest = json.loads(copied.read_text())
    manifest["versions"]["Kubernetes"] = "1.0.0"
    copied.write_text(json.dumps(manifest))

    code, output = mkharness(here, "replay", "download", "--times=3")

    assert "reproduced 3 of 3" in output
    assert "warning: Kubernetes was 1.0.0 in the record" in output
    assert code == 1


def test_the_command_to_reproduce_runs_where_the_environment_is_not_activated(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    command = replay_command(tmp_path / "bundle", bundle_of(tmp_path, []).manifest, tmp_path)

    assert shutil.which(shlex.split(command)[0])


def test_two_runs_that_start_one_test_together_each_keep_their_own_bundle(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest\n\n@pytest.mark.fleet(workers=1)\ndef test_it(fleet):\n    assert not fleet.manager\n"
    )
    commands = [pytest_command(f"--rootdir={tmp_path}", f"--fleet-seed={seed}") for seed in (1, 2)]

    runs = [subprocess.Popen(each, cwd=tmp_path, env=environment()) for each in commands]

    assert [run.wait() for run in runs] == [1, 1]
    bundles = [open_bundle(folder) for folder in (tmp_path / "fleet-artifacts").glob("test_it-*")]
    assert sorted((each.manifest.run_seed, each.manifest.outcome) for each in bundles) == [(1, "failed"), (2, "failed")]
