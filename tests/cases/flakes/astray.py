"""Failures for which the recorded order alone is not enough. A file named `in-ci` stands for the other machine."""

import time
from contextlib import suppress
from pathlib import Path

import pytest
from planted import Planted, note, value
from test_claims import Claimant

from harness import NotFoundError, Watch

pytestmark = pytest.mark.fleet("bare", workers=1)


class Impatient(Planted):
    """It makes the same requests in the same order, whether or not its timer has run out."""

    first_seen = None

    def serve(self, order):
        self.first_seen = self.first_seen or time.monotonic()
        if value(order, "paid"):
            self.answer("too late" if time.monotonic() - self.first_seen > 2 else "accepted")


def test_a_payment_beats_the_timer(fleet):
    fleet.manager.start(Impatient)
    fleet.manager.create(note("order"))
    time.sleep(3 if Path("in-ci").exists() else 0)
    fleet.manager.patch("ConfigMap", "order", {"data": {"paid": "yes"}})
    order = fleet.manager.wait("ConfigMap", "order", lambda order: value(order, "result"))
    assert value(order, "result") == "accepted"


class Chatterer(Planted):
    """What it writes has other names on each machine, so that no replay can follow it."""

    def watches(self):
        return [Watch("Secret")]

    def reconcile(self, key):
        for number in range(20):
            self.ensure(self.client, note(f"{'here' if Path('in-ci').exists() else 'there'}-{number}"))
        self.ensure(self.client, note("quiet", said="all"))


def test_a_claim_after_some_chatter(fleet):
    fleet.manager.start(Chatterer)
    for cluster in fleet.clusters:
        cluster.start(Claimant)
    fleet.manager.create(note("speak", kind="Secret"))
    fleet.manager.wait("ConfigMap", "quiet", lambda quiet: value(quiet, "said"))
    fleet.manager.create(note("order"))
    order = fleet.manager.wait("ConfigMap", "order", lambda order: value(order, "result"))
    assert value(order, "result") == "manager"


class Offerer(Planted):
    """Offers the order to both workers, and withdraws it from the one that is slower to take it."""

    def watches(self):
        peers = map(self.client.peer, self.client.peer_names)
        return [*super().watches(), *(Watch("ConfigMap", client=each) for each in peers)]

    def serve(self, order):
        workers = {name: self.client.peer(name) for name in sorted(self.client.peer_names)}
        for worker in workers.values():
            self.ensure(worker, note("order"))
        if taker := next(
            (name for name, it in workers.items() if value(it.find("ConfigMap", "order"), "result")), None
        ):
            for name in workers.keys() - {taker}:
                workers[name].delete("ConfigMap", "order")
            self.answer(taker)


class Taker(Planted):
    def serve(self, order):
        time.sleep(1 if Path("in-ci").exists() == (self.client.cluster == "worker1") else 0)
        with suppress(NotFoundError):
            self.answer("taken")


@pytest.mark.fleet(workers=2)
def test_the_first_worker_takes_the_order(fleet):
    fleet.manager.start(Offerer)
    for worker in fleet.workers:
        worker.start(Taker)
    fleet.manager.create(note("order"))
    order = fleet.manager.wait("ConfigMap", "order", lambda order: value(order, "result"))
    assert value(order, "result") == "worker1"
