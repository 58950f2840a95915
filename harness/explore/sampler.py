"""What a real cluster could do differently at each point of a run, sampled a few faults at a time."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from harness.bundles.bundle import Bundle
from harness.bundles.traffic_points import EVENT, Point, in_the_body, pattern_for, point_of
from harness.execution.pods import CONTROLLER_MANAGER, KUBELET, SCHEDULER
from harness.history.changes import Change
from harness.history.ordering import Event
from harness.kube.conditions import is_true
from harness.kube.objects import dig
from harness.links.faults import Fault, State
from harness.links.records import TEST_CLIENT, Delivery, Note, Request
from harness.topology.topology import OPERATORS_NAME

MOST_PER_RUN = 6
_RUNS_PER_ROUND = 18
_SHORTEST_QUIET, _LONGEST_QUIET = 0.2, 2.0
_RUNNING_JOBS = (OPERATORS_NAME, KUBELET, SCHEDULER, CONTROLLER_MANAGER)
_HOLDS = ("hold", "hold-response", "hold-events")
ACTIONS = (*_HOLDS, "answer", "conflict", "drop-response", "crash")


class FaultSampler:
    """Every perturbation is tried once, the likelier ones sooner, before any is tried again."""

    def __init__(self, clean: Bundle, seed: int, *, without: Collection[str] = ()) -> None:
        """`without` names the actions to leave out."""
        events = in_the_body(clean, clean.events)
        self._random = random.Random(seed)
        self._quiet = _quiet_for(events)
        self._without = set(without)
        # A restart could bring back a controller that the test wants to be down.
        if any(isinstance(each, Note) and each.topic == "controller" for each in events):
            self._without.add("crash")
        self._milestones = list(_milestones(events))
        self._weights: dict[Fault, float] = {}
        self._times: dict[Fault, float] = {}
        self._unsampled: list[Fault] = []
        self._rounds = 0
        self.learn(clean)

    def __len__(self) -> int:
        return len(self._weights)

    def learn(self, run: Bundle) -> None:
        """A perturbed run shows points that the clean one lacks, such as retries. They join the next round."""
        seen: Counter[Point] = Counter()
        for point, event in _points_of(run):
            seen[point] += 1
            for weight, settings in self._options(point, event, seen[point]):
                if settings["action"] in self._without:
                    continue
                fault = _aimed(point, seen[point], settings)
                self._weights.setdefault(fault, weight * _interest(point) / math.sqrt(seen[point]))
                self._times.setdefault(fault, event.time - (run.manifest.began or 0))

    def sample(self) -> tuple[Fault, ...]:
        if not self._unsampled:
            self._rounds += 1
            self._unsampled = sorted(self._weights, key=lambda each: self._random.expovariate(self._weights[each]))
        size = min(MOST_PER_RUN, math.ceil(len(self) / _RUNS_PER_ROUND))
        chosen: dict[str, Fault] = {}
        for fault in list(self._unsampled):
            if len(chosen) < size and chosen.setdefault(_aim_of(fault), fault) is fault:
                self._unsampled.remove(fault)
        return tuple(self._varied(each) for each in sorted(chosen.values(), key=self._times.__getitem__))

    def _options(self, point: Point, event: Event, occurrence: int) -> Iterator[tuple[float, dict[str, Any]]]:
        """Lateness weighs most, since it is what a loaded machine adds."""
        hold = {"action": "hold", "quiet": self._quiet}
        late_answer = {"action": "hold-response", "quiet": self._quiet}
        if point.client == TEST_CLIENT:
            # A test may be slow, but is not expected to retry. Its polls are too many to count on.
            if point.is_write or (occurrence == 1 and point.verb != EVENT):
                yield 2, late_answer if point.is_write else hold
        elif isinstance(event, Delivery):
            yield 4, {"action": "hold-events", "quiet": self._quiet}
            yield 1, {"action": "hold-events", "quiet": self._quiet, "then": "expire-watch"}
            yield 0.3, {"action": "hold-events", "quiet": self._quiet, "then": "end-watch"}
        elif isinstance(event, Request):
            yield 10 if point.is_write else 2, hold
            yield 2, late_answer
            # Not 429: client-go makes that a pause, as a hold is, and to other clients it is an error like this one.
            yield 0.5, {"action": "answer", "code": 500}
            if event.is_write and event.code < 300:
                yield 2, {"action": "drop-response"}
                yield 2, {"action": "crash"}
                if point.verb in ("update", "patch"):
                    yield 2 if point.verb == "update" else 0.5, {"action": "conflict"}

    def _varied(self, fault: Fault) -> Fault:
        """After the first round, some holds end early, since a race may need one event to overtake and not the next."""
        later = [state for time, state in self._milestones if time > self._times[fault]]
        if self._rounds > 1 and fault.action in _HOLDS and later and self._random.random() < 0.3:
            return fault.model_copy(update={"until": self._random.choice(later)})
        return fault


def _points_of(run: Bundle) -> Iterator[tuple[Point, Event]]:
    """Which worker gets a job is itself a race, so what happened on only one of them is aimed at on all."""
    points = [(point, event) for event in in_the_body(run, run.events) if (point := point_of(event))]
    workers = run.manifest.clusters[1:] if run.manifest.topology.get("system") != "none" else []
    written = {point.target for point, _ in points if point.is_write}
    for point, event in points:
        places = [each for each in workers if (each, point.resource, point.name) in written]
        if places == [point.cluster] and point.client != TEST_CLIENT:
            name, _, home = point.client.partition("@")
            client = "|".join(f"{name}@{each}" for each in workers) if home == point.cluster else point.client
            point = point._replace(client=client, cluster="|".join(workers))
        yield point, event


def _aimed(point: Point, occurrence: int, settings: dict[str, Any]) -> Fault:
    selectors = point._asdict() | {"name": point.name or "*"}
    if point.verb == EVENT:
        selectors |= {"verb": "*", "subresource": "*"}
    return Fault.model_validate({**selectors, **settings, "occurrence": occurrence, "times": 1})


def _aim_of(fault: Fault) -> str:
    return f"{fault.client} {fault.cluster} {fault.verb} {fault.resource} {fault.subresource} {fault.name}"


def _interest(point: Point) -> float:
    runs_jobs = point.client.partition("@")[0] in _RUNNING_JOBS
    return (0.05 if point.is_bookkeeping else 1) * (0.3 if runs_jobs else 1)


def _quiet_for(events: list[Event]) -> float:
    """Longer than the system's own pauses, such as the second for which Kueue batches events."""
    times = [each.time for each in events if isinstance(each, Change | Delivery)]
    longest = max((later - earlier for earlier, later in itertools.pairwise(times)), default=0)
    return round(min(max(1.3 * longest, _SHORTEST_QUIET), _LONGEST_QUIET), 1)


def _milestones(events: list[Event]) -> Iterator[tuple[float, State]]:
    changes = [each for each in events if isinstance(each, Change) and each.key.kind not in ("Event", "Lease")]
    for change in changes:
        time = change.time - events[0].time
        state = State(kind=change.key.kind, cluster=change.cluster, name=pattern_for(change.key.name))
        if change.type != "MODIFIED":
            yield time, state.model_copy(update={"deleted": change.deleted})
            continue
        for type in [each.get("type") for each in dig(change.object, "status.conditions", [])]:
            if is_true(change.object, type) and not is_true(change.previous, type):
                yield time, state.model_copy(update={"condition": type})
