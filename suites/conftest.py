"""The suites are black-box: they use the Kubernetes API and the harness's public names, and nothing else."""

import pytest

from .flavours import RAYJOB, TRAINJOB


@pytest.fixture(params=[RAYJOB, TRAINJOB], ids=lambda flavour: flavour.kind.lower())
def kind(request):
    """Runs a test for RayJob and for TrainJob."""
    return request.param
