"""Sending every job to every cluster that it can reach, many at a time."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.checking.journey import Journey, Stopped
from harness.checking.probes import Probe, probes_for
from harness.checking.report import Finding, Report, Tried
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
        self._tried: dict[tuple[Route, Probe], list[Tried]] = {}

    def send(self, kinds: Sequence[JobKind], samples: Sequence[Probe]) -> None:
        run, manager = self._run, self._manager
        run.links.interceptors.append(steering := Steering(manager.name))
        for sample in (each for each in samples if each.queue not in map(str, self._routes.all)):
            if not manager.was_given(key := Key(kueue.LOCAL_QUEUE.kind, *sample.queue.split("/", 1))):
                self._report.add(
                    Finding(
                        manager.name,
                        sample.title,
                        f"its {key} is not there; add that, or correct its label {kueue.QUEUE_LABEL}",
                        sample.file,
                    )
                )
        journeys: deque[Journey] = deque()
        for route in self._routes.all:
            for probe in self._probes(route, kinds, samples):
                self._tried[route, probe] = []
                journeys += (
                    Journey(run, steering, probe, route, manager, each) for each in self._routes.destinations(route)
                )
        for needed in {
            repr(each): each for _, probe in self._tried for each in probe.kind.prerequisites(probe.manifest)
        }.values():
            for cluster in (each for each in run.fleet.clusters if run.planes[each.name].catalog.find(needed["kind"])):
                cluster.apply(needed)
        self._drive(journeys)
        self._report.jobs = [each for results in self._tried.values() for each in results]
        self._report.add(*self._without_room())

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
            seen, before, is_late = (
                history.news_count,
                dict(under_way),
                time.monotonic() - moved > self._run.waiter.timeout,
            )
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
        self._tried[journey.route, journey.probe].append(tried)

    def _without_room(self) -> Iterator[Finding]:
        manager = self._manager
        for route in (each for each in self._routes.all if manager.is_active(each.local_queue)):
            by_probe = {probe: results for (each, probe), results in self._tried.items() if each is route}
            everything = [each for results in by_probe.values() for each in results]
            # A worker that was out of reach, for a reason that has been reported, may have had the quota.
            reached = self._routes.destinations(route)
            if any(each not in reached and (route.queue_on(each) or self._is_faulty(each)) for each in route.offered):
                continue
            if all(each.result == "no quota" for each in everything):
                yield manager.finding(
                    route.local_queue,
                    f"no job can run through it{_reasons(everything[:1])}"
                    if everything
                    else "none of its workers has a LocalQueue of this name, or no kind can be tried; add one",
                )
                continue
            for probe, results in by_probe.items():
                if probe.must_fit and all(each.result == "no quota" for each in results):
                    cause = f"a {probe.title} would wait for ever{_reasons(results)}"
                    yield (
                        Finding(manager.name, probe.title, cause, probe.file)
                        if probe.file
                        else manager.finding(
                            route.cluster_queue, f"it has quota that none of its workers has, so {cause}"
                        )
                    )

    def _is_faulty(self, worker: Site) -> bool:
        return any(each.cluster == worker.name for each in self._report.findings)


def _reasons(results: Sequence[Tried]) -> str:
    return "".join(f"\n{reason}" for reason in dict.fromkeys(each.reason for each in results))
