"""Tests that show nothing in one way or another. The file `mode`, in the working folder, says how."""

import uuid
from pathlib import Path

import pytest
from planted import note

pytestmark = pytest.mark.fleet("bare", workers=1)


def test_it(fleet):
    mode = Path("mode").read_text()
    fleet.manager.create(note("order"))
    if mode == "skips":
        pytest.skip("not today")
    if mode == "fails otherwise":
        raise RuntimeError("something else")
    assert mode == "passes"


def test_is_excused_under_faults(fleet):
    fleet.manager.create(note("order"))
    if Path("has-run").exists():
        pytest.xfail("it is known to be weak")
    Path("has-run").touch()


def test_has_traffic_only_once(fleet):
    if not Path("has-run").exists():
        fleet.manager.create(note(f"order-{uuid.uuid4()}"))
    Path("has-run").touch()
