"""A job's pods ask for no more than was reserved for them."""

from collections.abc import Iterator
from fractions import Fraction

from harness.history.changes import Change
from harness.history.invariant_types import Timeline, Violation
from harness.history.invariants.common import is_by_controller
from harness.history.invariants.live_pods import LivePods, has_pods, job_of
from harness.history.invariants.reservations import Reservations, taken_by
from harness.history.lineage import Life
from harness.jobs.usage import Amounts, total
from harness.kube.objects import dig
from harness.kube.quantities import format_amount


class _Demand:
    """What each job's live pods request together."""

    def __init__(self, uncounted: tuple[str, ...]) -> None:
        self._uncounted = uncounted
        self._pods, self._reservations = LivePods(), Reservations()
        self._taken: dict[Life, Amounts] = {}
        self._totals: dict[Life, Amounts] = {}

    def take(self, change: Change, life: Life) -> list[Life]:
        """Give the jobs whose pods have grown, or whose reservation may have shrunk."""
        self._reservations.take(change, life)
        if life.is_workload:
            reclaimed = "status.reclaimablePods"
            return life.jobs if dig(change.object, reclaimed) != dig(change.previous, reclaimed) else []
        concerned = self._pods.take(change, life)
        if not concerned or not (job := job_of(life)):
            return []
        grown = [pod for pod in concerned if self._count(job, pod, change)]
        return [job] if grown else []

    def excess(self, job: Life) -> tuple[str, list[Change]] | None:
        """In words, with its evidence."""
        if not (reservation := self._reservations.of(job)):
            return None
        reserved = reservation.amounts()
        for name, amount in sorted(self._totals.get(job, {}).items()):
            is_counted = name in reserved or not (name == "pods" or name.startswith(self._uncounted))
            if is_counted and amount > (limit := reserved.get(name, Fraction())):
                figures = (
                    f"{format_amount(name, amount)} {name}, and its Workload reserved {format_amount(name, limit)}"
                )
                message = f"the pods of {job.first.key} on {job.cluster} requested {figures}"
                return message, [reservation.made, *(each.first for each in list(self._pods.of[job])[-4:])]
        return None

    def _count(self, job: Life, pod: Life, change: Change) -> bool:
        live = self._pods.of[job].get(pod)
        if live is change and pod in self._taken and change.object["spec"] == dig(change.previous, "spec"):
            return False
        before = self._taken.pop(pod, {})
        if live:
            self._taken[pod] = taken_by(live.object)
        now = self._taken.get(pod, {})
        if now != before:
            given_back = {name: -amount for name, amount in before.items()}
            self._totals[job] = total([self._totals.get(job, {}), now, given_back])
        return any(amount > before.get(name, 0) for name, amount in now.items())


def pods_within_reservation(timeline: Timeline) -> Iterator[Violation]:
    """Only each job's first breach is reported, since every further pod would repeat it."""
    if not has_pods(timeline):
        return
    demand, reported, in_doubt = _Demand(timeline.uncounted), set[Life](), dict[Life, str]()
    disturbed = {each.client for each in timeline.notes if each.topic == "fault"}
    for change, life in timeline.lineage.changes:
        for job in demand.take(change, life):
            if job in reported or not is_by_controller(change) or not (excess := demand.excess(job)):
                continue
            if not life.is_workload and life.maker in disturbed:
                # An operator that missed an answer or an event makes a pod twice, and then removes one.
                in_doubt[job] = life.maker
            else:
                reported.add(job)
                yield Violation(*excess)
    for job, maker in in_doubt.items():
        if job not in reported and (excess := demand.excess(job)):
            yield Violation(*excess, may_clear=True, depends_on={maker})
