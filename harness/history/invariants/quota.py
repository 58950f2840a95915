"""Quota is never exceeded, and comes back."""

from collections.abc import Iterator
from fractions import Fraction

from harness.history.changes import Change, Slot
from harness.history.invariant_types import Timeline, Violation
from harness.history.invariants.charges import charge_of, ended_pods
from harness.history.invariants.cohorts import COHORT, Node, Quotas, Share
from harness.history.invariants.common import is_by_controller, is_let_go, is_released, releases, system_on
from harness.history.lineage import Life
from harness.jobs.gated import GatedKind
from harness.jobs.kind import JobKind, MissingDependencyError
from harness.jobs.pods import has_ended
from harness.jobs.usage import Amounts, largest, total
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, annotations_of, dig, is_terminating, uid_of
from harness.kube.quantities import format_amount
from harness.kube.resources import Resource

_REPLACES = f"{kueue.GROUP}/workload-slice-replacement-for"


class _Ledger:
    """One cluster's reservations."""

    def __init__(self, timeline: Timeline, cluster: str) -> None:
        self._cluster = cluster
        self._uncounted = timeline.uncounted
        self._now: dict[Slot, Change] = {}
        self._versions: list[tuple[Quotas, Change | None]] = [(Quotas({}), None)]
        """Each since the last that a controller is known to have seen, with the change that brought it."""
        self._first_reads = {
            each.client: each.time
            for each in reversed(timeline.requests)
            if each.cluster == cluster and each.resource in (kueue.CLUSTER_QUEUE.plural, "cohorts")
        }
        self._usage: dict[str, kueue.Usage] = {}
        self._held: dict[Slot, tuple[str, kueue.Usage]] = {}
        self._basis: dict[Life, object] = {}
        self._needs: dict[Life, Amounts] = {}
        self._starters: dict[Life, str] = {}
        self._reclaimed: dict[Life, dict[str, int]] = {}

    def take(self, change: Change, life: Life) -> Iterator[Violation]:
        if change.deleted:
            self._now.pop(life.slot, None)
        else:
            self._now[life.slot] = change
        if life.is_a(kueue.CLUSTER_QUEUE.kind) or life.is_a(COHORT):
            self._take_definition(change, Node(life.slot.kind, life.slot.name))
        elif life.is_workload:
            self._take_reclaimed(change, life)
            yield from self._charge(change, life)
        elif life.kind and life.workloads and not life.runs_through_pods and self._take_needs(change, life, life.kind):
            for workload in filter(self._object, life.workloads):
                yield from self._charge(change, workload)

    def find(self, kind: Resource, name: str, namespace: str | None = None, /) -> Obj | None:
        """What kinds read their dependencies through."""
        slot = Slot(self._cluster, kind.group, kind.kind, (namespace or "") if kind.namespaced else "", name)
        return self._now[slot].object if slot in self._now else None

    def _object(self, life: Life) -> Obj | None:
        change = self._now.get(life.slot)
        return change.object if change and uid_of(change.object) == uid_of(life.first.object) else None

    def _take_definition(self, change: Change, node: Node) -> None:
        obj, definitions = change.object, self._versions[-1][0].definitions
        if change.deleted:
            self._versions.append((Quotas({key: each for key, each in definitions.items() if key != node}), change))
        elif node not in definitions or definitions[node].object.get("spec") != obj.get("spec"):
            self._versions.append((Quotas({**definitions, node: change}), change))
        elif dig(condition(obj, "Active"), "observedGeneration") == obj["metadata"]["generation"]:
            seen = [index for index, (_, cause) in enumerate(self._versions) if cause is definitions[node]]
            del self._versions[: max(seen, default=0)]

    def _take_reclaimed(self, change: Change, workload: Life) -> None:
        """A controller is believed only as far as the job's own status bears it out."""
        claimed = {each["name"]: each["count"] for each in dig(change.object, "status.reclaimablePods", [])}
        is_new = dig(change.object, "status.reclaimablePods") != dig(change.previous, "status.reclaimablePods")
        if is_new or claimed != self._reclaimed.get(workload, {}):
            for ended in self._ended_pods(workload) if is_by_controller(change) or not is_new else ():
                claimed = {name: min(count, ended) for name, count in claimed.items()}
            self._reclaimed[workload] = claimed

    def _ended_pods(self, workload: Life) -> list[int]:
        """As each job that tells shows them. The pods of a group tell together."""
        if group := [self._object(each) for each in workload.jobs if each.is_queued_pod]:
            return [sum(each is None or has_ended(each) for each in group)]
        counts = (ended_pods(job.kind, obj) for job in workload.jobs if job.kind and (obj := self._object(job)))
        return [each for each in counts if each is not None]

    def _take_needs(self, change: Change, job: Life, kind: JobKind) -> bool:
        """Note what a job needs when a controller starts it or makes it grow, and say whether that has changed."""
        obj = change.object
        if change.deleted or not is_released(kind, obj):
            return self._needs.pop(job, None) is not None
        is_edited = obj.get("spec") != dig(change.previous, "spec")
        if not (releases(kind, change) or is_edited):
            return False
        try:
            needs = total(each.total for each in kind.components(obj, self))
        except MissingDependencyError:
            return False  # No operator could start it either.
        if job.is_queued_pod and is_let_go(change, job):
            return False
        if not is_by_controller(change) or kueue.ELASTIC_ANNOTATION in annotations_of(obj):
            # The system has yet to answer this edit, so only what shrinks counts at once.
            before = self._needs.get(job, {})
            needs = {name: min(amount, before[name]) for name, amount in needs.items() if name in before}
        self._needs[job] = needs
        self._starters[job] = change.writer
        return True

    def _charge(self, change: Change, workload: Life) -> Iterator[Violation]:
        obj = self._object(workload)
        if obj is None or not kueue.holds_quota(obj) or is_terminating(obj) or not dig(obj, "status.admission"):
            self._basis.pop(workload, None)
            if not (obj and self._runs_on(change, workload, obj)):
                self._release(workload.slot)
            return
        together = total if any(each.is_queued_pod for each in workload.jobs) else largest
        needs = together(self._needs.get(each, {}) for each in workload.jobs)
        reclaimed, admission = self._reclaimed.get(workload, {}), obj["status"]["admission"]
        basis = (dig(obj, "spec.podSets"), admission, needs, reclaimed)
        if self._basis.get(workload) == basis:
            return
        self._basis[workload] = basis
        if replaced := annotations_of(obj).get(_REPLACES):
            self._release(workload.slot._replace(name=replaced.rpartition("/")[2]))
        queue, quotas = admission["clusterQueue"], self._versions[-1][0]
        charge = charge_of(obj, quotas, job_needs=needs, reclaimed=reclaimed, uncounted=self._uncounted)
        queue_before, before = self._release(workload.slot)
        self._held[workload.slot] = queue, charge
        usage = self._usage.setdefault(queue, {})
        for share, amount in charge.items():
            usage[share] = usage.get(share, Fraction()) + amount
        for share, amount in charge.items():
            if is_by_controller(change) and (queue != queue_before or amount > before.get(share, 0)):
                yield from self._judge(change, queue, share)

    def _runs_on(self, change: Change, workload: Life, obj: Obj) -> bool:
        """Whether a controller has taken the reservation away from under a job that is still at work."""
        if is_true(obj, "Finished") or is_terminating(obj):
            return False
        if change.object is obj and kueue.has_quota(change.previous):
            # The controller that has just started a job may not yet see that it has, when it completes an eviction.
            starters = [self._starters.get(each) for each in workload.jobs]
            if not is_by_controller(change) or (is_true(change.previous, "Evicted") and change.writer in starters):
                return False
        jobs = [(each.kind, self._object(each)) for each in workload.jobs if self._needs.get(each)]
        return any(kind and job and kind.is_active(job) and not kind.is_on_hold(job) for kind, job in jobs)

    def _release(self, workload: Slot) -> tuple[str, kueue.Usage]:
        if workload not in self._held:
            return "", {}
        queue, charge = self._held.pop(workload)
        for share, amount in charge.items():
            self._usage[queue][share] -= amount
        return queue, charge

    def _judge(self, change: Change, queue: str, share: Share) -> Iterator[Violation]:
        quotas = self._versions[-1][0]
        excess = quotas.excess(queue, share, self._usage) if quotas.definitions else None
        if excess is None:
            return
        # Whoever had read an earlier version may still be acting on it.
        first_read = self._first_reads.get(change.writer, change.time)
        for (earlier, _), (_, successor) in zip(self._versions, self._versions[1:], strict=False):
            if successor and first_read <= successor.time and earlier.excess(queue, share, self._usage) is None:
                return
        (flavor, name), node = share, excess.node
        figures = f"{format_amount(name, excess.used)} {name} of {format_amount(name, excess.allowed)}"
        who = f"the cohort {node.name} of {queue}" if node.kind == COHORT else queue
        holders = [self._now[slot] for slot, (at, _) in self._held.items() if at == queue]
        others = [each for each in holders if each is not change]
        evidence = [*filter(None, [quotas.definitions.get(node)]), *others[-4:], change]
        yield Violation(f"{who} on {self._cluster} reserved {figures} in {flavor}", evidence)


