"""Failures for which the recorded order alone is not enough. A file named `in-ci` stands for the other machine."""

import time
from pathlib import Path

import pytest
from planted import Planted, note, value
from test_claims import Claimant

from harness import Watch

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
