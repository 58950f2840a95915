"""Getting from a binary and manifests to a Kueue that can start. Those that need the real one skip without it."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from harness import FleetError, InputError, jobs
from harness.errors import UnavailableError
from harness.lifecycle.resolving import Resolver
from harness.paths import clusters_folder
from harness.plugin.options import settings_of
from harness.settings import Settings
from harness.topology.topology import Topology
from tests.objects import config_map_of, saved, thing

CRDS = clusters_folder() / "crds"


@pytest.fixture
def webhooks(tmp_path):
    configurations = [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": f"{type.title()}WebhookConfiguration",
            "metadata": {"name": f"kueue-{type}-webhook-configuration"},
        }
        for type in ("mutating", "validating")
    ]
    (path := tmp_path / "webhooks.yaml").write_text(yaml.safe_dump_all(configurations))
    return path


@pytest.fixture
def real(request):
    settings = settings_of(request.config)
    if not settings.kueue and not settings.kueue_binary:
        pytest.skip("needs --kueue VERSION")
    return settings


def resolve(settings, **topology):
    return Resolver(settings, []).resolve(Topology(**topology))


def with_binary(binary, *manifests):
    return Settings(artifacts=Path(), kueue_binary=Path(binary), manifests=manifests)


def test_what_the_manifests_lack_is_named(webhooks):
    for manifests, message in (
        ([], "--fleet-manifests: there is no CRD workloads.kueue.x-k8s.io"),
        ([CRDS], "there is no kueue-mutating-webhook-configuration; add Kueue's whole install manifest"),
        ([CRDS / "kueue.yaml", webhooks], r"there is no CRD \S+.*, which \w+ needs; add its operator's CRDs"),
    ):
        with pytest.raises(InputError, match=message):
            resolve(with_binary(sys.executable, *manifests))


def test_a_wrong_binary_is_named(webhooks):
    with pytest.raises(InputError, match=f"{sys.executable}: is not the Kueue manager"):
        resolve(with_binary(sys.executable, CRDS, webhooks))
    with pytest.raises(InputError, match=r"webhooks.yaml: cannot be run"):
        resolve(with_binary(webhooks, CRDS, webhooks))


@pytest.mark.parametrize(
    ("text", "named"),
    [("multiKueue: {orign: x}", "multiKueue.orign"), ("featureGates: {NoSuchGate: true}", "NoSuchGate")],
)
def test_kueue_names_a_field_that_it_does_not_know(real, tmp_path, text, named):
    (path := tmp_path / "config.yaml").write_text(text)

    with pytest.raises(InputError, match=f"(?s)config.yaml: .* refuses it: .*{named}"):
        resolve(replace(real, kueue_config=path))


@pytest.mark.fleet(kueue_config={"multiKueue": {"origin": "mine"}})
def test_kueue_runs_with_the_users_configuration(real, fleet):
    job = fleet.submit(jobs.rayjob("train"))

    assert job.on(job.wait_running())["metadata"]["labels"]["kueue.x-k8s.io/multikueue-origin"] == "mine"
    assert fleet.system == f"Kueue {fleet.kueue_version}"


def test_kueue_asks_for_no_streamed_list_that_would_be_refused(real, fleet):
    answers = {each.code for each in fleet.history.requests(client="kueue@manager", verb="watch")}

    assert 200 in answers
    assert 422 not in answers


def test_kueue_runs_as_its_own_account_and_serves_its_metrics(real, fleet):
    worker = fleet.submit(jobs.job("train")).wait_running()

    def admitted(cluster):
        return [each.value for each in cluster.controller().metrics() if each.name == "kueue_admitted_workloads_total"]

    fleet.eventually(lambda: admitted(worker) == admitted(fleet.manager) == [1])
    own = fleet.history.requests(client=f"kueue@{worker.name}", cluster=worker)
    assert {each.user for each in own} == {"system:serviceaccount:kueue-system:kueue-controller-manager"}


def test_a_config_map_alone_moves_kueue_to_its_namespace_and_opts_the_jobs_in(real, fleets, tmp_path):
    config = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta1",
        "kind": "Configuration",
        "integrations": {"frameworks": ["batch/job"], "labelKeysToCopy": ["cost-centre"]},
        "managedJobsNamespaceSelector": {"matchLabels": {"queued": "yes"}},
    }
    path = saved(tmp_path / "config.json", config_map_of(config, "prod-kueue-manager-config", "batch"))

    with fleets(manager={"apply": path}, workers=1) as fleet:
        manifest = jobs.job("train")
        manifest["metadata"]["labels"] = {"cost-centre": "7"}
        job = fleet.submit(manifest)

        job.wait_running()
        assert job.workload["metadata"]["labels"]["cost-centre"] == "7"
        assert fleet.manager.get("Secret", "worker1", "batch")
        assert "system:serviceaccount:batch:kueue-controller-manager" in {
            each.user for each in fleet.history.requests()
        }
        with pytest.raises(UnavailableError, match=r"integrations.frameworks lacks ray.io/rayjob"):
            fleet.submit(jobs.rayjob("other"))
        with pytest.raises(InputError, match=r"runs Kueue .* already"):
            fleet.manager.controller().upgrade()


def test_a_kueue_that_may_not_read_its_certificate_says_so(real, fleets, tmp_path):
    role = thing("Role", "kueue-manager-secrets-role", "rbac.authorization.k8s.io/v1", "kueue-system", rules=[])

    with (
        pytest.raises(FleetError, match=r"kueue@worker1, as .* may not .* secrets on worker1"),
        fleets(workers=[{"apply": saved(tmp_path / "role.json", role)}]),
    ):
        pass


def test_metrics_and_upgrades_are_for_kueue_alone(fleet):
    for call in ("metrics", "upgrade"):
        with pytest.raises(InputError, match="only kueue"):
            getattr(fleet.manager.controller("operators"), call)()
        if not fleet.kueue_version:
            with pytest.raises(UnavailableError, match="pass --kueue VERSION"):
                getattr(fleet.manager.controller(), call)()
