"""Tests for trials that stall, diverge, skip or hang."""

import threading
from pathlib import Path

import pytest
from planted import Executor, Planted, note, value

pytestmark = pytest.mark.fleet("bare", workers=1)


def test_a_hold_is_no_timeout(fleet):
    fleet.manager.start(Executor)
    fleet.manager.create(note("order"))
    fleet.manager.wait("ConfigMap", "order", lambda order: value(order, "result"), timeout=2)


def test_updates_once(fleet):
    order = fleet.manager.create(note("order"))
    fleet.manager.update({**order, "data": {"result": "accepted"}})


class Chooser(Planted):
    """A file named `reversed` in the working folder stands for a Go map that comes out the other way round."""

    def serve(self, order):
        workers = [self.client.peer(name) for name in sorted(self.client.peer_names, reverse=Path("reversed").exists())]
        for worker in workers:
            worker.create(note("offer"))
        workers[0].patch("ConfigMap", "offer", {"data": {"chosen": "yes"}})
        self.answer("accepted")


@pytest.mark.fleet(workers=2)
def test_either_worker_will_do(fleet):
    fleet.manager.start(Chooser)
    fleet.manager.create(note("order"))
    fleet.manager.wait("ConfigMap", "order", lambda order: value(order, "result"))


def test_skipped(fleet):
    pytest.skip("not here")


def test_hangs(fleet):
    threading.Event().wait()
