"""Run by tests/machine, which kills it while the first test holds a fleet."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

from harness.plugin.fixtures import host_of

# It leaves the process group that the reaper kills.
STRAY = [sys.executable, "-c", "import os, time; os.setsid(); print('up', flush=True); time.sleep(600)"]


@pytest.mark.fleet(
    topology="bare",
    workers=1,
    reconcilers=[{"name": "stray", "command": STRAY, "clusters": "manager", "ready": {"log": "up"}}],
)
def test_holds_a_fleet(fleet, request):
    said = {"pid": os.getpid(), "workspace": str(host_of(request.config).workspace.folder)}
    Path("holding.partial").write_text(json.dumps(said))
    Path("holding.partial").rename("holding.json")
    while not Path("release").exists():
        time.sleep(0.05)
    assert fleet.manager.list("Namespace")


def test_comes_next():
    pass
