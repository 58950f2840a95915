"""Quota is never exceeded, and comes back."""

from collections.abc import Iterator
from fractions import Fraction

from harness.history.changes import Change, Slot
from harness.history.invariant import Timeline, Violation
from harness.history.invariants.reading import is_workload
from harness.kube import kueue
from harness.kube.conditions import condition
from harness.kube.objects import Obj, controller_of, dig, is_terminating, uid_of
from harness.kube.quantities import format_amount


def quota_never_exceeded(timeline: Timeline) -> Iterator[Violation]:
    """Judged at each reservation, since lowering a quota evicts nobody. Queues that can borrow are passed over."""
    limits: dict[Slot, tuple[Change, kueue.Usage]] = {}
    holders: dict[Slot, dict[Slot, tuple[Change, kueue.Usage]]] = {}
    for change in timeline.changes:
        obj = change.object
        if change.key.kind == kueue.CLUSTER_QUEUE.kind:
            limits[change.slot] = change, _limit(obj, limits.get(change.slot, (change, {}))[1])
        if not is_workload(change):
            continue
        if change.deleted or not _is_charged(obj):
            for held in holders.values():
                held.pop(change.slot, None)
            continue
        queue = Slot(
            change.cluster, kueue.GROUP, kueue.CLUSTER_QUEUE.kind, "", obj["status"]["admission"]["clusterQueue"]
        )
        held = holders.setdefault(queue, {})
        if change.slot in held:
            continue
        held[change.slot] = change, kueue.usage_of([obj])
        if queue not in limits or dig(limits[queue][0].object, "spec.cohortName"):
            continue
        definition, limit = limits[queue]
        for (flavor, name), amount in held[change.slot][1].items():
            used = sum((usage.get((flavor, name), Fraction()) for _, usage in held.values()), Fraction())
            if amount and used > (allowed := limit.get((flavor, name), Fraction())):
                figures = f"{format_amount(name, used)} {name} of {format_amount(name, allowed)}"
                evidence = [definition, *(reservation for reservation, _ in held.values())]
                yield Violation(f"{queue.name} on {queue.cluster} reserved {figures} in {flavor}", evidence[-6:])


def quota_comes_back(timeline: Timeline) -> Iterator[Violation]:
    last_by_uid = {uid_of(each.object): each for each in timeline.changes if timeline.kinds.of(each.object)}
    for change in timeline.final().values():
        if not is_workload(change) or not kueue.holds_quota(change.object):
            continue
        job = last_by_uid.get(dig(controller_of(change.object), "uid"))
        if job and (kind := timeline.kinds.of(job.object)) and (job.deleted or kind.outcome(job.object)):
            message = f"{change.key} still holds quota on {change.cluster}, though its job has ended"
            yield Violation(message, [job, change], may_clear=True)


def _is_charged(workload: Obj) -> bool:
    # Kueue frees the share of pods that have already succeeded, and stand-ins end all pods together.
    freed = is_terminating(workload) or dig(workload, "status.reclaimablePods")
    return kueue.holds_quota(workload) and not freed and bool(dig(workload, "status.admission"))


def _limit(queue: Obj, before: kueue.Usage) -> kueue.Usage:
    """Until its controller has seen a lower quota, the higher one may still be acted on."""
    nominal = kueue.nominal_quota(queue)
    if dig(condition(queue, "Active"), "observedGeneration") == queue["metadata"]["generation"]:
        return nominal
    return before | {slot: max(amount, before.get(slot, amount)) for slot, amount in nominal.items()}
