"""What a user, an administrator or a network could do next, given how one job stands."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, get_args

from harness import jobs
from harness.errors import UnavailableError
from harness.explore.scenarios.coverage import Point, Side
from harness.explore.scenarios.moves import FAULT, IDLE, QUOTA, SUBMIT
from harness.explore.scenarios.player import Player
from harness.explore.scenarios.scenario import WORKERS, JobName, Priority, Role, Step
from harness.explore.scenarios.source import EVENTS, VARIANTS
from harness.history.progress.room import has_room
from harness.jobs.gated import GatedKind
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig, is_terminating, labels_of, name_of
from harness.systems.spec import FleetSpec
from harness.systems.wiring import CONFIG_NAME
from harness.topology.topology import OPERATORS_NAME, SYSTEM_NAME

QUOTAS = (0, 3, 100)
"""For no job, for one or a few, and for all."""
_LONGEST_LINGER = 15
_ON_READS = ("hold", "hold-response", "answer")
_ON_WRITES = (*_ON_READS, "drop-response", "crash")


def explorable_kinds(spec: FleetSpec) -> list[JobKind]:
    """Those that the fleet can run, with one Workload to a job."""
    found = []
    for kind in [each for each in spec.manager.kinds if not (isinstance(each, GatedKind) or each.needs_pods)]:
        try:
            spec.require_kind(kind.name)
        except UnavailableError:
            continue
        found.append(kind)
    listed = spec.topology.kinds
    return [each for each in found if listed is None or each.name in listed]


class Choices:
    """As the fleet stands at one moment."""

    def __init__(self, player: Player, focus: JobName) -> None:
        self.standing = player.standing()
        self.placed = player.placed(focus, self.standing)
        self._player, self._focus, self._spec = player, focus, player.fleet._spec
        self._has_queues = self.standing.dispatcher is not None
        self.workers = {role: each.name for role in WORKERS if (each := player.cluster(role))}
        self._clusters: dict[Role, str] = {"manager": self.standing.manager, **self.workers}

    @cached_property
    def home(self) -> str:
        placed, names = self.placed, list(self.workers.values())
        if not placed:
            return max(names, key=lambda each: bool(self._quota_of(each)))
        with_room = [each for each in names if placed.workload and has_room(self.standing, each, placed.workload)]
        return next(filter(None, [placed.chosen, *placed.copies, *with_room, *names]))

    def side_of(self, cluster: str) -> Side:
        return "manager" if cluster == self.standing.manager else "home" if cluster == self.home else "away"

    def label_of(self, step: Step) -> str:
        sides = [self.side_of(self._clusters[each]) for each in (step.by, step.on) if each]
        parts = [step.move, step.kind, step.variant, step.priority, step.value, step.verb, step.subresource, *sides]
        return " ".join(str(each) for each in parts if each not in (None, ""))

    @cached_property
    def state(self) -> str:
        """All that tells one situation of a job from another, whatever its kind and its workers' names."""
        blocks = [
            f"{each.move} {self.side_of(self._clusters[each.on]) if each.on else each.value}"
            for each in self._player.open
        ]
        if not (placed := self.placed):
            return " | ".join(["no job", *blocks])
        workers = [
            f"{self.side_of(name)}: {_workload_state(placed.offers.get(name))}, "
            + _job_state(placed.kind, placed.copies.get(name))
            + ", namesake" * (name in placed.namesakes)
            + ", lost" * (self._has_queues and not self.standing.is_connected(name))
            for name in self.workers.values()
        ]
        check = self.standing.multikueue_check(placed.workload).get("state", "")
        manager = f"{_workload_state(placed.workload)} {check}, {_job_state(placed.kind, placed.job)}"
        return " | ".join([manager, *sorted(workers), *blocks])

    def submissions(self, kinds: list[JobKind]) -> Iterator[Step]:
        # A name keeps its kind. A RayJob could not start beside a Job of its name, which its submitter needs.
        earlier = {each.kind for each in self._player.done if each.move == SUBMIT and each.job == self._focus}
        for kind in [each for each in kinds if earlier <= {each.name}]:
            for variant in ("", *VARIANTS.get(kind.name, {})):
                for priority in (None, *get_args(Priority)) if self._has_queues else (None,):
                    yield self._about(kind, SUBMIT, variant=variant, priority=priority)

    def deeds(self) -> Iterator[Step]:
        yield Step(move=IDLE)
        yield from self._owners_deeds()
        for role, worker in self.workers.items():
            yield from self._deeds_on(role, worker)
        for role, cluster in self._clusters.items() if self._has_queues else ():
            yield from (Step(move=QUOTA, on=role, value=each) for each in QUOTAS if self.can_set_quota(cluster, each))
        if 0 < (timeout := self.standing.lost_timeout) < _LONGEST_LINGER:
            yield Step(move="linger", value=int(timeout) + 2)

    def blocks(self) -> Iterator[Step]:
        found = [Step(move="cut", on=role) for role in self.workers]
        if self._spec.topology.operators:
            found += [Step(move="stall", value=each) for each in ("startup", "teardown")]
        for role, cluster in self._clusters.items():
            found += [Step(move="down", on=role, target=each) for each in self._controllers(cluster)]
            for kind, name in self._queues(cluster):
                found += [
                    Step(move="stop", on=role, kind=kind, target=name, value=it) for it in ("Hold", "HoldAndDrain")
                ]
        if self._is_wired_by_us and self._player.cluster("other"):
            found += [Step(move="remove", on=role, target=CONFIG_NAME) for role in self.workers]
        taken = {_subject(each) for each in self._player.open}
        return (each for each in found if _subject(each) not in taken)

    def faults(self, point: Point, kind: str) -> Iterator[Step]:
        roles = {self.side_of(cluster): role for role, cluster in self._clusters.items()}
        if point.by not in roles or point.on not in roles:
            return
        actions = {EVENTS: ("hold-events", "expire-watch"), "get": _ON_READS, "update|patch": (*_ON_WRITES, "conflict")}
        for action in actions.get(point.verb, _ON_WRITES):
            yield Step(
                move=FAULT,
                value=action,
                target=point.controller,
                by=roles[point.by],
                on=roles[point.on],
                kind=kueue.WORKLOAD.kind if point.is_workload else kind,
                verb=point.verb,
                subresource=point.subresource,
                occurrence=1 if action == "expire-watch" else point.occurrence,
            )

    def can_set_quota(self, cluster: str, amount: int) -> bool:
        queues = self.standing.list_of(cluster, kueue.CLUSTER_QUEUE.kind)
        return len(queues) == 1 and self._quota_of(cluster) not in (None, amount)

    def endings(self) -> Iterator[Step]:
        if (placed := self.placed) and placed.kind.finishes and self._spec.topology.operators:
            for role, worker in self.workers.items():
                on = None if worker == placed.chosen else role
                if worker in placed.running_on:
                    yield from (Step(move=each, job=self._focus, on=on) for each in ("succeed", "fail"))

    def _owners_deeds(self) -> Iterator[Step]:
        if not (placed := self.placed):
            return
        job, workload = self._focus, placed.workload
        yield from self.endings()
        if self._player.fleet.manager._binaries.controller_manager:
            yield Step(move="delete", job=job)
        if not workload or placed.kind.outcome(placed.job):
            return
        yield Step(move="deactivate" if workload["spec"].get("active", True) else "activate", job=job)
        yield Step(move="annotate", job=job, value=f"v{workload['metadata']['generation']}.{len(self._player.done)}")
        yield Step(move="delete-workload", job=job, on="manager")
        if dig(placed.job, "spec.suspend") is False:
            yield Step(move="suspend", job=job)
        if size := _other_size(placed.job):
            yield Step(move="resize", job=job, value=size)
        if present := labels_of(placed.job).get(kueue.PRIORITY_LABEL):
            yield Step(move="prioritize", job=job, priority="low" if present == "high" else "high")

    def _deeds_on(self, role: Role, worker: str) -> Iterator[Step]:
        job, placed = self._focus, self.placed
        if self._has_queues:
            yield from self._as_a_workers_user(role, worker)
        if not placed:
            return
        if worker in placed.namesakes:
            yield Step(move="delete-namesake", job=job, on=role, kind=placed.kind.name)
        elif worker not in placed.copies:
            yield self._about(placed.kind, "namesake", on=role)
        else:
            yield Step(move="delete-copy", job=job, on=role, kind=placed.kind.name)
            if self._has_queues and (size := _other_size(placed.copies[worker])):
                yield Step(move="resize-copy", job=job, on=role, value=size)
        if worker in placed.offers:
            yield Step(move="delete-workload", job=job, on=role)
            if is_true(placed.offers[worker], "Admitted"):
                yield Step(move="deactivate-copy", job=job, on=role)

    def _as_a_workers_user(self, role: Role, worker: str) -> Iterator[Step]:
        is_cut = any((each.move, each.on) == ("cut", role) for each in self._player.open)
        if not self.standing.is_connected(worker) and not is_cut and not self._player.open:
            yield Step(move="reconnect", on=role)
        if self._is_wired_by_us:
            yield Step(move="rotate", on=role)
        if any(name_of(each) == "local" for each in self.standing.list_of(worker, "Job")):
            yield Step(move="delete-local", on=role)
        elif any(each.name == "Job" for each in self._spec.manager.kinds):
            yield Step(move="local", on=role, kind="Job", priority="high", target=self._spec.topology.default_queue)

    @property
    def _is_wired_by_us(self) -> bool:
        return self._has_queues and not self._spec.topology.is_own

    def _about(self, kind: JobKind, move: str, **fields: Any) -> Step:
        builder = "" if kind.name.lower() in jobs.__all__ else f"{type(kind).__module__}:{type(kind).__name__}"
        return Step(move=move, job=self._focus, kind=kind.name, builder=builder, **fields)

    def _controllers(self, cluster: str) -> list[str]:
        topology = self._spec.topology
        own = [each.name for each in topology.reconcilers if cluster in topology.clusters_for(each)]
        runs_jobs = topology.operators and cluster != self.standing.manager
        return [*[SYSTEM_NAME] * self._has_queues, *[OPERATORS_NAME] * runs_jobs, *own]

    def _queues(self, cluster: str) -> list[tuple[str, str]]:
        topology = self._spec.topology
        if not (local := self.standing.find(cluster, kueue.LOCAL_QUEUE, topology.default_queue, topology.namespace)):
            return []
        return [(local["kind"], name_of(local)), (kueue.CLUSTER_QUEUE.kind, local["spec"]["clusterQueue"])]

    def _quota_of(self, cluster: str) -> float | None:
        queues = self.standing.list_of(cluster, kueue.CLUSTER_QUEUE.kind)
        amounts = [
            amount for each in queues for (_, name), amount in kueue.nominal_quota(each).items() if name == "cpu"
        ]
        return float(amounts[0]) if amounts else None


def _subject(block: Step) -> tuple[object, ...]:
    """Two blocks about one thing could not both be undone."""
    return (block.move,) if block.move == "remove" else (block.move, block.on, block.target, block.on or block.value)


def _other_size(job: Obj) -> int | None:
    is_resizable = job["apiVersion"] == "batch/v1" and dig(job, "spec.completions") == 2
    return 3 - dig(job, "spec.parallelism") if is_resizable else None


def _workload_state(workload: Obj | None) -> str:
    if not workload:
        return "none"
    shown = [each for each in ("Finished", "Evicted", "Admitted", "QuotaReserved") if is_true(workload, each)]
    flags = ["inactive"] * (not workload["spec"].get("active", True)) + ["terminating"] * is_terminating(workload)
    return " ".join([*(shown[:2] or ["pending"]), *flags])


def _job_state(kind: JobKind, job: Obj | None) -> str:
    if not job or kind.outcome(job):
        return "ended" if job else "none"
    activity = "running" if kind.is_running(job) else "active" if kind.is_active(job) else "idle"
    return f"suspended {activity}" if kind.is_suspended(job) else activity
