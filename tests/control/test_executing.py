"""`mkharness exec` and its control API. A boot is dear, so each test has many parts."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import urllib3
import yaml

from harness import jobs
from harness.kube.connection import Connection
from tests.control.client import Control
from tests.processes import MKHARNESS, alive, assert_nothing_left, until

MAPS = "/api/v1/namespaces/default/configmaps"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
NESTED = '{"step": "inject", "fault": ' + "[" * 40 + "]" * 40 + "}"
CUT = {"step": "inject", "name": "a", "fault": {"action": "cut"}}
REFUSED = [
    ("POST", "steps", "{", 400, "is not JSON"),
    ("POST", "steps", b"\xff\xfe", 400, "is not JSON"),
    ("POST", "steps", "[]", 400, "is not a JSON object"),
    ("POST", "steps", NESTED, 400, "deeper than the limit of 32"),
    ("POST", "steps", "[" * 60_000, 400, "is not JSON"),
    ("POST", "steps", " " * 2**22, 413, "limit of 64 KiB"),
    ("POST", "steps", [b" " * 40_000] * 2, 413, "limit of 64 KiB"),
    ("POST", "steps", {}, 400, "step: is missing; use one of inject,"),
    ("POST", "steps", {"step": ["inject"]}, 400, "there is no step ['inject']"),
    ("POST", "steps", {**CUT, "fault": {"acton": "cut"}}, 400, "fault.acton: is not a known field; did you mean"),
    ("POST", "steps", {**CUT, "fault": {"action": "cut", "cluster": "wroker1"}}, 400, "did you mean 'worker1'"),
    ("POST", "steps", {**CUT, "fault": {"action": "crash"}}, 400, "did not start mine@"),
    ("POST", "steps", {"step": "end-fault", "name": "a"}, 400, "there is no fault 'a'"),
    ("POST", "steps", {"step": "end-job", "kind": "Job", "name": "a"}, 400, "no Job 'a' on manager"),
    ("POST", "steps", {"step": "end-job", "kind": "Namespace", "name": "default"}, 400, "a Namespace is no job"),
    ("POST", "steps", {"step": "kill-controller", "cluster": "manager", "name": "a"}, 400, "no controller 'a'"),
    ("POST", "links", {"client": "../a"}, 400, "is no controller's name"),
    ("POST", "links", {"client": "kueue@manager"}, 400, "'kueue' is taken"),
    ("POST", "links", {"client": "a", "cluster": "b"}, 400, "there is no cluster 'b'"),
    ("POST", "rewind", {"failed": "no"}, 400, "failed: should be a valid boolean"),
    ("POST", "rewind?test=a", {}, 400, "takes no query"),
    ("GET", "rewind", None, 405, "takes POST"),
    ("GET", "history/requests?code=many", None, 400, "'many' is no number"),
    ("GET", "history/changes?knid=Job", None, 400, "there is no filter 'knid'"),
    ("GET", "history/changes?kind=Job&kind=Pod", None, 400, "names a filter twice"),
    ("GET", "../v2/fleet", None, 404, "this release serves GET /v1/fleet"),
]


class Api:
    """One cluster, through a kubeconfig that is read once, as a Go test would."""

    def __init__(self, text, context=None):
        config = yaml.safe_load(text)
        connection = Connection.from_kubeconfig(yaml.dump(config | ({"current-context": context} if context else {})))
        self._server = connection.server
        headers = {"Authorization": f"Bearer {connection.token}"}
        self._pool = urllib3.PoolManager(ca_cert_data=connection.ca_pem, headers=headers, retries=False, timeout=200)

    def __call__(self, method, path, body=None):
        response = self._pool.request(method, self._server + path, json=body)
        assert response.status < 300, response.data
        return response.json()

    def follow(self, path, revision):
        """The first event or refusal of a watch that is taken up again when it ends, as an informer's is."""

        def watch():
            url = f"{self._server}{path}?watch=true&resourceVersion={revision}"
            return self._pool.request("GET", url, preload_content=False)

        def first(response):
            while not (line := next(iter(response), b"")):
                response = watch()
            return json.loads(line)

        return ThreadPoolExecutor(1).submit(first, watch())


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}


