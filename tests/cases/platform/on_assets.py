"""Run by tests/downloads/test_binaries.py, which looks at its processes while the first test holds a fleet."""

from pathlib import Path

import pytest

from tests.objects import run_of
from tests.processes import until

pytestmark = pytest.mark.fleet(topology="bare", workers=1)


def test_holds_a_fleet(fleet):
    Path("holding").touch()
    assert until(Path("release").exists)
    assert run_of(fleet).host.binaries.etcd.parent.name == "assets"


def test_collects_garbage(fleet):
    fleet.require("controller-manager")
