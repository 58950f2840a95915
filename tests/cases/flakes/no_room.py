"""Tests whose files are on a device that is always full: all of them, or all but the manifest."""

import sys

import pytest

from harness.paths import evidence_folder

pytestmark = pytest.mark.fleet("bare", workers=1)
RACES = [sys.executable, "-c", "import time; print('WARNING: DATA RACE\\nup', flush=True); time.sleep(600)"]


@pytest.fixture(params=["none", "runs out"], autouse=True)
def room(request, monkeypatch):
    artifacts = request.config.rootpath / "fleet-artifacts"
    folder = evidence_folder(artifacts, request.node.nodeid)
    (folder / "logs").mkdir(parents=True)
    (artifacts / "order").touch()
    monkeypatch.setattr("harness.bundles.recorder.shutil.rmtree", lambda *_, **__: None)
    names = ["history.jsonl", "objects.yaml", "logs/pytest.log", "logs/racer@manager.log"]
    for name in [*names, "bundle.partial"] if request.param == "none" else names:
        (folder / name).symlink_to("/dev/full")
    yield
    for name in names:
        (folder / name).unlink(missing_ok=True)


def test_passes(fleet):
    assert fleet.manager.list("Namespace")


def test_fails(fleet):
    assert not fleet.manager.list("Namespace")


@pytest.mark.fleet(reconcilers=[{"name": "racer", "command": RACES, "clusters": "manager", "ready": {"log": "up"}}])
def test_races(fleet):
    assert fleet.manager.list("Namespace")