def test_the_api_drives_a_fleet_and_a_finding_outlasts_a_rewind(start, tmp_path, subtests):
    (tmp_path / "pair.yaml").write_text("workers: [worker1]\n")
    control = Control(start, tmp_path, "pair.yaml", MINE="kept")
    config = Path(control.environment["KUBECONFIG"]).read_text()
    manager, worker = Api(config), Api(config, "worker1")
    mine = Api(control.call("links", {"client": "mine@manager", "cluster": "worker1"})["kubeconfig"])

    with subtests.test("the environment"):
        assert control.environment["MINE"] == "kept"
        assert yaml.safe_load(config)["current-context"] == "manager"
        assert control.call("fleet").items() >= {"version": 1, "workers": ["worker1"], "queue": "user-queue"}.items()
    for method, path, body, status, message in REFUSED:
        with subtests.test(message):
            answer = control.send(method, f"/v1/{path}", body)
            assert (answer[0], message in answer[1]["error"]) == (status, True), answer
    for raw in (b"\x00\x01 nonsense\r\n\r\n", b"GET /v1/fleet HTTP/1.1\r\nHost: " + b"a" * 20_000 + b"\r\n\r\n"):
        with subtests.test("not HTTP"), control.connect() as connection:
            connection.sendall(raw)
            assert b" 400 " in connection.recv(100)
    with subtests.test("a request that is never finished holds up no other"), control.connect() as connection:
        connection.sendall(b"POST /v1/steps HTTP/1.1\r\nHost: fleet\r\nContent-Length: 9\r\n\r\n{")
        assert control.call("verdict") == {"passed": True, "findings": [], "remarks": []}
    with subtests.test("a job, a restart and a hold"):
        drive_a_job(control, manager)

    worker("POST", MAPS, config_map("theirs"))
    revision = mine("PUT", f"{MAPS}/theirs", config_map("theirs") | {"data": {"a": ""}})["metadata"]["resourceVersion"]
    [finding] = control.call("verdict")["findings"]
    assert "foreign_objects_untouched is broken: mine@manager touched ConfigMap" in finding["message"]
    control.step("inject", name="idle", fault={"action": "answer", "client": "mine", "resource": "Secret"})
    assert control.send("POST", "/v1/steps", {"step": "wait-hit", "name": "idle", "timeout": 0})[0] == 504
    seen = mine.follow(MAPS, revision)
    first = control.call("rewind", {"test": "TestOne"})

    assert [(each["test"], each["type"]) for each in first["findings"]] == [
        ("TestOne", "invariant"),
        ("TestOne", "fault"),
    ]
    assert (Path(first["bundle"]) / "timeline.html").exists()
    assert seen.result()["type"] == "DELETED"
    assert (mine("GET", MAPS)["items"], manager("GET", JOBS)["items"]) == ([], [])
    assert [each["code"] for each in control.call("history/requests?client=mine&verb=list")["items"]] == [200]

    # A plane that has issued a token is replaced, and not rewound.
    accounts = "/api/v1/namespaces/default/serviceaccounts"
    worker("POST", accounts, {"metadata": {"name": "a"}})
    worker("POST", f"{accounts}/a/token", {"spec": {}})
    seen = mine.follow(MAPS, mine("GET", MAPS)["metadata"]["resourceVersion"])
    assert control.call("rewind", {}) == {"passed": True, "findings": [], "bundle": None}
    assert seen.result()["reason"] == "Expired"
    assert mine("GET", accounts)["items"] == []
    assert control.call("verdict")["findings"] == first["findings"]

    control.step("inject", name="last", fault={"action": "answer", "resource": "PodTemplate"})
    with closing(control.connect()) as waiting:
        body = b'{"step": "wait-hit", "name": "last", "timeout": 3600}'
        waiting.sendall(b"POST /v1/steps HTTP/1.1\r\nHost: fleet\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        history = tmp_path / "fleet-artifacts"
        assert until(lambda: any("3600" in each.read_text() for each in history.glob("*/history.jsonl")))
        control.process.child.send_signal(signal.SIGUSR1)
        assert control.process.finish() == 1

    output = control.process.output
    assert "TestOne: invariant foreign_objects_untouched" in output
    assert "test 3: the fault `answer resource=podtemplates` never fired" in output
    assert (output.count("Timeline: "), "Traceback" in output) == (2, False)
    index = Path(re.search("Failures, by cause: (.*)", output)[1])
    listed = re.findall(r'href="(.*?)">(.*?)<', index.read_text())
    assert [test for page, test in listed if (index.parent / page).exists()] == ["TestOne", "test 3"]
    assert_nothing_left(control.process.processes(), tmp_path)
    assert not control.socket.parent.exists()


def drive_a_job(control, manager):
    job = jobs.job("train")
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "user-queue"}
    control.step("kill-controller", cluster="worker1", name="operators")
    control.step("start-controller", cluster="worker1", name="operators")
    control.step("inject", name="copy", fault={"action": "hold", "verb": "create", "resource": "Job"})
    manager("POST", JOBS, job)
    assert control.step("wait-hit", name="copy")["held"] == 1
    assert control.step("release", name="copy")["held"] == 0
    control.step("end-fault", name="copy")
    control.step("end-job", kind="Job", name="train", result="fail")
    assert until(lambda: manager("GET", f"{JOBS}/train")["status"].get("failed"))
    [copy] = control.call("history/changes?kind=Job&cluster=worker1&type=ADDED")["items"]
    assert (copy["writer"], copy["object"]["metadata"]["name"]) == ("kueue@manager", "train")
    notes = [each["text"] for each in control.call("history/notes?topic=controller")["items"]]
    assert notes == ["operators@worker1 killed", "operators@worker1 restarted"]


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.yaml").write_text("workers: [worker1]\nsystem: none\noperators: false\n")
    return "small.yaml"


