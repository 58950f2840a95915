"""A race that needs no fault: two controllers claim one order, and the test counts on one of them to win."""

import time
from pathlib import Path

import pytest
from planted import Planted, note, value

from harness import ConflictError, Watch

pytestmark = pytest.mark.fleet("bare", workers=1)


class Claimant(Planted):
    """A file named `slow-<cluster>` in the working folder stands for a machine on which that one lags."""

    def __init__(self, client):
        super().__init__(client if client.cluster == "manager" else client.peer("manager"))
        self.home = client.cluster

    def watches(self):
        return [Watch("ConfigMap", client=self.client)]

    def serve(self, order):
        if Path(f"slow-{self.home}").exists():
            time.sleep(0.4)
        try:
            self.client.update({**order, "data": {"result": self.home}})
        except ConflictError:
            return


def test_the_manager_claims_the_order(fleet):
    for cluster in fleet.clusters:
        cluster.start(Claimant)
    fleet.manager.create(note("order"))
    order = fleet.manager.wait("ConfigMap", "order", lambda order: value(order, "result"))
    assert value(order, "result") == "manager"
