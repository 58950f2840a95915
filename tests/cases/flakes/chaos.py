"""For a run with --fleet-chaos and --fleet-keep."""

import pytest
from planted import note

pytestmark = pytest.mark.fleet("bare", workers=1)


def test_with_no_fleet():
    pass


class TestInAClass:
    def test_survives(self, fleet):
        fleet.manager.create(note("order"))


def test_fails_under_any_fault(fleet):
    fleet.workers[0].create(note("order"))
    assert not fleet.history.notes(topic="fault")


def test_fails_anyway(fleet):
    pytest.fail("in the clean run")
