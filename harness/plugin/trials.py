"""Running a test under a plan or a recorded order: for a marker, for chaos, and for `hunt` and `replay`."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pytest
from _pytest.runner import runtestprotocol

from harness.errors import InputError
from harness.paths import claim_evidence_folder
from harness.plugin.bundles import BUNDLE_PROPERTY, RECORDER, address_of
from harness.plugin.extensions import TRIAL, WHEN_READY
from harness.plugin.fixtures import seed_for
from harness.plugin.options import SETTINGS

if TYPE_CHECKING:
    from harness.fleet.faults import ActiveFault
    from harness.fleet.fleet import Fleet
    from harness.lifecycle.run import Rig
    from harness.links.faults import Fault

PLAN_MARKER = "fleet_plan"


def pinned_faults(node: pytest.Item) -> list["Fault"]:
    """From the test's markers. A path starts at the test's own folder."""
    from harness.bundles.formats import Plan, read_document

    faults = []
    for marker in node.iter_markers(PLAN_MARKER):
        if len(marker.args) != 1 or marker.kwargs or not isinstance(marker.args[0], str | Path):
            raise InputError(f"{node.nodeid}: @pytest.mark.{PLAN_MARKER}", "give the path of one plan.json")
        faults += read_document(Plan, node.path.parent / marker.args[0]).faults
    return faults


@contextmanager
def perturbing(item: pytest.Item, rig: "Rig") -> Iterator[None]:
    from harness.explore.plans import apply_plan

    trial, pinned, recorder = item.stash.get(TRIAL, None), pinned_faults(item), item.stash.get(RECORDER, None)
    planned = list(trial.faults) if trial else []
    active: list[ActiveFault] = []
    if recorder:
        recorder.manifest.plan = planned

    def begin(fleet: "Fleet") -> None:
        active.extend(apply_plan(fleet, planned, pinned))
        if trial and trial.order:
            _follow_order(rig, trial.order, recorder.manifest.divergence if recorder else [], ending)

    item.stash[WHEN_READY].append(begin)
    with ExitStack() as ending:
        yield
    if recorder:
        recorder.manifest.plan_hits = [each.hits for each in active[: len(planned)]]


def _follow_order(rig: "Rig", bundle: Path, divergence: list[str], ending: ExitStack) -> None:
    from harness.bundles.bundle import open_bundle
    from harness.explore.replay.enforcer import OrderEnforcer
    from harness.explore.replay.matcher import script_of

    def diverged(text: str) -> None:
        divergence.append(text)
        rig.history.note("step", f"the replay diverged: {text}")

    script = script_of(open_bundle(bundle))
    enforcer = rig.lab.loop.call(lambda: OrderEnforcer(rig, script, diverged))
    rig.links.interceptors.append(enforcer)
    ending.callback(rig.lab.loop.call, enforcer.stop)


class Chaos:
    """Each test runs twice: once unreported, to learn where faults can be aimed, and once under some of them."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if not _has_fleet(item):
            return None
        from harness.bundles.bundle import open_bundle
        from harness.explore.sampler import FaultSampler
        from harness.explore.trial import Trial

        evidence = claim_evidence_folder(item.config.stash[SETTINGS].artifacts, item.nodeid)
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
        from harness.explore.trial import TrialStatus

        if session.testsfailed:
            raise session.Interrupted("errors during collection")
        items = {address_of(item): item for item in session.items if _has_fleet(item)}
        self._pipe.send(list(items))
        while True:
            try:
                trial = self._pipe.recv()
            except (EOFError, OSError):
                return True
            item = _afresh(items[trial.test])
            item.stash[TRIAL] = trial
            # With the session as the next item, the fixtures of its scope stay up.
            reports = runtestprotocol(item, log=False, nextitem=cast(pytest.Item, session))
            skipped = any(each.skipped for each in reports) and not any(each.failed for each in reports)
            self._pipe.send(TrialStatus(skipped=skipped, text=_explanation(reports)))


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
