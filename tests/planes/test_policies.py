"""Mutating admission policies are in force on the clusters that are given one, and served on no other."""

import pytest

from harness import InputError, jobs
from harness.planes.arguments import feature_flags
from harness.planes.policies import as_served
from tests.objects import saved, thing

ADMISSION = "admissionregistration.k8s.io"


def labelling(expression='Object{metadata: Object.metadata{labels: {"seen": "yes"}}}'):
    """Of ConfigMaps, and of a custom kind, whose schema the apiserver learns only later."""
    rules = [
        {"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [plural]}
        for group, plural in (("", "configmaps"), ("ray.io", "rayjobs"))
    ]
    spec = {
        "matchConstraints": {"resourceRules": rules},
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}],
        "reinvocationPolicy": "Never",
    }
    return [
        thing("MutatingAdmissionPolicy", "seen", f"{ADMISSION}/v1", spec=spec),
        thing("MutatingAdmissionPolicyBinding", "seen", f"{ADMISSION}/v1alpha1", spec={"policyName": "seen"}),
    ]


def test_a_policy_is_in_force_from_the_start_on_its_own_cluster_alone(fleets, tmp_path):
    with fleets(topology="bare", workers=1, manager={"apply": saved(tmp_path / "policy.json", *labelling())}) as fleet:
        for obj in (jobs.rayjob("train"), thing("ConfigMap", "notes")):
            assert [each.create(obj)["metadata"].get("labels") for each in fleet.clusters] == [{"seen": "yes"}, None]
        with pytest.raises(InputError, match="MutatingAdmissionPolicy"):
            fleet.workers[0].list("MutatingAdmissionPolicy")


def test_a_policy_that_the_apiserver_refuses_is_named_with_its_file(fleets, tmp_path):
    crds = [saved(tmp_path / "policy.json", *labelling("Object{"))]

    with (
        pytest.raises(InputError, match=r"policy\.json: MutatingAdmissionPolicy .*seen on manager: .*expression"),
        fleets(topology="bare", workers=1, crds=crds),
    ):
        pass


@pytest.mark.parametrize(("kubernetes", "version"), [("1.32.3", "v1alpha1"), ("1.34.3", "v1beta1"), ("1.36.0", "v1")])
def test_each_kubernetes_gets_the_version_that_it_has(kubernetes, version):
    plain, gated = (" ".join(feature_flags(kubernetes, mutating_policies=each)) for each in (False, True))

    assert {as_served(each, kubernetes)["apiVersion"] for each in labelling()} == {f"{ADMISSION}/{version}"}
    assert ADMISSION not in plain
    added = f",MutatingAdmissionPolicy=true --runtime-config={ADMISSION}/{version}=true"
    assert gated == (plain if version == "v1" else plain + added)
