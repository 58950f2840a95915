"""What a user gives the fleet is put in force as written, or refused."""

import json
import sys

import pytest

from harness import ApiError, Denied, InputError, Webhook, jobs
from harness.controllers.installs import read_install
from harness.lifecycle.resolving import Resolver
from harness.settings import Settings
from harness.topology.topology import Topology, load_topology
from tests.inner import CASES
from tests.objects import Copier, saved, thing, wait_copied

ADMISSION = "admissionregistration.k8s.io/v1"
bare = pytest.mark.fleet("bare", workers=1)


def resolve(*manifests, **topology):
    return Resolver(Settings(manifests=manifests), []).resolve(Topology(**topology)).systems


RULE = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
NEEDS_OWNER = {
    "matchConstraints": {"resourceRules": [RULE]},
    "validations": [{"expression": "has(object.data) && 'owner' in object.data", "message": "name an owner"}],
}
POLICY = thing("ValidatingAdmissionPolicy", "owned", ADMISSION, spec=NEEDS_OWNER)
BINDING = thing(
    "ValidatingAdmissionPolicyBinding", "owned", ADMISSION, spec={"policyName": "owned", "validationActions": ["Deny"]}
)
WEBHOOKS = [thing(f"{type}WebhookConfiguration", "acme", ADMISSION) for type in ("Mutating", "Validating")]


def test_webhook_configurations_of_one_name_and_two_kinds_are_both_kept(tmp_path):
    install = read_install([saved(tmp_path / "hooks.json", *WEBHOOKS)])

    assert list(install.webhook_configurations.values()) == WEBHOOKS


def test_admission_that_cannot_be_put_in_force_is_refused(tmp_path):
    with_parameters = POLICY | {"spec": NEEDS_OWNER | {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}}}
    for objects, message in (
        (WEBHOOKS, "MutatingWebhookConfiguration acme: is not Kueue's"),
        ([thing("MutatingAdmissionPolicy", "clear", f"{ADMISSION}beta9")], "Policy clear: cannot be put in force"),
        ([with_parameters, thing("ConfigMap", "limits")], "ConfigMap default/limits: is not created from here"),
    ):
        with pytest.raises(InputError, match=f"install.json: .*{message}"):
            resolve(saved(tmp_path / "install.json", *objects))


def test_a_reconcilers_webhooks_may_be_among_the_manifests(tmp_path):
    def serving(path):
        return [{"name": "acme", "command": [sys.executable], "webhooks": path}]

    kueues = thing("MutatingWebhookConfiguration", "kueue-mutating-webhook-configuration", ADMISSION)
    path = saved(tmp_path / "install.json", *WEBHOOKS, POLICY, kueues, thing("Service", "acme"))

    system = resolve(path, reconcilers=serving(path))["manager"]
    assert system.passed_over == {"Service": 1, "MutatingWebhookConfiguration of Kueue": 1}
    with pytest.raises(InputError, match="ValidatingAdmissionPolicy owned: would not be in force"):
        resolve(reconcilers=serving(path))
    with pytest.raises(InputError, match="acme: webhooks: holds no webhook configuration"):
        resolve(reconcilers=serving(saved(tmp_path / "service.json", thing("Service", "acme"))))


def test_an_admission_policy_among_the_manifests_is_in_force_from_the_start(fleets, tmp_path):
    with fleets(topology="bare", workers=1, crds=[saved(tmp_path / "policy.json", POLICY, BINDING)]) as fleet:
        for cluster in fleet.clusters:
            with pytest.raises(ApiError, match="name an owner"):
                cluster.create(thing("ConfigMap", "stray"))
            cluster.create(thing("ConfigMap", "kept", data={"owner": "me"}))


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"feature_gates": {"A": True}}, "feature_gates"),
        ({"gc_interval": 0}, "gc_interval"),
        ({"workers": ["a", {"quota": {"cpu": 1}}]}, r"workers\[1\].quota"),
        ({"manager": {"kueue_binary": sys.executable}}, "manager.kueue_binary"),
    ],
)
def test_a_setting_for_kueue_is_refused_with_no_system(tmp_path, fields, named):
    def load(reference, **overrides):
        return load_topology(reference, overrides, folders=[tmp_path], source="the marker")

    with pytest.raises(InputError, match=f"the marker: {named}: is for Kueue"):
        load("bare", **fields)
    with pytest.raises(InputError, match=f"none.json: {named}: is for Kueue"):
        load(saved(tmp_path / "none.json", {"system": "none", **fields}))
    assert load(saved(tmp_path / "full.json", fields), system="none").system == "none"


