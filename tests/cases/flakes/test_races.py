"""Ordinary tests of the planted reconcilers. They inject nothing, and give a hunt no hint."""

from functools import partial

import planted
import pytest
from planted import note, value

pytestmark = [
    pytest.mark.fleet("bare", workers=1),
    pytest.mark.parametrize("mended", [False, True], ids=["racy", "mended"]),
]


def start(cluster, reconciler, mended):
    cluster.start(partial(reconciler, mended=mended))


def result(cluster):
    return value(cluster.wait("ConfigMap", "order", lambda order: value(order, "result")), "result")


def goods(cluster):
    return [each["metadata"]["name"] for each in cluster.list("ConfigMap", "default")]


def stock_the_shelves(cluster):
    """Other work, which is what usually keeps the two sides of a race apart."""
    for number in range(4):
        cluster.create(note(f"shelf-{number}", "Secret"))


def test_stale_cache(fleet, mended):
    start(fleet.manager, planted.StaleCache, mended)
    fleet.manager.create(note("licence", "Secret"))
    stock_the_shelves(fleet.workers[0])
    fleet.manager.create(note("order"))
    assert result(fleet.manager) == "accepted"


def test_lost_wake_up(fleet, mended):
    start(fleet.manager, planted.LostWakeUp, mended)
    fleet.manager.create(note("order"))
    stock_the_shelves(fleet.workers[0])
    fleet.workers[0].create(note("receipt"))
    assert result(fleet.manager) == "accepted"


def test_crash_between_writes(fleet, mended):
    start(fleet.manager, planted.CrashBetweenWrites, mended)
    fleet.manager.create(note("order"))
    assert result(fleet.manager) == "accepted"
    assert goods(fleet.workers[0]) == ["goods"]


def test_lost_response(fleet, mended):
    start(fleet.manager, planted.LostResponse, mended)
    fleet.manager.create(note("order"))
    assert result(fleet.manager) == "accepted"
    assert len(goods(fleet.workers[0])) == 1


def test_missed_state(fleet, mended):
    start(fleet.manager, planted.MissedState, mended)
    fleet.manager.create(note("order"))
    fleet.workers[0].create(note("task", phase="pending"))
    for phase in ("running", "stopping", "done"):
        fleet.workers[0].patch("ConfigMap", "task", {"data": {"phase": phase}})
    assert result(fleet.manager) == "accepted"


def test_order_across_clusters(fleet, mended):
    start(fleet.manager, planted.SettingsCopier, mended)
    start(fleet.manager, planted.OrderCopier, mended)
    start(fleet.workers[0], planted.Executor, mended)
    fleet.manager.create(note("settings"))
    stock_the_shelves(fleet.manager)
    fleet.manager.create(note("order"))
    assert result(fleet.workers[0]) == "accepted"
