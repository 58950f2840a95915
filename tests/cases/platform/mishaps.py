"""Run by tests/plugin/ci/test_mishaps.py, in order. Most fail on purpose."""

import sys
import threading
from contextlib import suppress

import pytest

from harness import jobs
from harness.plugin.ci.hangs import Hangs
from tests.objects import Copier, config_map, run_of

pytestmark = pytest.mark.fleet(workers=1)


class Stuck(Copier):
    def __init__(self, client, reached, released):
        super().__init__(client)
        self._reached, self._released = reached, released

    def reconcile(self, key):
        if key.name == "a":
            self._reached.set()
            self._released.wait()  # the reconciler hangs here


class NeverCloses(Copier):
    def close(self):
        threading.Event().wait()


@pytest.fixture
def patience(monkeypatch):
    monkeypatch.setattr("harness.controllers.python.instance.STOP_TIMEOUT", 2)


@pytest.fixture
def short_limit(request, monkeypatch):
    """Listed after `fleet`, it does not apply to the setup, however slow the machine is."""
    hangs = next(each for each in request.config.pluginmanager.get_plugins() if isinstance(each, Hangs))
    monkeypatch.setattr(hangs, "_seconds", 2)


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr("harness.plugin.ci.hangs._GRACE", -1)


def get_stuck(fleet):
    reached, released = threading.Event(), threading.Event()
    fleet.manager.start(lambda client: Stuck(client, reached, released), name="stuck")
    fleet.manager.create(config_map("a"))
    reached.wait()
    return released


@pytest.fixture
def stuck(fleet):
    released = get_stuck(fleet)
    yield
    released.set()


def test_hangs(stuck, short_limit):
    threading.Event().wait()  # the test hangs here


def test_reconciler_hangs(patience, fleet):
    get_stuck(fleet)


def test_teardown_hangs(fleet, request):
    fleet.manager.start(NeverCloses)
    request.getfixturevalue("short_limit")


def test_apiserver_dies(fleet):
    job = fleet.submit(jobs.rayjob("train"))
    job.wait_running()
    run_of(fleet).planes["worker1"].programs["kube-apiserver"].kill()
    job.succeed()
    job.wait_finished()


READER = [
    sys.executable,
    "-c",
    "import os, time; print([*filter(lambda name: 'proxy' in name.lower(), os.environ)], os.environ['KUBECONFIG'], "
    "flush=True); time.sleep(600)",
]


@pytest.mark.fleet(
    reconcilers=[{"name": "reader", "command": READER, "clusters": "manager", "ready": {"log": "config"}}]
)
def test_goes_on(fleet):
    job = fleet.submit(jobs.trainjob("train"))
    job.succeed()
    job.wait_finished()
    proxies, kubeconfig = fleet.manager.controller("reader").log.split()
    assert proxies == "[]"
    assert "mkharness-" in kubeconfig


def test_swallows_the_failure(fleet, short_limit, no_grace):
    while True:
        with suppress(BaseException):
            threading.Event().wait()


def test_comes_last():
    pass
