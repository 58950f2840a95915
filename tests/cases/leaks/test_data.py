"""Tests that keep data of their fleets, and twins that make constants which say the same."""

import copy
import functools
import os
from collections import Counter

import pytest
from kubernetes.client import CoreV1Api

from harness import NotFoundError, jobs

pytestmark = pytest.mark.fleet("bare", workers=1)
SEEN, TEMPLATES, CALLS = [], {}, Counter()
MODES = {"mode": "fast", "undone": "yes"}
namespace = spec = password = requests = error = where = link = model = excused = clusters = None


def test_keeps_what_it_read(fleet):
    global namespace, spec, password, requests, error, where, link
    manager = fleet.manager
    manager.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"p": "hush"}})
    namespace = manager.get("Namespace", "default")
    spec = copy.deepcopy(manager.create(jobs.rayjob("train"))["spec"])
    password = manager.get("Secret", "login")["data"]["p"]
    requests = fleet.history.requests(verb="create")[:1]
    where, link = manager.name, fleet.link(fleet.workers[0], client="test")
    try:
        manager.get("ConfigMap", "absent")
    except NotFoundError as caught:
        error = caught


def test_keeps_a_model(fleet):
    global model
    model = CoreV1Api(fleet.manager.api_client).create_namespaced_config_map(
        "default", {"metadata": {"name": "stored"}}
    )


@pytest.mark.xfail
def test_leaks_and_expects_to_fail(fleet):
    global excused
    excused = fleet.manager
    raise AssertionError


def test_asks_by_name(request):
    os.environ["BEFORE_THE_FLEET"] = "1"
    request.getfixturevalue("fleet")
    SEEN.append("asked")


@pytest.fixture
def indirect(monkeypatch, request):
    monkeypatch.setitem(MODES, "undone", "no")
    monkeypatch.setenv("UNDONE", "1")
    return request.getfixturevalue("fleet")


def test_asks_through_a_fixture(indirect):
    os.environ["AFTER_THE_FLEET"] = MODES["mode"] = "slow"


def test_asks_through_a_fixture_that_undoes_its_changes(indirect, monkeypatch):
    monkeypatch.setitem(MODES, "cluster", indirect.manager)


@functools.cache
def default_spec():
    return jobs.trainjob("train-twice", runtime=jobs.training_runtime("torch"))["spec"]


def test_makes_constants_on_first_use(fleet):
    global clusters
    clusters = {"manager": 1, "worker1": 4}
    template = TEMPLATES.setdefault("ray", jobs.rayjob("train-once"))
    made = [template, jobs.training_runtime("torch")]
    made.append({"apiVersion": made[1]["apiVersion"], "kind": "TrainJob", "metadata": {"name": "train-twice"}})
    made[2]["spec"] = default_spec()
    for each in made:
        CALLS[fleet.manager.create(each)["kind"]] += 1
