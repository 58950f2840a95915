from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import pytest

from harness.lifecycle.opening import run_fleet
from harness.lifecycle.resolving import Resolver
from harness.plugin.fixtures import host_of
from harness.plugin.options import settings_of
from harness.verdict import Problems

from .both import Both

_OF_KUEUE = ("kueue", "kueue_binary", "kueue_image", "kueue_previous", "kueue_config", "kueue_feature_gates")


@pytest.fixture(scope="session")
def spec_with(pytestconfig):
    """Gives the spec of a fleet with no queues, and these of the run's settings changed."""
    settings = replace(settings_of(pytestconfig), **dict.fromkeys(_OF_KUEUE))

    @cache
    def resolve(**changed):
        resolver = Resolver(replace(settings, **changed), [pytestconfig.rootpath])
        return resolver.resolve(resolver.topology({"topology": "default", "system": "none", "workers": 1}, "the test"))

    return resolve


@pytest.fixture
def against(request, spec_with, tmp_path):
    """Opens a fleet of stand-ins, and one with pods and the real operators that are named."""
    given = {each.partition("=")[0]: each for each in settings_of(request.config).operator}
    with ExitStack() as stack:

        def open_one(spec, folder):
            folder.mkdir()
            options = {"name": request.node.nodeid, "seed": 0, "problems": Problems(), "evidence": lambda: folder}
            return stack.enter_context(run_fleet(host_of(request.config), spec, **options)).fleet

        def open_both(*operators, own_kinds=()):
            if missing := [name for name in operators if name not in given]:
                pytest.skip(f"needs {' '.join(f'--operator {name}=VERSION' for name in missing)}")
            ours = spec_with(operator=(), manifests=(), pods=False, kind=own_kinds)
            theirs = spec_with(operator=tuple(given[name] for name in operators), pods=True, kind=())
            return Both(open_one(ours, tmp_path / "stand-ins"), open_one(theirs, tmp_path / "real"), request.node.name)

        yield open_both
