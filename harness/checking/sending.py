"""Sending every job to every cluster that it can reach, many at a time."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.checking.journey import Journey, Stopped
from harness.checking.probes import Probe, probes_for
from harness.checking.report import Finding, Report, Tried
from harness.checking.room import unusable_runtimes, without_room
from harness.checking.routes import Route, Routes
from harness.checking.site import Site
from harness.checking.steering import Steering
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.objects import Key
from harness.lifecycle.run import FleetRun

_AT_A_TIME = 32
_LOOK_INTERVAL = 0.1


class Sending:
    def __init__(self, run: FleetRun, manager: Site, routes: Routes, report: Report) -> None:
        self._run, self._manager, self._routes, self._report = run, manager, routes, report
        self._tried: dict[Route, dict[Probe, list[Tried]]] = {}

    def send(self, kinds: Sequence[JobKind], samples: Sequence[Probe]) -> None:
        run, manager = self._run, self._manager
        run.links.interceptors.append(steering := Steering(manager.name))
        run.history.subscribe(steering.hear)
        self._report.add(*self._without_a_queue(samples))
        self._tried = {
            route: {probe: [] for probe in self._probes(route, kinds, samples)} for route in self._routes.all
        }
        planned = [(route, probe) for route, probes in self._tried.items() for probe in probes]
        needed = {repr(each): each for _, probe in planned for each in probe.kind.prerequisites(probe.manifest)}
        for obj in needed.values():
            for cluster in (each for each in run.fleet.clusters if run.planes[each.name].catalog.find(obj["kind"])):
                cluster.apply(obj)
        reached = self._routes.destinations
        self._drive(
            deque(
                Journey(run, steering, probe, route, manager, to) for route, probe in planned for to in reached(route)
            )
        )
        self._report.jobs = [each for route, probe in planned for each in self._tried[route][probe]]
        whole = {route: tried for route, tried in self._tried.items() if self._was_all_reached(route)}
        self._report.add(*(each for route, tried in whole.items() for each in without_room(manager, route, tried)))
        self._report.add(*unusable_runtimes(manager, whole))

    def _without_a_queue(self, samples: Sequence[Probe]) -> Iterator[Finding]:
        manager = self._manager
        for sample in samples:
            key = Key(kueue.LOCAL_QUEUE.kind, *sample.queue.split("/", 1))
            if not manager.was_given(key) and not manager.find(kueue.LOCAL_QUEUE, key.name, key.namespace):
                cause = f"its {key} is not there; add that, or correct its label {kueue.QUEUE_LABEL}"
                yield Finding(manager.name, sample.title, cause, sample.file)

    def _probes(self, route: Route, kinds: Sequence[JobKind], samples: Sequence[Probe]) -> Iterator[Probe]:
        yield from (own := [each for each in samples if each.queue == str(route)])
        for probe in probes_for(route, self._manager, kinds):
            yield replace(probe, has_sample=any(each.kind is probe.kind for each in own))

    def _drive(self, waiting: deque[Journey]) -> None:
        """Jobs wait for each other's quota, so time is up only when none has moved for the whole timeout."""
        history, under_way, moved = self._run.history, dict[Journey, str](), time.monotonic()
        while waiting or under_way:
            while waiting and len(under_way) < _AT_A_TIME:
                under_way[waiting.popleft()] = ""
            self._run.raise_findings()
            seen, before = history.news_count, dict(under_way)
            is_late = time.monotonic() - moved > self._run.waiter.timeout
            for journey in before:
                try:
                    under_way[journey] = next(journey.steps)
                    if is_late and under_way[journey] == before[journey]:
                        raise journey.overdue(before[journey])
                except (StopIteration, Stopped) as ending:
                    self._end(journey, ending)
                    del under_way[journey]
            if under_way == before:
                history.wait_for_news(seen, _LOOK_INTERVAL)
            else:
                moved = time.monotonic()

    def _end(self, journey: Journey, ending: StopIteration | Stopped) -> None:
        tried = Tried(str(journey.route), journey.destination.name, journey.probe.title, "ran")
        if isinstance(ending, Stopped):
            tried = tried._replace(result=ending.result, reason=ending.reason)
            journey.withdraw()
            # One cause blocks jobs of many kinds.
            if ending.finding and not any(each[:2] == ending.finding[:2] for each in self._report.findings):
                self._report.add(ending.finding)
        self._tried[journey.route][journey.probe].append(tried)

    def _was_all_reached(self, route: Route) -> bool:
        """A worker that was not, for a reason that has been reported, may have had the quota."""
        faulty = {each.cluster for each in self._report.findings}
        missed = [each for each in route.offered if each not in self._routes.destinations(route)]
        is_whole = not any(route.queue_on(each) or each.name in faulty for each in missed)
        return is_whole and self._manager.is_active(route.local_queue)
