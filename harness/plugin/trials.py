"""Running a test under a plan or a recorded order: for a marker, for chaos, and for `hunt` and `replay`."""

import argparse
import shutil
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pytest
from _pytest.runner import runtestprotocol

from harness.errors import HarnessError, InputError
from harness.explore.trial import SERVE_OPTION, Trial, TrialStatus
from harness.lifecycle.observer import Observer
from harness.paths import claim_evidence_folder
from harness.plugin.bundles import BUNDLE_PROPERTY, address_of
from harness.plugin.fixtures import seed_for
from harness.plugin.hooks import TRIAL
from harness.plugin.options import settings_of
from harness.plugin.pause_on_failure import PauseOnFailure

if TYPE_CHECKING:
    from harness.links.faults import Fault

PLAN_MARKER = "fleet_plan"
"""`@pytest.mark.fleet_plan(path)` runs the test under the faults of a plan, such as one that a hunt has found.

The path starts at the test's own folder. Every fault of the plan must fire, or the test fails.
"""


def add_options(parser: pytest.Parser) -> None:
    parser.addoption(SERVE_OPTION, type=int, help=argparse.SUPPRESS)


def register(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{PLAN_MARKER}(path): run the test under the faults of a plan.json")
    config.pluginmanager.register(Plans())
    if (descriptor := config.getoption(SERVE_OPTION)) is not None:
        if config.getoption("fleet_keep"):
            raise InputError("--fleet-keep", f"pin the plan with @pytest.mark.{PLAN_MARKER}, and use pytest")
        config.pluginmanager.register(Server(descriptor))
        return
    if settings_of(config).chaos:
        config.pluginmanager.register(Chaos())
    if settings_of(config).keep:
        config.pluginmanager.register(PauseOnFailure(config))


class Plans:
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """A mistake in a pinned plan is an error of collection, so it shows before anything boots."""
        if metafunc.definition.get_closest_marker(PLAN_MARKER):
            try:
                _pinned_faults(metafunc.definition)
            except HarnessError as error:
                raise pytest.Collector.CollectError(str(error)) from None

    def pytest_fleet_observers(self, item: pytest.Item) -> Observer | None:
        if TRIAL not in item.stash and not item.get_closest_marker(PLAN_MARKER):
            return None
        from harness.explore.plans import PlanApplier

        trial = item.stash.get(TRIAL, Trial(test=item.nodeid))
        return PlanApplier(trial, _pinned_faults(item))


def _pinned_faults(node: pytest.Item) -> list["Fault"]:
    """From the test's markers. A path starts at the test's own folder."""
    from harness.bundles.formats import Plan, read_plan_or_manifest

    faults = []
    for marker in node.iter_markers(PLAN_MARKER):
        if len(marker.args) != 1 or marker.kwargs or not isinstance(marker.args[0], str | Path):
            raise InputError(f"{node.nodeid}: @pytest.mark.{PLAN_MARKER}", "give the path of one plan.json")
        faults += read_plan_or_manifest(Plan, node.path.parent / marker.args[0]).faults
    return faults


class Chaos:
    """Each test runs twice: once unreported, to learn where faults can be aimed, and once under some of them."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if not _has_fleet(item):
            return None
        from harness.bundles.bundle import open_bundle
        from harness.explore.sampler import FaultSampler

        evidence = claim_evidence_folder(settings_of(item.config).artifacts, item.nodeid)
        clean = _afresh(item)
        clean.stash[TRIAL] = Trial(test=item.nodeid, evidence=evidence)
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = runtestprotocol(clean, log=False, nextitem=nextitem)
        if all(each.passed for each in reports):
            try:
                item.stash[TRIAL] = Trial(
                    test=item.nodeid, faults=FaultSampler(open_bundle(evidence), seed_for(item)).sample()
                )
            except (OSError, InputError) as error:
                why = f"--fleet-chaos applied no fault, since the clean run was not recorded: {error}"
                reports[-1].outcome, reports[-1].longrepr = "failed", f"{why}\nCheck --fleet-artifacts."
        if all(each.passed for each in reports):
            item.user_properties.append(("fleet_chaos", "; ".join(map(str, item.stash[TRIAL].faults))))
            shutil.rmtree(evidence)
            runtestprotocol(item, nextitem=nextitem)
        else:
            if BUNDLE_PROPERTY not in dict(clean.user_properties):
                shutil.rmtree(evidence, ignore_errors=True)
            for report in reports:
                report.nodeid = item.nodeid  # xdist may have added a group to it.
                item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True


class Server:
    """In place of running the collected tests, run the trials that a hunt or a replay sends, until it has no more."""

    def __init__(self, descriptor: int) -> None:
        self._pipe = Connection(descriptor)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Interrupted("errors during collection")
        items = {address_of(item): item for item in session.items if _has_fleet(item)}
        self._pipe.send(list(items))
        while True:
            try:
                trial = self._pipe.recv()
            except (EOFError, OSError):
                return True
            item = _only_test_in(trial.source, session) if trial.source else _afresh(items[trial.test])
            item.stash[TRIAL] = trial
            # With the session as the next item, the fixtures of its scope stay up.
            reports = runtestprotocol(item, log=False, nextitem=cast(pytest.Item, session))
            skipped = any(each.skipped for each in reports) and not any(each.failed for each in reports)
            self._pipe.send(TrialStatus(skipped=skipped, text=_explanation(reports)))


def _only_test_in(path: Path, session: pytest.Session) -> pytest.Item:
    module = pytest.Module.from_parent(session, path=path)
    [item] = module.collect()
    del sys.modules[module.obj.__name__]
    return cast(pytest.Item, item)


def _explanation(reports: Sequence[pytest.TestReport]) -> str:
    report = next((each for each in reports if not each.passed), None)
    if report and hasattr(report, "wasxfail"):
        return "it is marked xfail, and failed; pass --runxfail to count that"
    return "" if not report else report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext


def _has_fleet(item: pytest.Item) -> bool:
    return isinstance(item, pytest.Function) and "fleet" in item.fixturenames


def _afresh(item: pytest.Item) -> pytest.Item:
    """The same test as a new item, so that no plugin's notes on one run carry over to the next."""
    assert isinstance(item, pytest.Function)
    assert isinstance(item.parent, pytest.Module | pytest.Class)
    function = getattr(item.parent.obj, item.originalname)
    made = item.ihook.pytest_pycollect_makeitem(collector=item.parent, name=item.originalname, obj=function)
    fresh: pytest.Item = next(each for each in made if each.name == item.name)
    fresh.own_markers[:] = item.own_markers
    return fresh
