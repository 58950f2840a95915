"""When the manager has lost a worker. Its saying so is not enough: something must have happened to the link."""

from collections.abc import Iterator

from harness.history.changes import Change
from harness.history.invariant_types import Timeline
from harness.history.invariants.common import is_by_controller
from harness.history.lineage import Life
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig
from harness.links.records import Note, Request

_OUTAGES = ("cut:", "refuse:", "hang:", "reset:")


class Losses:
    def __init__(self, timeline: Timeline) -> None:
        self.lost: frozenset[str] = frozenset()
        self._timeline = timeline
        self._configs: dict[str, list[str]] = {}
        self._clusters: dict[str, Obj] = {}
        self._disturbed: set[str] = set()
        """The workers whose link a fault has hit, or whose connection the test has changed."""
        self._down: set[tuple[str, str]] = set()
        """The links that have failed, and have carried no request since."""

    def follow(self) -> Iterator[tuple[Change, Life]]:
        """The lineage's changes. `lost` is as it stood at each."""
        timeline = self._timeline
        faults = [each for each in timeline.notes if each.topic == "fault" and self._is_to_worker(each)]
        requests = [each for each in timeline.requests if self._is_to_worker(each)] if faults else []
        traffic: list[Note | Request] = [*faults, *requests]
        traffic.sort(key=lambda each: each.time, reverse=True)
        for change, life in timeline.lineage.changes:
            while traffic and traffic[-1].time < change.time:
                self._take_traffic(traffic.pop())
            if life.cluster == timeline.manager:
                self._take_change(change, life)
            yield change, life

    def at_the_end(self) -> frozenset[str]:
        """Faults end with the test, but MultiKueue takes long to try a worker again."""
        for _ in self.follow():
            pass
        return self.lost if self._configs else frozenset()

    def _is_to_worker(self, each: Note | Request) -> bool:
        return each.cluster in self._timeline.workers and self._timeline.lineage.is_managers(each.client)

    def _take_traffic(self, each: Note | Request) -> None:
        link = (each.client, each.cluster)
        if isinstance(each, Note):
            self._disturbed.add(each.cluster)
            if each.text.startswith(_OUTAGES):
                self._down.add(link)
        elif 0 < each.code < 500:
            self._down.discard(link)
        elif each.code and not each.is_write and each.cluster in self._disturbed:
            self._down.add(link)
        self._update()

    def _take_change(self, change: Change, life: Life) -> None:
        name, obj = life.slot.name, change.object
        if life.is_a(kueue.MULTIKUEUE_CONFIG.kind):
            before = self._configs.get(name, [])
            self._configs[name] = [] if change.deleted else dig(obj, "spec.clusters", [])
            if not is_by_controller(change):
                self._disturbed |= {*before} - {*self._configs[name]}
        elif life.is_a(kueue.MULTIKUEUE_CLUSTER.kind):
            self._clusters[name] = {} if change.deleted else obj
            if not is_by_controller(change) and change.type != "ADDED":
                self._disturbed.add(name)
        elif life.slot.kind == "Secret" and change.type != "ADDED":
            location = "spec.clusterSource.kubeConfig.location"
            self._disturbed |= {worker for worker, each in self._clusters.items() if dig(each, location) == name}
        else:
            return
        self._update()

    def _update(self) -> None:
        if self._configs:
            listed = {name for names in self._configs.values() for name in names}
            in_use = {name for name in listed if is_true(self._clusters.get(name), "Active")}
            self.lost = frozenset(self._disturbed - in_use)
        else:
            # A dispatcher of the user's own has no standard way to say that it has given a worker up.
            self.lost = frozenset(cluster for _, cluster in self._down)
