"""The leak check of one test: cross-wiring, shared instances, use after the test, and residue."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from harness.controllers.client_tracer import ClientTracer
from harness.kube.api import Api
from harness.leaks.api_responses import Answers
from harness.leaks.changes import arrivals
from harness.leaks.findings import Finding, Findings, abridged
from harness.leaks.late_use import LATE_REMEDY, LATE_USE, LateUseCheck
from harness.leaks.owned_objects import OwnedObjects, client_behind, owner_of
from harness.leaks.process_state import ProcessState
from harness.leaks.residue import Globals
from harness.leaks.scope import HARNESS, Scope, home_of, package_of
from harness.leaks.stack import users_line
from harness.leaks.threads import Threads
from harness.leaks.walk import Walk
from harness.lifecycle.observer import Observer
from harness.lifecycle.run import FleetRun
from harness.links.records import TEST_CLIENT

_ALLOW = "If it is shared on purpose, name it in --fleet-leaks-allow."


class LeakCheck(ClientTracer, Observer):
    """Make it before the test's own fixtures are set up, and call `conclude` once they are gone."""

    def __init__(self, late_use: LateUseCheck, findings: Findings) -> None:
        self.owned = OwnedObjects()
        self.late_use = late_use
        self._findings = findings
        self._scope = scope = late_use.scope
        self._globals = Globals(scope, late_use.literals)
        self._process = ProcessState(scope)
        self._threads = Threads(scope)
        threads, built_in = self._threads, self.owned.built_in
        self._answers = Answers(lambda: threads.actor not in built_in)
        self._following = ExitStack()
        watchers = (self._threads, self._process, self._globals, self._answers)
        for owner, name, wrapper in [wrapper for each in watchers for wrapper in each.wrappers()]:
            self._following.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, wrapper)
        self._concluded = False

    def observe(self, run: FleetRun) -> AbstractContextManager[object]:
        self.owned.run = run
        run.host.links.retired.listeners.add(self.late_use.retired_link_used)
        return super().observe(run)

    def closing(self, run: FleetRun) -> None:
        self.owned.fetch_unrecorded(run)

    @contextmanager
    def excusing(self) -> Iterator[None]:
        """Around a wider fixture that is first asked for in the middle of this test, and rightly outlives it."""
        with self._globals.excusing(), self._process.excusing(), self._threads.excusing():
            yield

    def acting(self, instance: str) -> AbstractContextManager[object]:
        return self._threads.acting(instance)

    def making(self, factory: object) -> None:
        if self._scope.include(factory):
            self._globals.remember()

    def made(self, instance: str, reconcilers: Sequence[object]) -> None:
        if all(package_of(home_of(each)) == HARNESS for each in reconcilers):
            self.owned.built_in.add(instance)
        for each in reconcilers:
            self.making(each)
            _, earlier = self.owned.reconcilers.get(id(each), (None, self.late_use.earlier_life(each)))
            self.owned.reconcilers.setdefault(id(each), (each, instance))
            if earlier:
                self._report_reuse(each, instance, earlier)

    def before_request(self, owner: str, client: Api, cluster: str, method: str, url: str) -> None:
        if self._concluded:
            self._report_late_use(owner, client, cluster, _request(method, url))
        # A reconciler that a test defines may well be given one of that test's clusters.
        elif (actor := self._threads.actor) not in (None, owner) and owner != TEST_CLIENT:
            self._report_cross_wiring(str(actor), owner, client, cluster, _request(method, url))

    def conclude(self) -> None:
        """Report the residue. From here on, any use of the test's clients is a use after the test."""
        self._following.close()
        self.owned.traces.originals += self._answers.take()
        counts, test = self._findings.counts, self._findings.test
        found: list[Finding] = []
        try:
            # Without a run, the fleet was never built, or `fleet` is some other fixture of the user's.
            if run := self.owned.run:
                self.owned.take_stock(run)
                found += [*self._threads.residue(self._findings), *self._globals.residue(self.owned, counts)]
                found += self._process.residue()
            self.late_use.remember([(each, f"{name} in {test}") for each, name in self.owned.reconcilers.values()])
        finally:
            self._concluded = True
            # A leaked client keeps this object alive, which must not keep the copies of every global alive too.
            del self._globals, self.owned
        if found := list(filter(counts, found)):
            remedy = f"Keep such state on the reconciler or in a fixture, or undo it in close(). {_ALLOW}"
            listed = "".join(f"  {line}\n" for line in abridged([each.text for each in found]))
            text = f"residue: {test} left state behind for later tests\n{listed}{remedy}"
            self._findings.add(Finding(text, found[0].subjects))

    def _report_cross_wiring(self, actor: str, owner: str, client: Api, cluster: str, request: str) -> None:
        line = users_line(self._scope)
        if not self._findings.is_first((actor, owner, line)):
            return
        places = self._walk(self._scope)
        own = [(type(each).__name__, each) for each, name in [*self.owned.reconcilers.values()] if name == actor]
        holders = _paths(places, lambda each: _leads_to(each, client))
        # A global that every instance writes to may have moved on since it was read.
        holders = holders or _paths(places, lambda each: owner_of(each) is client._owner)
        for name, reconciler in () if holders else own:
            places = Walk(self._scope, self.late_use.literals).from_object(name, reconciler)
            holders += _paths(places, lambda each: _leads_to(each, client))
        headline = (
            f"cross-wiring: {actor}, which runs on {actor.partition('@')[2]}, "
            f"used the client that was handed to {owner}, and reached {cluster}"
        )
        remedy = "Keep each client on the instance that it was handed to."
        self._findings.add(Finding(_account(headline, request, line, holders, remedy), ["cross-wiring"]))

    def _report_late_use(self, owner: str, client: Api, cluster: str, request: str) -> None:
        findings, scope = self.late_use.findings, self.late_use.scope
        # A thread that the test left running has been reported against that test, and is no fault of this one.
        if findings is None or findings is self._findings or threading.current_thread() in self._threads.started:
            return
        line = users_line(scope) or users_line(self._scope)
        if findings.is_first((self._findings.test, owner, cluster, line)):
            holders = _paths(self._walk(self._scope), lambda each: _leads_to(each, client))
            holders = holders or _paths(self._walk(scope), lambda each: _leads_to(each, client))
            what = f"the cluster {cluster}" if owner == TEST_CLIENT else f"{owner}'s client for {cluster}"
            headline = f"use after the test: {what} belongs to {self._findings.test}, which has ended"
            findings.add(Finding(_account(headline, request, line, holders, LATE_REMEDY), [LATE_USE]))

    def _report_reuse(self, reconciler: object, instance: str, earlier: str) -> None:
        kind = type(reconciler)
        holders = _paths(self._walk(self._scope), lambda each: each is reconciler)
        lines = [f"shared instance: the factory of {instance} returned the {kind.__name__} that it made for {earlier}"]
        lines += [f"  held by: {path}" for path in holders]
        lines.append("A factory must build a new reconciler each time that it is called.")
        self._findings.add(Finding("\n".join(lines), holders or [f"{kind.__module__}.{kind.__qualname__}"]))

    def _walk(self, scope: Scope) -> Walk:
        return Walk(scope, self.late_use.literals).from_modules(scope.modules()).into_libraries()


def _leads_to(value: Any, client: Api) -> bool:
    """Whether it is the client, or what the client was made from, as a peer is."""
    held = client_behind(value)
    relatives = getattr(value, "clusters", ()) if held and held is not value else getattr(held, "_children", ())
    return held is client or any(_leads_to(each, client) for each in list(relatives))


def _paths(walk: Walk, matches: Callable[[Any], bool]) -> list[str]:
    found = (each for place in walk.places.values() for each in arrivals(None, place) if matches(each.value))
    return [each.path for each in islice(found, 3)]


def _request(method: str, url: str) -> str:
    return f"{urlsplit(url).path}, read from its cache" if method == "CACHE" else f"{method} {urlsplit(url).path}"


def _account(headline: str, request: str, line: str | None, holders: list[str], remedy: str) -> str:
    held = [f"  held by: {path}" for path in holders or ["no global that can be seen"]]
    return "\n".join([headline, f"  request: {request}", f"  made at: {line or 'a line of a library'}", *held, remedy])
