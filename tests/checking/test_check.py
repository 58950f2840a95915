"""`mkharness check`, on the examples. Those on Kueue need --kueue, and for the Helm example its chart."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from harness.checking.report import Finding, Report, Tried
from tests.checking.breaks import BREAKS, GPU, HUB, Break, copy_of_examples
from tests.inner import environment


def check(folder, topology, *options):
    command = [sys.executable, "-c", "from harness.cli import main; main()", "check", topology, "--json=report.json"]
    done = subprocess.run([*command, *options], cwd=folder, env=environment(), capture_output=True, text=True)
    report = json.loads((folder / "report.json").read_text()) if (folder / "report.json").exists() else None
    return done.returncode, report, done.stdout + done.stderr


def ran(report):
    return {(each["queue"], each["cluster"], each["job"]) for each in report["jobs"] if each["result"] == "ran"}


@pytest.fixture
def examples(tmp_path):
    return copy_of_examples(tmp_path)


@pytest.fixture
def for_the_reference(examples):
    """With no Configuration, which the reference would refuse, and only the kinds that the workers' role allows."""
    path = examples / "gitops/base/common/kustomization.yaml"
    path.write_text(path.read_text().partition("configMapGenerator")[0])
    with (examples / "gitops/topology.yaml").open("a") as topology:
        topology.write("kinds: [Job, JobSet, TrainJob, RayJob]\n")
    role = examples / "gitops/base/worker/access.yaml"
    role.write_text(role.read_text().replace("resources: [rayjobs]", "resources: [rayjobs, rayclusters]"))
    return examples


def assert_sound(code, report, output):
    assert (code, report["findings"]) == (0, []), output
    routes = [("vision/main", "gpu"), ("vision/main", "cpu"), ("search/main", "cpu")]
    assert ran(report) >= {(*route, kind) for route in routes for kind in ("Job", "JobSet", "RayJob")}
    assert ran(report) >= {("vision/main", "gpu", "TrainJob on torch-gpu"), ("search/main", "cpu", "Job reindex")}
    assert ("vision/main", "cpu", "TrainJob on torch-gpu") not in ran(report)


def test_workers_that_differ_on_purpose_give_no_finding(for_the_reference, tmp_path):
    # The search team is offered a worker on which it has no namespace, and no quota either.
    Break(f"{HUB}/queues.yaml", "cpu-worker", "any-worker", *[""] * 4).make(for_the_reference)

    code, report, output = check(tmp_path, "examples/gitops/topology.yaml", "--junitxml=report.xml")

    assert_sound(code, report, output)
    assert "search/main on gpu, which has no such LocalQueue" in report["not_tried"]
    assert "no evidence about Kueue" in output
    assert ElementTree.parse(tmp_path / "report.xml").find("testsuite").get("failures") == "0"
    assert not (tmp_path / "fleet-artifacts").exists()


@pytest.mark.parametrize(
    "names",
    [
        ("a namespace", "a flavor", "a selector"),
        ("a runtime that fits no worker",),
        ("a runtime that fits no queue",),
        ("a runtime", "a priority class"),
        ("a queue that is not dispatched", "quota that no worker has"),
        ("a kind that the role lacks", "a worker's name"),
    ],
)
def test_each_of_several_breaks_is_named_on_the_reference(for_the_reference, tmp_path, names):
    for name in names:
        BREAKS[name].make(for_the_reference)

    code, report, output = check(tmp_path, "examples/gitops/topology.yaml")

    assert code == 1, output
    assert [name for name in names if not BREAKS[name].is_among(report["findings"])] == [], output
    page = tmp_path / output.rpartition("Timeline: ")[2].strip()
    assert page == tmp_path / report["evidence"] / "timeline.html"
    assert report["findings"][0]["object"] in page.read_text()


def test_what_cannot_boot_is_a_finding_and_what_cannot_be_read_is_bad_input(for_the_reference, tmp_path):
    topology = "examples/gitops/topology.yaml"
    shared = Break(
        f"{HUB}/workers.yaml",
        "cpu-kubeconfig",
        "gpu-kubeconfig",
        "hub",
        "MultiKueueCluster",
        "both are one",
        "workers.yaml",
    )
    shared.make(for_the_reference)
    code, report, output = check(tmp_path, topology)
    assert (code, shared.is_among(report["findings"])) == (1, True), output
    assert "nothing else was checked" in output

    (for_the_reference / GPU / "queues.yaml").unlink()
    code, report, output = check(tmp_path, topology)
    assert (code, report) == (2, None)
    assert "overlays/gpu" in output


@pytest.mark.parametrize(
    ("dispatcher", "findings"), [("incremental", []), ("example.com/absent", ["multiKueue.dispatcherName"])]
)
def test_each_worker_is_tried_under_any_dispatcher_but_one_must_answer(tmp_path, dispatcher, findings):
    (tmp_path / "topology.yaml").write_text(f"kinds: [Job]\nincremental_step: 1\ndispatcher: {dispatcher}")

    _, report, output = check(tmp_path, "topology.yaml")

    assert [each["object"] for each in report["findings"]] == findings, output
    assert ran(report) >= {("default/user-queue", worker, "Job") for worker in ("worker1", "worker2")}


def test_a_configuration_of_kueues_is_not_checked_on_the_reference(examples, tmp_path):
    code, _, output = check(tmp_path, "examples/gitops/topology.yaml")

    assert code == 2
    assert "which the reference would ignore; pass --kueue" in output


def test_users_text_stays_text_in_the_junit_report():
    text = '<b>&"\x00\x1b]]>'
    report = Report("t.yaml", findings=[Finding("hub", text, text, text)], jobs=[Tried("a/b", "hub", text, "blocked")])

    suite = ElementTree.fromstring(report.as_junit()).find("testsuite")

    assert suite.find("*/failure").get("message") == '<b>&"\ufffd\ufffd]]>'
    assert [suite.get(each) for each in ("tests", "failures", "skipped")] == ["2", "1", "1"]


@pytest.mark.parametrize("example", ["gitops", "helm"])
def test_the_examples_pass_on_kueue(release, examples, tmp_path, example):
    assert_sound(*check(tmp_path, f"examples/{example}/topology.yaml", f"--kueue={release}"))


@pytest.mark.parametrize("name", BREAKS)
def test_each_break_is_named_on_kueue(release, examples, tmp_path, name):
    (broken := BREAKS[name]).make(examples)

    code, report, output = check(tmp_path, f"examples/{broken.example}/topology.yaml", f"--kueue={release}")

    print(output)
    assert code == 1
    assert broken.is_among(report["findings"])
