"""The order of a recorded run's traffic, as steps that a replay can follow."""

from collections import defaultdict
from dataclasses import dataclass, replace

from harness.flakes.bundle import Bundle
from harness.flakes.points import EVENT, Point, in_the_body, point_of
from harness.history.changes import Change
from harness.links.records import Delivery, Request

# These never reached an apiserver, so a replay has nothing to wait for.
_NOT_PASSED_ON = (0, 429, 500)


@dataclass(frozen=True)
class Step:
    point: Point
    time: float
    pause: float
    """Since the step before."""
    firm: bool
    """A watch event, or a write that changed something. Reads and vain attempts vary from run to run."""
    refused: bool


def ordered_point(traffic: Request | Delivery) -> Point | None:
    point = point_of(traffic)
    return None if point is None or point.is_bookkeeping else point


def script_of(bundle: Bundle) -> list[Step]:
    """Reads are steps too: what a read saw depends on its place among the writes."""
    body = in_the_body(bundle, bundle.recorded)
    changed = {(each.cluster, each.revision) for each in in_the_body(bundle, bundle.events) if isinstance(each, Change)}
    requests = [each for each in body if isinstance(each, Request) and each.code not in _NOT_PASSED_ON]
    # The last events of the set-up may come on either side of its end.
    deliveries = [each for each in body if isinstance(each, Delivery) and (each.cluster, each.revision) in changed]
    timed: list[tuple[float, Request | Delivery]] = [*_as_served(requests), *((each.time, each) for each in deliveries)]
    steps: list[Step] = []
    for time, traffic in sorted(timed, key=lambda pair: pair[0]):
        if point := ordered_point(traffic):
            refused = isinstance(traffic, Request) and traffic.code >= 400
            firm = not refused and (point.verb == EVENT or point.is_write)
            if firm and point.is_write and traffic.revision:
                # A write that changes nothing is answered with the revision of an earlier one.
                firm = (traffic.cluster, traffic.revision) in changed
                changed.discard((traffic.cluster, traffic.revision))
            pause = time - (steps[-1].time if steps else bundle.manifest.began or 0.0)
            steps.append(Step(point, time, pause, firm, refused))
    return steps


def with_clusters_swapped(step: Step, one: str, other: str) -> Step:
    swapped = {one: other, other: one}
    name, at, home = step.point.client.partition("@")
    cluster = swapped.get(step.point.cluster, step.point.cluster)
    return replace(step, point=step.point._replace(client=name + at + swapped.get(home, home), cluster=cluster))


def _as_served(answered: list[Request]) -> list[tuple[float, Request]]:
    """Two requests about one object can be served in another order than they were sent. Revisions tell which."""
    by_object: defaultdict[tuple[str, ...], list[tuple[int, bool, Request]]] = defaultdict(list)
    for request in answered:
        earlier = by_object[request.cluster, request.resource, request.namespace, request.name]
        # An answer with no revision, such as a 409, was served after whatever was answered before it.
        revision = request.revision or max((each[0] for each in earlier[-10:]), default=0)
        made_it = (
            request.is_write and request.revision and (revision, False) not in (each[:2] for each in earlier[-10:])
        )
        earlier.append((revision, not made_it, request))
    timed = []
    for requests in by_object.values():
        floor = 0.0
        for *_, request in sorted(requests, key=lambda each: (*each[:2], each[2].time)):
            time = max(request.time, floor + 1e-6)
            timed.append((time, request))
            floor = max(floor, time) if request.name else floor
    return timed
