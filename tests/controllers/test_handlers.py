"""Code of a test or a controller that fails where nobody is looking, or that would never run."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from multiprocessing.pool import ThreadPool
from socketserver import TCPServer

import pytest

from harness import ApiError, InputError, Key, Watch, Webhook
from tests.objects import Copier, config_map, run_of

pytestmark = pytest.mark.fleet("bare", workers=1)


def explode(*_):
    raise ZeroDivisionError("planted")


def in_a_thread():
    (thread := threading.Timer(0, explode)).start()
    thread.join()


def in_a_pool():
    with ThreadPoolExecutor(1) as pool:
        wait([pool.submit(explode)])


def in_an_older_pool():
    with ThreadPool(1) as pool:
        pool.apply_async(explode).wait()


def in_a_servers_handler():
    with TCPServer(("127.0.0.1", 0), explode) as server, socket.create_connection(server.server_address):
        server.handle_request()


def in_a_futures_callback():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).add_done_callback(explode)


def in_an_asyncio_task():
    async def doomed():
        explode()

    async def main():
        await asyncio.wait([asyncio.create_task(doomed())])

    asyncio.run(main())


@pytest.mark.parametrize(
    "stray", [in_a_thread, in_a_pool, in_an_older_pool, in_a_servers_handler, in_a_futures_callback, in_an_asyncio_task]
)
def test_an_exception_that_nobody_hears_of_is_a_finding_that_names_its_owner(fleet, stray):
    class Starter(Copier):
        def reconcile(self, key):
            if key.name == "a":
                stray()

    with fleet.expect_problem("the test raised ZeroDivisionError"):
        stray()
    fleet.manager.start(Starter)
    with fleet.expect_problem("starter@manager raised ZeroDivisionError"):
        fleet.manager.create(config_map("a"))


def test_an_exception_that_was_asked_for_has_been_dealt_with(fleet):
    async def doomed():
        explode()

    with ThreadPoolExecutor(1) as pool, pytest.raises(ZeroDivisionError):
        pool.submit(explode).result()
    with ThreadPool(1) as older, pytest.raises(ZeroDivisionError):
        older.map(explode, [1])
    with pytest.raises(ZeroDivisionError):
        asyncio.run(doomed())

    assert run_of(fleet).uncaught.unread() == []


def test_a_thread_that_its_controllers_stop_cuts_off_is_no_finding(fleet):
    class Poller(Copier):
        def __init__(self, client):
            super().__init__(client)
            self.thread = threading.Thread(target=self.poll)
            self.thread.start()

        def poll(self):
            while True:
                self.client.list("Namespace")

        def close(self):
            self.thread.join()

    # Not the kind that it watches, or the hold could catch the list that it needs to start.
    with fleet.inject("hold", client="poller", verb="list", resource="Namespace", occurrence=5) as held:
        poller = fleet.manager.start(Poller)
        held.wait_hit()
        poller.kill()

    assert run_of(fleet).problems.standing() == []


async def coroutine(*_):
    pass


def generator(*_):
    yield


@pytest.mark.parametrize("lazy", [coroutine, generator])
def test_a_controller_whose_code_would_never_run_is_refused(fleet, lazy):
    bodies = {"reconcile": lazy, "close": lazy, "webhooks": lambda self: [Webhook("Secret", lazy)]}

    for method, body in bodies.items():
        with pytest.raises(InputError, match="would never run"):
            fleet.manager.start(type("Lazy", (Copier,), {method: body}), name=method)
    with pytest.raises(TypeError, match=r"returned \[\]"):
        fleet.manager.start(lambda client: [], name="empty")


@pytest.mark.parametrize(
    ("handler", "mutating"),
    [
        (lambda admission: False, False),
        (lambda admission: {**admission.object, "data": {"a": "b"}}, True),
        (lambda admission: admission.object.update(data={"a": "b"}), False),
    ],
    ids=["a verdict", "a new object", "an edit while validating"],
)
def test_what_a_webhook_gives_is_never_ignored(fleet, handler, mutating):
    class Guard(Copier):
        def webhooks(self):
            return [Webhook("ConfigMap", handler, mutating=mutating)]

    fleet.manager.start(Guard)

    with fleet.expect_problem("would be ignored"), pytest.raises(ApiError):
        fleet.manager.create(config_map("a"))


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"reconcile": lambda self, key: False if key.name == "a" else None}, "returned False"),
        ({"watches": lambda self: [Watch("Secret", lambda obj: Key("Secret", "", "a"))]}, "give a list of keys"),
    ],
    ids=["reconcile", "keys"],
)
def test_what_a_reconciler_gives_is_never_misread(fleet, body, said):
    fleet.manager.start(type("Odd", (Copier,), body))

    with fleet.expect_problem(said):
        fleet.manager.create(config_map("a"))
        fleet.manager.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}})
