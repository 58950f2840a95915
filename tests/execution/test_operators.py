"""`--operator`: what it is given, and the real programs where the run has them."""

import json
import sys

import psutil
import pytest

from harness import ApiError, InputError, jobs
from harness.bundles.stored_options import lacking
from harness.execution.operators.projects import PROJECTS
from harness.jobs.crds import _compact_crd
from harness.lifecycle.resolving import Resolver
from harness.plugin.options import settings_of
from harness.settings import OPTIONS, Settings
from harness.topology.topology import Topology
from tests.inner import run_pytest
from tests.objects import run_of, saved, thing

[OPTION] = [each for each in OPTIONS if each.flag == "--operator"]
FIRST_WEBHOOKS = {"kuberay": "vrayjob.kb.io", "trainer": "v.trainjob.trainer.kubeflow.org", "jobset": "mjobset.kb.io"}


def crds(name):
    return [_compact_crd(each) for each in (*PROJECTS[name].runs, *PROJECTS[name].needs)]


def webhooks(name):
    """Under the names that each project's unrendered file has."""
    return [
        thing(
            f"{type}WebhookConfiguration",
            f"{type.lower()}-webhook-configuration",
            "admissionregistration.k8s.io/v1",
            webhooks=[{"name": FIRST_WEBHOOKS[name]}],
        )
        for type in ("Mutating", "Validating")
    ]


def resolve(tmp_path, names, objects, **topology):
    """Nothing is started, so any program will do."""
    manifests = (saved(tmp_path / "install.json", *objects),) if objects else ()
    settings = Settings(operator=tuple(f"{each}={sys.executable}" for each in names), manifests=manifests)
    return Resolver(settings, []).resolve(Topology(**topology))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kuberay", "write NAME=VERSION or NAME=PATH, for kuberay, trainer, jobset"),
        ("ray=v1.6.2", "write NAME=VERSION or NAME=PATH"),
        ("kuberay=1.6", "'1.6' is neither a version, such as v1.6.2, nor a file"),
    ],
)
def test_a_value_that_cannot_be_read_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=f"--operator: .*{message}"):
        OPTION.parse([text], "--operator", tmp_path)


def test_every_project_can_be_named_and_a_path_starts_from_where_it_was_written(tmp_path):
    (tmp_path / "manager").touch()

    parsed = OPTION.parse([f"{name}=manager" for name in PROJECTS], "--operator", tmp_path)

    assert parsed == tuple(f"{name}={tmp_path}/manager" for name in PROJECTS)
    with pytest.raises(InputError, match="manager is not an executable file; give the program of KubeRay"):
        Resolver(Settings(operator=parsed), [])
    with pytest.raises(InputError, match=r"jobset is given as .* and as v0\.12\.0; give only one"):
        Resolver(Settings(operator=(*parsed, "jobset=v0.12.0")), [])


@pytest.mark.parametrize(
    ("name", "objects", "message"),
    [
        ("kuberay", [], "there is no CRD rayjobs.ray.io, rayclusters.ray.io, rayservices.ray.io; give its manifests"),
        ("kuberay", crds("kuberay")[:2], "there is no CRD rayservices.ray.io"),
        ("trainer", [*crds("trainer")[:3], *webhooks("trainer")], "there is no CRD jobsets.jobset.x-k8s.io"),
        ("jobset", crds("jobset"), "there is no MutatingWebhookConfiguration of JobSet; give its manifests"),
    ],
)
def test_a_path_needs_its_manifests(tmp_path, name, objects, message):
    with pytest.raises(InputError, match=f"--operator {name}: {message}"):
        resolve(tmp_path, [name], objects)


def test_each_operator_gets_its_own_webhooks_though_they_are_named_alike(tmp_path):
    spec = resolve(tmp_path, PROJECTS, [each for name in PROJECTS for each in (*crds(name), *webhooks(name))])

    for name, found in spec.manager.install.operator_webhooks.items():
        assert [each["webhooks"] for each in found] == [[{"name": FIRST_WEBHOOKS[name]}]] * 2
    assert spec.execution.operator_names == ["operators", "kube-controller-manager", *PROJECTS]


def test_the_webhooks_of_an_operator_that_is_not_run_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"no program here would answer it; .*--operator"):
        resolve(tmp_path, ["kuberay"], [*crds("kuberay"), *webhooks("jobset")])


def test_an_operator_that_would_not_run_or_would_share_a_name_is_refused(tmp_path):
    unused = resolve(tmp_path, ["kuberay"], crds("kuberay"), operators=False)

    assert "has `operators: false`, so no operator would run" in str(unused.unread_options())
    assert unused.execution.label() == "No operator and no pod ran."
    with pytest.raises(InputError, match="the name 'kuberay' is taken"):
        resolve(tmp_path, ["kuberay"], crds("kuberay"), reconcilers=[{"name": "kuberay", "command": ["true"]}])


def test_a_replay_needs_each_operator_that_the_record_had():
    recorded = ["--operator=kuberay=v1.6.2", "--operator=jobset=v0.12.0"]

    assert lacking(recorded, ["--operator", "kuberay=bin/manager"]) == recorded[1:]


def test_the_reports_say_that_pods_ran(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(fleet): assert not fleet.manager.list('Node')\n")
    (tmp_path / "small.yaml").write_text("workers: 1\n")
    told = "Real: Kubernetes' scheduler and workload controllers. Simulated: the kubelet, all operators."

    run = run_pytest(tmp_path, "--fleet-pods", "--fleet-topology=small.yaml", "--fleet-results=results.json")

    [manifest] = [json.loads(each.read_text()) for each in tmp_path.glob("fleet-artifacts/*/bundle.json")]
    [result] = json.loads((tmp_path / "results.json").read_text())["tests"].values()
    assert told in run.output.partition("what was tested")[2]
    assert told == run.cases["test_it"].properties["fleet_operators"] == result["operators"]
    assert (manifest["versions"]["operators"], "--fleet-pods" in manifest["options"]) == (told, True)


@pytest.fixture
def real(request):
    if not (names := [each.partition("=")[0] for each in settings_of(request.config).operator]):
        pytest.skip("needs --operator")
    return names


def test_the_real_operators_run_on_every_cluster_and_listen_only_on_loopback(real, fleet):
    members = run_of(fleet).controllers.members
    processes = [psutil.Process(members[name, each.name]._process.pid) for name in real for each in fleet.clusters]

    listening = [each.laddr for process in processes for each in process.net_connections() if each.status == "LISTEN"]

    assert {each.ip for each in listening} == {"127.0.0.1"}
    assert fleet.operators.keys() == set(real)


@pytest.mark.parametrize(
    ("name", "manifest", "message"),
    [
        ("jobset", jobs.jobset("a" * 60), "vjobset.kb.io"),
        ("trainer", jobs.trainjob("train", runtime="missing"), "not found"),
    ],
)
def test_their_webhooks_are_in_force(real, fleet, name, manifest, message):
    if name not in real:
        pytest.skip(f"needs --operator {name}")

    with pytest.raises(ApiError, match=message):
        fleet.workers[0].create(manifest)