def test_it_acts_as_a_controller_and_leaves_nothing_when_killed(start, tmp_path, small):
    control = Control(start, tmp_path, small, "--as", "mine")
    Api(Path(control.environment["KUBECONFIG"]).read_text(), "worker1")("POST", MAPS, config_map("a"))
    [change] = control.call("history/changes?kind=ConfigMap&name=a")["items"]
    processes = control.process.processes()

    control.process.child.kill()

    assert change["writer"] == "mine@worker1"
    assert_nothing_left(processes, tmp_path)
    assert until(lambda: not control.socket.parent.exists(), 10)


def test_a_dead_control_plane_leaves_no_verdict_though_the_command_passes(start, tmp_path, small):
    control = Control(start, tmp_path, small)
    next(each for each in alive(control.process.processes()) if each.name() == "kube-apiserver").kill()

    [finding] = until(lambda: control.call("verdict")["findings"])
    control.process.child.send_signal(signal.SIGUSR1)

    assert finding["type"] == "infrastructure"
    assert control.process.finish() == 2
    assert_nothing_left(control.process.processes(), tmp_path)


def test_a_failed_command_gives_its_status_and_a_bundle(start, tmp_path, small):
    run = start(*MKHARNESS, "exec", small, "--", "sh", "-c", 'echo "$@"; exit 7', "sh", "--", "--help")

    assert run.finish() == 7
    assert "\n-- --help\nmkharness: sh exited with status 7\nTimeline: " in run.output
    assert len(list(tmp_path.glob("fleet-artifacts/exec-sh-*/timeline.html"))) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["bare", "true"], 2, "there is no command after `--`"),
        (["--as", "Mine", "--", "true"], 2, "--as: 'Mine' is no controller's name"),
        (["--", "no-such-program"], 127, "cannot run no-such-program: there is no such program"),
    ],
)
def test_what_is_wrong_is_named_before_anything_boots(start, tmp_path, arguments, status, message):
    run = start(*MKHARNESS, "exec", *arguments)

    assert (run.finish(), message in run.output) == (status, True), run.output
    assert list((tmp_path / "tmp").iterdir()) == []
