"""The suites are black-box: they use the Kubernetes API and the harness's public names, and nothing else."""

import gc
from contextlib import nullcontext

import pytest

from .flavours import RAYJOB, TRAINJOB


def pytest_configure(config):
    config.addinivalue_line("markers", "starts_first: it waits so long that the run would otherwise end on it alone")
    config.addinivalue_line("markers", "slow: it takes 10 s or more, at least on Kueue; see -m 'not slow'")
    config.addinivalue_line("markers", "needs_kueue(feature): it skips on the reference, which lacks that feature")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("starts_first"))


def pytest_collection_finish():
    # What has been loaded by now stays to the end, and a test's objects to its end. With Python's defaults, searching
    # them for garbage takes a tenth of the run.
    gc.freeze()
    gc.set_threshold(50_000, 5, 5)


@pytest.fixture(autouse=True)
def _skip_what_the_reference_lacks(request):
    if (marker := request.node.get_closest_marker("needs_kueue")) and not request.getfixturevalue("fleet_has_kueue"):
        pytest.skip(f"the reference has no {marker.args[0]}")


@pytest.fixture(params=[RAYJOB, TRAINJOB], ids=lambda flavour: flavour.kind.lower())
def kind(request):
    """Runs a test for RayJob and for TrainJob."""
    return request.param


@pytest.fixture
def known_bug(request, fleet):
    """From the call on, an assertion must fail on the named releases. Whatever fails before it is a real failure."""

    def from_here_on(description, *, releases):
        if fleet.kueue_version in releases:
            reason = f"Kueue {fleet.kueue_version}: {description}"
            request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))

    return from_here_on


@pytest.fixture
def bug_that_breaks(fleet, known_bug):
    """A block for a `known_bug` that also breaks an invariant. On any other release that finding fails the test."""

    def block(invariant, finding, description, *, releases):
        known_bug(description, releases=releases)
        if fleet.kueue_version not in releases:
            return nullcontext()
        return fleet.expect_problem(match=f"invariant {invariant} is broken: .*{finding}", timeout=5)

    return block
