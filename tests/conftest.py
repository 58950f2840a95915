from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harness import Fleet
from harness.fleet.rig import Rig
from harness.plugin.fixtures import lab_of
from harness.plugin.resolution import resolver
from harness.verdict import Problems

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def fleets(request, tmp_path):
    """Makes fleets one after another, as successive tests get them. A verdict is given only by `judge`."""
    lab, resolving = lab_of(request.config), resolver(request.config)

    @contextmanager
    def make(**overrides):
        resolved = resolving._resolve(overrides, [Path(__file__).parent], "the test")
        rig = Rig(lab, resolved.topology, resolved.systems, Problems(), test=request.node.nodeid, evidence=tmp_path)
        try:
            fleet = Fleet(rig, resolving.kinds, 0)
            fleet._start()
            yield fleet
        finally:
            rig.close()

    return make
