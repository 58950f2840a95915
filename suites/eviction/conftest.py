import pytest

from ..support import kueue_object


@pytest.fixture
def priorities(fleet):
    fleet.apply(kueue_object("WorkloadPriorityClass", name, value=value) for name, value in (("low", 1), ("high", 9)))
