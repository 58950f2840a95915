"""The experiment that shows where a silent cluster's events go.

An event carries only a name. So the other clusters get jobs that lack a Workload, and whose controllers have no reason
to look at them again. Then jobs of those names are created on the silent cluster, a round at a time. If each round
brings a Workload for just that name, always from the same cluster's job, the name was looked up in that cluster.
"""

from collections.abc import Collection
from contextlib import ExitStack, suppress

from harness.fleet.cluster import Cluster
from harness.kube import kueue
from harness.kube.errors import NotFoundError
from harness.kube.objects import Obj
from harness.leaks.canaries.planting import Canaries, Evidence, Planted, Written
from harness.links.faults import Fault

# No backlog or timer works through jobs in this order, and the job 2 is never named.
_ROUNDS = (3, 0, 4, 1)
_JOBS = 5
_QUIET, _LONGEST_QUIET = 0.2, 2.0


class Namesakes:
    def __init__(self, canaries: Canaries, ignored: Planted, working: Collection[str], attempt: int) -> None:
        """`ignored` is the job that got no Workload, and `working` the clusters on which such a job did get one."""
        self._canaries, self._fleet, self._waiter = canaries, canaries.fleet, canaries.fleet._waiter
        self._ignored, self._working, self._attempt = ignored, working, attempt
        self._others = [each for each in self._fleet.clusters if each.name != ignored.cluster]
        self._jobs: list[Planted] = []
        self._removed: set[tuple[str, int]] = set()

    def run(self) -> Evidence | None:
        """Raises `WaitTimeoutError` if nothing at all answers."""
        with ExitStack() as stack:
            stack.callback(self._clear_away)
            for each in self._others:
                # Their controllers must not hear that the Workloads have gone. One that watches none never would.
                deaf = Fault(action="hold-events", cluster=each.name, resource="Workload")
                stack.callback(self._fleet._faults.inject(deaf, remedy=None)._conclude)
            self._prepare()
            return self._try_rounds()

    def _prepare(self) -> None:
        for other in self._others:
            self._jobs += [self._canaries.plant(other, self._job(other, number)) for number in range(_JOBS)]
        expected = {each for each in self._jobs if each.cluster in self._working}
        self._canaries.until(lambda: expected <= {each.job for each in self._answers()} or self._has_woken())
        self._waiter.let_finish(_QUIET, _LONGEST_QUIET)
        for _, change in self._answers():
            self._removed.add((change.cluster, change.revision))
            with suppress(NotFoundError):
                cluster = self._fleet.cluster(change.cluster)
                cluster.patch(kueue.WORKLOAD, change.key.name, {"metadata": {"finalizers": None}})
                cluster.delete(kueue.WORKLOAD, change.key.name)

    def _try_rounds(self) -> Evidence | None:
        silent = self._fleet.cluster(self._ignored.cluster)
        for done, number in enumerate(_ROUNDS):
            if self._has_woken() or len(self._answers()) != done:
                return None
            # The control has no namesake. It is first and last by turns, so no order of work can pass it over.
            for other in [None, *self._others][:: -1 if done % 2 else 1]:
                self._jobs.append(self._canaries.plant(silent, self._job(other, number)))
            self._wait_for_answers(done + 1)
        self._waiter.let_finish(_QUIET, _LONGEST_QUIET)
        answers = self._answers()
        for other in self._others if not self._has_woken() else ():
            if [each.job.name for each in answers] == [self._job(other, each)["metadata"]["name"] for each in _ROUNDS]:
                return self._evidence(other.name, answers)
        return None

    def _wait_for_answers(self, count: int) -> None:
        self._canaries.until(lambda: len(self._answers()) >= count or self._has_woken())

    def _evidence(self, other: str, answers: list[Written]) -> Evidence | None:
        if len({(each.job.cluster, each.change.cluster) for each in answers}) != 1:
            return None
        here, kind, (job, change) = self._ignored.cluster, self._canaries.kind, answers[0]
        whose = f"{other}'s job, which nothing had touched" if job.cluster == other else "it"
        cause = f"{len(_ROUNDS)} times in {len(_ROUNDS)}, creating a {kind} on {here} with the name of one on {other}"
        effect = f"made {change.writer} write a Workload for {whose}; jobs of other names got none"
        return Evidence(here, other, f"{self._canaries.silence(self._ignored)}\n    {cause} {effect}")

    def _job(self, namesake_on: Cluster | None, number: int) -> Obj:
        place = "none" if namesake_on is None else self._fleet.clusters.index(namesake_on)
        return self._canaries.job(f"{self._attempt}-{place}-{number}")

    def _answers(self) -> list[Written]:
        written = (each for each in self._canaries.written() if each.job in self._jobs)
        return [each for each in written if (each.change.cluster, each.change.revision) not in self._removed]

    def _has_woken(self) -> bool:
        return any(each.job == self._ignored for each in self._canaries.written())

    def _clear_away(self) -> None:
        """A slow controller is spared the work."""
        for job in self._jobs:
            self._fleet.cluster(job.cluster).delete(self._canaries.kind, job.name)
