"""The fixtures, and the `fleet` marker that shapes them."""

import hashlib
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

import pytest

from harness.errors import HarnessError, InputError, UnavailableError
from harness.paths import claim_evidence_folder
from harness.plugin.hooks import HAD_FLEET, PROBLEMS, RUN, TRIAL
from harness.plugin.options import resolver_of, settings_of, shapes_the_fleet
from harness.plugin.verdict import reported_plainly

if TYPE_CHECKING:
    from harness.fleet.fleet import Fleet
    from harness.jobs.kind import JobKind
    from harness.lifecycle.host import FleetHost
    from harness.systems.spec import FleetSpec

_HOST: "pytest.StashKey[FleetHost]" = pytest.StashKey()


@pytest.fixture
def fleet(request: pytest.FixtureRequest) -> Iterator["Fleet"]:
    """A `Fleet` of this test's own: a manager cluster and its workers, connected and Active.

    By default there are two workers, and each cluster has the LocalQueue `user-queue` in the namespace `default`.
    `@pytest.mark.fleet` and `--fleet-topology` choose other clusters. When the test's body ends, the harness checks
    controllers, invariants, faults and leaks, and cleans up.
    """
    __tracebackhide__ = True
    from harness.lifecycle.opening import run_fleet

    item, trial = request.node, request.node.stash.get(TRIAL, None)
    item.stash[HAD_FLEET] = True
    with reported_plainly():
        spec, host = _spec_of(item), host_of(item.config)
        item.user_properties += [
            ("fleet_system", spec.label),
            ("fleet_kubernetes", host.binaries.kubernetes_version),
            ("fleet_seed", spec.settings.seed),
        ]
        with run_fleet(
            host,
            spec,
            name=item.nodeid,
            seed=seed_for(item),
            problems=item.stash[PROBLEMS],
            evidence=lambda: (trial and trial.evidence) or claim_evidence_folder(spec.settings.artifacts, item.nodeid),
            observers=item.config.hook.pytest_fleet_observers(item=item),
        ) as item.stash[RUN]:
            item.user_properties.append(("fleet_operators", item.stash[RUN].execution.label))
            try:
                yield item.stash[RUN].fleet
            finally:
                del item.stash[RUN]  # pytest keeps every item until the run ends.


@pytest.fixture
def fleet_has_kueue(request: pytest.FixtureRequest) -> bool:
    """Whether this test's fleet runs a real Kueue. Nothing boots, so a fixture can skip or mark the test first."""
    with reported_plainly():
        return _spec_of(request.node).has_kueue


@pytest.fixture
def job_kind(request: pytest.FixtureRequest, _every_job_kind: "JobKind") -> "JobKind":
    """Runs the test once for each `JobKind`. One that the system under test lacks is skipped, with the reason.

    ```python
    def test_every_kind_runs(fleet, job_kind):
        fleet.submit(job_kind.example("train").manifest).wait_running()
    ```
    """
    with reported_plainly():
        _spec_of(request.node).require_kind(_every_job_kind.name)
    return _every_job_kind


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A mistake in a marker or its topology is an error of collection, so it shows before anything boots."""
    # `job_kind` may be a fixture or a parameter of the user's own, in a project that merely has us installed.
    if "_every_job_kind" in metafunc.fixturenames:
        kinds = list(resolver_of(metafunc.config).kinds)
        metafunc.parametrize("_every_job_kind", kinds, ids=[kind.name.lower() for kind in kinds])
    if "fleet" in metafunc.fixturenames and metafunc.definition.get_closest_marker("fleet"):
        try:
            with suppress(UnavailableError):  # The fixture skips the test.
                _spec_of(metafunc.definition)
        except HarnessError as error:
            raise pytest.Collector.CollectError(str(error)) from None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, config: pytest.Config, items: list[pytest.Item]) -> None:
    """Only now is it known whether some test's topology reads what the default one does not. None is deselected yet."""
    if not shapes_the_fleet(settings_of(config)) or not (error := resolver_of(config).default.unread_options()):
        return
    for item in items:
        with suppress(HarnessError):  # The test itself reports it.
            if not _spec_of(item).unread_options():
                return
    if not hasattr(config, "workerinput"):
        raise pytest.UsageError(str(error))
    session.shouldfail = str(error)  # xdist would take an exception for a crash.


def host_of(config: pytest.Config) -> "FleetHost":
    from harness.lifecycle.host import FleetHost

    if _HOST not in config.stash:
        capture = config.pluginmanager.getplugin("capturemanager")
        # So that a first download shows its progress.
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            config.stash[_HOST] = FleetHost(settings_of(config))
        config.add_cleanup(config.stash[_HOST].close)
    return config.stash[_HOST]


def seed_for(item: pytest.Item) -> int:
    if (trial := item.stash.get(TRIAL, None)) and trial.seed is not None:
        return trial.seed
    return int.from_bytes(hashlib.sha256(f"{settings_of(item.config).seed} {item.nodeid}".encode()).digest()[:4])


def _spec_of(item: pytest.Item) -> "FleetSpec":
    """`@pytest.mark.fleet(topology, **fields)` chooses the clusters of the `fleet` fixture.

    ```python
    import pytest


    @pytest.mark.fleet("bare", workers=["east", "west"])
    def test_two_regions(fleet):
        assert [worker.name for worker in fleet.workers] == ["east", "west"]
    ```

    `topology` is a path or a name, by default that of `--fleet-topology`. A name is looked up in `clusters/` beside the
    test, then in the project's `clusters/`, and then among the bundled `default`, `uneven` and `bare`. `fields`
    override the topology's, such as `workers`, `reconcilers`, `invariants`, `skip_invariants` and
    `worker_lost_timeout`.

    Markers add up, and the one nearest to the test wins. A mistake in one is an error of collection.
    """
    resolver, source = resolver_of(item.config), f"{item.nodeid}: @pytest.mark.fleet"
    overrides: dict[str, Any] = {}
    for marker in item.iter_markers("fleet"):
        if len(marker.args) > 1:
            raise InputError(source, "only the topology can be positional; name the other arguments")
        overrides = dict(zip(["topology"], marker.args, strict=False)) | dict(marker.kwargs) | overrides
    return resolver.resolve(resolver.topology(overrides, source, item.path.parent)) if overrides else resolver.default
