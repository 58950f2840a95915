import pytest

from .shapes import JOB, JOBSET, RAYJOB, TRAINJOB


@pytest.fixture(params=[JOB, RAYJOB, TRAINJOB, JOBSET], ids=lambda shape: shape.kind.lower())
def shape(request):
    """Runs a test for each kind that has pods."""
    return request.param