@bare
def test_a_misspelt_field_is_refused_in_every_write(fleet):
    [reconciler] = fleet.manager.start(Copier).reconcilers
    stored = fleet.manager.create(jobs.job("train"))
    wrong = stored | {"spec": stored["spec"] | {"paralelism": 2}}

    for client in (fleet.manager, reconciler.client):
        for write, arguments in (
            (client.create, [jobs.job("other", spec={"paralelism": 2})]),
            (client.apply, [jobs.job("other", spec={"paralelism": 2})]),
            (client.update, [wrong]),
            (client.update_status, [wrong]),
            (client.patch, ["Job", "train", {"spec": {"paralelism": 2}}]),
            (fleet.submit, [jobs.rayjob("other") | {"paralelism": 2}]),
            (fleet.apply, [thing("ConfigMap", "other", paralelism=2)]),
        ):
            with pytest.raises(ApiError, match="paralelism"):
                write(*arguments)


@pytest.mark.fleet(workers=1)
@pytest.mark.parametrize("build", [jobs.job, jobs.rayjob, jobs.trainjob, jobs.jobset])
def test_a_job_exported_from_any_cluster_runs_again(fleet, build):
    first = fleet.submit(build("first"))
    first.wait_running()

    for cluster in fleet.clusters:
        exported = first.on(cluster)
        exported["metadata"]["name"] = f"from-{cluster.name}"
        exported["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "Secret", "name": "gone", "uid": "1"}]
        again = fleet.submit({"apiVersion": "v1", "kind": "List", "items": [exported]})

        assert again.wait_running() is fleet.workers[0]
        assert "ownerReferences" not in again.on(fleet.manager)["metadata"]
        as_created = fleet.history.changes(exported["kind"], again.name, cluster="manager")[0].object
        assert "kueue.x-k8s.io/workload" in json.dumps(exported)
        assert "kueue.x-k8s.io/workload" not in json.dumps(as_created)


class Stamper(Copier):
    """Reads its settings as it starts, and has a webhook for their kind."""

    def __init__(self, client):
        super().__init__(client)
        self.stamp = client.get("ConfigMap", "settings")["data"]["stamp"]
        self.operations = []

    def webhooks(self):
        return [Webhook(kind, self.admit, mutating=True) for kind in ("ConfigMap", "LimitRange")]

    def admit(self, admission):
        self.operations.append(admission.operation)
        if "forbidden" in admission.object.get("data", {}):
            raise Denied("that is forbidden")
        admission.object["metadata"]["labels"] = {"stamp": self.stamp}
        for limit in admission.object.get("spec", {}).get("limits", []):
            limit["type"] = "Container"


def test_objects_are_there_when_a_reconciler_starts_and_still_pass_its_webhooks(fleets, tmp_path):
    settings = thing("ConfigMap", "settings", data={"stamp": "seen"})
    settings["metadata"]["finalizers"] = ["example.com/kept"]
    incomplete = thing("LimitRange", "limits", spec={"limits": [{"type": "to be set"}]})
    path = saved(tmp_path / "objects.json", settings, incomplete, thing("Secret", "settings"))
    topology = {"workers": 1, "objects": [path], "reconcilers": [Stamper]}

    with fleets(**topology) as fleet:
        for cluster in fleet.clusters:
            assert cluster.get("ConfigMap", "settings")["metadata"]["labels"] == {"stamp": "seen"}
            assert cluster.get("LimitRange", "limits")["spec"]["limits"][0]["type"] == "Container"
            assert cluster.controller("stamper").reconcilers[0].operations == ["CREATE", "CREATE"]
            assert [each.type for each in fleet.history.changes("Secret", "settings", cluster=cluster.name)] == [
                "ADDED"
            ]

    saved(path, settings, thing("ConfigMap", "bad", data={"forbidden": ""}))
    with pytest.raises(ApiError, match="that is forbidden"), fleets(**topology):
        pass


def test_objects_are_stored_before_a_program_asks_for_them_and_still_pass_its_webhook(fleets, tmp_path):
    path = saved(tmp_path / "objects.json", thing("ConfigMap", "early", data={"in": "x"}))

    with fleets(topology=CASES / "core" / "copier_program.yaml", workers=1, objects=[path]) as fleet:
        [worker] = fleet.workers
        assert wait_copied(worker, "early", "x")["metadata"]["labels"] == {"stamped-on": worker.name}
        stored = fleet.history.changes("ConfigMap", "early", cluster=worker.name)[0]
        assert stored.time < min(each.time for each in fleet.history.requests(client=f"copier@{worker.name}"))


def test_a_token_ends_with_its_fleet_though_its_account_was_deleted(fleets):
    def is_valid(cluster, token):
        review = cluster.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}})
        return review["status"].get("authenticated", False)

    with fleets(topology="bare", workers=1) as fleet:
        [worker] = fleet.workers
        worker.create(thing("ServiceAccount", "agent"))
        token = worker.call("POST", "/api/v1/namespaces/default/serviceaccounts/agent/token", {})["status"]["token"]
        assert is_valid(worker, token)
        worker.delete("ServiceAccount", "agent")

    with fleets(topology="bare", workers=1) as fleet:
        assert not any(is_valid(cluster, token) for cluster in fleet.clusters)
