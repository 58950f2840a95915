"""The policy that a release has beside its manifests."""

import pytest
import yaml

from harness import InfrastructureError
from harness.downloads.nomination_policy import POLICY_FILE, POLICY_NAME, nomination_policy
from harness.errors import UnavailableError
from harness.lifecycle.resolving import Resolver
from harness.settings import Settings
from harness.topology.topology import Topology
from tests.downloads.mirror import publish
from tests.downloads.stand_ins import MANIFESTS, VERSION
from tests.objects import saved, thing

ADMISSION = "admissionregistration.k8s.io/v1"
POLICY = thing("MutatingAdmissionPolicy", POLICY_NAME, ADMISSION)
BINDING = thing("MutatingAdmissionPolicyBinding", "bound", ADMISSION, spec={"policyName": POLICY_NAME})


def release(tmp_path, *objects):
    text = yaml.dump_all(objects)
    publish(tmp_path / "mirror" / "files", MANIFESTS.replace("manifests.yaml", POLICY_FILE), text.encode())
    return text


def test_it_is_fetched_once_and_only_if_it_is_there_and_whole(mirror, tmp_path):
    with pytest.raises(InfrastructureError, match=POLICY_FILE):
        nomination_policy(VERSION)
    release(tmp_path, POLICY)
    with pytest.raises(InfrastructureError, match="it binds no policy"):
        nomination_policy(VERSION)

    text, before = release(tmp_path, POLICY, BINDING), mirror.asked_for(POLICY_FILE)

    assert [each.read_text() for _ in range(2) for each in nomination_policy(VERSION)] == [text, text]
    assert mirror.asked_for(POLICY_FILE) == before + 1
    assert [nomination_policy(each) for each in ("v0.17.8", "0.18.5", "v0.19.1")] == [[], [], []]


def test_without_a_release_it_must_be_among_the_manifests(tmp_path):
    def resolve(*manifests):
        return Resolver(Settings(manifests=manifests), []).resolve(Topology(nomination_policy=True))

    with pytest.raises(UnavailableError, match=f"add its {POLICY_FILE} to --fleet-manifests"):
        resolve()
    assert len(resolve(saved(tmp_path / "policy.json", POLICY, BINDING)).manager.install.policies) == 2
