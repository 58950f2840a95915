"""Where a job may run."""

from collections.abc import Iterator

from harness.history.changes import Change
from harness.history.invariant_types import Timeline, Violation
from harness.history.invariants.common import (
    is_by_controller,
    is_let_go,
    is_released,
    is_started,
    sent_to_multikueue,
)
from harness.history.invariants.losses import Losses
from harness.history.lineage import Life
from harness.jobs.gated import GatedKind
from harness.jobs.kind import JobKind
from harness.jobs.pods import has_ended
from harness.kube.objects import dig


class Runs:
    """Follows the workers' copies of jobs, and which of them the manager has lost touch with."""

    def __init__(self, timeline: Timeline) -> None:
        self.started: dict[Life, dict[Life, Change]] = {}
        """By the manager's job, then by its copy: the change that started it."""
        self.stale: set[Life] = set()
        self._timeline = timeline
        self._copies: dict[Life, Life] = {}
        self._chosen: dict[Life, str | None] = {}
        """By the manager's job: the worker that its Workload names, or with no Workload, where it last started."""

    def follow(self) -> Iterator[tuple[Change, Life, JobKind]]:
        """Each change to a job of the manager's, or to a copy of one."""
        for change, life in self.follow_everything():
            if life.kind and life.is_job and (life.original or life.cluster == self._timeline.manager):
                yield change, life, life.kind

    def follow_everything(self) -> Iterator[tuple[Change, Life]]:
        losses, lost = Losses(self._timeline), frozenset[str]()
        for change, life in losses.follow():
            if losses.lost != lost:
                self._update_stale(losses.lost - lost, lost - losses.lost)
                lost = losses.lost
            if life.cluster == self._timeline.manager:
                if life.is_workload:
                    self._chosen.update(dict.fromkeys(life.jobs, dig(change.object, "status.clusterName")))
            elif life.kind and life.is_job and life.original:
                self._take(change, life, life.kind, life.original)
            yield change, life

    def _take(self, change: Change, copy: Life, kind: JobKind, original: Life) -> None:
        self._copies[copy] = original
        started = self.started.setdefault(original, {})
        if change.deleted or not is_started(kind, change.object):
            started.pop(copy, None)
        elif started.setdefault(copy, change) is change and not original.workloads:
            self._chosen[original] = copy.cluster

    def _update_stale(self, gone: frozenset[str], back: frozenset[str]) -> None:
        for copy, original in self._copies.items():
            if copy.cluster in gone:
                self.stale.add(copy)
            elif copy.cluster in back and self._chosen.get(original) == copy.cluster:
                self.stale.discard(copy)


def runs_on_one_worker(timeline: Timeline) -> Iterator[Violation]:
    """A lost worker's stale copy is excused; `nothing_orphaned` demands that it goes once it can."""
    runs = Runs(timeline)
    for change, life, _ in runs.follow():
        started = runs.started.get(life.original or life, {})
        running = [start for copy, start in started.items() if copy not in runs.stale]
        if len(running) > 1 and life.original and change is running[-1]:
            places = " and ".join(each.cluster for each in running)
            yield Violation(f"{life.original.first.key} ran on {places} at once", running)


def never_runs_on_manager(timeline: Timeline) -> Iterator[Violation]:
    """A job is dispatched once it is MultiKueue's, or else for as long as a copy of it is free to run."""
    sent = sent_to_multikueue(timeline)
    queued: dict[Life, Change] = {}
    away: dict[Life, dict[Life, Change]] = {}
    at_home: dict[Life, dict[Life, Change]] = {}
    for change, life in timeline.lineage.changes:
        if sent.get(life) is change:
            queued.update(dict.fromkeys(life.jobs, change))
        if life.cluster != timeline.manager:
            if life.kind and life.original:
                copies = away.setdefault(life.original, {})
                if change.deleted or not is_started(life.kind, change.object):
                    copies.pop(life, None)
                elif copies.setdefault(life, change) is change:
                    starts = at_home.get(life.original, {}).values()
                    yield from (_ran_on_manager(life.original, each, change) for each in starts)
            continue
        if not life.kind and life.slot.kind != "Pod":
            continue
        for job in (each for owner in life.ancestry() if owner.kind for each in (owner, owner.model) if each):
            here = at_home.setdefault(job, {})
            if not _could_run_here(change, life):
                here.pop(life, None)
            elif is_by_controller(change) and (job in queued or _makes_it_run(timeline, change, life)):
                start = here.setdefault(life, change)
                if dispatch := queued.get(job) or next(iter(away.get(job, {}).values()), None):
                    yield _ran_on_manager(job, start, dispatch)


def _could_run_here(change: Change, life: Life) -> bool:
    kind, obj = life.kind, change.object
    if kind is None:
        return not change.deleted and not has_ended(obj)
    if isinstance(kind, GatedKind):
        # A gated pod's status is only a mirror.
        is_free = not life.runs_through_pods and not change.deleted and is_released(kind, obj)
        return is_free and not is_let_go(change, life)
    return not change.deleted and kind.managed_by(obj) == kind.operator and is_started(kind, obj)


def _makes_it_run(timeline: Timeline, change: Change, life: Life) -> bool:
    """With no operator on the manager, a job that the test left unsuspended is idle, and its status only a mirror."""
    kind, before = life.kind, change.previous
    if kind is None or before is None:
        return True
    if timeline.is_operator(change.writer, life.cluster):
        return kind.is_active(change.object)
    was_free = is_released(kind, before) and kind.managed_by(before) == kind.operator
    return is_released(kind, change.object) and not was_free


def _ran_on_manager(job: Life, start: Change, dispatch: Change) -> Violation:
    evidence = sorted([dispatch, start], key=lambda each: each.time)
    deed = f"{start.writer or 'the control plane'} started {'it' if start.slot == job.slot else start.key}"
    return Violation(f"{job.first.key} is dispatched, but runs on the manager too: {deed}", evidence)
