"""The `fleet` fixture."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING

import pytest

from harness.errors import HarnessError, UnavailableError
from harness.paths import evidence_folder
from harness.plugin.extensions import EXTENSIONS, FLEET, HAD_FLEET, PROBLEMS, RIG, TRIAL, WHEN_READY
from harness.plugin.options import SETTINGS
from harness.plugin.verdict import reported_plainly

if TYPE_CHECKING:
    from harness.fleet.fleet import Fleet
    from harness.lifecycle.host import FleetHost

_HOST = pytest.StashKey["FleetHost"]()


@pytest.fixture
def fleet(request: pytest.FixtureRequest) -> Iterator["Fleet"]:
    """A real manager cluster and its workers, this test's alone, wired and Active."""
    __tracebackhide__ = True
    from harness.fleet.fleet import Fleet
    from harness.lifecycle.run import Rig
    from harness.machine.scheduling import batch_scheduling
    from harness.plugin.resolution import resolver
    from harness.systems.system import describe

    item, config = request.node, request.config
    item.stash[HAD_FLEET] = True
    with reported_plainly(), batch_scheduling(), ExitStack() as extensions:
        resolved, lab = resolver(config).of(item), host_of(config)
        item.user_properties += [
            ("fleet_system", describe(resolved.systems)),
            ("fleet_kubernetes", lab.binaries.kubernetes_version),
            ("fleet_seed", config.stash[SETTINGS].seed),
        ]
        trial = item.stash.get(TRIAL, None)
        evidence = (trial and trial.evidence) or evidence_folder(lab.settings.artifacts, item.nodeid)
        item.stash[WHEN_READY] = []
        rig = item.stash[RIG] = Rig(
            lab, resolved.topology, resolved.systems, item.stash[PROBLEMS], test=item.nodeid, evidence=evidence
        )
        try:
            for extension in config.stash.get(EXTENSIONS, []):
                extensions.enter_context(extension(item, rig))
            made = item.stash[FLEET] = Fleet(rig, resolver(config).kinds, seed_for(item))
            made._start()
            for callback in item.stash[WHEN_READY]:
                callback(made)
            yield made
        finally:
            rig.close()
            # pytest keeps every item until the run ends.
            for key in (RIG, FLEET, WHEN_READY):
                if key in item.stash:
                    del item.stash[key]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A mistake in a marker or its topology is an error of collection, so it shows before anything boots."""
    if "fleet" in metafunc.fixturenames and metafunc.definition.get_closest_marker("fleet"):
        from harness.plugin.resolution import resolver

        try:
            resolver(metafunc.config).of(metafunc.definition)
        except UnavailableError:
            return  # The fixture skips the test.
        except HarnessError as error:
            raise pytest.Collector.CollectError(str(error)) from None


def host_of(config: pytest.Config) -> "FleetHost":
    from harness.lifecycle.host import FleetHost

    if _HOST not in config.stash:
        settings, capture = config.stash[SETTINGS], config.pluginmanager.getplugin("capturemanager")
        # So that a first download shows its progress.
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            config.stash[_HOST] = FleetHost(settings)
        config.add_cleanup(config.stash[_HOST].close)
    return config.stash[_HOST]


def seed_for(item: pytest.Item) -> int:
    trial = item.stash.get(TRIAL, None)
    return trial.seed if trial and trial.seed is not None else seed_of(item.config.stash[SETTINGS].seed, item.nodeid)


def seed_of(run_seed: int, test: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{run_seed} {test}".encode()).digest()[:4])
