"""Where each of the manager's jobs stands at the end of a timeline."""

from dataclasses import dataclass
from functools import cached_property

from harness.history.changes import Change, Slot
from harness.history.invariant_types import Timeline
from harness.history.invariants.common import sent_to_multikueue
from harness.history.lineage import Life
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig, is_terminating, labels_of
from harness.kube.resources import Resource


@dataclass(frozen=True)
class Placed:
    """One job of the manager's, with what the workers have of it."""

    life: Life
    kind: JobKind
    workload_life: Life | None
    offers: dict[str, Obj]
    """By worker, the copy of its Workload."""
    copies: dict[str, Obj]
    namesakes: frozenset[str]
    """The workers that have a job of their own under its name."""

    @property
    def job(self) -> Obj:
        return self.life.last.object

    @property
    def workload(self) -> Obj:
        return self.workload_life.last.object if self.workload_life else {}

    @property
    def chosen(self) -> str:
        return str(dig(self.workload, "status.clusterName", ""))

    @property
    def running_on(self) -> list[str]:
        return [name for name, copy in self.copies.items() if runs(self.kind, copy)]

    @property
    def evidence(self) -> list[Change]:
        lives = [self.life, *filter(None, [self.workload_life])]
        lives += [copy for each in lives for copy in each.copies[-2:]]
        return sorted((each.last for each in lives), key=lambda each: each.time)


def runs(kind: JobKind, job: Obj) -> bool:
    return kind.is_running(job) and not (kind.is_suspended(job) or is_terminating(job) or kind.outcome(job))


class Standing:
    def __init__(self, timeline: Timeline, dispatcher: str | None, lost_timeout: float) -> None:
        """With no `dispatcher` there is no MultiKueue, and so no queue or Workload."""
        self.timeline = timeline
        self.dispatcher = dispatcher
        self.lost_timeout = lost_timeout
        self.manager = timeline.manager
        self.lives = {slot: life for slot, life in timeline.lineage.latest.items() if not life.last.deleted}

    def find(self, cluster: str, resource: Resource, name: str, namespace: str = "") -> Obj:
        """Empty if there is none."""
        life = self.lives.get(Slot(cluster, resource.group, resource.kind, namespace, name))
        return life.last.object if life else {}

    def list_of(self, cluster: str, kind: str) -> list[Obj]:
        return [life.last.object for slot, life in self.lives.items() if (slot.cluster, slot.kind) == (cluster, kind)]

    def is_connected(self, worker: str) -> bool:
        return is_true(self.find(self.manager, kueue.MULTIKUEUE_CLUSTER, worker), "Active")

    def multikueue_check(self, workload: Obj) -> Obj:
        for check in dig(workload, "status.admissionChecks", []):
            if self._parameters(check["name"]):
                return dict(check)
        return {}

    def workers_for(self, workload: Obj) -> list[str]:
        """Those that its check's config lists, and that the manager can reach."""
        name = self._parameters(self.multikueue_check(workload).get("name", ""))
        listed = dig(self.find(self.manager, kueue.MULTIKUEUE_CONFIG, name), "spec.clusters", [])
        return [each for each in listed if self.is_connected(each)]

    @cached_property
    def sent(self) -> dict[Life, Change]:
        return sent_to_multikueue(self.timeline)

    @cached_property
    def jobs(self) -> list[Placed]:
        return [
            self._placed(life, life.kind)
            for life in self.lives.values()
            if life.kind and life.is_job and life.cluster == self.manager and not is_terminating(life.last.object)
            if self.dispatcher is None or kueue.QUEUE_LABEL in labels_of(life.last.object)
        ]

    def _parameters(self, check: str) -> str:
        spec = self.find(self.manager, kueue.ADMISSION_CHECK, check).get("spec", {})
        return str(dig(spec, "parameters.name", "")) if spec.get("controllerName") == kueue.MULTIKUEUE else ""

    def _placed(self, life: Life, kind: JobKind) -> Placed:
        def on_workers(original: Life | None) -> dict[str, Life]:
            slots = [original.slot._replace(cluster=each) for each in self.timeline.workers] if original else []
            return {slot.cluster: self.lives[slot] for slot in slots if slot in self.lives}

        present = [each for each in life.workloads if not each.last.deleted]
        workload = min(present, key=lambda each: is_true(each.last.object, "Finished"), default=None)
        return Placed(
            life,
            kind,
            workload,
            offers={name: each.last.object for name, each in on_workers(workload).items()},
            copies={each.cluster: each.last.object for each in life.copies if not each.last.deleted},
            namesakes=frozenset(name for name, each in on_workers(life).items() if not each.original),
        )
