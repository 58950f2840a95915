"""The manager touches only its own objects on a worker, and leaves none behind."""

from collections.abc import Iterator

from harness.history.changes import Change
from harness.history.invariant_types import Timeline, Violation
from harness.history.invariants.common import is_by_controller, operators_on, sent_to_multikueue, system_on
from harness.history.invariants.losses import Losses
from harness.history.invariants.placement import Runs
from harness.history.lineage import Life
from harness.kube import kueue
from harness.kube.objects import Obj, dig, is_terminating, labels_of
from harness.kube.resources import CRD, NAMESPACE

_HOLDERS = (NAMESPACE.kind, CRD.kind)


def foreign_objects_untouched(timeline: Timeline) -> Iterator[Violation]:
    """The manager's own are what its controllers made, what was given its origin, and what those own."""
    lineage = timeline.lineage
    ours: set[Life] = set()
    foreign: dict[Life, None] = {}
    for change, life in lineage.changes:
        if life.cluster == timeline.manager:
            continue
        by_manager = lineage.is_managers(change.writer)
        if change is life.first:
            is_labelled = lineage.has_our_origin(change.previous or change.object)
            if lineage.is_managers(life.maker) or is_labelled or (life.parent in ours and not _origin(change.object)):
                ours.add(life)
        if by_manager and life not in ours:
            message = f"{change.writer} touched {change.key} on {change.cluster}, which is not of its origin"
            yield Violation(message, [change] if change is life.first else [life.first, change])
        elif by_manager and life.slot.kind in _HOLDERS and is_terminating(change.object):
            for held in [each for each in foreign if _holds(life, each)]:
                problem = f"deleted {change.key} on {change.cluster}, and with it {held.first.key}"
                yield Violation(f"{change.writer} {problem}, which is not of its origin", [held.first, change])
        elif not by_manager and change.previous and _origin(change.object) != _origin(change.previous):
            if lineage.has_our_origin(change.object) and not is_by_controller(change):
                ours.add(life)
            elif _origin(change.object) not in (None, timeline.origin):
                ours.discard(life)
        if life in ours or change.deleted or not life.maker:
            foreign.pop(life, None)
        else:
            foreign[life] = None


def _origin(obj: Obj) -> str | None:
    return labels_of(obj).get(kueue.ORIGIN_LABEL)


def _holds(holder: Life, other: Life) -> bool:
    """Whether the control plane deletes `other` along with `holder`, though it is not its owner."""
    if holder.cluster != other.cluster:
        return False
    if holder.slot.kind == CRD.kind:
        spec = holder.first.object["spec"]
        return bool((spec["group"], spec["names"]["kind"]) == (other.slot.group, other.slot.kind))
    return other.slot.namespace == holder.slot.name


def nothing_orphaned(timeline: Timeline) -> Iterator[Violation]:
    """Copies that the test planted itself are its own to check."""
    lineage = timeline.lineage
    copies = [each for each in lineage.lives.values() if each.original]
    # A controller may spread other objects for good. One that removes some such copies must remove them all.
    tidied = {each.slot.kind for each in copies if each.last.deleted and lineage.is_managers(each.last.writer)}
    left = [each for each in copies if not each.last.deleted and is_by_controller(each.first)]
    left = [each for each in left if each.is_job or each.is_workload or each.slot.kind in tidied]
    yield from _disowned_children(timeline)
    if not left:
        return
    lost, sent, superseded = Losses(timeline).at_the_end(), sent_to_multikueue(timeline), _superseded(timeline)
    for copy in left:
        reason = _why_unwanted(timeline, copy, sent) or superseded.get(copy)
        if reason and copy.cluster not in lost:
            message = f"{copy.last.key} was left on {copy.cluster}, where the manager no longer wants it"
            yield Violation(message, [reason, copy.last], may_clear=True, depends_on=_removers(timeline, copy))


def _disowned_children(timeline: Timeline) -> Iterator[Violation]:
    """Deleting a copy with the policy Orphan leaves what it started."""
    deleters: dict[Life, Change] = {}
    for change, life in timeline.lineage.changes:
        if life.original and (change.deleted or is_terminating(change.object)):
            deleters.setdefault(life, change)
    for life in timeline.lineage.lives.values():
        deletion, last = deleters.get(life.parent or life), life.last
        is_left = life.kind and life.parent and not last.deleted and not dig(last.object, "metadata.ownerReferences")
        if is_left and deletion and timeline.lineage.is_managers(deletion.writer):
            message = f"{last.key} was left on {last.cluster} when {deletion.key} was deleted"
            yield Violation(message, [deletion, last], may_clear=True, depends_on={deletion.writer})


def _why_unwanted(timeline: Timeline, copy: Life, sent: dict[Life, Change]) -> Change | None:
    original = copy.original or copy
    if not copy.is_job:
        # It is found by its name, so it serves a later namesake as well.
        original = timeline.lineage.latest[original.slot]
    workloads = [each.last for each in (original, *original.workloads) if each in sent]
    if not workloads:
        return original.last if original.last.deleted else None
    if copy.is_workload and _is_kept_slice(copy, original):
        return None
    return None if any(_wants_copy_on(each, copy.cluster) for each in workloads) else workloads[-1]


def _is_kept_slice(copy: Life, original: Life) -> bool:
    """Kueue leaves a replaced slice on the worker, where it holds quota only until its successor is admitted."""
    if original.last.deleted or not kueue.is_replaced(original.last.object):
        return False
    slices = [each.last for job in original.jobs for each in job.workloads]
    return not kueue.holds_quota(copy.last.object) or any(_wants_copy_on(each, copy.cluster) for each in slices)


def _wants_copy_on(workload: Change, cluster: str) -> bool:
    is_chosen = dig(workload.object, "status.clusterName", cluster) == cluster
    return not workload.deleted and kueue.holds_quota(workload.object) and is_chosen


def _superseded(timeline: Timeline) -> dict[Life, Change]:
    """The lost workers' copies that no Workload governs and that still run, each with its successor's start."""
    runs = Runs(timeline)
    successors: dict[Life, Change] = {}
    for change, life, _ in runs.follow():
        if life.original and not life.original.workloads:
            started = runs.started.get(life.original, {})
            if started.get(life) is change:
                successors.update(dict.fromkeys(runs.stale.intersection(started), change))
            if life not in started or started[life] is change:
                successors.pop(life, None)
    return successors


def _removers(timeline: Timeline, copy: Life) -> set[str]:
    lineage = timeline.lineage
    users = lineage.users_of(copy, copy.cluster)
    if is_terminating(copy.last.object):
        # Whoever is to take its finalizer off.
        return {copy.maker, operators_on(copy.cluster) if copy.is_job else system_on(copy.cluster), *users}
    return {copy.maker, *filter(lineage.is_managers, users)}
