"""Tests for trials that stall, skip or hang."""

import threading

import pytest
from planted import Executor, note, value

pytestmark = pytest.mark.fleet("bare", workers=1)


def test_a_hold_is_no_timeout(fleet):
    fleet.manager.start(Executor)
    fleet.manager.create(note("order"))
    fleet.manager.wait("ConfigMap", "order", lambda order: value(order, "result"), timeout=2)


def test_updates_once(fleet):
    order = fleet.manager.create(note("order"))
    fleet.manager.update({**order, "data": {"result": "accepted"}})


def test_skipped(fleet):
    pytest.skip("not here")


def test_hangs(fleet):
    threading.Event().wait()
