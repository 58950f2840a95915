"""Getting from a binary and manifests to a Kueue that can start. Those that need the real one skip without it."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from harness import InputError, jobs
from harness.jobs.registry import built_in_kinds
from harness.lifecycle.resolving import Resolver
from harness.paths import clusters_folder
from harness.plugin.options import settings_of
from harness.settings import Settings
from harness.systems.kueue.configuration import configuration, confined
from harness.topology.topology import Topology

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
    if not settings.kueue_binary:
        pytest.skip("needs --kueue-binary")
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


def test_the_users_configuration_is_merged_but_cannot_open_a_port(tmp_path):
    (path := tmp_path / "config.yaml").write_text(
        "multiKueue: {origin: mine, gcInterval: 5s}\nfeatureGates: {A: true, B: true}\nmetrics: {bindAddress: ':8443'}"
    )
    settings = Settings(artifacts=tmp_path, kueue_config=path, kueue_feature_gates={"B": False})

    merged = configuration({"manageJobsWithoutQueueName": False}, built_in_kinds(), settings, Topology(gc_interval=1))
    config = confined(merged, webhook_port=1, health_port=2, certificates=tmp_path)

    assert config["manageJobsWithoutQueueName"] is False
    assert config["multiKueue"] == {"origin": "mine", "gcInterval": "1000ms"}
    assert config["featureGates"] == {"A": True, "B": False, "VisibilityOnDemand": False}
    assert (config["metrics"], config["webhook"]["host"]) == ({"bindAddress": "0"}, "127.0.0.1")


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
