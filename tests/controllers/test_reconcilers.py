"""What a Python reconciler can count on."""

import threading

import pytest

from harness import ApiError, Denied, FleetError, Key, Trigger, Watch, Webhook, dig
from harness.controllers.python.queue import FIRST_BACKOFF, LONGEST_BACKOFF, WorkQueue
from tests.objects import Copier, config_map, wait_copied

pytestmark = pytest.mark.fleet(topology="bare")
A, B = Key("K", "", "a"), Key("K", "", "b")


def test_the_queue_holds_each_key_once_in_order_of_arrival():
    queue = WorkQueue()
    for key in (A, B, A):
        queue.add(key)
    queue.add_after(last := Key("K", "", "last"), 0.001)

    assert [queue.get(), queue.get(), queue.get()] == [A, B, last]
    queue.stop()
    assert queue.get() is None


def test_of_two_delays_the_shorter_counts():
    queue = WorkQueue()
    for seconds in (3600, 0.001, 3600):
        queue.add_after(A, seconds)

    assert queue.get() == A


def test_backoff_doubles_up_to_a_limit_and_can_be_forgotten():
    queue = WorkQueue()
    delays = [queue.retry(A) for _ in range(12)]
    queue.forget(A)

    assert delays[:3] == [FIRST_BACKOFF, 2 * FIRST_BACKOFF, 4 * FIRST_BACKOFF]
    assert (delays[-1], queue.retry(A)) == (LONGEST_BACKOFF, FIRST_BACKOFF)


@pytest.mark.fleet(reconcilers=[Copier])
def test_a_factory_is_called_once_per_cluster_with_that_clusters_client(fleet):
    for cluster in fleet.clusters:
        cluster.create(config_map("a", **{"in": cluster.name}))

    for cluster in fleet.clusters:
        wait_copied(cluster, "a", cluster.name)
        [instance] = cluster.controller("copier").reconcilers
        assert instance.client.cluster == cluster.name


@pytest.mark.parametrize("ending", ["end-watch", "expire-watch"])
def test_a_watch_that_ends_loses_no_change_and_no_deletion(fleet, ending):
    cluster = fleet.manager
    cluster.create(config_map("doomed"))
    [copier] = cluster.start(Copier).reconcilers

    with fleet.inject("hold-events", client="copier", then=ending) as held:
        cluster.delete("ConfigMap", "doomed")
        cluster.create(config_map("a", **{"in": "1"}))
        held.wait_hit()

    wait_copied(cluster, "a", "1")
    assert copier.client.cache.find("ConfigMap", "doomed") is None
    lists = fleet.history.requests(client="copier@manager", verb="list")
    assert len(lists) == (2 if ending == "expire-watch" else 1)


def test_a_reconciler_can_ask_to_be_called_again_and_can_be_triggered(fleet):
    calls, trigger = [], Trigger()

    class Thrice:
        def __init__(self, client):
            pass

        def watches(self):
            return [trigger]

        def reconcile(self, key):
            calls.append(key)
            return 0.01 if len(calls) < 3 else None

    fleet.manager.start(Thrice)
    trigger.fire(A)

    fleet.eventually(lambda: len(calls) == 3)
    fleet.consistently(lambda: calls == [A, A, A])


def test_a_reconciler_can_watch_and_write_to_another_cluster(fleet):
    class Puller:
        def __init__(self, client):
            self.home, self.away = client, client.peer("worker2")

        def watches(self):
            return [Watch("ConfigMap", client=self.away)]

        def reconcile(self, key):
            if key.name == "a":
                self.home.apply(config_map("a", out=self.away.get("ConfigMap", "a")["data"]["in"]))

    fleet.manager.start(Puller)
    fleet.workers[1].create(config_map("a", **{"in": "far"}))

    wait_copied(fleet.manager, "a", "far")
    assert fleet.history.requests(client="puller@manager", cluster="worker2", verb="get")


class Gate(Copier):
    def webhooks(self):
        return [Webhook("ConfigMap", self.stamp), Webhook("ConfigMap", self.judge, mutating=False)]

    def stamp(self, admission):
        admission.object.setdefault("data", {})["stamp"] = self.client.cluster

    def judge(self, admission):
        if dig(admission.object, "data.bad"):
            raise Denied("no bad ones")


def test_webhooks_mutate_and_deny_and_fail_closed_while_their_controller_is_down(fleet):
    cluster = fleet.workers[0]
    controller = cluster.start(Gate)

    assert cluster.create(config_map("a"))["data"] == {"stamp": "worker1"}
    assert "data" not in fleet.manager.create(config_map("a"))
    with pytest.raises(ApiError, match="no bad ones"):
        cluster.create(config_map("b", bad="yes"))
    controller.kill()
    with pytest.raises(ApiError, match="failed calling webhook"):
        cluster.create(config_map("c"))
    controller.start()
    assert cluster.create(config_map("c"))["data"] == {"stamp": "worker1"}


def test_an_unexpected_exception_ends_the_wait_with_its_traceback(fleet):
    class Faulty(Copier):
        def reconcile(self, key):
            if key.name == "a":
                return {}["no such field"]
            return None

    fleet.manager.start(Faulty)
    fleet.manager.create(config_map("a"))

    with fleet.expect_problem("no such field"), pytest.raises(FleetError) as caught:
        wait_copied(fleet.manager, "a", "never")
    assert "faulty@manager raised KeyError while reconciling ConfigMap default/a" in str(caught.value)
    assert 'return {}["no such field"]' in str(caught.value)


def test_a_factory_that_returns_no_reconciler_is_named(fleet):
    def forgetful(client):
        return None

    with pytest.raises(TypeError, match=r"forgetful returned None, which has no watches\(\)"):
        fleet.manager.start(forgetful)


def test_a_stop_closes_the_reconciler_and_leaves_no_thread_even_mid_request(fleet):
    closed = []

    class Closing(Copier):
        def close(self):
            closed.append(self.client.cluster)

    controller = fleet.manager.start(Closing)
    with fleet.inject("hold", client="closing", verb="update") as held:
        fleet.manager.create(config_map("a", **{"in": "1"}))
        held.wait_hit()
        controller.kill()

    assert closed == ["manager"]
    assert not [thread.name for thread in threading.enumerate() if "closing@" in thread.name]
    fleet.consistently(lambda: "out" not in fleet.manager.get("ConfigMap", "a")["data"])


def test_a_webhook_is_down_while_its_controller_starts_again(fleet):
    cluster, starts = fleet.workers[0], []

    def gate(client):
        if starts:
            with pytest.raises(ApiError, match="failed calling webhook"):
                cluster.create(config_map("a"))
        starts.append(client)
        return Gate(client)

    cluster.start(gate).restart()

    assert len(starts) == 2
    assert cluster.create(config_map("a"))["data"] == {"stamp": "worker1"}