def quota_never_exceeded(timeline: Timeline) -> Iterator[Violation]:
    """Judged whenever usage grows, since lowering a quota evicts nobody."""
    ledgers = {cluster: _Ledger(timeline, cluster) for cluster in (timeline.manager, *timeline.workers)}
    for change, life in timeline.lineage.changes:
        yield from ledgers[life.cluster].take(change, life)


def quota_comes_back(timeline: Timeline) -> Iterator[Violation]:
    disowned: dict[Life, bool] = {}
    reservers: dict[Life, str] = {}
    for change, life in timeline.lineage.changes:
        if life.is_workload:
            if kueue.has_quota(change.object) and not kueue.has_quota(change.previous):
                reservers[life] = change.writer
            if dig(change.object, "metadata.ownerReferences"):
                disowned[life] = False
            elif dig(change.previous, "metadata.ownerReferences"):
                # As when a job is deleted with the policy Orphan.
                disowned[life] = not change.writer or not is_by_controller(change)
    for workload, reserver in reservers.items():
        change = workload.last
        if change.deleted or not kueue.holds_quota(change.object) or not workload.jobs:
            continue
        job, is_shared = workload.jobs[-1], any(each.is_queued_pod for each in workload.jobs)
        # A Workload that its job never owned may be waiting for the job to be made again.
        is_owned = not disowned.get(workload, True)
        if all(is_owned if each.last.deleted else _is_over(each) for each in (workload.jobs if is_shared else [job])):
            message = f"{change.key} still holds quota on {change.cluster}, though its job has ended"
            yield Violation(message, [job.last, change], may_clear=True, depends_on={system_on(job.cluster), reserver})


def _is_over(job: Life) -> bool:
    """A group keeps its quota for the pod that is to replace a failed one."""
    outcome = job.kind and job.kind.outcome(job.last.object)
    is_in_group = isinstance(job.kind, GatedKind) and job.kind.group_of(job.last.object)
    return bool(outcome and (outcome.succeeded or not is_in_group))
