"""A controller that is a program."""

import re
import sys

import psutil
import pytest

from harness import ApiError, FleetError, InputError
from tests.inner import CASES
from tests.objects import config_map, judge, run_of, wait_copied
from tests.processes import until

TOPOLOGY = CASES / "core" / "copier_program.yaml"
program = pytest.mark.fleet(topology=TOPOLOGY)


def process_ids(cluster):
    return [int(each) for each in re.findall(r"started as (\d+)", cluster.controller("copier").log)]


def test_each_test_and_cluster_gets_a_process_with_its_own_link_config_and_webhook(fleets):
    with fleets(topology=TOPOLOGY) as fleet:
        for worker in fleet.workers:
            worker.create(config_map("a", **{"in": worker.name}))
            assert wait_copied(worker, "a", worker.name)["metadata"]["labels"] == {"stamped-on": worker.name}
            assert fleet.history.changes("ConfigMap", cluster=worker.name)[-1].writer == f"copier@{worker.name}"
            assert f"$HOME; hello {worker.name}" in worker.controller("copier").log
        assert "labels" not in fleet.manager.create(config_map("a"))["metadata"]
        started = [pid for worker in fleet.workers for pid in process_ids(worker)]

    assert len(set(started)) == 2
    assert not any(map(psutil.pid_exists, started))


@program
def test_a_killed_program_does_nothing_until_it_is_started_again(fleet):
    worker = fleet.workers[0]
    worker.create(config_map("a"))

    worker.controller("copier").kill()
    worker.patch("ConfigMap", "a", {"data": {"in": "later"}})
    with pytest.raises(ApiError, match="failed calling webhook"):
        worker.create(config_map("b"))
    worker.controller("copier").start()

    wait_copied(worker, "a", "later")
    first, second = process_ids(worker)
    assert (psutil.pid_exists(first), psutil.pid_exists(second)) == (False, True)


@program
def test_a_program_can_be_crashed_right_after_a_write(fleet):
    worker = fleet.workers[0]
    fleet.inject("crash", client="copier@worker1", occurrence=2)

    for name in "abc":
        worker.create(config_map(name))
    for name in "abc":
        worker.patch("ConfigMap", name, {"data": {"in": name}})

    assert [wait_copied(worker, name, name)["data"]["out"] for name in "abc"] == list("abc")
    assert len(process_ids(worker)) == 2


@pytest.mark.parametrize(
    ("orders", "report"),
    [
        ({"say": "last words", "exit": "3"}, r"(?s)copier@worker1 .*code 3.*last words.*Its whole log: .*\.log"),
        ({"say": "Observed a panic in reconciler: nil map", "in": "x"}, "(?s)reported trouble.*nil map"),
        ({"say": "WARNING: DATA RACE", "in": "x"}, "(?s)reported trouble.*DATA RACE"),
    ],
    ids=["exit", "recovered panic", "race"],
)
def test_trouble_in_a_program_fails_the_test_and_shows_its_log(fleets, orders, report):
    def provoke(fleet):
        fleet.workers[0].create(config_map("a", **orders))
        wait_copied(fleet.workers[0], "a", "x")
        judge(fleet)

    with fleets(topology=TOPOLOGY) as fleet, pytest.raises(FleetError, match=report):
        provoke(fleet)


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"command": [sys.executable, "-c", "exit('no licence')"]}, FleetError, "(?s)code 1.*no licence"),
        ({"command": ["./absent"]}, InputError, r"command\[0\]: cannot start .*absent"),
        ({"command": ["{{ kubconfig }}"]}, InputError, r"command\[0\]: 'kubconfig' is undefined; a template can use"),
        ({"command": ["true"], "ready": {"http": "http://example.com/"}}, InputError, "ready.http: must be on loop"),
    ],
    ids=["dies", "missing", "template", "probe"],
)
def test_a_program_that_cannot_start_says_why(fleets, fields, error, message):
    spec = {"name": "mine", "clusters": "manager", "ready": {"log": "never"}, **fields}

    with pytest.raises(error, match=message), fleets(topology="bare", reconcilers=[spec]):
        pass


def saying(code):
    script = f"import os, sys, time\n{code}\nprint('up', file=sys.stderr, flush=True)\ntime.sleep(600)"
    spec = {"name": "mine", "clusters": "manager", "command": [sys.executable, "-uc", script], "ready": {"log": "up"}}
    return {"topology": "bare", "workers": 1, "reconcilers": [spec]}


def test_a_program_gets_only_the_stated_environment(fleets, monkeypatch):
    monkeypatch.setenv("DEPLOY_KEY", "of the CI job")
    monkeypatch.setenv("TZ", "UTC")

    with fleets(**saying("print(*os.environ)")) as fleet:
        names = set(fleet.manager.controller("mine").log.splitlines()[0].split())

    given = {"PATH", "TZ", "HOME", "TMPDIR", "KUBECONFIG", "KUBE_FEATURE_WatchListClient"}
    # Python itself may add LC_CTYPE.
    assert names - {"LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE"} == given


def test_each_trouble_is_seen_in_all_of_the_output_and_over_restarts(fleets):
    code = """
while not os.path.exists(os.environ["HOME"] + "/go"):
    print("up")
    time.sleep(0.05)
if os.path.exists(mark := os.environ["HOME"] + "/ran"):
    print("fatal error: on the second start")
else:
    open(mark, "w")
    sys.stdout.buffer.write(b"\\xff" * 200 + b"\\nWARNING: DATA RACE\\n" + b"chatter\\n" * 10**5)
    print("Observed a panic in item 1\\nObserved a panic in item 2\\nup, with no end of line", end="")
    time.sleep(600)
"""
    with fleets(**saying(code)) as fleet:
        mine = fleet.manager.controller("mine")
        (mine._plan.folder / "go").touch()
        assert until(lambda: "no end of line" in mine.log)
        mine.restart()

    assert [each.text.splitlines()[1] for each in run_of(fleet).problems.standing()] == [
        "WARNING: DATA RACE",
        "Observed a panic in item 1",
        "fatal error: on the second start",
    ]
