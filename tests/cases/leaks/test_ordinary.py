"""What ordinary tests and reconcilers do. None of it may be flagged."""

import enum
import functools
import logging
import os
import re
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from unittest import mock

import pytest
import tenacity
from gallery.common import Stamper
from hypothesis import HealthCheck, given, settings, strategies
from kubernetes.client import Configuration

from harness import Trigger, jobs

pytestmark = pytest.mark.fleet("bare")
LOG = logging.getLogger(__name__)
NAME = "train"
CLUSTERS = ["manager", "worker1"]
RUNTIME = jobs.training_runtime(NAME)
POKE = Trigger()
SETTINGS = {"retries": 3}
PLUGINS = []
UNITS = {}
DELIBERATE = {}
pattern = None
current = None
promised = None


class Access(enum.Flag):
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Unit:
    factor: int


@functools.cache
def label_for(name):
    return f"example.com/{name}"


@functools.singledispatch
def shown(value):
    return str(value)


@tenacity.retry(stop=tenacity.stop_after_attempt(2))
def flavors(client):
    return client.list("ResourceFlavor")


class Ordinary(Stamper):
    KINDS = ("ConfigMap",)

    def watches(self):
        return [*super().watches(), POKE]

    def handle(self, config_map):
        global pattern
        import lazily_imported

        pattern = pattern or re.compile("[a-z]+")
        LOG.warning("%s handles %s", self.client, config_map)
        UNITS.update({"Gi": 2**30, "Mi": Unit(2**20), "any": re.compile(".*")})
        label_for(self.client.cluster), shown(Access.READ | Access.WRITE), lazily_imported.TABLE
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(flavors, [self.client, *map(self.client.peer, self.client.peer_names)]))


@pytest.fixture(scope="module")
def shared_pool():
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setenv("FOR_THE_MODULE", "1")
        yield pool


@pytest.fixture(scope="module")
def asked_for_late():
    stop = threading.Event()
    threading.Thread(target=stop.wait).start()
    with mock.patch.dict(os.environ, LATE="1"), mock.patch.dict(SETTINGS, late=[]):
        yield
    stop.set()


@pytest.fixture
def published(fleet):
    global current
    current = fleet
    yield
    current = None


def test_a_reconciler(caplog, fleet):
    for cluster in fleet.clusters:
        cluster.start(Ordinary)
        cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": NAME}, "data": {"state": "new"}})
        cluster.wait("ConfigMap", NAME, lambda found: found["data"]["state"] == "done")
    fleet.apply(RUNTIME)
    assert "handles" in caplog.text


@pytest.mark.parametrize("manifest", [jobs.training_runtime(NAME)], ids=[NAME])
def test_fixtures(monkeypatch, shared_pool, fleet, published, manifest, request, recwarn):
    monkeypatch.setenv("KUBECONFIG", str(fleet.manager.kubeconfig))
    monkeypatch.setitem(SETTINGS, "cluster", fleet.manager)
    monkeypatch.setattr(Ordinary, "KINDS", [fleet.manager])
    manifest.update(shared_pool.submit(fleet.manager.create, manifest).result())
    request.getfixturevalue("asked_for_late")
    with mock.patch.dict(os.environ, BRIEFLY="1"):
        warnings.warn(repr(fleet), stacklevel=1)
    assert Configuration.get_default().host == Configuration.get_default_copy().host


def test_a_fleet_asked_for_late(monkeypatch, request):
    monkeypatch.setenv("BEFORE", "1")
    monkeypatch.setitem(SETTINGS, "retries", 4)
    fleet = request.getfixturevalue("fleet")
    monkeypatch.setitem(SETTINGS, "cluster", fleet.manager)


@settings(max_examples=3, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(name=strategies.sampled_from(CLUSTERS))
def test_hypothesis(fleet, name):
    assert flavors(fleet.cluster(name)) == []


def test_a_constant_that_is_made_in_a_pool(fleet, shared_pool):
    def make(client):
        global promised
        promised = shared_pool.submit(dict, cpu=1)
        return Stamper(client)

    fleet.manager.start(make)
    assert promised.result() == {"cpu": 1}


@pytest.mark.fleet_leaks_allow("*.DELIBERATE")
def test_allowed_by_marker(fleet):
    DELIBERATE["manager"] = fleet.manager


def test_allowed_by_option(fleet):
    os.environ["ON_PURPOSE"] = "1"


class TestAnotherFixtureOfThatName:
    @pytest.fixture
    def fleet(self):
        return ["lorry"]

    def test_it_is_left_alone(self, fleet):
        PLUGINS.extend(fleet)
