"""Tests that spill credentials and end in every way. Each adds to the file `spilt` what no kept file may hold."""

import base64
import os
import signal
import sys
import uuid

import pytest
from planted import Planted, note

# It repeats what it finds in the file `say`, in its working folder.
PARROT = """
import os, time
print("up", flush=True)
while True:
    if os.path.exists(SAY):
        print(open(SAY).read(), flush=True)
        os.remove(SAY)
    time.sleep(0.01)
""".replace("SAY", repr(os.path.abspath("say")))
pytestmark = pytest.mark.fleet(
    "bare",
    workers=1,
    reconcilers=[
        {"name": "parrot", "command": [sys.executable, "-c", PARROT], "clusters": "manager", "ready": {"log": "up"}}
    ],
)


def spill(fleet):
    cluster, (early, replaced, deleted, tried) = fleet.manager, (f"pw-{uuid.uuid4()}" for _ in range(4))
    cluster.create(note("early", text=early))
    repeat(fleet, early)
    cluster.create(note("changing", "Secret", password=replaced))
    cluster.patch("Secret", "changing", [{"op": "replace", "path": "/data/password", "value": encoded(early)}])
    cluster.create(note("gone", "Secret", password=deleted, cluster="worker1", field="metadata"))
    cluster.delete("Secret", "gone")
    cluster.call("POST", "/api/v1/namespaces/default/secrets?dryRun=All", note("tried", "Secret", password=tried))
    cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}})
    issued = cluster.call("POST", "/api/v1/namespaces/default/serviceaccounts/robot/token", {"spec": {}})
    values = [early, replaced, deleted, tried, issued["status"]["token"], cluster._connection.token]
    values += [encoded(each) for each in values]
    with open("spilt", "a") as file:
        print(*values, file=file)
    print(said := " ".join(values))
    cluster.create(note("copy", text=said))
    repeat(fleet, f"repeating {said}")
    fleet.history.changes()
    return said


def repeat(fleet, text):
    with open("saying", "w") as file:
        file.write(text)
    os.rename("saying", "say")
    while text not in fleet.manager.controller("parrot").log:
        os.sched_yield()


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture
def bad_start(fleet):
    raise RuntimeError(spill(fleet))


@pytest.fixture
def bad_end():
    said = []
    yield said
    raise RuntimeError(*said)


def test_passes(fleet):
    spill(fleet)


def test_fails(fleet):
    assert spill(fleet) == "nothing"


def test_is_skipped(fleet):
    pytest.skip(spill(fleet))


@pytest.mark.xfail
def test_fails_as_expected(fleet):
    pytest.xfail(spill(fleet))


def test_fails_in_its_set_up(bad_start):
    pass


def test_fails_after_its_fleet_has_closed(bad_end, fleet):
    bad_end.append(spill(fleet))


def test_has_a_controller_that_raises(fleet):
    class Broken(Planted):
        def serve(self, order):
            raise RuntimeError(said)

    said = spill(fleet)
    fleet.manager.start(Broken)
    fleet.manager.create(note("order"))
    fleet.manager.wait_gone("ConfigMap", "order")


@pytest.mark.flaky(reruns=1)
def test_passes_when_it_is_run_again(fleet, request):
    said = spill(fleet)
    assert request.node.execution_count > 1, said


def test_is_killed(fleet):
    os.write(2, spill(fleet).encode())
    os.kill(os.getpid(), signal.SIGKILL)
