"""What the test itself did. Every run passes these places, so one that has lost the recorded order can rejoin it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from harness.bundles.bundle import Bundle
from harness.bundles.recorder import DIVERGED
from harness.bundles.traffic_points import in_the_body, pattern_for
from harness.explore.replay.matcher import RecordedMessage, ordered_point, with_clusters_swapped
from harness.history.ordering import Event
from harness.lifecycle.run import BODY_ENDED
from harness.links.records import TEST_CLIENT, Note, Request


class Deed(NamedTuple):
    what: str
    """Without its cluster, since the job may be on another worker this time."""
    cluster: str
    time: float


def deed_of(event: Event) -> Deed | None:
    """A write of the test's, or a step that makes none, such as ending a job."""
    if isinstance(event, Note) and event.topic == "step" and not event.text.startswith((DIVERGED, BODY_ENDED)):
        return Deed(pattern_for(event.text), event.cluster, event.time)
    point = ordered_point(event) if isinstance(event, Request) else None
    if point and point.client == TEST_CLIENT and point.is_write:
        return Deed(str(point._replace(cluster="")), point.cluster, event.time)
    return None


def deeds_of(bundle: Bundle, script: list[RecordedMessage]) -> list[Deed]:
    """Those that traffic followed, other than the test's own."""
    end = max((step.time for step in script if step.point.client != TEST_CLIENT), default=0.0)
    return [deed for event in in_the_body(bundle, bundle.recorded) if (deed := deed_of(event)) and deed.time <= end]


class Progress:
    """How far a replay has come among the recorded deeds. Use it on the loop thread only."""

    def __init__(self, script: list[RecordedMessage], deeds: Iterable[Deed], workers: Iterable[str]) -> None:
        self.to_come = list(deeds)
        self._script, self._workers = script, set(workers)
        self._writes: Counter[str] = Counter()

    def count_write(self, cluster: str) -> None:
        self._writes[cluster] += 1

    def reach(self, deed: Deed) -> list[RecordedMessage] | None:
        """The script from that deed on, with each worker in the part that it has now. None if the record lacks it."""
        place = next((index for index, each in enumerate(self.to_come) if each.what == deed.what), None)
        if place is None:
            return None
        recorded, self.to_come = self.to_come[place], self.to_come[place + 1 :]
        before = (step.point for step in self._script if step.time < recorded.time)
        then = self._chosen(recorded, Counter(point.cluster for point in before if point.is_write))
        now = self._chosen(deed, self._writes)
        after = (step for step in self._script if step.time >= recorded.time)
        rest = [replace(step, pause=min(step.pause, step.time - recorded.time)) for step in after]
        return [with_clusters_swapped(step, then, now) for step in rest] if then and now else rest

    def _chosen(self, deed: Deed, writes: Counter[str]) -> str | None:
        """The worker that has the job is the one that the test turns to, or else the busiest."""
        return next((each for each in (deed.cluster, *dict(writes.most_common())) if each in self._workers), None)
