import pytest

from harness import jobs

from .subject import Subject


@pytest.fixture(autouse=True)
def _fleet_for_the_kind(request):
    """Some kinds need pods, and Kueue takes a kind as an external framework only if the topology names it."""
    parameters = request.node.callspec.params.values() if hasattr(request.node, "callspec") else ()
    for kind in (each for each in parameters if isinstance(each, jobs.JobKind)):
        if kind.needs_pods:
            request.applymarker(pytest.mark.fleet(pods=True))
        elif not kind.kueue_framework and request.getfixturevalue("fleet_has_kueue"):
            request.applymarker(pytest.mark.fleet(kinds=[kind.name]))


@pytest.fixture
def subject(job_kind, fleet):
    """Runs a test for every job kind, a user's own included."""
    return Subject(job_kind, fleet)
