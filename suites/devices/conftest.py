import pytest

from harness import InputError


@pytest.fixture
def _serves_claims(fleet):
    try:
        fleet.manager.resource("ResourceClaimTemplate", "resource.k8s.io/v1")
    except InputError:
        pytest.skip("needs dynamic resource allocation, which Kubernetes has from 1.34")
